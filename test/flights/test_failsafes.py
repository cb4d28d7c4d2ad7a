"""Whatever the autopilot does by itself stays clear of the ground, the limits and the other vehicles."""

import base64
import gzip
import json
import math
import random
import re

import pytest
from msgspec.structs import replace
from shapely import geometry
from support.flying import Bench, make_mission
from support.maps import run_command

from uav_search.events.autopilot import Mode
from uav_search.events.sensing import Finds
from uav_search.events.simulation import MishapKind
from uav_search.events.vehicle import Command, Phase, Pose
from uav_search.formats.mission_file import load_mission
from uav_search.geo.airspace import within_limits
from uav_search.mission.failsafe import in_sight
from uav_search.mission.failsafe_planning import with_room_for_failsafes
from uav_search.mission.failsafe_room import StoppingRoom
from uav_search.mission.failsafe_settings import landing_charge
from uav_search.mission.simulation import Fault, FaultKind
from uav_search.sim.referee import Referee
from uav_search.sim.rehearsal import Rehearsal

MAST = {"no_fly": [{"name": "mast", "centre": {"east_m": 60, "north_m": 45}, "radius_m": 12}]}
FACING = [{"name": f"uav{n}", "launch": {"east_m": 40 + 35 * n, "north_m": -150}} for n in (1, 2)]


def ridge(rise_m):
    """Across the way from the launch point to the far rows."""
    rows = [f"{489.4 + up_m} " * 6 for up_m in (0, 0, 0, rise_m, 0, 0, 0, 0)]
    return {"terrain": {"west_m": -60, "south_m": -180, "spacing_m": 60, "heights_amsl_m": rows}}


def mishaps_of(bench):
    referee = Referee(bench.mission.site)
    poses = ({bench.name: Pose(*state, (0, 0, 0, 1))} for state in bench.track)
    return [mishap.kind for pose in poses for mishap in referee.watch(pose)]


@pytest.mark.parametrize(
    ("vehicles", "area", "objections"),
    [
        (1, {}, [""]),
        (1, MAST, ["no-fly zone"]),
        (1, ridge(40), [""]),
        (1, ridge(-125), ["flight.max_height_m"]),
        (2, {}, ["where uav2 comes down", ""]),
        (FACING, {}, ["", ""]),
        (FACING, ridge(20), ["leave its layer", ""]),
    ],
)
def test_return_is_chosen_only_where_it_is_clear(vehicles, area, objections):
    failsafes = make_mission(vehicles, area=area).site.failsafes.values()
    for failsafe, words in zip(failsafes, objections, strict=True):
        assert failsafe.returns == (not words) and words in failsafe.objection


@pytest.mark.parametrize("seed", range(10))
def test_what_is_in_sight_is_what_a_straight_line_reaches(seed):
    rng = random.Random(seed)
    zones = [geometry.Point(rng.uniform(-90, 90), rng.uniform(20, 110)).buffer(rng.uniform(3, 15), 2) for _ in range(4)]
    shape = within_limits(((-100, -10), (100, -10), (100, 100), (-100, 100)), [z.exterior.coords for z in zones], 1.0)
    seen = in_sight(shape, (0.0, 0.0))
    for point in ((rng.uniform(-100, 100), rng.uniform(-10, 100)) for _ in range(100)):
        if seen.boundary.distance(geometry.Point(point)) > 0.05:
            assert seen.contains(geometry.Point(point)) == shape.covers(geometry.LineString([(0, 0), point]))


def test_the_speed_leaves_room_to_stop_ahead_and_none_is_lost_along_a_limit():
    room = StoppingRoom([((0, 0), (100, 0), (100, 100), (0, 100))])
    assert room.speed_mps((90, 2), (1, 0), 12) == pytest.approx(5)  # 5 + 25 / 5 is 10 m
    assert room.speed_mps((90, 2), (-1, 0), 12) == room.speed_mps((50, 50), (0, 1), 12) == 12


@pytest.mark.parametrize(("area", "comes_home"), [(ridge(40), True), (MAST, False)], ids=["ridge", "zone"])
@pytest.mark.parametrize("kind", ["stream-gap", "rc-loss", "battery-drop"])
def test_a_failsafe_behind_an_obstacle_ends_safely_with_nobody_stepping_in(area, comes_home, kind):
    bench = Bench(make_mission(area=area, duration_s=400, flight={"endurance_s": 900}))
    bench.planner = lambda closed: 33
    bench.until(lambda: bench.aircraft.position_m[1] > 150)
    bench.inject(kind, duration_s=60, amount=bench.aircraft.battery - bench.aircraft.parameters["BAT_CRIT_THR"])
    bench.until(Phase.RELEASED).aircraft.battery = min(bench.aircraft.battery, 0.3 if comes_home else 0.1)
    bench.until(Phase.LANDED)
    assert mishaps_of(bench) == [] and bench.aircraft.battery > 0
    assert kind == "battery-drop" or (bench.from_launch_m < 1) == comes_home


