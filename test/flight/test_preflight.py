"""The preflight checks, and `uav-search check`."""

import math
import socket
import subprocess
import sys

import pytest
from msgspec.structs import replace
from support.flying import Bench, make_mission

from uav_search.cli import main
from uav_search.events.autopilot import (
    Charge,
    GimbalAttitude,
    GimbalControl,
    Identity,
    LinkProblems,
    Mode,
    Motion,
    Parameter,
    ReadParameters,
    Status,
)
from uav_search.events.core import Level, Now
from uav_search.flight.drift import drift_from
from uav_search.flight.preflight import Preflight
from uav_search.flight.telemetry import Telemetry
from uav_search.formats.mission_file import load_mission
from uav_search.links.checked import load_checked
from uav_search.mission.failsafe_settings import confirmation_code
from uav_search.sim.autopilot.direct_link import DirectLink
from uav_search.sim.autopilot.parameters import DEFAULTS
from uav_search.sim.autopilot.vehicle import SimulatedVehicle

ZONED = {"blocked": [7]}
GIMBAL = {"camera": {"gimbal": {}}}
APART = [
    {"name": "uav1", "launch": {"east_m": 15, "north_m": -60}},
    {"name": "uav2", "launch": {"east_m": 165, "north_m": -60}},
]


def problems(mission=None, name="uav1", parameters=None, tamper=lambda report: report):
    """The warnings and errors after six seconds beside an autopilot that is otherwise well set up."""
    mission = mission or make_mission(APART)
    aircraft, telemetry = SimulatedVehicle(mission, name), Telemetry(mission)
    aircraft.parameters.update(parameters or {})
    link = DirectLink(aircraft)
    preflight = Preflight(mission, name, telemetry)
    for step in range(60):
        now = Now(step / 10, step / 10)
        aircraft.step(0.1)
        for report in filter(None, map(tamper, link.poll(now.monotonic_s))):
            telemetry.take(report, now)
        for request in preflight.requests(now):
            assert isinstance(request, ReadParameters)
            link.send(request)
    return [finding for finding in preflight.findings(now) if finding.level is not Level.OK]


def changing(kind, **changes):
    return lambda report: replace(report, **changes) if isinstance(report, kind) else report


def without(kind):
    return lambda report: None if isinstance(report, kind) else report


def test_a_well_set_up_vehicle_passes():
    assert problems() == problems(name="uav2") == []


@pytest.mark.parametrize(
    ("tamper", "check", "level", "words"),
    [
        (without(Status), "link", Level.ERROR, "the cable"),
        (
            lambda r: LinkProblems(("px4_msgs differs",)) if isinstance(r, Motion) and r.autopilot_s < 2 else r,
            "link",
            Level.ERROR,
            "px4_msgs differs",
        ),
        (without(Identity), "system id", Level.ERROR, "who it is"),
        (changing(Identity, system_id=7), "system id", Level.ERROR, "system 7, not 1; change MAV_SYS_ID"),
        (changing(Status, armed=True), "autopilot", Level.ERROR, "disarm"),
        (changing(Status, ready_to_arm=False), "autopilot", Level.ERROR, "not ready"),
        (changing(Status, ready_to_arm=False, mode=Mode.POSITION), "autopilot", Level.WARN, "select Hold"),
        (without(Motion), "position", Level.ERROR, "satellite fix"),
        (changing(Motion, valid=False), "position", Level.ERROR, "not valid"),
        (changing(Motion, position_m=(19.0, -60.0, 0.0)), "position", Level.ERROR, "4.0 m from its launch point"),
        (changing(Motion, position_m=(0.0, -1111.8, 0.0)), "position", Level.ERROR, "latitude_deg: 47.38774"),
        (changing(Motion, position_m=(15.0, -60.0, 48.0)), "position", Level.ERROR, "537.4 m above sea level"),
        (without(Charge), "battery", Level.ERROR, "power module"),
        (changing(Charge, remaining=0.22), "battery", Level.ERROR, "charge or change"),
    ],
)
def test_each_fault_is_named_with_its_fix(tamper, check, level, words):
    (finding,) = problems(tamper=tamper)
    assert (finding.check, finding.level) == (check, level)
    assert words in finding.text


