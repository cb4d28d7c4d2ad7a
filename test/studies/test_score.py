import math

import numpy as np
import pytest
from support.paths import HALF_WIDTH, SWATH_M, along

from uav_search.geo.terrain import HeightField, Relief
from uav_search.studies.sorties.score import Camera, MovingTargets, StillTargets, ceiling, found_by, optical_poses

CAMERA = Camera(HALF_WIDTH, 0.8 * HALF_WIDTH, 0.8)
EVEN = StillTargets(np.ones((10, 10)), 100.0)
END = np.array([1e4])


def found(*paths, camera=CAMERA, targets=EVEN, ground=None):
    return found_by(END, [along(np.array(path)) for path in paths], camera, targets, ground or HeightField())[0]


def test_a_lane_finds_its_share_of_the_ground():
    lane = [-100 + 100j, 1100 + 871j]
    assert found(lane) == pytest.approx(0.8 * SWATH_M * math.hypot(1000, 771 / 1.2) / 1e6, rel=0.01)


def test_a_second_pass_finds_a_fifth_as_much_whoever_flies_it():
    lane = [-100 + 500j, 1100 + 500j]
    assert found([*lane, lane[0]]) == pytest.approx(1.2 * found(lane))
    assert found(lane, lane) == pytest.approx(1.2 * found(lane))


def test_range_and_high_ground_narrow_the_strip():
    lane = [-100 + 100j, 1100 + 871j]
    assert found(lane, camera=CAMERA._replace(range_m=72)) == pytest.approx(found(lane) * 33.7 / SWATH_M, rel=0.03)
    assert found(lane, ground=Relief(np.full((2, 2), 35.0), 0, 0, 1000)) == pytest.approx(found(lane) / 2, rel=0.02)


def test_a_target_is_found_where_it_has_drifted_to():
    tracks_m = np.array([[[500, 500], [400, 500]], [[500, 500], [600, 700]]], float)
    targets = MovingTargets(np.array([0.3, 0.7]), np.array([0.0, 120.0]), tracks_m)
    assert found([-100 + 500j, 1100 + 500j], targets=targets) == pytest.approx(0.3 * 0.8)


def test_the_ceiling_takes_a_second_pass_before_poor_ground():
    targets = StillTargets(np.array([[10.0, 1.0]]), 100.0)
    expected = np.cumsum([0.8 * 10, 0.16 * 10, 0.8 * 1]) / 11
    assert ceiling(np.array([1e4, 2e4, 3e4]), targets, 0.8) == pytest.approx(expected)


def test_frames_in_a_slew_are_dropped():
    halves_rad = np.radians([0, 1, 2, 11, 12]) / 2
    quaternions = np.column_stack([np.cos(halves_rad), np.sin(halves_rad), np.zeros((5, 2))])
    poses = optical_poses(np.arange(5) / 10, np.zeros((5, 3)), quaternions)
    assert poses.axes[:, :, 2] == pytest.approx(np.tile([0, 0, -1], (5, 1)))
    assert poses.sharp().time_s == pytest.approx([0, 0.1, 0.3])
