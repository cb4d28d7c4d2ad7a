"""The fold from events to what the page draws."""

import math

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapely.geometry import LineString, Point
from support.console import a_find, a_run, small_mission

from uav_search.console.changes import ChangeLog
from uav_search.console.clocks import FleetClocks
from uav_search.console.footprints import Footprints
from uav_search.console.ground import Ground
from uav_search.console.picture import MAX_NODES, MAX_TEXT, Picture
from uav_search.console.setting import describe_setting
from uav_search.console.tracks import TOLERANCE_M, TrackThinner
from uav_search.events.core import Health, Level, Notice
from uav_search.events.paths import Path
from uav_search.events.search import BeliefMap, Clue, Intent
from uav_search.events.sensing import Finds
from uav_search.events.simulation import TrueTargets
from uav_search.events.vehicle import Battery, FlightStatus, Phase, Pose, Waypoint

LEVEL = (0.0, 0.0, 0.0, 1.0)


def changes_of(picture, version, now_s):
    picture.work_up(now_s)
    return picture.shown.since(version)


def shown(*events, mission=None):
    picture = Picture(mission or small_mission())
    for at_s, (vehicle, event) in enumerate(events):
        picture.add(vehicle, event, float(at_s))
    return changes_of(picture, 0, len(events))


@given(st.lists(st.tuples(st.sampled_from(["put", "append", "read"]), st.sampled_from("abc"), st.integers())))
def test_a_reader_that_looks_now_and_then_ends_with_the_whole_log(steps):
    log, version = ChangeLog(), 0
    latest, items, read_latest, read_items = {}, [], {}, []
    for action, key, value in [*steps, ("read", "", 0)]:
        if action == "put":
            log.put("section", key, value)
            latest[key] = value
        elif action == "append":
            log.append("list", value)
            items.append(value)
        else:
            changes = log.since(version)
            version = changes.version
            read_latest |= changes.latest.get("section", {})
            read_items += changes.appended.get("list", [])
            assert (read_latest, read_items) == (latest, items)
    nothing = log.since(version)
    assert not nothing.latest and not nothing.appended


STEP_M = st.integers(-40, 40).map(lambda tenths: tenths / 10)


@given(st.lists(st.tuples(STEP_M, STEP_M, st.integers(1, 15)), min_size=1, max_size=20))
def test_a_thinned_track_passes_close_to_every_pose(legs):
    points = [(0.0, 0.0)]
    for east_m, north_m, steps in legs:
        points += [(points[-1][0] + east_m * step, points[-1][1] + north_m * step) for step in range(1, steps + 1)]
    track = TrackThinner()
    corners = [corner[:2] for index, point in enumerate(points) for corner in track.follow(*point, index / 10)]
    line = LineString([*corners, points[-1]])
    assert max(line.distance(Point(point)) for point in points) <= 1.5 * TOLERANCE_M


def test_a_straight_leg_needs_no_corners_and_a_silence_breaks_the_line():
    track = TrackThinner()
    assert [corner for step in range(500) for corner in track.follow(step, 2 * step, step / 10)] == [(0, 0, False)]
    assert track.follow(700, 0, 70.0) == [(499, 998, True), (700, 0, False)]


def test_a_footprint_is_the_ground_in_the_image_and_turns_with_the_vehicle():
    camera = {"horizontal_fov_deg": 90, "width_px": 600, "height_px": 300}
    footprints, shown = Footprints(small_mission(sensor={"camera": camera})), [{"point": (10, 20)} for _ in range(2)]
    for pose, facing in zip(shown, [LEVEL, (0.0, 0.0, 0.5**0.5, 0.5**0.5)], strict=True):
        footprints.ask("uav1", Pose(0, (10.0, 20.0, 30.0), (0.0, 0.0, 0.0), facing), pose)
    footprints.fill()
    assert [np.abs(pose["footprint"]).tolist() for pose in shown] == [[[15, 30]] * 4, [[30, 15]] * 4]


def test_the_belief_is_the_average_of_those_still_being_updated():
    def certain(cell):
        return BeliefMap(0, np.eye(15, dtype=np.float32)[cell].reshape(3, 5))

    picture = Picture(small_mission())
    picture.add("uav1", certain(1), 0.0)
    picture.add("uav2", certain(13), 1.0)
    belief = changes_of(picture, 0, 1.0).latest["heat"]["planner"]
    assert np.flatnonzero(list(belief.levels)).tolist() == [1, 13]
    assert belief.top * (belief.levels[1] / 100) ** 2 == pytest.approx(0.5, abs=0.01)
    picture.add("uav2", certain(13), 100.0)
    belief = changes_of(picture, 0, 100.0).latest["heat"]["planner"]
    assert (belief.top, np.flatnonzero(list(belief.levels)).tolist()) == (1.0, [13])


def test_a_pose_gives_coordinates_height_and_the_way_it_flies():
    pose = shown(("uav1", Pose(0, (0.0, 1000.0, 30.0), (-3.0, 0.0, 1.0), LEVEL))).latest["pose"]["uav1"]
    # A degree of latitude is 111.18 km here.
    assert pose["wgs84"] == pytest.approx([47.397742 + 1 / 111.179, 8.545594], abs=2e-6)
    assert (pose["height_m"], pose["speed_mps"], pose["course_enu_deg"]) == (30, 3.0, 180)


