"""`uav-search calibrate`, and stamps that are wrong."""

import math

import numpy as np
import pytest
import yaml

pytest.importorskip("cv2")

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from support.filming import BARREL, camera_mission
from support.marker_flight import MARKER_M, degrees_between, record_flight

from uav_search.belief.footprint import Mount, rotations
from uav_search.cli import main
from uav_search.errors import InputError
from uav_search.events.sensing import CameraFrame
from uav_search.events.vehicle import CameraPose
from uav_search.mission.sensor import CameraSettings
from uav_search.perception.camera.calibration import calibrate, mounting_angles_deg
from uav_search.perception.camera.stamps import StampCheck


@pytest.mark.parametrize(
    "truth",
    [
        {"tilt_deg": 14, "yaw_deg": 9, "roll_deg": 5, "delay_s": 0.08},
        {"tilt_deg": 3, "yaw_deg": 170, "delay_s": -0.7},  # mounted backwards, with usb_cam's stamps
        {"tilt_deg": 10, "delay_s": -1.7e9},  # stamped by the time since the camera was switched on
    ],
)
def test_a_flight_over_a_marker_gives_the_mounting_and_the_delay(tmp_path, capsys, truth):
    mission = camera_mission(target_size_m=1.0, tilt_deg=10, record_mb=1000)
    true_camera = replace(mission.sensor.camera, **truth)
    record_flight(tmp_path / "run", mission, true_camera, latency_s=0.12)
    assert main(["calibrate", str(tmp_path / "run")]) == 0
    printed = capsys.readouterr().out
    found = CameraSettings(**yaml.safe_load(printed)["sensor"]["camera"])
    assert degrees_between(found, true_camera) < 0.5
    assert (found.delay_s, found.latency_s) == pytest.approx(
        (truth["delay_s"] * (truth["delay_s"] > -2), 0.12), abs=0.02
    )
    assert ("before their exposure" in printed) == (truth["delay_s"] < 0)


def level_pass(times_s):
    down = Mount(CameraSettings()).place((0, 0, 0), (0, 0, 0, 1))[1]
    views = [CameraPose(time_s, (MARKER_M[0] - 30 + 2 * time_s, MARKER_M[1], 30.0), down) for time_s in times_s]
    rays = np.subtract(MARKER_M, [view.position_m for view in views]) @ rotations(down)
    return views, rays / np.linalg.norm(rays, axis=1, keepdims=True)


def test_one_straight_pass_cannot_tell_the_delay_and_says_so():
    times_s = np.arange(0, 30, 0.2)
    views, rays = level_pass(times_s)
    assert calibrate(views, times_s, rays).delay_error_s > 0.2


def test_too_few_sightings_or_those_of_many_things_are_refused():
    times_s = np.arange(0, 30, 0.2)
    views, rays = level_pass(times_s)
    for count in (0, 20):
        with pytest.raises(InputError, match="30 are needed"):
            calibrate(views, times_s[50 : 50 + count], rays[50 : 50 + count])
    with pytest.raises(InputError, match="not of one marker"):
        calibrate(views, times_s, np.random.default_rng(0).permutation(rays))


@given(st.floats(-75, 75), st.floats(-180, 180), st.floats(-180, 180), st.floats(-180, 180))
def test_the_printed_angles_give_back_the_mounting(tilt_deg, yaw_deg, roll_deg, near_yaw_deg):
    camera = CameraSettings(tilt_deg=tilt_deg, yaw_deg=yaw_deg, roll_deg=roll_deg)
    tilt, yaw, roll = mounting_angles_deg(rotations(Mount(camera).place((0, 0, 0), (0, 0, 0, 1))[1]), near_yaw_deg)
    assert degrees_between(CameraSettings(tilt_deg=tilt, yaw_deg=yaw, roll_deg=roll), camera) < 1e-4
    assert math.cos(math.radians(yaw - near_yaw_deg)) > -1e-9


def timed(camera, early_s, latency_s=0.07):
    """How far the last of 20 frames is from its exposure, its stated error, and the warning."""
    check, jitter_s = StampCheck(camera), np.random.default_rng(0).exponential(0.03, 20)
    for exposed_s in range(20):
        check.note(exposed_s - early_s, exposed_s + latency_s + jitter_s[exposed_s])
    frame = check.retimed(CameraFrame(19 - early_s - camera.delay_s, BARREL, ()))
    return abs(frame.time_s - 19), frame.time_error_s, check.doubt


@given(st.floats(-1e6, 1e6) | st.floats(0, 1))
def test_a_measured_latency_mends_any_stamps(early_s):
    assert timed(CameraSettings(latency_s=0.07, delay_s=-0.4), early_s) == (pytest.approx(0, abs=0.02), 0, "")


@pytest.mark.parametrize("early_s", [0.25, 0.6, 1.0, -0.5])
def test_wrong_stamps_are_caught_with_no_calibration(early_s):
    miss_s, _, doubt = timed(CameraSettings(), early_s)
    assert miss_s < 0.05
    assert "calibrate" in doubt


def test_right_stamps_are_kept_and_a_slow_link_stays_within_the_stated_error():
    assert timed(CameraSettings(), 0.0) == (0, 0, "")
    assert timed(CameraSettings(delay_s=0.4), -0.4, latency_s=0.42) == (pytest.approx(0), 0, "")
    miss_s, error_s, _ = timed(CameraSettings(), 0.0, latency_s=0.6)
    assert miss_s == pytest.approx(2 * error_s)
