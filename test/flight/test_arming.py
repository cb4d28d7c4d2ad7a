import pytest
from msgspec.structs import replace
from support.flying import OWN_RUN, Bench, make_mission

from uav_search.events.autopilot import Arm, FenceResult, Identity, Mode, ReadParameters, Request, SetMode, UploadFence
from uav_search.events.core import Health, Level
from uav_search.events.vehicle import Command, Phase
from uav_search.flight.core import StartPolicy


def showing(identity):
    return lambda report: identity if isinstance(report, Identity) else report


@pytest.mark.parametrize(
    ("policy", "identity", "arms"),
    [
        (OWN_RUN, Identity(1, "test"), True),
        (OWN_RUN, Identity(1), False),  # an aircraft, routed to the simulator's port
        (OWN_RUN, Identity(1, "another run", simulated=True), False),
        (OWN_RUN, None, False),
        (StartPolicy(), Identity(1, "", simulated=True), False),  # two empty tokens prove nothing
        (StartPolicy(start_simulator=True), Identity(1, simulated=True), True),
        (StartPolicy(start_simulator=True), Identity(1), False),
    ],
)
def test_it_arms_by_itself_only_on_proof(policy, identity, arms):
    bench = Bench(start=policy)
    bench.tamper = showing(identity)
    bench.run(15.0)
    assert bench.aircraft.armed == arms
    if not arms:
        assert all(isinstance(request, ReadParameters) for request in bench.events(Request))


def test_an_aircraft_waits_for_the_operator_however_long():
    bench = Bench(start=StartPolicy())
    bench.tamper = showing(Identity(1))
    bench.aircraft.parameters["BAT_CRIT_THR"] = 0.2
    assert bench.run(200.0).status.reason == "ready for the operator's start"
    assert bench.command(Command.START)[0]
    assert "flight.battery_reserve" in bench.notices  # the preflight's warnings
    assert bench.until(Phase.LANDED).status.completed


@pytest.mark.parametrize(("connected", "why"), [(True, "has not shown"), (False, "no heartbeat")])
def test_a_run_that_nobody_attends_fails_with_its_reason(connected, why):
    bench = Bench(token="another run")
    bench.connected = connected
    assert why in bench.until(Phase.FAILED, 100.0).status.reason


def test_preflight_gates_both_kinds_of_start():
    bench = Bench(make_mission(simulation={"battery": 0.22})).run(10.0)
    accepted, answer = bench.command(Command.START)
    assert not accepted
    assert answer.startswith("battery: 22%")
    assert not bench.run(5.0).events((SetMode, Arm))


def test_it_waits_for_the_other_nodes_and_for_a_working_sensor():
    bench = Bench()
    bench.alive = {"planner", "negotiator"}
    assert "no sign of life from perception" in bench.run(10.0).status.reason
    bench.give(Health(0.0, "perception", Level.ERROR, "no images"))
    assert bench.run(2.0).status.reason == "perception: no images"
    bench.alive.add("perception")
    bench.until(Phase.CLIMBING, 5.0)


@pytest.mark.parametrize(
    ("fault", "asked", "why"),
    [("refuse-arming", Arm(), "magnetic interference"), ("refuse-mode", SetMode(Mode.OFFBOARD), "heading estimate")],
)
def test_refusals_are_retried_six_times_and_their_reason_is_shown(fault, asked, why):
    bench = Bench().run(4.0)
    bench.tamper = lambda report: replace(report, ready_to_arm=True) if hasattr(report, "ready_to_arm") else report
    bench.inject(fault, duration_s=1000.0)
    bench.until(Phase.FAILED, 20.0).run(10.0)
    assert bench.events(type(asked)).count(asked) == 6
    assert why in bench.status.reason
    assert not bench.events(Request, bench.now.mission_s - 10.0)


def test_the_operator_can_try_again_after_a_refusal():
    bench = Bench(start=StartPolicy()).run(6.0)
    bench.inject("refuse-mode", duration_s=15.0)
    bench.command(Command.START)
    assert bench.run(20.0).phase is Phase.WAITING
    assert "could not start: the autopilot refused offboard mode" in bench.notices
    assert bench.command(Command.START)[0]
    bench.until(Phase.SEARCHING, 30.0)


def test_a_mode_is_believed_only_when_the_autopilot_shows_it():
    bench = Bench()
    bench.tamper = lambda report: replace(report, mode=Mode.HOLD) if hasattr(report, "ready_to_arm") else report
    assert not bench.until(Phase.FAILED, 30.0).events(Arm)


def test_a_vehicle_that_someone_else_armed_is_not_started_afterwards():
    bench = Bench()
    bench.alive = set()
    bench.run(6.0).aircraft.commander.arm()
    bench.alive = {"perception", "planner", "negotiator"}
    bench.until(Phase.RELEASED, 2.0).until(Phase.WAITING, 20.0)
    assert not bench.run(20.0).events((SetMode, Arm))


def test_the_fence_is_uploaded_only_on_request():
    assert Bench().until(Phase.CLIMBING).aircraft.fence is None
    bench = Bench(make_mission(area={"blocked": [8]}, flight={"upload_fence": True})).until(Phase.LANDED)
    assert bench.events(UploadFence) == [bench.aircraft.fence]
    assert set(bench.aircraft.fence.outside[0]) == {(60, 30), (90, 30), (90, 60), (60, 60)}
    assert bench.status.completed


def test_a_fence_that_does_not_read_back_forbids_the_start():
    bench = Bench(make_mission(flight={"upload_fence": True}))
    bench.tamper = lambda report: FenceResult(False, "it differs") if isinstance(report, FenceResult) else report
    assert "fence: it differs" in bench.until(Phase.FAILED).status.reason
    assert len(bench.events(UploadFence)) == 3
    assert not bench.events(Arm)
