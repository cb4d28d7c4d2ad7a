"""Flight with a path planner, judged by where the simulated vehicle went."""

import math
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely.geometry import LineString, Point
from support.flying import Bench, make_mission

from uav_search.events.autopilot import Setpoint
from uav_search.events.paths import Path, PathProgress
from uav_search.events.vehicle import Command, Phase, SlotClosed, Waypoint
from uav_search.flight.guidance import Guidance
from uav_search.mission.travel import Travel

AREA = {"rows": 10, "cols": 10}
ZONE = {"centre": {"east_m": 150, "north_m": 150}, "radius_m": 30}
LANES = ((20, 20), (280, 20), (280, 72), (20, 72), (20, 124), (280, 124))


def flying(corners, flight=None, area=None, sections=None, **path):
    flight = {"speed_mps": 10, **(flight or {})}
    bench = Bench(make_mission(duration_s=600, area={**AREA, **(area or {})}, flight=flight, **(sections or {})))
    bench.planner = lambda closed: None
    bench.give(Path(0.0, 1, corners, **path))
    return bench.until(Phase.SEARCHING)


def progress(bench):
    return bench.events(PathProgress, bench.now.mission_s - 1.5)[-1]


def to_the_end(bench, count):
    """Returns how long it took."""
    start_s = bench.now.mission_s
    bench.until(lambda: bench.log and bench.flight._sortie.paths.next_corner == count)
    return bench.now.mission_s - start_s


def test_lanes_are_flown_at_cruise_speed_with_the_nose_along_them():
    bench = flying(LANES).run(6.0)
    while progress(bench).next_corner < 5:
        bench.run(0.5)
        east_mps, north_mps, _ = bench.aircraft.airframe.velocity_mps
        assert bench.speed_mps > 6.5
        off_rad = math.remainder(bench.aircraft.airframe.yaw_enu_rad - math.atan2(north_mps, east_mps), math.tau)
        assert abs(math.degrees(off_rad)) < 12
    assert sorted({report.next_corner for report in bench.events(PathProgress)}) == [0, 1, 2, 3, 4, 5]
    assert not bench.events(SlotClosed)


@pytest.mark.parametrize("cut_m", [None, 3.0, 0.0])
@pytest.mark.parametrize(
    "corners",
    [LANES, tuple((30 + 6 * k, 30 + 25 * (k % 2)) for k in range(14))],
    ids=["lanes", "zigzag"],
)
def test_travel_predicts_the_time_and_the_track(corners, cut_m):
    bench = flying(corners, corner_cut_m=cut_m)
    travel, line = Travel(bench.mission.site, cut_m), [bench.mission.site.launch_points["uav1"], *corners]
    assert to_the_end(bench, len(corners)) == pytest.approx(travel.leg_times_s(line).sum(), rel=0.02)
    track = LineString(travel.track_m(line))
    assert max(track.distance(Point(point.position_m[:2])) for point in bench.events(Setpoint)[::10]) < 2.5


@pytest.mark.parametrize(
    ("camera", "nose_deg"), [({}, 0), ({"yaw_deg": 30}, -30), ({"yaw_deg": 180}, 0), ({"height_px": 800}, -90)]
)
def test_the_wide_side_lies_across_the_track_however_the_camera_is_mounted(camera, nose_deg):
    bench = flying(LANES, sections={"sensor": {"camera": camera}}).run(14.0)
    assert math.degrees(bench.aircraft.airframe.yaw_enu_rad) == pytest.approx(nose_deg, abs=1)


@pytest.mark.parametrize(("camera", "nose_deg"), [({"tilt_deg": 45}, 180), ({"tilt_deg": -30, "yaw_deg": 90}, -90)])
def test_a_tilted_camera_is_turned_to_the_find_that_it_stays_by(camera, nose_deg):
    bench = flying(((60, 40),), sections={"sensor": {"camera": camera}}, stay=True, watch_m=(50, 40)).run(20.0)
    assert math.cos(bench.aircraft.airframe.yaw_enu_rad - math.radians(nose_deg)) > 0.999


def test_the_same_corners_sent_again_and_late_change_nothing():
    steady, replanned = flying(LANES), flying(LANES)
    corners = LANES
    for number in range(2, 50):
        corners = corners[min(progress(replanned).next_corner, len(corners) - 1) :]
        replanned.run(1.7).give(Path(0.0, number, corners))
        replanned.run(0.1)
    steady.run(48 * 1.8)
    assert max(math.dist(a[1], b[1]) for a, b in zip(steady.track, replanned.track, strict=True)) < 0.5


def test_a_path_to_the_side_is_turned_to_without_a_stop():
    bench = flying(LANES).run(15.0)
    since_s = bench.now.mission_s
    bench.give(Path(0.0, 2, ((bench.aircraft.position_m[0] + 20, 280),)))
    bench.run(10.0)
    assert min(math.hypot(*velocity) for time_s, _, velocity in bench.track if time_s > since_s) > 6.5
    assert bench.aircraft.position_m[1] > 85


