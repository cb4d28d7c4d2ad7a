"""The failsafes on genuine PX4, judged from its simulator's truth. SIH is flat, so the referee brings the terrain."""

import math
from contextlib import ExitStack, closing

import pytest
from msgspec.structs import replace
from support.companion import Companion
from support.rigs import NAME, make_rig, needs_px4, on_ports, rig_mission

from uav_search.cli.check import Inspection
from uav_search.events.core import Level
from uav_search.events.simulation import MishapKind
from uav_search.events.vehicle import Phase
from uav_search.flight.drift import drift_from
from uav_search.formats.mission_file import load_mission
from uav_search.mission.failsafe_room import stopping_m
from uav_search.sim.referee import Referee
from uav_search.sim.truth import Truth

pytestmark = [needs_px4, on_ports]


class Watched(Companion):
    def __init__(self, rig, truth):
        super().__init__(rig, unattended=True)
        self.truth, self.mishaps, self.track = truth, [], []
        self._referee = Referee(self.site)

    def _step(self, reports):
        super()._step(reports)
        for poses in self.truth.poll(self.rig.time_s):
            self.mishaps += self._referee.watch(poses)
            self.track.append(poses[NAME])

    def kill(self):
        """Returns where the vehicle was."""
        self.running, self.track = False, self.track[-1:]
        return self.track[0].position_m[:2]

    def clearances_m(self):
        moving = (pose.position_m for pose in self.track if math.hypot(*pose.velocity_mps[:2]) > 2)
        return [up_m - self.site.ground.up_m(east_m, north_m) for east_m, north_m, up_m in moving]


@pytest.fixture
def fly(tmp_path):
    with ExitStack() as stack:

        def fly(mission):
            truth = stack.enter_context(closing(Truth(mission, [NAME])))
            return Watched(stack.enter_context(make_rig("px4-mavlink", tmp_path, mission)), truth)

        yield fly


def behind_the_ridge(fly, shared, endurance_s, **area):
    mission = load_mission(shared / "cases/flight/return_into_ridge.yaml")
    changes = {
        "area": replace(mission.area, **area),
        "vehicles": (replace(mission.vehicles[0], name=NAME),),
        "flight": replace(mission.flight, endurance_s=endurance_s),
        "simulation": replace(mission.simulation, faults=()),
    }
    flown = fly(replace(mission, **changes))
    return flown.until(lambda: flown.ground.armed).until(lambda: flown.ground.position_m[1] > 0, 400)


def test_behind_the_ridge_in_its_corridor_it_holds_and_lands_in_time(fly, shared):
    flown = behind_the_ridge(fly, shared, 600)
    flown.kill()
    flown.until(lambda: flown.ground.landed, 700)
    print(
        f"least clearance {min(flown.clearances_m()):.1f} m, {flown.ground.last['SYS_STATUS'].battery_remaining}% left"
    )
    assert flown.modes_from("hold")[:2] == ["hold", "land"] and flown.mishaps == []
    assert flown.ground.last["SYS_STATUS"].battery_remaining > 0


@pytest.mark.parametrize("return_m", [None, 30.0], ids=["as planned", "at PX4's default height"])
def test_with_a_straight_way_home_it_returns_over_the_ridge(fly, shared, return_m):
    flown = behind_the_ridge(fly, shared, 1500, fence=())
    if return_m:
        flown.rig.set_parameter("RTL_RETURN_ALT", return_m)
    flown.kill()
    flown.until(lambda: flown.mishaps or flown.ground.landed, 400)
    print(f"least clearance {min(flown.clearances_m()):.1f} m")
    assert [mishap.kind for mishap in flown.mishaps] == [MishapKind.CRASH] * bool(return_m)
    assert return_m or (flown.from_launch_m < 2 and min(flown.clearances_m()) > 25)


def test_behind_a_zone_of_the_uploaded_fence_it_stops_in_its_room_and_stays_out(fly, shared):
    mission = load_mission(shared / "cases/flight/uploaded_fence.yaml")
    first, second, third = mission.vehicles
    vehicles = replace(first, name=NAME), replace(second, name="uav1"), third
    flown = fly(replace(mission, vehicles=vehicles, flight=replace(mission.flight, endurance_s=330)))
    flown.until(Phase.SEARCHING)
    flown.until(lambda: (at := flown.ground.position_m)[1] > 150 and 60 < at[0] < 90 and flown.ground.speed_mps > 6)
    speed_mps, left_at = flown.ground.speed_mps, flown.kill()
    flown.until(lambda: flown.ground.landed, 400)
    ran_m = max(math.dist(left_at, pose.position_m[:2]) for pose in flown.track)
    print(f"ran on {ran_m:.1f} m from {speed_mps:.1f} m/s, {flown.ground.last['SYS_STATUS'].battery_remaining}% left")
    assert flown.mishaps == [] and "return" not in flown.ground.modes
    assert ran_m < stopping_m(speed_mps) and flown.ground.last["SYS_STATUS"].battery_remaining > 0


def test_with_no_gps_it_descends_within_the_stated_drift(fly):
    flown = fly(rig_mission(duration_s=600, flight={"height_m": 23, "headwind_mps": 0})).cruising()
    flown.rig.set_parameter("SIM_GPS_USED", 0)
    flown.until(Phase.RELEASED)
    left_at = flown.kill()
    flown.until(lambda: flown.track[-1].position_m[2] < 0.5)
    drifted_m = math.dist(left_at, flown.track[-1].position_m[:2])
    print(f"drifted {drifted_m:.0f} m: {flown.flight.reason}; {flown.ground.modes}")
    assert drifted_m < drift_from(flown.site, NAME, [left_at]).reach_m


def test_check_refuses_px4s_defaults_and_applies_the_settings(tmp_path, capsys):
    with make_rig("px4-mavlink", tmp_path, rig_mission(area={"blocked": [8]})) as rig:
        defaults = {"COM_OBL_RC_ACT": 0, "NAV_RCL_ACT": 2, "COM_RC_OVERRIDE": 1, "RTL_RETURN_ALT": 5.0}
        for name, value in defaults.items():
            rig.ready().set_parameter(name, value)
        rig.link.close()
        rig.connect()
        inspection = Inspection(rig.mission, {NAME: rig.link}, lambda duration_s: rig.advance())
        refused = [finding.text for finding in inspection.findings(15)[NAME] if finding.level is Level.ERROR]
        assert {text.partition("=")[0] for text in refused} == set(defaults)
        inspection.apply(15, lambda: True)
        assert {f.check for f in inspection.findings(15)[NAME] if f.level is not Level.OK} == {"drift"}
    assert capsys.readouterr().out.count("is written and read back") == 4
