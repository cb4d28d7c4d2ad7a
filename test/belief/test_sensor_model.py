import math

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely.geometry import MultiPoint, Point

from uav_search.belief.footprint import Mount, product, turn
from uav_search.belief.sensor import SensorModel, optics_of, working_range_m
from uav_search.errors import SettingError
from uav_search.mission.cover import CoverSettings, read_canopy, write_canopy
from uav_search.mission.mission import Mission

THERMAL = {"horizontal_fov_deg": 45, "width_px": 640, "height_px": 512}
FOREST = {"west_m": -100, "south_m": -100, "spacing_m": 100, "canopy_tenths": [".5", ".."]}  # to the north-east


def mission_of(area=None, **camera):
    return msgspec.convert({"area": area or {}, "sensor": {"p_detect": 0.8, "camera": THERMAL | camera}}, Mission)


def chances(mission, points_m, height_m=70.0, attitude=(0.0, 0.0, 0.0, 1.0)):
    """From above the origin. By default the nose points east."""
    lens_m, orientation = Mount(mission.sensor.camera).place((0.0, 0.0, height_m), attitude)
    view = (0.0, *lens_m, *orientation)
    return SensorModel(mission.site).chances_in(optics_of(mission, "uav1"), view, points_m)


@pytest.mark.parametrize("detector", ["thermal", "colour", "boxes"])
def test_the_whole_image_counts_in_full_from_70_m_and_nothing_beside_it(detector):
    across_m = 70 * math.tan(math.radians(22.5))
    corner_m = np.array([0.8 * across_m, across_m])
    points_m = [(0, 0), 0.99 * corner_m, -0.99 * corner_m, (1.01, 0) * corner_m, (0, 1.01) * corner_m]
    assert chances(mission_of(detector=detector), points_m) == pytest.approx([0.8, 0.8, 0.8, 0, 0])


def test_the_chance_falls_with_the_pixels_on_the_target_to_nothing():
    mission = mission_of()
    optics = optics_of(mission, "uav1")
    heights_m = np.linspace(working_range_m(optics), optics.max_range_m, 20)
    falling = [chances(mission, [(0, 0)], height_m)[0] for height_m in heights_m]
    assert (falling[0], falling[-1]) == pytest.approx((0.8, 0), abs=1e-4)
    assert falling == sorted(falling, reverse=True)


def test_ground_beyond_the_range_or_too_far_off_nadir_does_not_count():
    assert chances(mission_of(tilt_deg=45, max_range_m=80), [(66, 0), (67, 0)], 45) == pytest.approx([0.8, 0])
    slanted_m = [(10 * math.tan(math.radians(angle)), 0) for angle in (59, 65, 71)]
    assert chances(mission_of(tilt_deg=65), slanted_m, 10) == pytest.approx([0.8, 0.41, 0], abs=0.01)


def test_a_canopy_hides_some_for_good_and_more_from_the_side():
    mission = mission_of({"cover": FOREST}, tilt_deg=20, horizontal_fov_deg=100, target_size_m=3, detector="boxes")
    points_m = np.array([(0.1, 0.1), (30 * math.sqrt(3), 0.1), (10, -10), (500, 500)])
    hidden = SensorModel(mission.site).hidden_share(points_m)
    assert hidden.tolist() == [0.25, 0.25, 0, 0]
    # In one pass, half of the ground shows from above, and a quarter through twice the leaves.
    assert (1 - hidden[:3]) * chances(mission, points_m[:3], 30) == pytest.approx([0.4, 0.2, 0.8], abs=1e-3)


def test_a_canopy_is_written_and_read_back_or_refused():
    lines = write_canopy(np.array([[0.0, 0.32], [1.0, 0.7]]))
    assert lines == ("97", ".3")
    assert read_canopy(lines) == pytest.approx(np.array([[0, 0.3], [0.9, 0.7]]))
    with pytest.raises(SettingError, match="as long as"):
        CoverSettings(west_m=0, south_m=0, spacing_m=1, canopy_tenths=("..", "."))


POSTS_M = np.arange(-400, 401, 20)
HILLS = {
    "ground_amsl_m": 0,
    "terrain": {
        "west_m": -400,
        "south_m": -400,
        "spacing_m": 20,
        "heights_amsl_m": [" ".join(f"{0.25 * e + 8 * math.sin(n / 50):.1f}" for e in POSTS_M) for n in POSTS_M[::-1]],
    },
}
ANGLE = st.floats(-0.6, 0.6)


@settings(max_examples=30)
@given(st.booleans(), st.integers(0, 75), st.integers(20, 120), st.integers(15, 120), ANGLE, ANGLE, st.floats(0, 6))
def test_the_footprint_and_the_reach_hold_all_that_a_view_counts(hilly, tilt, fov, height_m, roll, pitch, yaw):
    mission = mission_of(HILLS if hilly else None, tilt_deg=tilt, horizontal_fov_deg=fov)
    model, optics = SensorModel(mission.site), optics_of(mission, "uav1")
    attitude = product(product(turn(2, yaw), turn(1, pitch)), turn(0, roll))
    lens_m, orientation = Mount(mission.sensor.camera).place((0.0, 0.0, height_m), attitude)
    points_m = np.stack(np.meshgrid(*[np.arange(-400.0, 400, 5)] * 2), axis=-1).reshape(-1, 2)
    counted_m = points_m[np.array(chances(mission, points_m, height_m, attitude)) > 0]
    [corners_m] = model.footprints(optics, np.array([lens_m]), np.array([orientation]))
    bound = MultiPoint(corners_m).convex_hull.buffer(0.1)
    assert all(bound.contains(Point(point_m)) for point_m in counted_m[:: len(counted_m) // 200 + 1])
    assert np.abs(counted_m).max(initial=0) <= model.reach_m(optics, (0.0, *lens_m, *orientation)) + 0.1
