import math

import numpy as np
import pytest

pytest.importorskip("cv2")

import cv2
from support.filming import BARREL, FISHEYE, camera_mission, film_a_pass, hillside, misses_m, orientation
from support.sensing import at, coverage_of, of_type

from uav_search.belief.footprint import Mount
from uav_search.belief.sensor import optics_of
from uav_search.errors import InputError
from uav_search.events.core import Level, Notice
from uav_search.events.fleet import Sensing
from uav_search.events.sensing import BadFrame, Box, CameraFrame, Intrinsics
from uav_search.events.vehicle import Pose, SlotClosed
from uav_search.perception.camera.examiner import Examiner
from uav_search.perception.camera.lens import calibrated_intrinsics, resized
from uav_search.perception.camera.projection import Projector
from uav_search.perception.core import Perception
from uav_search.perception.poses import PoseHistory
from uav_search.sim.camera import SimulatedCamera

# From 30 m it sees 60 m across and 30 m along.
IDEAL = Intrinsics(600, 300, (300.0, 300.0), (299.5, 149.5))
MIDDLE, TOP, RIGHT = (299.5, 149.5), (299.5, -0.5), (599.5, 149.5)
NORTH = math.pi / 2


def hover(east_m=105.0, north_m=75.0, up_m=30.0, time_s=0.0, **angles):
    return Pose(time_s, (east_m, north_m, up_m), (0.0, 0.0, 0.0), orientation(**angles))


def lens_pose(mission, pose):
    lens_m, turned = Mount(mission.sensor.camera).place(pose.position_m, pose.orientation)
    return Pose(pose.time_s, lens_m, pose.velocity_mps, turned)


def locate(mission, pixel, pose, turn_radps=0.0):
    frame = CameraFrame(0.0, IDEAL, (Box(*pixel, 4, 4, 0.9),))
    return Projector(mission, mission.sensor.camera).locate(frame, lens_pose(mission, pose), turn_radps)


def coverage(mission, pose, intrinsics=IDEAL):
    optics = Projector(mission, mission.sensor.camera).optics(optics_of(mission, "uav1"), intrinsics)
    lens = lens_pose(mission, pose)
    return coverage_of(mission, lens.position_m, lens.orientation, optics)


@pytest.mark.parametrize(
    ("mounting", "attitude", "pixel", "offset_m"),
    [
        ({}, {}, TOP, (15, 0)),  # facing east
        ({}, {}, RIGHT, (0, -30)),
        ({}, {"yaw": NORTH}, TOP, (0, 15)),
        ({}, {"yaw": NORTH}, RIGHT, (30, 0)),
        ({}, {"pitch": math.pi / 4}, MIDDLE, (-30, 0)),  # nose down: the belly faces backwards
        ({}, {"roll": math.pi / 4}, MIDDLE, (0, 30)),  # right side down: it faces left
        ({"stabilised": True}, {"roll": 0.4, "pitch": 0.3, "yaw": NORTH}, TOP, (0, 15)),
        ({"tilt_deg": 45}, {"yaw": NORTH}, MIDDLE, (0, 30)),
        ({"tilt_deg": 45, "yaw_deg": 90}, {"yaw": NORTH}, MIDDLE, (-30, 0)),
        ({"roll_deg": 90}, {}, TOP, (0, -15)),
        ({"offset_m": (1, 2, -3)}, {"yaw": NORTH}, TOP, (-2, 14.5)),
    ],
)
def test_a_pixel_lands_where_trigonometry_says(mounting, attitude, pixel, offset_m):
    [point] = locate(camera_mission(**mounting), pixel, hover(**attitude))
    assert (point.east_m - 105, point.north_m - 75) == pytest.approx(offset_m, abs=1e-6)


def test_a_ray_stops_at_the_first_ground_it_meets_and_the_sky_has_none():
    [point] = locate(camera_mission(lambda east_m, _: 0.5 * (east_m - 105), tilt_deg=45), MIDDLE, hover())
    assert point.east_m == pytest.approx(125, abs=0.02)
    assert locate(camera_mission(tilt_deg=70), TOP, hover()) == []


def test_the_error_grows_with_height_slant_and_turning():
    def error_m(pose, turn_radps=0.0):
        return locate(camera_mission(), MIDDLE, pose, turn_radps)[0].error_m

    assert error_m(hover()) == pytest.approx(math.hypot(1.5, 30 * math.radians(1.5)), rel=0.01)
    assert error_m(hover(up_m=90)) > 1.5 * error_m(hover()) < error_m(hover(pitch=0.8))
    assert error_m(hover(), 1.5) > 1.3 * error_m(hover())