@pytest.mark.parametrize("bad", [math.nan, math.inf, 1e300])
def test_numbers_that_cannot_be_drawn_are_left_out(bad):
    changes = shown(
        ("uav1", Pose(0, (bad, 0.0, 0.0), (0.0, 0.0, 0.0), LEVEL)),
        ("uav1", Waypoint(0, bad, 0.0)),
        ("uav1", Battery(0, bad, 16.0)),
        ("uav1", Intent(0, (-1, 15), (1.0, 1.0))),
        ("uav1", Path(0, 1, ((bad, 0.0),))),
        ("uav1", BeliefMap(0, np.full((3, 5), math.nan, np.float32))),
        ("uav1", BeliefMap(0, np.ones((5, 3), np.float32))),
        ("uav1", Finds(0, (a_find(east_m=bad),))),
        ("", Clue(0.0, 0.0, bad)),
        ("", TrueTargets(0, ((bad, 0.0),))),
    )
    assert (changes.latest, changes.appended) == (
        shown().latest | {"intent": {"uav1": []}, "path": {"uav1": []}, "targets": {"": []}},
        {},
    )


def test_two_vehicles_finds_of_one_object_are_one_and_a_thumbnail_is_sent_once():
    picture = Picture(small_mission())
    picture.add("uav1", Finds(0, (a_find(thumbnail_jpeg=b"jpeg"),)), 0.0)
    first = changes_of(picture, 0, 0.0)
    picture.add("uav2", Finds(0, (a_find(id="uav2-B", east_m=101.0, vehicles=("uav2",), last_seen_s=9.0),)), 1.0)
    second = changes_of(picture, first.version, 1.0)
    assert first.latest["thumbnails"] == {"uav1-A": b"jpeg"}
    assert "thumbnails" not in second.latest
    assert [(find.number, find.vehicles) for find in second.latest["finds"].values()] == [(1, ("uav1", "uav2"))]


def test_repeats_are_logged_once_and_a_talkative_vehicle_is_bounded():
    notice, clue = Notice(1.0, Level.WARN, "x" * 10_000), Clue(5.0, 5.0, 20.0, order_id="a")
    nodes = [("uav1", Health(0, f"node{number}", Level.OK, "")) for number in range(100)]
    changes = shown(
        ("uav1", notice), ("uav1", notice), ("", clue), ("", msgspec.structs.replace(clue, age_s=1)), *nodes
    )
    assert [len(line.text) == MAX_TEXT for line in changes.appended["log"]] == [True, False]
    assert len(changes.latest["clues"]) == 1
    assert len(changes.latest["health"]) == MAX_NODES


@pytest.mark.parametrize("corner", [(47.4, 8.5), (-33.9, 151.2), (65.0, 179.99)])
def test_background_tiles_line_up_with_the_map_frame(corner):
    from pyproj import Transformer

    area = {"latitude_deg": corner[0], "longitude_deg": corner[1], "rows": 40, "cols": 60}
    mission = small_mission(area=area)
    fit = describe_setting(mission, Ground(mission), a_run(mission))["mercator"]
    world_m = 2 * math.pi * 6378137
    for east_m, north_m in [(0, 0), (1800, 0), (1800, 1200)]:
        x_m, y_m = Transformer.from_crs(4326, 3857).transform(*mission.site.frame.to_wgs84(east_m, north_m))
        off_x = (fit["x"] + fit["x_per_m"] * east_m - x_m / world_m) % 1 - 0.5
        off_y = fit["y"] + fit["y_per_m"] * north_m - (0.5 - y_m / world_m)
        assert math.hypot(off_x, off_y) / fit["x_per_m"] < 1.0


def test_a_vehicle_whose_clock_was_never_set_is_put_on_the_grounds():
    clocks, now_s = FleetClocks(), 1.8e9
    assert clocks.align("uav1", Finds(90.0, (a_find(first_seen_s=80.0, last_seen_s=90.0),)), now_s) == []
    finds, status = clocks.align("uav1", FlightStatus(100.0, Phase.SEARCHING), now_s)
    assert (finds.finds[0].first_seen_s, finds.finds[0].last_seen_s, status.time_s) == (now_s - 20, now_s - 10, now_s)
    # Its clock is set in flight. Another's is right, and only its radio is slow.
    assert clocks.align("uav1", FlightStatus(now_s + 1, Phase.SEARCHING), now_s + 1)[0].time_s == now_s + 1
    assert clocks.align("uav2", FlightStatus(now_s - 4, Phase.SEARCHING), now_s)[0].time_s == now_s - 4
    # One with no flight node is not kept waiting.
    notice, health = Notice(now_s, Level.OK, "a find"), Health(now_s, "perception", Level.OK, "")
    assert clocks.align("uav3", notice, now_s) + clocks.align("uav3", health, now_s + 5) == [notice, health]