def test_px4s_default_return_into_the_same_ridge_is_named_as_a_crash():
    bench = Bench(make_mission(area=ridge(40), duration_s=400))
    bench.planner = lambda closed: 33
    bench.until(lambda: bench.aircraft.position_m[1] > 160).aircraft.parameters["RTL_RETURN_ALT"] = 10.0
    bench.inject("stream-gap")
    assert mishaps_of(bench.run(40.0)) == [MishapKind.CRASH]


@pytest.mark.parametrize("after_s", [4, 9, 10, 11, 16, 20, 27, 28])
def test_a_hold_from_full_speed_stops_short_of_the_limits(after_s):
    area = {"rows": 3, "cols": 8, "cell_size_m": 12, "blocked": [11]}
    bench = Bench(make_mission(area=area, flight={"speed_mps": 12}))
    bench.until(Phase.SEARCHING).run(after_s).inject("failsafe")
    assert bench.run(8.0).aircraft.mode is Mode.HOLD and mishaps_of(bench) == []


def test_the_battery_failsafe_allows_for_the_slow_descent_into_a_valley_and_plan_for_that():
    flat, valley = (make_mission(area=MAST | ridge(rise_m), flight={"height_m": 110}) for rise_m in (0, -100))
    assert landing_charge(flat.site, "uav1") == 0.08  # 100 m at 1.5 m/s and 10 at 0.7, a quarter more, and 10 s
    assert landing_charge(valley.site, "uav1") >= 1.25 * 110 / 0.7 / 1500
    notes = []
    short = replace(valley, flight=replace(valley.flight, endurance_s=900))
    assert with_room_for_failsafes(short, (), notes).flight.battery_reserve > landing_charge(short.site, "uav1") > 0.2
    assert "battery reserve" in notes[0]


@pytest.mark.parametrize("bias_m", [-3.5, 3.5, 9.0])
def test_an_altitude_that_reads_wrong_changes_neither_the_flight_nor_the_poses(bias_m):
    faults = [{"kind": "altitude-bias", "at_s": 0, "amount": bias_m}]
    bench = Bench(make_mission(flight={"height_m": 30}, simulation={"faults": faults})).cruising()
    assert bench.aircraft.estimate_m[2] == pytest.approx(30 + bias_m, abs=0.2)
    assert bench.aircraft.position_m[2] == pytest.approx(bench.events(Pose)[-1].position_m[2], abs=0.05)
    bench.respawn(3.0)
    assert bench.run(2.0).events(Pose)[-1].position_m[2] == pytest.approx(bench.aircraft.position_m[2], abs=0.3)


def test_two_whose_altitudes_read_apart_keep_their_layers_and_place_their_find():
    faults = [
        {"kind": "altitude-bias", "at_s": 0, "vehicle": name, "amount": bias_m}
        for name, bias_m in (("uav1", -3.5), ("uav2", 9))
    ]
    simulation = {"faults": faults, "targets": {"world": "still", "start": {"east_m": 30, "north_m": 30}}}
    sections = {"area": {"rows": 2, "cols": 2}, "flight": {"height_m": 30}, "planner": {"name": "lawnmower"}}
    finds = {}

    def observe(name, event, time_s):
        finds.update({name: event.finds} if isinstance(event, Finds) else {})

    rehearsal = Rehearsal(make_mission(2, sensor={"camera": {}}, simulation=simulation, **sections), observe)
    while rehearsal.now.mission_s < 55:
        rehearsal.step()
    assert [rehearsal.true_pose(name).position_m[2] for name in ("uav1", "uav2")] == pytest.approx([30, 37], abs=0.2)
    best = max(finds["uav2"], key=lambda find: find.confidence)
    assert math.dist((best.east_m, best.north_m), (30, 30)) < 3


def test_the_sticks_take_the_vehicle_only_with_the_setting_that_preflight_demands():
    for override, phase in ((3, Phase.RELEASED), (1, Phase.SEARCHING)):
        bench = Bench().cruising()
        bench.aircraft.parameters["COM_RC_OVERRIDE"] = override
        bench.inject("sticks", duration_s=5)
        assert bench.run(2.0).phase is phase