corner = st.tuples(st.integers(1, 11), st.integers(1, 11)).map(lambda p: (25.0 * p[0], 25.0 * p[1]))
ZONED = make_mission(area={**AREA, "no_fly": [ZONE]}, flight={"speed_mps": 10})
requests = st.tuples(
    st.lists(corner.filter(ZONED.site.airspace("uav1").contains), min_size=1, max_size=9),
    st.booleans(),
    st.sampled_from([None, 4.0, 0.0]),
    st.integers(1, 150),
)


@settings(max_examples=25)
@given(st.lists(requests, min_size=1, max_size=5))
def test_whenever_a_path_is_replaced_the_setpoints_stay_smooth_and_inside(replacements):
    guidance, airspace = Guidance(ZONED, "uav1"), ZONED.site.airspace("uav1")
    guidance.anchor((25.0, 25.0, 10.0), (0.0, 0.0, 0.0))
    setpoints = [Setpoint((25.0, 25.0, 10.0), (0.0, 0.0, 0.0))]

    def step():
        setpoints.append(guidance.step(0.1, setpoints[-1].position_m, setpoints[-1].velocity_mps, hold=False))

    for goals, keep_next, cut_m, steps in replacements:
        course = guidance.course
        guidance.follow(course.goals[course.passed :][:keep_next] + goals, 0, cut_m)
        for _ in range(steps):
            step()
    while course.passed < len(course.goals):
        step()
        assert len(setpoints) < 6000
    assert math.dist(setpoints[-1].position_m[:2], goals[-1]) < 1e-3
    for before, after in pairwise(setpoints):
        assert airspace.contains(after.position_m[:2])
        assert math.hypot(*after.velocity_mps) <= 10 + 1e-6
        assert math.dist(before.velocity_mps, after.velocity_mps) <= 0.1 * 3.0 * 1.3
        for axis in (0, 1):
            moved_m = after.position_m[axis] - before.position_m[axis]
            assert moved_m == pytest.approx(0.05 * (before.velocity_mps[axis] + after.velocity_mps[axis]), abs=0.02)


@pytest.mark.parametrize(
    ("path", "why"),
    [
        (Path(0.0, 2, ((20, 20), (150, 150))), "east 150 m, north 150 m is outside the allowed airspace"),
        (Path(0.0, 2, ((5000, 20),)), "outside the allowed airspace"),
        (Path(0.0, 2, ((math.nan, 20),)), "not finite"),
        (Path(0.0, 2, ((20, 20),) * 1001), "more than 1,000 corners"),
        (Path(0.0, 2, ((20, 20),), corner_cut_m=math.nan), "corner_cut_m"),
        (Path(0.0, 2, ((20, 20),), stares_rad=((math.nan, 0),)), "stares"),
    ],
)
def test_a_bad_path_is_refused_and_the_last_one_flown_on(path, why):
    bench = flying(LANES, area={"no_fly": [ZONE]}).run(5.0)
    bench.give(path)
    bench.run(3.0)
    assert why in bench.notices
    assert (progress(bench).number, progress(bench).refused) == (1, True)
    assert bench.speed_mps > 6


@pytest.mark.parametrize("stay", [False, True])
def test_at_the_end_it_hovers_and_goes_home_unless_told_to_stay(stay):
    bench = flying(((40, 40),), stay=stay).run(25.0)
    assert math.dist(bench.aircraft.position_m[:2], (40, 40)) < 0.5
    assert bench.run(16.0).phase is (Phase.SEARCHING if stay else Phase.RETURNING)


def test_an_empty_path_ends_the_search_by_plan():
    bench = flying(LANES).run(8.0)
    bench.give(Path(0.0, 2, ()))
    assert bench.until(Phase.LANDED).status.completed
    assert bench.from_launch_m < 1.0


def test_a_path_longer_than_the_battery_is_flown_until_it_is_needed_for_the_way_home():
    bench = flying(LANES * 5, flight={"endurance_s": 150}).until(Phase.LANDED)
    assert "the battery is needed" in bench.notices
    assert bench.aircraft.battery_percent >= 20
    assert bench.from_launch_m < 1.0


def test_it_carries_on_from_the_next_corner_after_a_pause_or_a_pilot():
    bench = flying(LANES).run(12.0)
    bench.command(Command.PAUSE)
    assert bench.run(8.0).speed_mps < 0.3
    bench.command(Command.RESUME)
    bench.inject("ground-station-hold", duration_s=60.0)
    bench.until(Phase.RELEASED).run(5.0).command(Command.RESUME)
    bench.until(Phase.SEARCHING).run(5.0)
    assert progress(bench).next_corner == 1
    assert bench.aircraft.airframe.velocity_mps[0] > 9


def test_a_waypoint_takes_over_from_a_path():
    bench = flying(LANES).run(8.0)
    bench.give(Waypoint(bench.now.mission_s, 45.0, 105.0))
    bench.run(20.0)
    assert math.dist(bench.aircraft.position_m[:2], (45, 105)) < 1.0
    assert bench.events(SlotClosed)
