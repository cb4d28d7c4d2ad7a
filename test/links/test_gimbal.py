"""The gimbal over every link, with its faults."""

import math

import pytest
from support.rigs import PX4_DDS, PX4_MAVLINK, make_rig, rig_mission

from uav_search.belief.footprint import rotations
from uav_search.events.autopilot import GimbalAttitude, GimbalControl, Motion, PointGimbal, TakeGimbal
from uav_search.links.gimbal import YAW_IN_EARTH_FRAME, YAW_IN_VEHICLE_FRAME, YAW_LOCK, GimbalReader
from uav_search.links.local_frame import LocalFrame, Origin, attitude_from_euler
from uav_search.mission.simulation import Fault, FaultKind
from uav_search.sim import px4

DOWN, LEFT = PointGimbal(-math.pi / 2, 0.0), PointGimbal(math.radians(-60), math.pi / 2)


@pytest.fixture(params=["model-direct", "model-mavlink", "model-dds"])
def rig(request, tmp_path):
    with make_rig(request.param, tmp_path, rig_mission(sensor={"camera": {"gimbal": {"max_rate_dps": 60}}})) as rig:
        rig.ready().link.send(TakeGimbal())
        yield point(rig, DOWN, 2.0)


def point(rig, request, duration_s):
    rig.link.send(request)
    return rig.run(duration_s)


def axes(attitude):
    """The image's right and the lens's direction, in the map."""
    matrix = rotations(attitude.orientation)
    return [*matrix[:, 0], *matrix[:, 2]]


def inject(rig, kind, **details):
    rig.vehicle.inject(Fault(kind=FaultKind(kind), at_s=0.0, **details))


def test_it_points_from_the_nose_at_its_own_rate(rig):
    """The vehicle heads north."""
    assert rig.latest(GimbalAttitude).control is GimbalControl.OURS
    assert axes(rig.latest(GimbalAttitude)) == pytest.approx([1, 0, 0, 0, 0, -1], abs=0.01)
    halfway = math.sqrt(0.5)
    assert axes(point(rig, LEFT, 0.75).latest(GimbalAttitude))[:3] == pytest.approx([halfway, halfway, 0], abs=0.1)
    assert axes(rig.run(1.5).latest(GimbalAttitude)) == pytest.approx([0, 1, 0, -0.5, 0, -(0.75**0.5)], abs=0.01)
    rig.airborne().aim(0, 0, 6, yaw_enu_rad=0.0).run(3.0)
    assert axes(rig.latest(GimbalAttitude))[3:] == pytest.approx([0, 0.5, -(0.75**0.5)], abs=0.02)


def test_stuck_it_reports_where_it_is_and_not_what_was_asked(rig):
    inject(rig, "gimbal-stuck", duration_s=9)
    assert axes(point(rig, LEFT, 3.0).latest(GimbalAttitude))[5] == pytest.approx(-1, abs=0.001)


def test_silent_it_reports_nothing(rig):
    inject(rig, "gimbal-silent", duration_s=2)
    rig.run(0.2).reports.clear()
    assert not rig.run(1.5).all(GimbalAttitude) and rig.run(1.0).all(GimbalAttitude)


def test_a_lag_shows_in_the_reports_age(rig):
    assert rig.latest(GimbalAttitude).age_s < 0.11
    inject(rig, "gimbal-lag", duration_s=9, amount=0.8)
    shown_s = 0.0 if hasattr(rig, "bus") else 0.8  # for DDS, PX4 stamps the reports only as they reach it
    assert rig.run(2.0).latest(GimbalAttitude).age_s == pytest.approx(shown_s, abs=0.11)


def test_taken_over_it_says_so_and_goes_on_reporting(rig):
    inject(rig, "gimbal-takeover", duration_s=9)
    attitude = point(rig, LEFT, 3.0).latest(GimbalAttitude)
    assert attitude.control is GimbalControl.OTHER and axes(attitude)[3] > 0.3


@pytest.mark.parametrize(
    ("flags", "east"),
    [
        (0, True),
        (YAW_IN_VEHICLE_FRAME, True),
        (YAW_IN_VEHICLE_FRAME | YAW_LOCK, True),
        (YAW_LOCK, False),
        (YAW_IN_EARTH_FRAME, False),
    ],
)
def test_the_flags_say_what_the_yaw_is_measured_from(flags, east):
    site, reader = rig_mission().site.frame, GimbalReader()
    reader.note_motion(Motion(1.0, (0, 0, 0), (0, 0, 0), (0, 0, 0, 1)))  # heading east
    reader.note_attitude(1.0, attitude_from_euler(0, 0, 0), flags, failed=False)
    attitude = reader.take(LocalFrame(site, Origin(site.latitude_deg, site.longitude_deg, 0)))
    assert axes(attitude)[3:] == pytest.approx([int(east), 1 - east, 0], abs=0.001)


@pytest.mark.parametrize("kind", [PX4_MAVLINK, PX4_DDS])
def test_px4s_gimbal_manager_obeys_us_until_a_ground_station_takes_it(kind, tmp_path, monkeypatch):
    """With servo outputs PX4 reports its own command, so no gimbal is needed."""
    settings, mount = px4.mission_parameters, {"MNT_MODE_IN": 4, "MNT_RANGE_PITCH": 180}
    monkeypatch.setattr(px4, "mission_parameters", lambda *vehicle: settings(*vehicle) | mount)
    with make_rig(kind, tmp_path) as rig:
        rig.ready().run(3.0).link.send(TakeGimbal())
        attitude = point(rig.run(2.0), LEFT, 4.0).latest(GimbalAttitude)
        assert attitude.control is GimbalControl.OURS
        assert axes(attitude)[3:] == pytest.approx([-0.5, 0, -(0.75**0.5)], abs=0.1)
        rig.ground.command(1001, 255, 190, -1, -1)
        assert point(rig.run(2.0), DOWN, 4.0).latest(GimbalAttitude).control is GimbalControl.OTHER
