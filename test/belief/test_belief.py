import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from support.sweeping import fly, lanes, mission_with

from uav_search.belief.belief import Belief
from uav_search.belief.clues import mission_clues
from uav_search.belief.lattice import Lattice
from uav_search.belief.motion import RandomWalk, Trajectories
from uav_search.events.search import Clue, Effort, Withdrawal
from uav_search.events.sweeps import SharedSweeps

MISSION = mission_with()
ACROSS = [(-40, 100), (440, 100)]  # over a tenth of the area
WEST = (((0.0, 0.0), (200.0, 0.0), (200.0, 400.0), (0.0, 400.0)),)
LAKE_IN_THE_EAST = mission_with(prior={"weights": ["1 1 1 1 1 0 0 0 0 0"] * 10})


def belief_of(events, mission=MISSION, told_s=0.0):
    belief = Belief(mission, 0.0)
    for event in events:
        belief.add(event, told_s)
    return belief


def test_a_pass_counts_once_however_many_frames_it_has_and_a_second_pass_counts_again():
    once = belief_of(fly(ACROSS))
    assert once.shares(0) == pytest.approx((0.08, 0.92, 0), abs=1e-5)
    assert once.looked_at() == pytest.approx(0.1)
    for again in (fly(ACROSS, start_s=100), fly(ACROSS, vehicle="uav2")):
        twice = belief_of(fly(ACROSS) + again)
        assert twice.pod().max() == pytest.approx(0.96)
        assert twice.looked_at() == pytest.approx(0.1)


def test_hovering_is_one_pass_unless_the_sensor_begins_afresh():
    hover = fly([(100, 100), (100.1, 100)], speed_mps=0.001)
    belief = Belief(MISSION, 0.0)
    for sweep in hover:
        belief.add(sweep, 0.0)
        assert belief.pod().max() == pytest.approx(0.8)
    assert belief_of([hover[0], replace(hover[1], fresh=True)]).pod().max() == pytest.approx(0.96)


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_any_order_and_any_repeats_give_the_belief_of_one_rebuild(seed):
    chance = random.Random(seed)
    events = [
        *fly(lanes(0, 0, 400, 120, 30)),
        SharedSweeps(0.0, tuple(fly([(0, 0), (400, 400)], 20, "uav2"))),
        Clue(100, 60, 50, age_s=-30, order_id="still"),
        Clue(200, 60, 50, age_s=60, speed_mps=0.5, order_id="walker"),
        Clue(300, 300, 50, drift_east_mps=0.3, order_id="mistake"),
        Withdrawal("mistake"),
        Effort("west", WEST, 0.5),
    ]
    stepwise = Belief(MISSION, 0.0)
    for event in chance.sample(events * 2, 2 * len(events)):
        stepwise.add(event, 0.0)
        if chance.random() < 0.1:
            stepwise.shares(200)
    np.testing.assert_allclose(stepwise.unseen(200), belief_of(events).unseen(200), rtol=1e-3, atol=1e-9)


def test_an_old_clue_on_cleared_ground_is_cleared_and_a_new_one_is_not():
    cleared = [sweep for start_s in (0, 300, 600) for sweep in fly(lanes(80, 80, 320, 320), start_s)]

    def share_near(age_s):
        unseen = belief_of([*cleared, Clue(200, 200, 40, age_s)], told_s=1000).unseen(1000)
        return unseen[16:64, 16:64].sum() / unseen.sum()

    assert share_near(age_s=3600) < 0.08
    assert share_near(age_s=0) > 0.8


@pytest.mark.parametrize("speed_mps", [0.0, 0.3])
def test_a_clue_on_the_shore_leaves_the_lake_empty(speed_mps):
    unseen = belief_of([Clue(200, 200, 60, 300, speed_mps)], LAKE_IN_THE_EAST).unseen(600)
    assert unseen[:, 40:].sum() < 0.002
    assert unseen[:, :40].sum() > 0.75


def test_what_lies_outside_the_area_is_neither_remaining_nor_cleared():
    belief = belief_of([Clue(400, 200, 60)])
    assert belief.shares(0) == pytest.approx((0, 0.6, 0.4), abs=1e-3)
    adrift = belief_of([Clue(200, 200, 20, drift_east_mps=1.0, drift_error_mps=0.0)])
    assert adrift.shares(0) == pytest.approx((0, 1, 0), abs=1e-3)
    assert adrift.shares(400) == pytest.approx((0, 0.2, 0.8), abs=1e-3)


def test_a_drifting_target_is_cleared_where_it_was_at_the_time():
    clue = Clue(100, 100, 10, drift_north_mps=1.0, drift_error_mps=0.0)
    over_it, behind_it = fly([(0, 300), (400, 300)], start_s=190), fly([(0, 100), (400, 100)], start_s=190)
    assert belief_of([clue, *over_it]).shares(230).detected == pytest.approx(0.8 * 0.8 + 0.2 * 0.08, abs=0.01)
    assert belief_of([clue, *behind_it]).shares(230).detected == pytest.approx(0.2 * 0.08, abs=0.01)


def test_a_withdrawal_undoes_a_clue_or_an_effort():
    mission = mission_with(prior={"last_known": [{"place": {"east_m": 50, "north_m": 50}}]})
    belief = belief_of([Effort("west", WEST, 0.5, order_id="a"), *fly(ACROSS)], mission)
    assert belief.shares(0).remaining < 0.5
    for name in ("a", mission_clues(mission)[0].order_id):
        belief.add(Withdrawal(name), 0.0)
    np.testing.assert_allclose(belief.unseen(0), belief_of(fly(ACROSS)).unseen(0), rtol=1e-5)


def test_a_segment_searched_by_others_counts_at_their_word():
    assert belief_of([Effort("west", WEST, 0.6)]).shares(0).remaining == pytest.approx(0.7)


def test_a_teams_track_clears_its_length_times_its_sweep_width_however_it_dawdles():
    straight = tuple((float(east_m), 200.0) for east_m in range(-100, 501, 20))
    for track in (straight, straight + straight[::-1] + straight[:1] * 50):
        belief = belief_of([Effort("team", tracks_m=(track,), sweep_width_m=24.0)])
        assert belief.shares(0).detected == pytest.approx(24 / 400, rel=0.01)


@pytest.mark.parametrize("elapsed_s", [300, 3600, 36_000])
def test_trajectories_spread_as_the_equation_says(elapsed_s):
    motion = RandomWalk(0.6, (0.2, 0.0), 0.02)
    places_m, _ = Trajectories(motion, np.zeros((4000, 2)), 0.0, seed=1).at(elapsed_s)
    assert places_m.std(axis=0) == pytest.approx([motion.spread_m(elapsed_s)] * 2, rel=0.05)
    assert math.dist(places_m.mean(axis=0), (0.2 * elapsed_s, 0)) < 0.06 * motion.spread_m(elapsed_s)


def test_a_map_keeps_its_probability_on_other_pixels():
    belief = belief_of([*fly(ACROSS), Clue(200, 200, 30, speed_mps=0.1)])
    coarse = Lattice(-7.0, -13.0, 11.0, 40, 40)
    assert belief.raster(0, coarse).sum() == pytest.approx(belief.shares(0).remaining, rel=1e-4)
    assert belief.particles(0, coarse).weights.sum() == pytest.approx(belief.shares(0).remaining, rel=1e-4)
