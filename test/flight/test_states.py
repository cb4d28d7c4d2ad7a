"""Every phase against every kind of event, and random sequences of them."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.flying import Bench, make_mission

from uav_search.events.autopilot import Arm, Mode, Refusal, SetMode, Setpoint, Status
from uav_search.events.vehicle import Command, Phase, Waypoint
from uav_search.flight.core import StartPolicy
from uav_search.flight.transitions import FINAL, FLYING, TRANSITIONS, Trigger, next_phase

MISSION = make_mission(duration_s=8, area={"rows": 2, "cols": 3}, flight={"height_m": 5})


def bench_in(phase):
    bench = Bench(MISSION, start=StartPolicy(start_simulator=phase is Phase.FAILED), step_s=0.2)
    if phase in (Phase.CONNECTING, Phase.FAILED):
        bench.connected = False
        return bench.until(phase)
    if phase is not Phase.WAITING:
        bench.run(6.0).command(Command.START)
    if phase is Phase.HOLDING:
        bench.until(Phase.SEARCHING).run(4.0).command(Command.PAUSE)
    if phase is Phase.RELEASED:
        bench.until(Phase.SEARCHING).run(4.0).inject("ground-station-hold", duration_s=60.0)
    settling_s = {Phase.WAITING: 6.0, Phase.CLIMBING: 2.0, Phase.SEARCHING: 4.0, Phase.LANDING: 1.0}
    return bench.until(phase).run(settling_s.get(phase, 0.0))


def report(status):
    return lambda bench: bench.give(status)


EVENTS = {
    **{command.value: lambda bench, command=command: bench.command(command) for command in Command},
    "pilot": report(Status(True, Mode.POSITION, False, False, False)),
    "failsafe": report(Status(True, Mode.RETURN, True, False, False)),
    "disarmed": report(Status(False, Mode.OFFBOARD, False, False, True)),
    "refusal": report(Refusal("mode", "no")),
    "waypoint": report(Waypoint(1e6, 75.0, 45.0)),
    "stall": lambda bench: bench.run(1.0, hung=True),
    "shutdown": Bench.shutdown,
}
# The phase that follows. A dot is no change, and for a command ! is a refusal, which must change nothing.
TABLE = """
            start     pause    resume     return     land       pilot     failsafe  disarmed  refusal waypoint stall     shutdown
connecting  !         !        !          !          !          released  released  waiting   .       .        .         .
waiting     starting  !        !          !          !          released  released  .         .       .        .         .
starting    !         !        !          released   released   released  released  .         .       .        waiting   released
climbing    !         holding  !          landing    landing    released  released  landed    .       .        released  released
searching   !         holding  !          returning  returning  released  released  landed    .       .        released  released
holding     !         .        searching  returning  returning  released  released  landed    .       .        released  released
returning   !         holding  !          .          .          released  released  landed    .       .        released  released
landing     !         !        !          .          .          released  released  landed    .       .        .         .
landed      !         !        !          !          !          .         .         .         .       .        .         .
released    !         !        starting   !          !          .         .         landed    .       .        .         .
failed      !         !        !          !          !          .         .         .         .       .        .         .
"""  # noqa: E501
HEADINGS, *ROWS = (line.split() for line in TABLE.strip().splitlines())
CASES = [(row[0], event, outcome) for row in ROWS for event, outcome in zip(HEADINGS, row[1:], strict=True)]


def test_the_table_is_complete():
    assert [row[0] for row in ROWS] == [phase.value for phase in Phase]
    assert list(EVENTS) == HEADINGS


def test_the_transitions_lead_into_the_air_only_through_a_start_or_a_resume():
    assert set(TRANSITIONS) == set(Trigger)
    moves = [(phase, trigger, next_phase(phase, trigger)) for phase in Phase for trigger in Trigger]
    assert {phase for phase, _, after in moves if after in FLYING} == {Phase.STARTING, *FLYING}
    assert {trigger for _, trigger, after in moves if after is Phase.STARTING} == {Trigger.START, Trigger.TAKE_BACK}
    assert not any(after for phase, _, after in moves if phase in FINAL)


@pytest.mark.parametrize(("phase", "event", "outcome"), CASES)
def test_each_event_in_each_phase(phase, event, outcome):
    bench = bench_in(Phase(phase))
    answer = EVENTS[event](bench)
    if bench.phase.value == phase:
        bench.publish(bench.flight.tick(bench.now))
    assert bench.phase.value == (phase if outcome in ".!" else outcome)
    if event in {command.value for command in Command}:
        assert answer[0] == (outcome != "!")
    if outcome == "!":
        untouched = bench_in(Phase(phase))
        untouched.publish(untouched.flight.tick(untouched.now))
        assert bench.run(3.0).events((Setpoint, SetMode, Arm)) == untouched.run(3.0).events((Setpoint, SetMode, Arm))


FAULTS = ["pilot-takeover", "ground-station-hold", "failsafe", "stream-gap", "telemetry-gap", "estimator-reset"]
happenings = st.sampled_from([*(command.value for command in Command), "stall", "waypoint", "respawn", *FAULTS])


@given(st.lists(st.tuples(happenings, st.sampled_from([0.1, 0.4, 1.5, 6.0])), max_size=12))
def test_whatever_happens_only_the_operator_starts_or_takes_back(sequence):
    bench = Bench(MISSION, start=StartPolicy()).run(6.0)
    for happening, wait_s in [("start", 4.0), *sequence]:
        if happening in FAULTS:
            bench.inject(happening, duration_s=2.0)
        elif happening == "respawn":
            bench.respawn(1.5)
        else:
            EVENTS[happening](bench)
        let_go, since_s = bench.phase in (Phase.WAITING, Phase.RELEASED, Phase.LANDED), bench.now.mission_s
        bench.run(wait_s)
        if let_go:
            assert not {Arm(), SetMode(Mode.OFFBOARD)} & set(bench.events((Arm, SetMode), since_s))
    assert bench.aircraft.overrides == 0
    assert all(math.isfinite(sum(s.position_m + s.velocity_mps + s.acceleration_mps2)) for s in bench.events(Setpoint))
    bench.command(Command.RETURN)
    bench.until(lambda: not bench.aircraft.armed, 120.0)