@pytest.mark.parametrize(
    ("name", "parameters", "level", "words"),
    [
        ("uav1", {"COM_OBL_RC_ACT": 7}, Level.ERROR, "COM_OBL_RC_ACT=7 is not safe here; set it to 3"),
        ("uav1", {"COM_OBL_RC_ACT": 0}, Level.ERROR, "set it to 3"),
        ("uav1", {"NAV_RCL_ACT": 5}, Level.ERROR, "set it to 2"),
        ("uav2", {"COM_OBL_RC_ACT": 4}, Level.ERROR, "set it to 3"),
        ("uav2", {"NAV_RCL_ACT": 3}, Level.ERROR, "set it to 2"),
        ("uav2", {"GF_ACTION": 5}, Level.ERROR, "set it to 2"),
        ("uav1", {"COM_OF_LOSS_T": 0.1}, Level.ERROR, "set it to 1"),
        ("uav1", {"MPC_XY_VEL_MAX": 5.0}, Level.ERROR, "set flight.speed_mps to 5"),
        ("uav1", {"MPC_Z_VEL_MAX_UP": 2.0}, Level.ERROR, "set flight.climb_mps to 2"),
        ("uav1", {"MPC_Z_VEL_MAX_DN": 1.0}, Level.ERROR, "set flight.descent_mps to 1"),
        ("uav1", {"MPC_JERK_AUTO": 1.0}, Level.ERROR, "would take 25 m to stop"),
        ("uav1", {"BAT_CRIT_THR": 0.25}, Level.WARN, "raise flight.battery_reserve above 0.25"),
        ("uav1", {"BAT_EMERGEN_THR": 0.03}, Level.ERROR, "land before the battery is empty"),
        ("uav1", {"COM_LOW_BAT_ACT": 0}, Level.ERROR, "set it to 3"),
        ("uav1", {"COM_RC_OVERRIDE": 1}, Level.ERROR, "set it to 3 to let the sticks take over"),
        ("uav1", {"RTL_RETURN_ALT": 12.5}, Level.ERROR, "set it to 10 to return below the next layer"),
        ("uav2", {"RTL_RETURN_ALT": 10.0}, Level.ERROR, "set it to 17"),
        ("uav2", {"RTL_RETURN_ALT": 130.0}, Level.ERROR, "set it to 17"),
        ("uav1", {"RTL_TYPE": 3}, Level.ERROR, "set it to 0"),
        ("uav1", {"UXRCE_DDS_CFG": 102, "UXRCE_DDS_PTCFG": 0}, Level.ERROR, "off the network"),
    ],
)
def test_failsafe_parameters_are_judged(name, parameters, level, words):
    (finding,) = problems(name=name, parameters=parameters)
    assert finding.level is level
    assert words in finding.text


def test_the_top_vehicle_may_return_higher_if_its_battery_failsafe_leaves_time_to_come_down():
    high = {"RTL_RETURN_ALT": 100.0}
    assert "BAT_EMERGEN_THR=0.05 is not safe" in problems(name="uav2", parameters=high)[1].text
    assert problems(name="uav2", parameters={**high, "BAT_CRIT_THR": 0.09, "BAT_EMERGEN_THR": 0.07}) == []


def test_a_lone_vehicle_may_stand_anywhere_in_its_airspace():
    assert problems(make_mission(), tamper=changing(Motion, position_m=(90.0, 90.0, 0.0))) == []


@pytest.mark.parametrize(
    "area",
    [
        {
            "fence": [
                {"east_m": x, "north_m": y}
                for x, y in ((-30, -50), (200, -50), (200, 200), (100, 200), (100, 400), (-30, 400))
            ]
        },
        {"terrain": {"west_m": -60, "south_m": -60, "spacing_m": 300, "heights_amsl_m": ["489.4 500", "489.4 500"]}},
    ],
    ids=["a corner in the way", "other ground"],
)
def test_but_not_where_its_failsafe_would_differ(area):
    finding, *_ = problems(make_mission(area=area), tamper=changing(Motion, position_m=(170.0, 100.0, 0.0)))
    assert "from its launch point; move it" in finding.text


