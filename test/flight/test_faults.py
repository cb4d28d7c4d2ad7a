"""Each row of the table of faults in docs/safety.md."""

import math
from itertools import pairwise

import pytest
from msgspec.structs import replace
from support.flying import Bench, make_mission

from uav_search.events.autopilot import Arm, Mode, Motion, SetMode, Setpoint, Status, Wind
from uav_search.events.core import Now
from uav_search.events.vehicle import Command, Phase, Pose, SlotClosed
from uav_search.flight.node_watch import NODES

CONTROL = (Setpoint, SetMode, Arm)


def hardest_mps2(bench, since_s):
    velocities = [velocity for time_s, _, velocity in bench.track if time_s >= since_s]
    return max(math.dist(a, b) for a, b in pairwise(velocities)) / bench.step_s


@pytest.mark.parametrize("prompt", [True, False])
@pytest.mark.parametrize("phase", [Phase.CLIMBING, Phase.SEARCHING, Phase.RETURNING, Phase.LANDING])
@pytest.mark.parametrize("fault", ["pilot-takeover", "ground-station-hold"])
def test_it_lets_go_at_once_and_for_good(fault, phase, prompt):
    bench = Bench()
    bench.link.prompt_modes = prompt
    taken_s = bench.until(phase).run(2.5).inject(fault, duration_s=10.0)
    bench.until(Phase.RELEASED, 0.1 if prompt else 1.0).until(Phase.LANDED)
    assert not bench.events(CONTROL, taken_s + (0.0 if prompt else 1.0))
    assert bench.aircraft.overrides == 0
    assert not bench.status.completed


def test_a_failsafe_that_shows_in_a_single_status_is_enough():
    bench = Bench().cruising()
    bench.give(Status(True, Mode.RETURN, True, False, False))
    bench.give(Status(True, Mode.OFFBOARD, False, True, False))
    since_s = bench.now.mission_s
    assert "a failsafe took" in bench.run(3.0).status.reason
    assert not bench.events(CONTROL, since_s)


def test_resume_takes_it_back_smoothly_and_the_search_goes_on():
    bench = Bench().cruising()
    bench.inject("failsafe")
    before, last_slot = bench.run(6.0).status.search_s, bench.events(SlotClosed)[-1].slot
    since_s = bench.now.mission_s
    assert bench.command(Command.RESUME)[0]
    bench.until(Phase.SEARCHING, 10.0)
    assert bench.status.search_s == pytest.approx(before, abs=0.2)
    closed = bench.events(SlotClosed)[-1]
    assert (closed.slot, closed.cell) == (last_slot + 1, bench.mission.site.grid.nearest_open(*bench.track[-1][1][:2]))
    assert hardest_mps2(bench.run(10.0), since_s) < 6.0
    assert bench.until(Phase.LANDED).status.completed


def test_a_pilot_wins_even_against_a_resume_that_is_under_way():
    bench = Bench().cruising()
    bench.inject("ground-station-hold", duration_s=100.0)
    bench.run(3.0).inject("refuse-mode", duration_s=2.0)
    bench.command(Command.RESUME)
    since_s = bench.run(0.5).inject("pilot-takeover", duration_s=20.0)
    assert bench.run(10.0).aircraft.mode is Mode.POSITION
    assert not bench.events(CONTROL, since_s)


def test_with_a_low_battery_resume_leaves_a_failsafe_landing_alone_but_ends_a_hover():
    bench = Bench().cruising()
    bench.aircraft.parameters["COM_OBL_RC_ACT"] = 5
    bench.inject("battery-drop", amount=0.94)
    assert bench.run(2.0).aircraft.mode is Mode.HOLD  # PX4 waits five seconds before it lands
    assert not bench.command(Command.RESUME)[0]

    bench = Bench().cruising()
    bench.run(3.0, hung=True).inject("battery-drop", amount=0.76)
    assert not bench.run(2.0).command(Command.RESUME)[0]

    bench = Bench().cruising()
    bench.aircraft.parameters["COM_OBL_RC_ACT"] = 5
    bench.run(3.0, hung=True).inject("battery-drop", amount=0.76)
    assert bench.run(2.0).command(Command.RESUME)[0]
    assert bench.until(Phase.LANDED).from_launch_m < 1.0


@pytest.mark.parametrize("gap_s", [1.0, 1.5, 8.0])
@pytest.mark.parametrize("cause", ["stall", "cable", "uplink"])
def test_a_lost_stream_is_never_restarted(cause, gap_s):
    bench = Bench().cruising()
    if cause == "uplink":
        bench.inject("stream-gap", duration_s=gap_s + 0.3)
    bench.connected = cause != "cable"
    bench.run(gap_s + 0.3, hung=cause == "stall")
    bench.connected, since_s = True, bench.now.mission_s
    assert bench.run(2.0).aircraft.mode is Mode.RETURN
    assert not bench.until(Phase.LANDED).events(CONTROL, since_s)
    assert bench.aircraft.overrides == 0


