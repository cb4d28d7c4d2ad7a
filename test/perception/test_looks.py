import math
import random
import subprocess
import sys
from itertools import pairwise

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.sensing import LEVEL, Sortie, at, coverage_of, make_mission, of_type

from uav_search.belief.sensor import optics_of
from uav_search.events.core import Level, Notice, Now
from uav_search.events.fleet import Sensing
from uav_search.events.search import Looks
from uav_search.events.sensing import Detection, Detections, Sightings
from uav_search.events.vehicle import FlightStatus, Phase, Pose, SlotClosed
from uav_search.perception.core import Perception

HOME = 9  # row 1, column 2 of 5 x 7
HOME_M = (75.0, 45.0)


class Bench:
    """Perception over HOME, with a footprint of exactly one cell."""

    def __init__(self, start_s=0.0, begin=True, **sensor):
        self.core = Perception(make_mission(**{"footprint_m": 30, **sensor}), "uav1")
        self.time_s, self.slot, self.events = start_s, -1, []
        if begin:
            self.close()

    def send(self, event):
        events = self.core.handle(event, at(self.time_s))
        self.events += events
        return events

    def pose(self, place=HOME_M, step_s=0.2):
        self.time_s += step_s
        self.send(Pose(self.time_s, (*place, 30.0), (0.0, 0.0, 0.0), LEVEL))

    def frame(self, *points, place=HOME_M):
        self.pose(place)
        self.send(Detections(self.time_s, tuple(Detection(*point) for point in points)))

    def close(self, cell=HOME, **more):
        self.slot += 1
        self.looks = self.send(SlotClosed(self.time_s, self.slot, cell, 100.0, **more))[0]
        assert self.looks.slot == self.slot
        return [(look.cell, look.detected, look.coverage) for look in self.looks.observations]

    def tick(self):
        self.events += self.core.tick(at(self.time_s))
        return self.core.health(at(self.time_s))


def test_many_frames_make_one_look_and_each_stay_a_fresh_one():
    bench = Bench()
    for points in ([], [(80, 40)], [], [(80, 40)], [(80, 40)]):
        for _ in range(10):
            bench.frame(*points)
        assert bench.close() == [(HOME, bool(points), 1.0)]
        assert bench.looks.observations[0].vehicle == "uav1"


def test_every_slot_is_answered_but_a_repeat_or_a_slot_without_frames_is_empty():
    bench = Bench()
    bench.frame()
    assert bench.close()
    bench.frame((80, 40))
    assert bench.send(SlotClosed(bench.time_s, bench.slot, HOME, 100.0)) == [Looks(bench.time_s, bench.slot, ())]
    assert bench.close() == [(HOME, True, 1.0)]
    bench.pose()
    assert bench.close() == []


def test_ground_that_comes_into_view_after_the_slot_closed_is_reported_once():
    bench = Bench(begin=False)
    bench.close(HOME - 1)
    bench.frame(place=(67.5, 45))  # three quarters of HOME
    assert bench.close() == [(HOME, False, 0.75)]
    for east_m in (75, 85, 95, 105):
        bench.frame(place=(east_m, 45))
    assert bench.close(HOME + 1) == [(HOME - 1, False, 0.25), (HOME, False, 0.25), (HOME + 1, False, 1.0)]


@pytest.mark.parametrize("cell_size_m", [10.0, 30.0, 120.0])
def test_a_straight_pass_counts_its_swath_exactly_once(cell_size_m):
    mission = make_mission(15, 20, cell_size_m, p_false_alarm=0)
    sortie = Sortie(mission, lambda _: [], cell=7 * 20)
    looks = []
    for cell in range(7 * 20 + 1, 8 * 20):
        observations = sortie.visit(cell)
        assert (observations[-1].cell, observations[-1].coverage) == (cell, 1.0)
        looks += observations
    assert len({look.cell for look in looks}) == len(looks)
    swath_m = sum(look.coverage for look in looks if look.cell % 20 == 8) * cell_size_m
    assert swath_m == pytest.approx(optics_of(mission, "uav1").square_m, abs=cell_size_m / 16)