def test_an_uploaded_fence_must_be_acted_on():
    (finding,) = problems(make_mission(flight={"upload_fence": True}), parameters={"GF_ACTION": 0})
    assert (finding.level, "GF_ACTION" in finding.text) == (Level.ERROR, True)


@pytest.mark.parametrize(
    "returning",
    [
        {"COM_OBL_RC_ACT": 3},
        {"NAV_RCL_ACT": 2},
        {"NAV_DLL_ACT": 2},
        {"GF_ACTION": 3},
        {"COM_LOW_BAT_ACT": 3},
        {"COM_FLTT_LOW_ACT": 3},
        {"COM_FLT_TIME_MAX": 900},
        {"COM_WIND_MAX_ACT": 3},
        {"COM_IMB_PROP_ACT": 1},
        {"COM_ACT_FAIL_ACT": 3},
        {"COM_POS_LOW_ACT": 3, "COM_POS_LOW_EPH": 5.0},
    ],
)
def test_behind_a_zone_no_failsafe_may_return(returning):
    found = problems(make_mission(area=ZONED), parameters=returning)
    (error,) = [finding for finding in found if finding.check == "parameters"]
    assert error.level is Level.ERROR and error.text.startswith(next(iter(returning)))


def test_a_layer_above_the_height_limit_is_refused():
    (finding,) = problems(make_mission(flight={"height_m": 130}))
    assert (finding.check, finding.level, "130 m above the ground" in finding.text) == ("height", Level.ERROR, True)
    assert problems(make_mission(flight={"height_m": 130, "max_height_m": 130})) == []


def test_px4s_own_defaults_are_refused():
    refused = {finding.text.split("=")[0] for finding in problems(parameters=DEFAULTS)}
    assert refused == {"COM_OBL_RC_ACT", "COM_RC_OVERRIDE", "RTL_RETURN_ALT"}


def test_rally_points_are_refused_where_the_failsafe_returns():
    def stored(report):
        return replace(report, value=2.0) if isinstance(report, Parameter) and report.name == "rally points" else report

    assert "nearest of 2 rally points" in problems(tamper=stored)[0].text
    assert [finding.check for finding in problems(make_mission(area=ZONED), tamper=stored)] == ["drift"]


def test_a_descent_that_no_battery_failsafe_could_cover_is_refused():
    found = problems(make_mission(flight={"height_m": 100, "endurance_s": 200, "battery_reserve": 0}))
    assert "no battery failsafe is safe" in found[0].text


@pytest.mark.parametrize(
    ("change", "level", "words"),
    [
        ({"tamper": without(GimbalAttitude)}, Level.ERROR, "does not report"),
        ({"tamper": changing(GimbalAttitude, failed=True)}, Level.ERROR, "reports a fault"),
        ({"parameters": {"MNT_MODE_OUT": 0}}, Level.ERROR, "what it commanded"),
        ({"tamper": changing(GimbalAttitude, age_s=0.9)}, Level.WARN, "0.9 s late"),
        ({"tamper": changing(GimbalAttitude, control=GimbalControl.OTHER)}, Level.WARN, "someone else"),
    ],
)
def test_the_gimbal_is_checked(change, level, words):
    mission = make_mission(sensor=GIMBAL)
    assert problems(mission) == []
    (finding,) = problems(mission, **change)
    assert (finding.check, finding.level, words in finding.text) == ("gimbal", level, True)


@pytest.mark.parametrize(("room_m", "wind_mps", "warned"), [(105, 5, False), (95, 5, True), (95, 3, False)])
def test_it_warns_of_a_drawn_fence_that_a_blind_descent_could_cross(room_m, wind_mps, warned):
    """From 10 m up in 5 m/s it drifts 114 m, and the outer cells' centres are 15 m inside the grid."""
    low_m, high_m = -room_m, 180 + room_m
    corners = [(low_m, low_m), (high_m, low_m), (high_m, high_m), (low_m, high_m)]
    area = {"fence": [{"east_m": east_m, "north_m": north_m} for east_m, north_m in corners]}
    found = problems(make_mission(area=area, flight={"headwind_mps": wind_mps}))
    assert [(finding.check, "area.margin_m" in finding.text) for finding in found] == [("drift", True)] * warned


