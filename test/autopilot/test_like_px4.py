"""The built-in autopilot's answers over MAVLink. With UAV_SEARCH_PX4_DIR set, genuine PX4 must give the same."""

import math
from contextlib import ExitStack

import pytest
from support.rigs import PX4_MAVLINK, make_rig, rig_mission

from uav_search.events.autopilot import Mode, SetMode

ARM, SET_MODE, RETURN, LAND, TAKE_OFF = 400, 176, 20, 21, 22
ACCEPTED, REJECTED, UNSUPPORTED = 0, 1, 3


@pytest.fixture(params=["model-mavlink", PX4_MAVLINK])
def start(request, tmp_path):
    with ExitStack() as stack:

        def start(**sections):
            rig = stack.enter_context(make_rig(request.param, tmp_path, rig_mission(**sections)))
            return rig.ready().until(lambda: rig.ground.ready)

        yield start


def answers(rig, command, *parameters):
    rig.ground.messages.clear()
    rig.ground.command(command, *parameters)
    return rig.run(1.5).ground.results(command)


def seconds_until(rig, condition):
    start_s = rig.time_s
    return rig.until(condition).time_s - start_s


def test_commands_on_the_ground(start):
    rig = start()
    assert answers(rig, 31010) == [UNSUPPORTED]
    assert answers(rig, SET_MODE, 1, 99) == [ACCEPTED, ACCEPTED]
    assert rig.ground.mode == "hold"
    for mode, main, sub in [
        ("offboard", 6, 0),
        ("return", 4, 5),
        ("land", 4, 6),
        ("position", 3, 0),
        ("mission", 4, 4),
    ]:
        assert answers(rig, SET_MODE, 1, main, sub) == [ACCEPTED, ACCEPTED]
        assert rig.ground.mode == mode
        assert answers(rig, ARM, 1) == [REJECTED]
    assert "Resolve system health failures" in "".join(text.text for text in rig.ground.received("STATUSTEXT"))

    rig.ground.mav.command_long_send(9, 1, SET_MODE, 0, 1, 4, 3, 0, 0, 0, 0)
    assert rig.run(1.5).ground.mode == "mission"
    assert not rig.ground.results(SET_MODE)


def test_it_disarms_by_itself_if_it_does_not_take_off(start):
    rig = start()
    assert answers(rig, ARM, 1) == answers(rig, ARM, 1) == [ACCEPTED]
    assert 3.0 + seconds_until(rig, lambda: not rig.ground.armed) == pytest.approx(11.5, abs=1.0)


def test_take_off_refusals_in_the_air_and_landing(start):
    rig = start()
    altitude_amsl_m = rig.mission.site.frame.altitude_amsl_m + 10
    assert answers(rig, TAKE_OFF, *[math.nan] * 6, altitude_amsl_m) == answers(rig, ARM, 1) == [ACCEPTED]
    rig.until(lambda: rig.ground.mode == "hold", 20).run(4.0)
    assert rig.ground.position_m[2] == pytest.approx(10, abs=1)
    assert answers(rig, SET_MODE, 1, 6) == answers(rig, SET_MODE, 1, 3) == [ACCEPTED, REJECTED]
    assert answers(rig, ARM, 0) == [REJECTED]

    rig.ground.command(LAND)
    assert 11 < seconds_until(rig, lambda: rig.ground.landed) < 20
    assert seconds_until(rig, lambda: not rig.ground.armed) == pytest.approx(2.5, abs=1.0)
    assert rig.run(1.0).ground.mode == "hold"  # the mode before the landing


def test_a_step_is_flown_at_full_speed_and_return_climbs_first(start):
    rig = start().airborne().run(3.0).aim(60, 0, 6)
    assert 5 < seconds_until(rig, lambda: rig.ground.position_m[0] > rig.launch_m[0] + 59) < 8
    assert max(speed_mps for *_, speed_mps in rig.ground.track) == pytest.approx(11.5, abs=1)

    rig.run(4.0).ground.track.clear()
    rig.ground.command(RETURN)
    assert 38 < seconds_until(rig, lambda: not rig.ground.armed) < 52
    assert max(position[2] for _, position, _ in rig.ground.track) == pytest.approx(17, abs=1.5)
    assert max(speed_mps for *_, speed_mps in rig.ground.track) == pytest.approx(5, abs=0.7)
    assert math.dist(rig.ground.position_m[:2], rig.launch_m) < 2.5  # PX4 accepts 2 m, and drifts a little


def test_what_a_lost_stream_does_and_what_ends_it(start):
    rig = start().airborne(15.0)
    setpoint, ground = rig.setpoint, rig.ground

    def lose_the_stream():
        rig.setpoint = None
        waited_s = seconds_until(rig, lambda: ground.mode != "offboard")
        assert waited_s == pytest.approx(rig.speed, abs=0.5)
        assert rig.run(1.2).ground.failsafe
        rig.setpoint = setpoint
        return ground.mode

    for action, sticks, mode in [(0, False, "return"), (5, False, "hold"), (4, False, "land"), (0, True, "position")]:
        rig.set_parameter("COM_OBL_RC_ACT", action)
        ground.sticks = sticks
        rig.run(2.0)
        assert lose_the_stream() == mode
        rig.until(lambda: ground.mode == "offboard", 2)

    lose_the_stream()
    ground.set_mode("hold")
    assert rig.run(3.0).ground.mode == "hold"
    rig.link.send(SetMode(Mode.OFFBOARD))
    rig.until(lambda: ground.mode == "offboard", 2)

    ground.sticks = False
    rig.until(lambda: ground.mode == "hold", 2 + rig.speed)
    assert seconds_until(rig, lambda: ground.mode == "return") == pytest.approx(5, abs=0.6)


def test_the_battery_failsafes_and_how_offboard_overrides_them(start):
    rig = start(flight={"endurance_s": 60}).ready()
    for name, value in {"BAT_EMERGEN_THR": 0.05, "BAT_CRIT_THR": 0.07, "BAT_LOW_THR": 0.15}.items():
        rig.set_parameter(name, value)
    rig.airborne(12.0)
    ground = rig.ground
    rig.until(lambda: ground.mode == "hold")
    assert rig.run(1.2).ground.failsafe
    rig.until(lambda: ground.mode == "land", 8).link.send(SetMode(Mode.OFFBOARD))
    assert ground.last["SYS_STATUS"].battery_remaining <= 6
    rig.until(lambda: ground.mode == "offboard", 2)