@given(st.floats(-100, 300), st.floats(-100, 250), st.floats(1, 200))
def test_coverage_is_the_overlap_of_footprint_and_cell(east_m, north_m, side_m):
    view = coverage_of(make_mission(footprint_m=side_m), (east_m, north_m, 30.0), LEVEL)

    def overlap(centre_m, index):
        return max(min(centre_m + side_m / 2, 30 * index + 30) - max(centre_m - side_m / 2, 30 * index), 0) / 30

    for cell in range(35):
        exact = overlap(east_m, cell % 7) * overlap(north_m, cell // 7)
        assert view.get(cell, 0) == pytest.approx(exact, abs=max(1 / 8, side_m / 360))


def test_a_detection_after_the_slot_closed_comes_with_the_next_slot_but_is_not_repeated():
    bench = Bench(footprint_m=90)
    bench.frame()
    assert bench.close()[-1] == (HOME, False, 1.0)
    bench.frame((80, 40))
    assert (HOME, True, 1.0) in bench.close(HOME + 1)
    bench.frame((80.5, 40))
    assert HOME not in [cell for cell, *_ in bench.close(HOME + 8)]


def test_a_frame_waits_for_its_pose_even_across_the_end_of_a_slot():
    bench = Bench()
    bench.pose((45, 45))
    bench.send(Detections(bench.time_s + 0.1, (Detection(80, 40),)))
    assert bench.close() == []
    bench.pose((105, 45))  # at the frame's time it was halfway, over HOME
    assert bench.close(HOME + 1) == [(HOME, True, 1.0)]


def test_a_late_frame_from_the_last_look_is_no_fresh_look():
    bench = Bench()
    bench.frame((80, 40))
    bench.pose()
    late = Detections(bench.time_s, (Detection(80, 40),))
    assert bench.close() == [(HOME, True, 1.0)]
    bench.send(late)
    bench.frame()
    assert bench.close() == [(HOME, False, 1.0)]


def test_frames_in_a_gap_of_the_poses_are_no_look():
    bench = Bench()
    bench.pose()
    bench.send(Detections(bench.time_s + 0.5, (Detection(80, 40),)))
    bench.pose(step_s=1.0)
    assert bench.close() == []
    assert not of_type(Sightings, bench.events)


def test_frames_with_no_pose_at_all_are_given_up_and_reported():
    bench = Bench()
    for _ in range(40):
        bench.time_s += 0.2
        bench.send(Detections(bench.time_s, ()))
    assert bench.close() == []
    assert "no trusted pose" in bench.tick().message


def test_nothing_is_looked_at_before_the_search_or_on_the_way_down():
    bench = Bench(begin=False)
    bench.send(FlightStatus(0.0, Phase.CLIMBING))
    bench.frame((80, 40))
    assert bench.close() == bench.close() == []
    bench.send(FlightStatus(bench.time_s, Phase.LANDING))
    bench.frame((80, 40))
    assert bench.close() == []
    assert not of_type(Sightings, bench.events)


def test_a_target_seen_on_the_way_home_is_still_sighted():
    bench = Bench()
    bench.send(FlightStatus(0.0, Phase.RETURNING))
    for _ in range(40):
        bench.frame((80, 40))
        bench.tick()
    [sighting] = of_type(Sightings, bench.events)[0].sightings
    assert (sighting.east_m, sighting.north_m, sighting.moving) == (80, 40, False)


def test_a_sensor_that_is_off_gives_no_look_but_keeps_what_it_saw_before():
    bench = Bench()
    bench.pose()
    before = Detections(bench.time_s, (Detection(80, 40),))
    bench.pose()
    bench.send(Sensing(bench.time_s, False))
    bench.send(before)
    assert bench.close() == [(HOME, True, 1.0)]
    bench.frame()
    assert bench.close() == []
    bench.send(Sensing(bench.time_s, True))
    bench.frame()
    assert bench.close() == [(HOME, False, 1.0)]


def test_the_sensor_comes_back_on_when_the_negotiator_dies():
    bench = Bench()
    bench.send(Sensing(0.0, False))
    for _ in range(70):
        bench.frame()
    assert bench.close() == [(HOME, False, 1.0)]


def test_a_refused_waypoint_is_no_stay_and_a_blocked_cell_no_look():
    bench = Bench(footprint_m=90, blocked=(HOME + 1,))
    bench.frame((100, 40))
    assert sorted(cell for cell, *_ in bench.close()) == [1, 2, 3, 8, 9, 15, 16, 17]
    assert of_type(Sightings, bench.events)
    bench.frame()
    assert bench.close(refused=True) == []


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([(math.nan, 40)], "not finite"),
        ([(80, -math.inf)], "not finite"),
        ([(1e308, 1e308)], "from the vehicle"),
        ([(465_000, 5_249_000)], "map frame"),
        ([(80, 40, 87.0)], "confidence"),
        ([(80, 40, math.nan)], "confidence"),
        ([(80, 40, 0.9, -1.0)], "error"),
        ([(80, 40)] * 101, "limit"),
    ],
)
def test_a_bad_frame_is_reported_once_and_is_no_miss(points, cause):
    bench = Bench()
    for _ in range(5):
        bench.frame(*points)
    assert bench.close() == []
    [notice] = of_type(Notice, bench.events)
    assert cause in notice.text
    assert bench.tick().level is Level.WARN
    bench.frame()
    assert bench.close() == [(HOME, False, 1.0)]