def test_a_short_stall_is_ridden_out_and_logged():
    bench = Bench().cruising().run(0.6, hung=True).until(Phase.LANDED)
    assert bench.status.completed
    assert bench.flight.health(bench.now).values["worst_setpoint_gap_ms"] == "700"


def test_an_autopilot_that_stood_still_has_lost_no_stream():
    """As when a simulator is starved of CPU."""
    bench = Bench().cruising()
    step, bench.aircraft.step = bench.aircraft.step, lambda step_s: None
    assert bench.run(2.0).phase is Phase.HOLDING
    bench.aircraft.step = step
    assert bench.until(Phase.LANDED).status.completed


def test_a_longer_loss_timeout_rides_out_a_longer_silence():
    bench = Bench()
    bench.aircraft.parameters["COM_OF_LOSS_T"] = 4.0
    since_s = bench.cruising().inject("telemetry-gap", duration_s=3.0)
    assert bench.until(Phase.LANDED).status.completed
    assert not [pose for pose in bench.events(Pose) if since_s < pose.time_s < since_s + 2.9]


@pytest.mark.parametrize("node", NODES)
def test_a_dead_node_means_hold_and_then_return_with_no_pause_in_the_stream(node):
    bench = Bench().cruising()
    bench.alive.remove(node)
    assert node in bench.until(Phase.HOLDING, 6.0).status.reason
    held_s = bench.now.mission_s
    assert bench.run(10.0).speed_mps < 0.1
    assert bench.until(Phase.RETURNING).now.mission_s - held_s == pytest.approx(30.0, abs=1.5)
    assert not bench.until(Phase.LANDED).status.completed
    assert bench.from_launch_m < 1.0
    assert bench.longest_stream_gap_s() == pytest.approx(0.1)


def test_a_node_that_comes_back_costs_no_search_time():
    bench = Bench().cruising()
    bench.alive.remove("planner")
    bench.run(20.0).alive.add("planner")
    bench.until(Phase.LANDED)
    assert bench.status.completed
    assert bench.status.search_s == pytest.approx(40.0, abs=0.2)


@pytest.mark.parametrize("with_state", [True, False])
@pytest.mark.parametrize("down_s", [0.3, 5.0])
def test_a_restarted_flight_node_does_not_take_the_vehicle_back(down_s, with_state):
    bench = Bench().cruising()
    since_s = bench.now.mission_s
    bench.respawn(down_s, with_state)
    assert bench.run(1.0).phase is Phase.RELEASED
    bench.until(Phase.LANDED).run(30.0)
    assert not bench.events(CONTROL, since_s)
    assert not bench.status.completed


def test_a_restarted_flight_node_keeps_its_search_time_and_slot_numbers():
    bench = Bench().cruising()
    searched_s, slot = bench.status.search_s, bench.events(SlotClosed)[-1].slot
    bench.respawn(2.0)
    assert bench.run(1.0).command(Command.RESUME)[0]
    bench.until(Phase.SEARCHING)
    assert bench.events(SlotClosed)[-1].slot == slot + 1
    assert bench.status.search_s == pytest.approx(searched_s, abs=1.0)


@pytest.mark.parametrize("with_state", [True, False])
def test_a_flight_node_restarted_on_the_ground_does_not_start(with_state):
    bench = Bench().run(2.0)
    bench.respawn(1.0, with_state)
    bench.flight.note_restart()
    assert not bench.until(Phase.FAILED, 100.0).events(CONTROL)


@pytest.mark.parametrize(
    ("wind_mps", "reported", "true_endurance_s"), [(0, True, 500), (9, True, 500), (5, False, 500), (0, True, 330)]
)
def test_it_turns_home_in_time_to_land_with_the_reserve(wind_mps, reported, true_endurance_s):
    def mission(endurance_s):
        flight, weather = {"endurance_s": endurance_s}, {"wind_east_mps": wind_mps}
        return make_mission(duration_s=5000, area={"rows": 1, "cols": 60}, flight=flight, simulation=weather)

    bench = Bench(mission(500))
    real = Bench(mission(true_endurance_s))
    bench.aircraft, bench.link = real.aircraft, real.link
    bench.tamper = lambda report: None if isinstance(report, Wind) and not reported else report
    bench.until(Phase.LANDED)
    assert "battery" in bench.status.reason
    assert bench.status.completed
    assert bench.from_launch_m < 1.0
    assert max(position[0] for _, position, _ in bench.track) > 400
    assert 0.2 <= bench.aircraft.battery < 0.6
    assert bench.events(SlotClosed)[-1].search_left_s < 30


