import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uav_search import Clue, Grid, Observation, make_planner
from uav_search.planning.seen import SeenLooks


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 12)), max_size=60))
def test_seen_looks_act_as_a_set(looks):
    seen, reference = SeenLooks(), set()
    for vehicle, sequence in looks:
        is_new = seen.is_new(Observation(0, False, vehicle=vehicle, sequence=sequence))
        assert is_new == ((vehicle, sequence) not in reference)
        reference.add((vehicle, sequence))
        seen = SeenLooks(seen.state())


def test_looks_without_gaps_take_no_room():
    seen = SeenLooks()
    for sequence in np.random.default_rng(0).permutation(500):
        seen.is_new(Observation(0, False, vehicle="a", sequence=sequence))
    assert seen.state() == {"a": [0, 500]}


def test_the_map_weighs_hits_misses_and_coverage():
    planner = make_planner("random", Grid(1, 4), p_detect=0.8, p_false_alarm=0)
    planner.observe(Observation(0, True))
    planner.observe_shared(Observation(1, False))
    planner.observe(Observation(2, False, coverage=0.25))
    rates = np.array([0.25 * 0.2 + 1 / 1.8, 0.25 * 0.2, 0.25 * 0.2**0.25, 0.25])
    assert planner.belief()[0] == pytest.approx(rates / rates.sum())
    planner.settle(0, confirmed=False)
    assert planner.belief()[0, 0] == planner.belief()[0, 1]


def test_a_clue_has_drifted_by_now():
    planner = make_planner("random", Grid(4, 9, cell_size_m=10))
    planner.add_clue(Clue(east_m=15, north_m=25, radius_m=5, age_s=100, drift_east_mps=0.5))
    assert planner.belief().argmax() == 2 * 9 + 6
