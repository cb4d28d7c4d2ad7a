import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.flying import make_mission

from uav_search.events.autopilot import Arm, Mode, Motion, Refusal, SetMode, Setpoint, Status
from uav_search.mission.simulation import Fault, FaultKind
from uav_search.sim.autopilot.direct_link import DirectLink
from uav_search.sim.autopilot.vehicle import SimulatedVehicle

STILL = (0.0, 0.0, 0.0)
AWAY = (60.0, -20.0, 10.0)


class Pilot:
    """A companion that does only what the test tells it."""

    def __init__(self, **sections):
        self.vehicle = SimulatedVehicle(make_mission(2, **sections), "uav2")
        self.link = DirectLink(self.vehicle)
        self.target = self.vehicle.position_m
        self.reports = []

    def run(self, duration_s, dt_s=0.1):
        for _ in range(round(duration_s / dt_s)):
            if self.target:
                self.link.send(Setpoint(self.target, STILL))
            self.vehicle.step(dt_s)
            self.reports += self.link.poll(0.0)
        return self.vehicle

    def airborne(self, dt_s=0.1):
        self.target = AWAY
        self.run(5.0, dt_s)
        self.link.send(SetMode(Mode.OFFBOARD))
        self.link.send(Arm())
        self.run(25.0, dt_s)
        return self

    def inject(self, kind, **details):
        self.vehicle.inject(Fault(kind=FaultKind(kind), at_s=0.0, **details))
        self.reports.clear()
        return self

    def all(self, kind):
        return [report for report in self.reports if isinstance(report, kind)]


@pytest.mark.parametrize("dt_s", [0.01, 0.1, 0.5])
def test_it_settles_at_any_step(dt_s):
    vehicle = Pilot().airborne(dt_s).vehicle
    assert vehicle.position_m == pytest.approx(AWAY, abs=0.05)
    assert vehicle.origin_m == (20.0, -20.0, 0.0)


def test_it_leans_into_the_wind_and_pays_for_it():
    calm, windy = Pilot().airborne(), Pilot(simulation={"wind_east_mps": 15}).airborne()
    before = calm.vehicle.battery, windy.vehicle.battery
    used = [was - pilot.run(150.0).battery for was, pilot in zip(before, (calm, windy), strict=True)]
    assert windy.vehicle.position_m == pytest.approx(AWAY, abs=0.05)
    x, y, z, w = windy.vehicle.airframe.orientation
    assert 2 * (x * z + w * y) == pytest.approx(-math.sin(math.atan(0.3 * 15 / 9.81)), abs=1e-3)
    assert used[0] == pytest.approx(150 / 1500)
    assert used[1] > 1.05 * used[0]


def test_the_battery_drains_only_while_armed():
    assert Pilot(simulation={"battery": 0.6}).run(60.0).battery == 0.6


def test_an_offboard_setpoint_below_the_ground_does_not_land_it():
    pilot = Pilot().airborne()
    pilot.target = (*AWAY[:2], -1.0)
    vehicle = pilot.run(40.0)
    assert vehicle.position_m[2] == 0 and vehicle.armed and not vehicle.landed


def test_without_current_mode_a_change_waits_for_the_heartbeat():
    pilot = Pilot().airborne()
    pilot.link.prompt_modes = False
    pilot.run(0.3)
    pilot.inject("ground-station-hold").run(0.5)
    assert not pilot.all(Status)
    pilot.run(0.5)
    assert [status.mode for status in pilot.all(Status)] == [Mode.HOLD]


@pytest.mark.parametrize(
    ("kind", "first", "then", "failsafe"),
    [
        ("pilot-takeover", Mode.POSITION, Mode.LAND, False),
        ("ground-station-hold", Mode.HOLD, Mode.RETURN, False),
        ("failsafe", Mode.RETURN, Mode.RETURN, True),
    ],
)
def test_takeovers_ignore_the_stream_and_end_on_the_ground(kind, first, then, failsafe):
    pilot = Pilot().airborne().inject(kind)
    assert (pilot.run(2.0).mode, pilot.vehicle.commander.failsafe) == (first, failsafe)
    assert pilot.run(2.0).mode is then
    vehicle = pilot.run(60.0)
    assert vehicle.landed and not (vehicle.armed or vehicle.crashed or vehicle.overrides)
    assert vehicle.position_m[0] == pytest.approx(60 if then is Mode.LAND else 20, abs=0.5)


@pytest.mark.parametrize(
    ("after_s", "mode", "resumed", "overrides"),
    [
        (1.0, Mode.OFFBOARD, False, 1),
        (1.0, Mode.LAND, False, 1),
        (1.0, Mode.HOLD, False, 0),
        (1.0, Mode.OFFBOARD, True, 0),
        (0.1, Mode.LAND, False, 0),
    ],
)
def test_which_requests_override_the_ground_station(after_s, mode, resumed, overrides):
    vehicle = Pilot().airborne().inject("ground-station-hold").run(after_s)
    if resumed:
        vehicle.hand_back()
    DirectLink(vehicle).send(SetMode(mode))
    assert (vehicle.mode, vehicle.overrides) == (mode, overrides)


