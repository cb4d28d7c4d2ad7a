import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapely.geometry import LineString, Point

from uav_search.flight.trajectory import Trajectory

SPEED, LIMIT, CUT, STEP_S = 8.0, 3.0, 4.0, 0.02
# On a lattice, so that repeats, straight lines and reversals all come up.
points = st.tuples(st.integers(-4, 4), st.integers(-4, 4)).map(lambda p: (7.0 * p[0], 11.0 * p[1]))


def free_trajectory():
    return Trajectory(SPEED, LIMIT, CUT, lambda a, b: True)


def play(path, duration_s=math.inf, pace=1.0):
    samples = []
    while len(samples) * STEP_S < duration_s:
        path.advance(STEP_S, pace)
        samples.append((path.position, path.velocity))
        if path.at_rest:
            break
    return samples


def assert_smooth(samples, limit_mps2):
    for (before, was), (after, now) in pairwise(samples):
        assert math.hypot(*now) <= SPEED + 1e-6
        assert math.dist(was, now) <= limit_mps2 * STEP_S + 1e-2
        integrated = [before[axis] + (was[axis] + now[axis]) / 2 * STEP_S for axis in (0, 1)]
        assert math.dist(integrated, after) < 1e-3


@pytest.mark.parametrize(("length_m", "expected_s"), [(100.0, 100 / SPEED + SPEED / LIMIT), (12.0, 4.0)])
def test_a_leg_takes_the_textbook_time(length_m, expected_s):
    path = free_trajectory()
    path.extend([(0.6 * length_m, -0.8 * length_m)])
    samples = play(path)
    assert len(samples) * STEP_S == pytest.approx(expected_s, abs=1.5 * STEP_S)
    assert samples[-1] == ((0.6 * length_m, -0.8 * length_m), (0.0, 0.0))


@given(st.lists(st.tuples(st.lists(points, min_size=1, max_size=3), st.floats(0.0, 9.0)), min_size=1, max_size=4))
def test_limits_hold_whenever_the_path_is_extended(extensions):
    path, corners, samples = free_trajectory(), [(0.0, 0.0), (0.0, 0.0)], [((0.0, 0.0), (0.0, 0.0))]
    for more, wait_s in extensions:
        path.extend(more)
        corners += more
        samples += play(path, wait_s)
    samples += play(path)
    assert_smooth(samples, LIMIT)
    assert math.dist(samples[-1][0], corners[-1]) < 1e-5
    line = LineString(corners)
    assert all(line.distance(Point(position)) <= CUT + 1e-6 for position, _ in samples[::10])
    assert all(min(math.dist(corner, position) for position, _ in samples) <= CUT + 0.1 for corner in corners)


@given(st.lists(points, min_size=2, max_size=4), st.floats(0.1, 12.0))
def test_an_early_stop_stays_on_the_path(corners, after_s):
    whole, stopped = free_trajectory(), free_trajectory()
    whole.extend(corners)
    stopped.extend(corners)
    line = LineString([(0.0, 0.0), *(position for position, _ in play(whole))])
    braking = play(stopped, after_s)[-1:] + play(stopped, pace=0.0)
    assert all(line.distance(Point(position)) < 0.01 for position, _ in braking[::5])
    assert len(braking) * STEP_S < 3 * SPEED / LIMIT
    assert all(math.dist(a[1], b[1]) <= 1.2 * LIMIT * 10 * STEP_S for a, b in pairwise(braking[::10]))


def test_a_point_added_in_time_on_a_straight_line_costs_no_speed():
    path = free_trajectory()
    path.extend([(40.0, 0.0)])
    play(path, 4.5)
    path.extend([(80.0, 0.0)])
    speeds = [velocity[0] for (east_m, _), velocity in play(path) if east_m < 65.0]
    assert min(speeds) == pytest.approx(SPEED)


def test_a_corner_with_no_room_is_flown_through_its_point():
    path = Trajectory(SPEED, LIMIT, CUT, lambda a, b: False)
    path.extend([(30.0, 0.0), (30.0, 30.0)])
    assert all(north_m < 1e-9 or east_m > 30 - 1e-9 for (east_m, north_m), _ in play(path))


def test_a_reset_at_speed_brakes_in_a_line():
    path = free_trajectory()
    path.reset((5.0, 5.0), (0.0, -6.0))
    assert play(path)[-1][0] == pytest.approx((5.0, 5.0 - 36 / (2 * LIMIT)))