def test_a_sound_detection_beside_a_bad_one_is_kept():
    bench = Bench()
    bench.frame((math.nan, 0), (80, 40))
    assert [look[:2] for look in bench.close()] == [(HOME, True)]


@pytest.mark.parametrize("stamp_s", [0.0, 1e18, math.nan])
def test_a_detector_on_another_clock_is_named_before_the_flight(stamp_s):
    bench = Bench(start_s=1.8e9, begin=False)
    [notice] = bench.send(Detections(stamp_s, ()))
    assert "ROS clock" in notice.text


def test_a_silent_sensor_raises_one_alarm_unless_it_is_off():
    bench = Bench()
    for on, level in ((False, Level.OK), (True, Level.ERROR)):
        for _ in range(40):
            bench.send(Sensing(bench.time_s, on))
            bench.pose()
            health = bench.tick()
        assert health.level is level
    bench.frame()
    assert bench.tick().level is Level.OK
    assert [notice.level for notice in of_type(Notice, bench.events)] == [Level.ERROR, Level.OK]


def test_a_detector_is_not_blamed_when_the_poses_stop_too():
    bench = Bench()
    bench.frame()
    for _ in range(40):
        bench.time_s += 0.5
        assert bench.tick().level is Level.OK
    assert not of_type(Notice, bench.events)


def test_a_short_stall_of_a_fast_simulation_is_no_silence():
    bench = Bench()
    bench.frame()
    assert not of_type(Notice, bench.core.tick(Now(10.0, 0.7)))


def test_sequence_numbers_rise_through_restarts_and_battery_swaps():
    numbers = []

    def fly(start_s, saved=None, elapsed_s=0.0):
        bench = Bench(start_s)
        if saved:
            bench.core.restore(msgspec.msgpack.decode(msgspec.msgpack.encode(saved)), elapsed_s, at(start_s))
        early = bench.core.state(at(bench.time_s))
        for _ in range(50):  # 10 s
            bench.frame((80, 40))
            bench.close()
            numbers.append(of_type(Sightings, bench.events)[-1].sightings[0].sequence)
            numbers.append(bench.looks.observations[0].sequence)
        return early, bench.core.state(at(bench.time_s))

    fly(1.8e9)
    stale, _ = fly(1.8e9 + 11)  # no state
    _, latest = fly(1.8e9 + 22, stale, 11)
    stale, _ = fly(0.0, latest, 300)  # a new zero
    _, latest = fly(11.0, stale, 2)  # stale, in a simulation that outruns the wall clock
    fly(1.8e9, latest, 300)
    assert numbers == sorted(set(numbers))
    assert numbers[-1] < 2**53


