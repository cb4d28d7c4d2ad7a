import math

import numpy as np
import pytest

from uav_search.errors import InputError
from uav_search.events.core import Now
from uav_search.events.fleet import SharedLooks
from uav_search.events.search import BeliefMap, Clue, Looks, Observation, OrderAck
from uav_search.events.vehicle import SlotClosed, Waypoint
from uav_search.formats.saved_state import encode_state, restore_state
from uav_search.mission.area import AreaSettings
from uav_search.mission.mission import Mission
from uav_search.mission.planner import PlannerSettings
from uav_search.planning.core import PlannerCore

START = Now(0.0, 0.0)


def mission_with(planner="adaptive", rows=4):
    return Mission(area=AreaSettings(rows=rows, cols=7), planner=PlannerSettings(name=planner, objective="find"))


def waypoints(core, *events, now=START):
    return [out for event in events for out in core.handle(event, now) if isinstance(out, Waypoint)]


def belief_of(core, time_s):
    (belief,) = core.tick(Now(time_s, time_s))
    assert isinstance(belief, BeliefMap)
    return belief.probability


@pytest.mark.parametrize("looks_first", [False, True])
def test_a_slot_is_answered_once_both_its_halves_are_in(looks_first):
    mission = mission_with()
    core = PlannerCore(mission, "uav1")
    first, second = (SlotClosed(0.0, 0, 9, 100.0), Looks(0.0, 0, ()))[:: -1 if looks_first else 1]
    assert waypoints(core, first) == []
    (waypoint,) = waypoints(core, second)
    assert mission.site.grid.cell_at(waypoint.east_m, waypoint.north_m) in (1, 2, 3, 8, 9, 10, 15, 16, 17)


def test_a_repeated_slot_gets_the_same_waypoint():
    core = PlannerCore(mission_with("random"), "uav1")
    slot = SlotClosed(0.0, 0, 9, 100.0), Looks(0.0, 0, ())
    answers = [waypoints(core, *slot, now=Now(time_s, time_s)) for time_s in range(10)]
    assert answers == answers[:1] * 10


@pytest.mark.parametrize("planner", ["adaptive", "c-exp3", "lawnmower"])
def test_a_peers_look_changes_the_map(planner):
    core = PlannerCore(mission_with(planner), "uav1")
    core.handle(SharedLooks(0.0, (Observation(19, True, 0.0, "uav2", 1),)), START)
    assert np.unravel_index(belief_of(core, 0.0).argmax(), (4, 7)) == (2, 5)


def test_a_repeated_clue_is_acknowledged_but_counted_once():
    core = PlannerCore(mission_with(), "uav1")
    clue = Clue(165.0, 75.0, 20.0, order_id="a")
    assert core.handle(clue, START) == [OrderAck(0.0, "a", True)]
    once = belief_of(core, 0.0)
    assert core.handle(clue, START) == [OrderAck(0.0, "a", True)]
    core.handle(SharedLooks(0.0, ()), START)
    np.testing.assert_array_equal(belief_of(core, 10.0), once)
    assert np.unravel_index(once.argmax(), (4, 7)) == (2, 5)


@pytest.mark.parametrize("clue", [Clue(math.nan, 0.0, 5.0), Clue(0.0, math.nan, 5.0), Clue(0.0, 0.0, -1.0)])
def test_an_impossible_clue_is_refused(clue):
    acknowledgement, _ = PlannerCore(mission_with(), "uav1").handle(clue, START)
    assert not acknowledgement.accepted


@pytest.fixture
def saved():
    core = PlannerCore(mission_with(), "uav1")
    core.handle(Clue(165.0, 75.0, 20.0, speed_mps=1.0), START)
    waypoints(core, SlotClosed(0.0, 0, 0, 100.0), Looks(0.0, 0, ()))
    return encode_state(core, mission_with(), START, 1000.0), belief_of(core, 0.0)


def restored(content, mission, unix_s=1000.0):
    core = PlannerCore(mission, "uav1")
    restore_state(content, core, mission, START, unix_s)
    return core


def test_what_was_learned_is_restored(saved):
    content, belief = saved
    np.testing.assert_allclose(belief_of(restored(content, mission_with()), 0.0), belief, rtol=1e-5)


def test_the_belief_spreads_over_a_battery_swap(saved):
    peaks = []
    for unix_s in (1000.0, 1600.0):
        core = restored(saved[0], mission_with(), unix_s)
        waypoints(core, SlotClosed(0.0, 0, 0, 100.0), Looks(0.0, 0, ()))
        peaks.append(belief_of(core, 0.0).max())
    assert peaks[1] < peaks[0]


@pytest.mark.parametrize("jump_s", [-3600.0, 3e7])
def test_a_step_of_the_system_clock_neither_silences_nor_spreads_the_belief(jump_s):
    def belief_after(jump_s):
        core = PlannerCore(mission_with(), "uav1")
        core.handle(Clue(165.0, 75.0, 20.0, speed_mps=1.0), START)
        waypoints(core, SlotClosed(0.0, 0, 0, 100.0), Looks(0.0, 0, ()))
        core.tick(START)
        waypoints(core, SlotClosed(0.0, 1, 1, 100.0), Looks(0.0, 1, ()), now=Now(4.0 + jump_s, 4.0))
        return belief_of(core, 4.0 + jump_s)

    np.testing.assert_array_equal(belief_after(jump_s), belief_after(0.0))


@pytest.mark.parametrize(
    ("mission", "expected"), [(mission_with(rows=5), "another grid"), (mission_with("c-exp3"), "not by c-exp3")]
)
def test_another_missions_state_is_refused(saved, mission, expected):
    with pytest.raises(InputError, match=expected):
        restored(saved[0], mission)


def test_a_damaged_state_is_refused(saved):
    content = saved[0]
    for place in range(0, len(content), len(content) // 50):
        for damaged in (content[:place], content[:place] + bytes([content[place] ^ 0x10]) + content[place + 1 :]):
            with pytest.raises(InputError):
                restored(damaged, mission_with())