@pytest.mark.parametrize(("gap_s", "overrides"), [(0.7, 0), (1.1, 1), (5.0, 1)])
def test_restarting_a_stopped_stream_overrides_the_failsafe(gap_s, overrides):
    pilot = Pilot().airborne()
    pilot.target = None
    pilot.run(gap_s)
    pilot.target = AWAY
    assert (pilot.run(1.0).mode, pilot.vehicle.overrides) == (Mode.OFFBOARD, overrides)


def test_a_stream_gap_is_a_failsafe_that_a_careless_companion_undoes():
    pilot = Pilot().airborne().inject("stream-gap")
    assert pilot.run(2.0).mode is Mode.RETURN
    assert (pilot.run(2.0).mode, pilot.vehicle.overrides) == (Mode.OFFBOARD, 1)


def test_link_faults_and_timeouts_keep_their_real_length_at_speed():
    pilot = Pilot().airborne()
    pilot.vehicle.scale_link_times(10.0)
    assert pilot.inject("stream-gap").run(9.0).mode is Mode.OFFBOARD
    assert pilot.run(20.0).mode is Mode.RETURN


def test_a_telemetry_gap_is_only_silence():
    pilot = Pilot().airborne().inject("telemetry-gap")
    assert pilot.run(2.9).mode is Mode.OFFBOARD and not pilot.reports
    assert pilot.run(0.3) and pilot.all(Motion)


def test_without_a_position_it_sinks_and_drifts():
    pilot = Pilot(simulation={"wind_north_mps": 5}).airborne().inject("position-lost", duration_s=60)
    vehicle = pilot.run(5.0)
    assert not any(motion.valid for motion in pilot.all(Motion))
    assert (vehicle.mode, vehicle.commander.failsafe) == (Mode.LAND, True)
    assert vehicle.position_m[1] > -12 and vehicle.position_m[2] == pytest.approx(6.6, abs=0.2)
    assert not pilot.run(20.0).armed


def test_an_estimator_reset_moves_the_estimate_and_not_the_vehicle():
    pilot = Pilot().airborne().inject("estimator-reset", amount=8)
    vehicle, (motion,) = pilot.run(0.1), pilot.all(Motion)
    assert motion.resets == 1
    assert math.dist(motion.position_m, AWAY) == pytest.approx(8, abs=0.1)
    assert vehicle.position_m == pytest.approx(AWAY, abs=0.1)
    assert pilot.run(30.0).position_m == pytest.approx(AWAY, abs=0.1)


def test_a_reboot_in_the_air_is_a_crash_with_a_new_clock():
    pilot = Pilot().airborne().inject("autopilot-reboot")
    vehicle = pilot.run(6.0)
    assert vehicle.crashed and vehicle.landed and not vehicle.armed
    assert pilot.all(Motion)[0].autopilot_s < 2 and pilot.all(Motion)[0].resets == 1
    assert vehicle.origin_m == vehicle.position_m


def test_a_critical_battery_holds_then_returns_and_an_empty_one_lands():
    pilot = Pilot().airborne()
    pilot.inject("battery-drop", amount=pilot.vehicle.battery - 0.069)
    assert pilot.run(4.5).mode is Mode.HOLD
    assert pilot.run(1.0).mode is Mode.RETURN
    assert pilot.inject("battery-drop", amount=0.02).run(0.2).mode is Mode.LAND


@pytest.mark.parametrize(("kind", "request_"), [("refuse-arming", Arm()), ("refuse-mode", SetMode(Mode.OFFBOARD))])
def test_refusals_come_from_the_mission_file_and_pass(kind, request_):
    faults = [{"kind": kind, "at_s": 4, "vehicle": "uav2"}, {"kind": kind, "at_s": 8, "vehicle": "uav1"}]
    pilot = Pilot(simulation={"faults": faults})
    for _ in range(2):
        pilot.run(5.0)
        pilot.link.send(request_)
    vehicle = pilot.run(0.1)
    assert len(pilot.all(Refusal)) == 1
    assert vehicle.armed or vehicle.mode is Mode.OFFBOARD


@given(st.lists(st.tuples(st.sampled_from([*FaultKind, *Mode]), st.floats(0.1, 6.0)), max_size=8))
def test_left_alone_after_anything_it_ends_on_the_ground(steps):
    pilot = Pilot(flight={"endurance_s": 200}).airborne()
    for step, duration_s in steps:
        if isinstance(step, Mode):
            pilot.link.send(SetMode(step))
        else:
            pilot.inject(step.value)
        assert math.isfinite(sum(pilot.run(duration_s).position_m))
    pilot.target = None
    vehicle = pilot.run(220.0, dt_s=1.0)
    assert vehicle.landed and not vehicle.armed and vehicle.position_m[2] == 0
