"""The operator's commands, and shutdown."""

import math

import pytest
from support.flying import Bench, make_mission

from uav_search.events.autopilot import Mode, Request, SetMode
from uav_search.events.vehicle import Command, Phase, Waypoint

PAIR = [
    {"name": "uav1", "launch": {"east_m": 15, "north_m": -20}},
    {"name": "uav2", "launch": {"east_m": 45, "north_m": 15}},
]


def hovering_at(bench, cell):
    bench.planner = lambda closed: cell
    centre = bench.mission.site.grid.centre(cell)
    return bench.until(lambda: math.dist(bench.aircraft.position_m[:2], centre) < 0.2 and bench.speed_mps < 0.2)


def test_pause_stops_the_vehicle_and_the_search_clock():
    bench = Bench().cruising()
    bench.command(Command.PAUSE)
    here, searched_s = bench.run(8.0).aircraft.position_m, bench.status.search_s
    bench.give(Waypoint(bench.now.mission_s, 15, 75))
    assert math.dist(bench.run(60.0).aircraft.position_m, here) < 0.5
    assert (bench.phase, bench.status.search_s) == (Phase.HOLDING, searched_s)
    bench.command(Command.RESUME)
    assert bench.until(Phase.LANDED).status.search_s == pytest.approx(40.0, abs=0.2)


def test_pause_stops_a_climb():
    bench = Bench(make_mission(flight={"height_m": 30})).until(Phase.CLIMBING).run(4.0)
    bench.command(Command.PAUSE)
    assert bench.run(20.0).aircraft.position_m[2] < 12.0


def test_the_battery_ends_a_pause_and_forbids_another():
    bench = Bench(make_mission(flight={"endurance_s": 300})).cruising()
    bench.command(Command.PAUSE)
    assert not bench.until(Phase.RETURNING).command(Command.PAUSE)[0]
    assert bench.until(Phase.LANDED).aircraft.battery >= 0.2


@pytest.mark.parametrize("phase", [Phase.CLIMBING, Phase.SEARCHING])
def test_return_lands_at_the_launch_point(phase):
    bench = Bench(make_mission(flight={"height_m": 30})).until(phase).run(5.0)
    highest_m = bench.aircraft.position_m[2] + 3.0
    bench.command(Command.RETURN)
    assert bench.until(Phase.LANDED).status.completed
    assert bench.from_launch_m < 1.0
    assert max(position[2] for _, position, _ in bench.track) < highest_m


def test_return_straight_after_resume_is_obeyed():
    bench = Bench().cruising()
    bench.inject("ground-station-hold", duration_s=500.0)
    bench.run(5.0).command(Command.RESUME)
    assert bench.command(Command.RETURN)[0]
    assert bench.until(Phase.LANDED, 60.0).from_launch_m < 1.0


def test_the_lowest_vehicle_lands_where_it_is():
    bench = hovering_at(Bench(make_mission(PAIR)), 12)
    assert bench.command(Command.LAND) == (True, "landing here")
    assert math.dist(bench.until(Phase.LANDED).aircraft.position_m[:2], (15, 75)) < 0.5


def test_a_higher_vehicle_descends_through_other_layers_only_when_told_twice():
    bench = hovering_at(Bench(make_mission(PAIR), "uav2"), 12)
    assert "uav1 may be below" in bench.command(Command.LAND)[1]
    assert bench.until(Phase.LANDED).from_launch_m < 1.0

    bench = hovering_at(Bench(make_mission(PAIR), "uav2"), 12)
    bench.command(Command.LAND)
    bench.command(Command.LAND)
    assert math.dist(bench.until(Phase.LANDED).aircraft.position_m[:2], (15, 75)) < 0.5


def test_land_just_after_the_arming_request_keeps_the_vehicle_on_the_ground():
    bench = Bench()
    bench.until(lambda: bench.aircraft.armed).command(Command.LAND)
    assert not bench.run(30.0).aircraft.armed
    assert max(position[2] for _, position, _ in bench.track) < 0.1


def shut_down(bench):
    since_s = bench.now.mission_s
    bench.shutdown()
    bench.until(lambda: bench.flight.finished, 3.0)
    finished_s = bench.now.mission_s
    assert not bench.run(3.0).events(Request, finished_s)
    return [request.mode for request in bench.events(SetMode, since_s - 0.05)]


RIDGE = {
    "west_m": -60,
    "south_m": -60,
    "spacing_m": 60,
    "heights_amsl_m": [f"{h} " * 6 for h in (490, 490, 490, 520, 490, 490)],
}


@pytest.mark.parametrize(
    ("vehicles", "area", "parameters", "cell", "mode"),
    [
        (PAIR, {}, {}, 18, Mode.RETURN),
        (PAIR, {"blocked": [6]}, {}, 18, Mode.HOLD),
        (PAIR, {}, {}, 15, Mode.HOLD),  # over the other launch point
        (PAIR, {}, {"RTL_TYPE": 2}, 18, Mode.HOLD),
        (PAIR, {"terrain": RIDGE}, {}, 30, Mode.HOLD),
        (PAIR[:1], {"terrain": RIDGE}, {"RTL_RETURN_ALT": 45.0}, 30, Mode.RETURN),
    ],
)
def test_shutdown_asks_for_return_only_where_its_straight_leg_is_clear(vehicles, area, parameters, cell, mode):
    bench = Bench(make_mission(vehicles, area=area, duration_s=100))
    bench.aircraft.parameters.update(parameters)
    bench.link.prompt_modes = False
    assert shut_down(hovering_at(bench, cell)) == [mode]
    assert (bench.aircraft.mode, bench.aircraft.commander.failsafe) == (mode, False)


def test_shutdown_sends_nothing_to_a_vehicle_that_is_not_ours():
    bench = Bench().cruising()
    bench.inject("pilot-takeover", duration_s=60.0)
    assert shut_down(bench.run(0.5)) == []


def test_shutdown_after_a_stall_leaves_the_failsafe_alone():
    assert shut_down(Bench().cruising().run(2.0, hung=True)) == []


def test_shutdown_ends_in_time_when_the_autopilot_refuses():
    bench = Bench().cruising()
    bench.inject("refuse-mode", duration_s=60.0)
    assert shut_down(bench) == [Mode.RETURN] * 3
    assert "unconfirmed" in bench.status.reason


def test_it_says_that_a_vehicle_was_left_hovering_and_where_it_came_down():
    bench = Bench().cruising()
    bench.inject("ground-station-hold", duration_s=1000.0)
    bench.run(8.0).link.send(SetMode(Mode.LAND))
    bench.until(Phase.LANDED)
    assert bench.notices.count("it hovers until") == 1
    assert f"it is {bench.from_launch_m:.0f} m from its launch point, at 47.39" in bench.status.reason