@pytest.mark.parametrize(("height_m", "wind_mps"), [(10, 0), (10, 7), (30, 5)])
def test_the_stated_drift_covers_a_real_one_downwind_and_is_not_much_more(height_m, wind_mps):
    flight = {"height_m": height_m, "headwind_mps": wind_mps}
    bench = Bench(make_mission(flight=flight, simulation={"wind_east_mps": wind_mps})).cruising()
    lost_at = bench.aircraft.position_m[:2]
    bench.inject("position-lost", duration_s=600)
    drifted_m = math.dist(lost_at, bench.until(lambda: bench.aircraft.landed).aircraft.position_m[:2])
    assert (
        drifted_m <= drift_from(bench.mission.site, "uav1", [lost_at]).reach_m <= 1.3 * drifted_m + 2 * height_m / 0.7
    )


def test_a_link_that_reads_no_parameters_needs_the_operators_word_for_this_very_site():
    (refusal,) = problems(tamper=without(Parameter))
    code = confirmation_code(make_mission(APART).site)
    assert refusal.level is Level.ERROR
    assert "RTL_RETURN_ALT=10" in refusal.text and f"failsafes_confirmed: {code}" in refusal.text
    for height_m, level in ((10, Level.WARN), (20, Level.ERROR)):
        mission = make_mission(APART, flight={"height_m": height_m, "failsafes_confirmed": code})
        assert [finding.level for finding in problems(mission, tamper=without(Parameter))] == [level]


def test_the_operators_word_does_not_outweigh_what_is_read():
    mission = make_mission(APART, flight={"failsafes_confirmed": confirmation_code(make_mission(APART).site)})
    assert problems(mission, parameters={"COM_OBL_RC_ACT": 0})[0].level is Level.ERROR


@pytest.mark.xdist_group("ports")
def test_check_passes_refuses_and_applies_over_mavlink_and_arms_nothing(tmp_path, capsys, monkeypatch):
    """The autopilot is set up for the papers' mission, and the other one has a zone in the way home."""
    zoned = tmp_path / "zoned.yaml"
    zoned.write_text("{area: {blocked: [7]}, vehicles: [{name: uav1, launch: {east_m: 15, north_m: -20}}]}")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))

    def check(*options, answer="y", wait="120"):
        monkeypatch.setattr("builtins.input", lambda question: answer)
        return main(["check", *map(str, options), "--wait", wait]), capsys.readouterr().out

    with subprocess.Popen([sys.executable, "-m", "uav_search.sim.autopilot"]) as autopilot:
        try:
            status, printed = check()
            assert status == 0 and "RTL_RETURN_ALT=37" in printed and printed.endswith("Ready to start.\n")
            status, printed = check(zoned, "--apply", answer="n", wait="2")
            assert status == 1 and "is written" not in printed
            status, printed = check(zoned, "--apply")
            assert status == 0 and "COM_OBL_RC_ACT   3 -> 5" in printed
            assert "COM_OBL_RC_ACT=5 is written and read back" in printed
        finally:
            autopilot.terminate()
    assert load_checked(load_mission(zoned), "uav1").values["COM_LOW_BAT_ACT"] == 2


def test_check_fails_when_nothing_answers(tmp_path, capsys):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    file = tmp_path / "mission.yaml"
    file.write_text(f"vehicles: [{{name: kite, address: 'udpin:127.0.0.1:{port}'}}]")
    assert main(["check", str(file), "--wait", "0.1"]) == 1
    printed = capsys.readouterr().out
    assert "FAIL  link" in printed
    assert printed.endswith("Not ready: kite.\n")


@pytest.mark.parametrize(
    "options",
    [["--vehicle", "uav3"], ["--wait", "nan"], ["no-such-file.yaml"], ["--yes"], ["--apply", "--link", "dds"]],
)
def test_check_refuses_bad_input(options):
    assert main(["check", *options]) == 2