def test_coverage_is_what_the_image_really_holds():
    mission = camera_mission(detector="boxes", target_size_m=1.5)
    assert coverage(mission, hover()) == {13: 0.5, 23: 1.0, 33: 0.5}
    assert coverage(mission, hover(yaw=NORTH)) == {22: 0.5, 23: 1.0, 24: 0.5}
    assert coverage(mission, hover(up_m=15)) == {23: 0.5}
    assert coverage(mission, hover(east_m=-500)) == coverage(mission, hover(roll=math.pi)) == {}
    assert coverage(mission, hover(up_m=230)) == {}  # a target would be under two pixels


@pytest.mark.parametrize("intrinsics", [BARREL, FISHEYE])
@pytest.mark.parametrize("cell_size_m", [30.0, 5.0])
def test_coverage_from_a_tilted_camera_over_a_hill_matches_a_count_of_points(intrinsics, cell_size_m):
    mission = camera_mission(hillside, cell_size_m, tilt_deg=12, yaw_deg=30, target_size_m=5.0, detector="boxes")
    pose = hover(up_m=hillside(105, 75) + 30, roll=0.1, pitch=-0.05, yaw=2.0)
    points_m = np.array([(e, n, hillside(e, n)) for e in np.arange(0.5, 220) for n in np.arange(0.5, 180)])
    pixels = SimulatedCamera(mission.sensor.camera, intrinsics).pixels(pose, points_m)
    inside = ((pixels >= -0.5) & (pixels <= (319.5, 255.5))).all(axis=1)
    offsets_m = points_m - pose.position_m
    flattest, clear = np.cos(np.radians([70, 60]))
    shares = np.interp(-offsets_m[:, 2] / np.linalg.norm(offsets_m, axis=1), (flattest, clear), (0, 1))
    cells = [mission.site.grid.cell_at(east_m, north_m) for east_m, north_m, _ in points_m[inside]]
    expected = np.bincount(cells, shares[inside], minlength=mission.site.grid.size) / cell_size_m**2
    view = coverage(mission, pose, intrinsics)
    counted = np.array([view.get(cell, 0) for cell in range(len(expected))])
    # A sliver at a distorted image's edge is left out, and nothing is added.
    assert 0.85 * expected.sum() < counted.sum() < expected.sum()
    assert (counted - expected).max() < 2 / cell_size_m


def test_ground_behind_a_ridge_is_not_looked_at():
    def ridge(east_m, _):
        return 20.0 * (130 <= east_m <= 140)

    # The crest, 10 m below the camera and 25 m away, hides the ground beyond 75 m: all of the cell from 150 to 180.
    assert coverage(camera_mission(tilt_deg=50, target_size_m=3), hover())[25] > 0.5
    assert 25 not in coverage(camera_mission(ridge, tilt_deg=50, target_size_m=3), hover())


def test_the_attitude_is_interpolated_the_short_way_round():
    poses = PoseHistory()
    poses.add(hover(100, time_s=1.0, yaw=3.0))
    poses.add(hover(104, time_s=1.2, yaw=-3.0))
    pose = poses.at(1.1)
    assert pose.position_m[0] == pytest.approx(102)
    assert np.abs(pose.orientation) == pytest.approx((0, 0, 1, 0), abs=1e-9)
    assert poses.at(0.9) is poses.at(1.3) is None


@pytest.mark.parametrize(
    ("intrinsics", "camera"),
    [
        (BARREL, {"detector": "thermal", "tilt_deg": 20, "delay_s": 0.3}),
        (FISHEYE, {"tilt_deg": 10, "yaw_deg": -70, "roll_deg": 15, "offset_m": (0.5, -0.4, -0.3)}),
        (BARREL, {"tilt_deg": 25, "roll_deg": 180, "stabilised": True}),
    ],
)
def test_with_an_exact_pose_every_target_is_placed_within_its_own_outline(intrinsics, camera):
    targets_m, finds = film_a_pass(camera_mission(hillside, target_size_m=1.0, **camera), intrinsics, 1, False)
    assert len(finds) == len(targets_m)
    assert max(miss_m for _, miss_m in misses_m(targets_m, finds)) < 0.5
    assert all(cv2.imdecode(np.frombuffer(find.thumbnail_jpeg, np.uint8), 1).shape == (256, 256, 3) for find in finds)


