"""Never stacked: whole fleets judged from the simulator's truth, and one vehicle against made-up beacons."""

import math
from itertools import combinations

import pytest
from support.flying import Bench, make_mission

from uav_search.events.autopilot import Setpoint
from uav_search.events.fleet import Beacon, Control, PeerBeacon
from uav_search.events.paths import Path
from uav_search.events.vehicle import Command, Phase
from uav_search.sim.rehearsal import Rehearsal

STILL = {"world": "still"}


def watch(rehearsal, until_s):
    """The share of the time that a pair was within 15 m over the ground, the longest spell, and the least distance."""
    launches, spells_s, close, count, longest_s, least_m = rehearsal.mission.site.launch_points, {}, 0, 0, 0.0, math.inf
    while rehearsal.now.mission_s < until_s and not rehearsal.over:
        rehearsal.step()
        places = {name: vehicle.aircraft.position_m for name, vehicle in rehearsal.vehicles.items()}
        away = [name for name, place in places.items() if place[2] > 0 and math.dist(place[:2], launches[name]) > 4]
        for pair in combinations(away, 2):
            a, b = map(places.get, pair)
            is_close = math.dist(a[:2], b[:2]) < 15
            spells_s[pair] = spells_s.get(pair, 0.0) + 0.1 if is_close else 0.0
            close, count = close + is_close, count + 1
            longest_s, least_m = max(longest_s, spells_s[pair]), min(least_m, math.dist(a, b))
    return close / count, longest_s, least_m


@pytest.mark.parametrize(("size", "loss"), [(2, 0.0), (3, 1 / 3)])
def test_over_a_still_target_they_only_cross(size, loss):
    mission = make_mission(size, duration_s=120, simulation={"targets": STILL, "radio": {"loss": loss}})
    share, longest_s, least_m = watch(Rehearsal(mission), 200)
    assert share < 0.1
    assert longest_s < 10
    assert least_m > 6


@pytest.mark.parametrize(("at_s", "wind_mps"), [(90, 0), (31, 0), (60, 4), (60, -4)])
def test_a_vehicle_that_loses_its_position_comes_down_past_nobody(at_s, wind_mps):
    fault = {"kind": "position-lost", "vehicle": "uav2", "at_s": at_s, "duration_s": 60}
    simulation = {"targets": STILL, "faults": [fault], "wind_east_mps": wind_mps}
    rehearsal = Rehearsal(make_mission(2, duration_s=300, flight={"height_m": 30}, simulation=simulation))
    watch(rehearsal, at_s + 5)
    assert watch(rehearsal, at_s + 25)[2] > 12
    assert rehearsal.vehicles["uav1"].status.phase is Phase.SEARCHING


def test_with_no_radio_the_layers_still_hold():
    mission = make_mission(2, duration_s=60, simulation={"targets": STILL, "radio": {"loss": 1.0}})
    assert watch(Rehearsal(mission), 150)[2] > 6


def lower(*corners):
    bench = Bench(make_mission(2, duration_s=300, area={"rows": 10, "cols": 10}))
    bench.give(Path(0.0, 1, corners, stay=True))
    return bench.until(Phase.SEARCHING)


def with_peer(bench, duration_s, control, place_m, velocity_mps=(0.0, 0.0, 0.0), stop_m=None):
    """Returns how far apart over the ground the two were, twice a second."""
    apart_m = []
    for step in range(round(2 * duration_s)):
        here_m = tuple(start + speed * step / 2 for start, speed in zip(place_m, velocity_mps, strict=True))
        beacon = Beacon(bench.now.mission_s, control, here_m, velocity_mps, stop_m or here_m[:2])
        bench.give(PeerBeacon(bench.now.mission_s, "uav2", beacon))
        apart_m.append(math.dist(bench.aircraft.position_m[:2], here_m[:2]))
        bench.run(0.5)
    return apart_m


def test_it_goes_round_a_peer_that_hovers_on_its_path():
    bench = lower((20, 100), (280, 100))
    assert min(with_peer(bench, 60, Control.HOLDING, (150, 100, 17))) > 15
    assert math.dist(bench.aircraft.position_m[:2], (280, 100)) < 1


def test_it_stands_beside_a_peer_at_its_goal_and_goes_there_once_that_one_is_down():
    bench = lower((150, 100))
    apart_m = with_peer(bench, 40, Control.SEARCHING, (150, 100, 17))
    assert min(apart_m) > 15 and apart_m[-1] < 21
    bench.give(PeerBeacon(bench.now.mission_s, "uav2", None))
    assert math.dist(bench.run(10.0).aircraft.position_m[:2], (150, 100)) < 1


def test_it_falls_back_from_a_peer_that_flies_along_above_it():
    bench = lower((20, 100), (290, 100)).run(22.0)
    east_m, north_m, _ = bench.aircraft.position_m
    assert min(with_peer(bench, 16, Control.SEARCHING, (east_m, north_m, 17), (8, 0, 0), (900, 100))[9:]) > 15
    assert bench.speed_mps > 6


def test_even_paused_it_gets_out_from_under_a_peer_that_is_landing():
    bench = lower((150, 100)).run(30.0)
    bench.command(Command.PAUSE)
    apart_m = with_peer(bench, 8, Control.RELEASED, (150, 100, 17), (0, 0, -1.5))
    assert apart_m[8] > 10 and apart_m[-1] > 15
    assert "giving way to uav2" in bench.notices
    assert bench.run(10.0).status.reason == "paused"


def test_whatever_a_peer_says_the_vehicle_keeps_its_airspace_and_layer_and_gets_home():
    bench = lower((150, 100)).run(30.0)
    since_s = bench.now.mission_s
    bench.command(Command.RETURN)
    while bench.phase is not Phase.LANDING:
        assert bench.now.mission_s < since_s + 110
        with_peer(bench, 0.5, Control.ADRIFT, (*bench.aircraft.position_m[:2], 17))
    for setpoint in bench.events(Setpoint, since_s):
        assert bench.mission.site.airspace("uav1").contains(setpoint.position_m[:2])
        assert setpoint.position_m[2] == pytest.approx(10, abs=0.1)
    assert bench.from_launch_m < 1