@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("jump_m", [(9.0, -9.0, 0.0), (0.0, 0.0, 6.0)])
def test_a_jump_of_the_estimate_gives_no_lunge_and_a_gap_in_the_poses(jump_m, counted):
    def jumped(report):
        if not isinstance(report, Motion):
            return report
        position_m = tuple(a + b for a, b in zip(report.position_m, jump_m, strict=True))
        return replace(report, position_m=position_m, resets=report.resets + counted)

    bench = Bench().cruising()
    since_s, bench.tamper = bench.now.mission_s, jumped
    bench.step()
    believed_m = jumped(Motion(0.0, bench.aircraft.position_m, (0, 0, 0), (0, 0, 0, 1))).position_m
    assert math.dist(bench.events(Setpoint)[-1].position_m, believed_m) < 1.0
    bench.tamper = lambda report: report
    assert not bench.run(0.9).events(Pose, since_s)


def test_after_an_estimator_reset_the_flight_carries_on_gently():
    bench = Bench().cruising()
    since_s = bench.inject("estimator-reset", amount=10.0)
    assert hardest_mps2(bench.run(10.0), since_s) < 4.5
    assert bench.until(Phase.LANDED).status.completed


def test_a_lost_position_is_left_to_the_autopilot_even_when_it_comes_back():
    bench = Bench().cruising()
    since_s = bench.inject("position-lost", duration_s=3.0)
    bench.until(Phase.LANDED)
    assert not bench.events(CONTROL, since_s)
    assert not [pose for pose in bench.events(Pose) if since_s < pose.time_s < since_s + 3.9]


@pytest.mark.parametrize(
    "spoil", [lambda m: replace(m, valid=False), lambda m: replace(m, position_m=(math.nan, 0.0, 0.0))]
)
def test_a_position_that_is_not_valid_means_hold_and_then_letting_go(spoil):
    bench = Bench().cruising()
    since_s, bench.tamper = bench.now.mission_s, lambda report: spoil(report) if isinstance(report, Motion) else report
    assert bench.run(4.5).phase is Phase.HOLDING
    assert bench.speed_mps < 1.0
    assert bench.run(1.0).phase is Phase.RELEASED
    assert not bench.events(Pose, since_s)


def test_with_no_heartbeat_a_request_is_not_repeated():
    bench = Bench().until(Phase.RETURNING)
    bench.inject("refuse-mode", duration_s=100.0)
    bench.until(Phase.LANDING).tamper = lambda report: None if isinstance(report, Status) else report
    assert bench.until(Phase.RELEASED, 10.0).events(SetMode).count(SetMode(Mode.LAND)) == 1


def test_the_mode_that_px4_goes_back_to_after_landing_is_no_takeover():
    bench = Bench().until(Phase.LANDING)
    bench.until(lambda: bench.aircraft.landed)
    bench.give(Status(True, Mode.OFFBOARD, False, False, True))
    assert bench.until(Phase.LANDED).status.completed


def test_a_refused_landing_is_left_to_the_failsafe():
    bench = Bench().until(Phase.RETURNING)
    bench.inject("refuse-mode", duration_s=100.0)
    assert "refused land mode 6 times" in bench.until(Phase.RELEASED).status.reason
    assert bench.until(Phase.LANDED).from_launch_m < 1.0


def test_a_rebooted_autopilot_is_not_armed_again():
    bench = Bench().cruising()
    since_s = bench.inject("autopilot-reboot", duration_s=3.0)
    bench.until(Phase.LANDED).run(30.0)
    assert not bench.events(CONTROL, since_s + 1.0)


def test_a_link_that_never_comes_back_ends_the_run():
    bench = Bench().cruising()
    bench.connected = False
    assert "never came back" in bench.until(Phase.FAILED, 310.0).status.reason


def test_a_vehicle_that_cannot_lift_off_is_told_to_land():
    bench = Bench().until(Phase.STARTING)
    bench.aircraft.parameters["MPC_Z_VEL_MAX_UP"] = 0.0
    assert "does not follow" in bench.until(Phase.RELEASED, 30.0).status.reason
    assert bench.events(SetMode)[-1] == SetMode(Mode.LAND)
    assert max(setpoint.position_m[2] for setpoint in bench.events(Setpoint)) < 4.0


@pytest.mark.parametrize("jump_s", [-3600.0, 3600.0])
def test_a_step_of_the_system_clock_changes_nothing(jump_s):
    bench = Bench().cruising()
    since_s, tick, handle = bench.now.mission_s, bench.flight.tick, bench.flight.handle
    bench.flight.tick = lambda now: tick(Now(now.mission_s + jump_s, now.monotonic_s))
    bench.flight.handle = lambda event, now: handle(event, Now(now.mission_s + jump_s, now.monotonic_s))
    bench.until(Phase.RETURNING)
    assert bench.status.reason == "the search time is up"
    assert bench.now.mission_s - since_s > 25.0
    assert hardest_mps2(bench, since_s) < 5.0