def test_the_truth_is_inside_the_error_radius_nine_times_in_ten():
    mission = camera_mission(hillside, tilt_deg=15, target_size_m=1.0)
    flown = [film_a_pass(mission, BARREL, seed) for seed in range(25)]
    misses = [miss for targets_m, finds in flown for miss in misses_m(targets_m, finds)]
    assert 145 <= len(misses) <= 153
    assert np.mean([miss_m <= find.error_radius_m for find, miss_m in misses]) >= 0.9
    # A radius that is far too large would pass that too.
    assert np.mean([miss_m <= find.error_radius_m / 2 for find, miss_m in misses]) < 0.8


@pytest.mark.parametrize(
    ("fault", "cause"), [("silent", "dead"), ("capped", "blank"), ("stuck", "frozen"), ("bad", "odd")]
)
def test_a_dead_camera_gives_no_looks_and_an_alarm(fault, cause):
    mission = camera_mission()
    core, examiner = Perception(mission, "uav1", with_camera=True), Examiner(mission.sensor.camera)
    image = SimulatedCamera(mission.sensor.camera, BARREL).image(hover(), []) * (fault != "capped")
    events = core.handle(SlotClosed(0.0, 0, 0, 100.0), at(0.0))
    for time_s in np.arange(0.5, 8, 0.5).tolist():
        events += core.handle(hover(8 * time_s, time_s=time_s), at(time_s)) + core.tick(at(time_s))
        if fault != "silent":
            frame = BadFrame("odd") if fault == "bad" else examiner.examine(time_s, image, BARREL, 30.0)
            events += core.handle(frame, at(time_s))
        if time_s == 4:
            core.handle(SlotClosed(time_s, 1, 21, 100.0), at(time_s))  # the first image may have been live
    assert core.handle(SlotClosed(8.0, 2, 22, 100.0), at(8.0))[0].observations == ()
    [alarm] = [notice for notice in of_type(Notice, events) if notice.level is Level.ERROR]
    assert cause in alarm.text
    assert core.health(at(8.0)).level is Level.ERROR


def test_a_camera_must_prove_itself_on_the_ground_even_with_the_sensor_off():
    core = Perception(camera_mission(), "uav1", with_camera=True)

    def level(time_s):
        core.handle(Sensing(time_s - 1, False), at(time_s))
        core.tick(at(time_s))
        return core.health(at(time_s)).level

    assert level(0.0) is Level.ERROR
    assert core.frame_interval_s(at(0.0)) == 1.0
    core.handle(CameraFrame(1.0, IDEAL, (), blank=True), at(1.0))  # lying on the grass, it may well see nothing
    assert (level(2.0), level(6.0)) == (Level.OK, Level.ERROR)
    core.handle(SlotClosed(6.0, 0, 0, 100.0), at(6.0))
    assert core.frame_interval_s(at(6.0)) == math.inf


def test_no_camera_is_awaited_when_the_simulated_sensor_stands_in():
    core = Perception(camera_mission(), "uav1")
    assert core.tick(at(0.0)) == core.tick(at(60.0)) == []
    assert core.health(at(60.0)).level is Level.OK


def test_a_calibration_is_scaled_to_the_image_or_refused():
    matrix = [300, 0, 299.5, 0, 300, 149.5, 0, 0, 1]
    assert calibrated_intrinsics((600, 300), matrix, "", []) == IDEAL
    assert calibrated_intrinsics((600, 300), [0] * 9, "", []) is None
    assert resized(IDEAL, 300, 150) == Intrinsics(300, 150, (150, 150), (149.5, 74.5))
    with pytest.raises(InputError, match="600 x 300"):
        resized(IDEAL, 640, 480)
    with pytest.raises(InputError, match="plumb_bob"):
        calibrated_intrinsics((600, 300), matrix, "double_sphere", [0.1, 0.2])
    with pytest.raises(InputError, match="impossible"):
        calibrated_intrinsics((600, 300), [math.nan, *matrix[1:]], "plumb_bob", [0.0] * 5)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        (Box(900, 100, 5, 5, 0.9), "outside"),
        (Box(math.nan, 100, 5, 5, 0.9), "outside"),
        (Box(100, 100, 5, 5, 90), "score"),
        (Box(0.5, 0.4, 0.02, 0.03, 0.9), "fractions"),
    ],
)
def test_boxes_that_would_be_misplaced_are_refused(box, cause):
    with pytest.raises(InputError, match=cause):
        Examiner(camera_mission(detector="boxes").sensor.camera).adopt(0.0, [box], IDEAL, None)