_NUMBER = st.one_of(st.floats(0, 200), st.floats())
_STEP = st.one_of(
    st.tuples(st.just("frame"), st.lists(st.tuples(_NUMBER, _NUMBER), max_size=3), st.tuples(_NUMBER, _NUMBER)),
    st.tuples(st.just("close"), st.integers(0, 34), st.booleans()),
    st.tuples(st.just("wait"), st.floats(-20, 20), st.booleans()),
    st.tuples(st.just("phase"), st.sampled_from(Phase), st.none()),
)


@given(st.lists(_STEP, max_size=60))
def test_any_history_gives_valid_looks(steps):
    bench = Bench(footprint_m=50)
    for kind, first, second in steps:
        if kind == "frame":
            bench.frame(*first, place=second)
        elif kind == "close":
            looks = bench.close(first, refused=second)
            assert len({cell for cell, *_ in looks}) == len(looks)
            assert all(0 <= cell < 35 and 0 < coverage <= 1 for cell, _, coverage in looks)
        elif kind == "wait":
            bench.time_s += first
            bench.send(Sensing(bench.time_s, second))
        else:
            bench.send(FlightStatus(bench.time_s, first))
        bench.tick()
    assert b"null" not in msgspec.json.encode([s.east_m for e in of_type(Sightings, bench.events) for s in e.sightings])


ROUTES = {
    "stay": lambda sortie, draw: sortie.cell,
    "to and fro": lambda sortie, draw: 3 + abs(sortie.slot % 4 - 2),
    "random": lambda sortie, draw: draw.choice(sortie.mission.site.grid.neighbours(sortie.cell)),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("occupied", "rate"), [(True, 0.7), (False, 0.1)])
def test_the_simulated_sensor_has_the_missions_rates_per_look(route, occupied, rate):
    mission = make_mission(3, 3, p_detect=0.7, p_false_alarm=0.0 if occupied else 0.1)
    draw = random.Random(1)
    targets_m = [(30 * (cell % 3 + draw.random()), 30 * (cell // 3 + draw.random())) for cell in range(9)] * occupied
    sortie, slots = Sortie(mission, lambda _: targets_m, cell=4), 600
    hits = []
    for _ in range(slots):
        cell = ROUTES[route](sortie, draw)
        reached = sortie.visit(cell)[-1]
        assert (reached.cell, reached.coverage) == (cell, 1.0)
        hits.append(reached.detected)
    assert sum(hits) / slots == pytest.approx(rate, abs=3 * math.sqrt(rate * (1 - rate) / slots))
    both = sum(first and second for first, second in pairwise(hits)) / slots
    assert both == pytest.approx(rate**2, abs=0.07)  # one look says nothing about the next


def test_the_simulated_sensor_has_the_missions_position_error():
    sortie = Sortie(make_mission(position_error_m=2.0, p_false_alarm=0), lambda _: [HOME_M], cell=HOME)
    for _ in range(300):
        sortie.visit(HOME)
    seen = [sighting for event in of_type(Sightings, sortie.events) for sighting in event.sightings]
    squares = [math.dist((sighting.east_m, sighting.north_m), HOME_M) ** 2 / 2 for sighting in seen]
    assert math.sqrt(sum(squares) / len(squares)) == pytest.approx(2.0, rel=0.12)


def test_opencv_is_not_loaded_without_a_camera():
    code = "import sys, uav_search.perception.core, uav_search.sim.sensor; sys.exit('cv2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