def test_with_px4s_default_a_lost_stream_leaves_the_height_to_the_throttle():
    bench = Bench().cruising()
    bench.aircraft.parameters["COM_OBL_RC_ACT"] = 0
    bench.aircraft.move_sticks((0.0, 0.0, -1.0))
    bench.aircraft.commander.sticks_s = math.inf
    bench.inject("stream-gap")
    assert bench.run(12.0).aircraft.landed and bench.from_launch_m > 20


def test_with_px4s_default_a_lost_position_ends_in_altitude_mode_and_no_pilot_is_claimed():
    bench = Bench().cruising()
    bench.aircraft.parameters["COM_OBL_RC_ACT"] = 0
    bench.inject("position-lost", duration_s=60)
    assert "a failsafe took the vehicle (altitude mode, which drifts unless" in bench.run(20.0).status.reason
    assert bench.aircraft.position_m[2] == pytest.approx(10, abs=0.5)


def test_two_that_pass_through_each_other_between_looks_collide_once():
    referee = Referee(make_mission(2).site)
    found = []
    for east_m in (40.0, 48.0, 52.0, 50.0):
        places = {"uav1": (east_m, 50.0, 10.0), "uav2": (100 - east_m, 51.0, 10.0)}
        found.append(referee.watch({name: Pose(0, place, (0, 0, 0), (0, 0, 0, 1)) for name, place in places.items()}))
    assert [[mishap.vehicles for mishap in mishaps] for mishaps in found] == [[], [], [("uav1", "uav2")], []]


@pytest.mark.parametrize(
    ("fault", "area", "words"),
    [
        ("autopilot-reboot", {}, "crash: uav1 hit the ground"),
        ("position-lost", {}, "fence breach: uav1 left the fence"),
        ("position-lost", MAST, "zone breach: uav1 entered the no-fly zone 'mast'"),
    ],
)
def test_a_mishap_is_named_in_the_terminal_the_summary_and_the_debrief(tmp_path, fault, area, words):
    faults = [{"kind": fault, "at_s": 12, "duration_s": 3 if fault == "autopilot-reboot" else 90}]
    vehicles = [{"name": "uav1", "launch": {"east_m": 40 if area else 0, "north_m": 45 if area else -20}}]
    simulation = {"faults": faults, "wind_east_mps": 7 if area else -7}
    file, out = tmp_path / "mission.yaml", tmp_path / "run"
    file.write_text(json.dumps({"area": area, "vehicles": vehicles, "simulation": simulation}))
    status, printed, _ = run_command("rehearse", file, "--planner", "lawnmower", "--out", out)
    assert status == 1 and words in printed
    assert words in json.loads((out / "summary.json").read_text())["mishaps"][0]["text"]
    packed = re.search(r"H4sI[\w+/=]+", (out / "report.html").read_text())[0]
    assert words.encode() in gzip.decompress(base64.b64decode(packed))


@pytest.mark.parametrize(
    ("case", "fault"),
    [
        ("return_into_ridge", None),
        ("uploaded_fence", Fault(kind=FaultKind.KILL_NODE, at_s=70, node="flight", vehicle="uav1")),
        ("stacked_vehicles", None),
    ],
)
def test_the_reported_cases_end_with_no_mishap(shared, case, fault):
    mission = load_mission(shared / "cases/flight" / f"{case}.yaml")
    faults = (fault,) if fault else mission.simulation.faults
    mission = replace(mission, planner=replace(mission.planner, name="lawnmower"))
    rehearsal = Rehearsal(replace(mission, simulation=replace(mission.simulation, faults=faults)))
    while not rehearsal.over and rehearsal.now.mission_s < faults[0].at_s + 70:
        rehearsal.step()
        if abs(rehearsal.now.mission_s - faults[0].at_s - 15) < 0.01:  # so that the Hold soon outlasts the battery
            for vehicle in rehearsal.vehicles.values():
                if vehicle.status.phase is Phase.RELEASED:
                    vehicle.aircraft.battery = vehicle.aircraft.parameters["BAT_CRIT_THR"]
    assert any(vehicle.status.phase in (Phase.RELEASED, Phase.LANDED) for vehicle in rehearsal.vehicles.values())
    assert [mishap.text for mishap in rehearsal.mishaps] == []


def test_gaps_at_ten_times_never_take_it_over_the_power_line(shared):
    bench = Bench(load_mission(shared / "cases/flight/return_over_power_line.yaml")).until(Phase.SEARCHING)
    for _ in range(10):
        bench.run(35.0).inject("stream-gap", duration_s=2)
        assert bench.run(12.0).aircraft.mode is Mode.HOLD and bench.command(Command.RESUME)[0]
    assert mishaps_of(bench) == []
