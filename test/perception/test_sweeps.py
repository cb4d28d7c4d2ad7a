import math

import msgspec
import numpy as np
import pytest
from support.sensing import Sortie, Survey, at, make_mission, of_type

from uav_search.belief.belief import Belief
from uav_search.belief.footprint import LOOKING_DOWN, product, turn
from uav_search.belief.sensor import SensorModel, optics_of
from uav_search.events.fleet import Sensing
from uav_search.events.search import Looks
from uav_search.events.sensing import Detections, Finds, Sightings
from uav_search.events.sweeps import Sweep
from uav_search.events.vehicle import CameraPose, FlightStatus, Phase, Pose
from uav_search.mission.mission import Mission
from uav_search.perception.core import Perception
from uav_search.sim.scene import Scene
from uav_search.sim.sensor import SimulatedSensor

CAMERA = {"horizontal_fov_deg": 45, "width_px": 640, "height_px": 512}


def mission_of(camera=CAMERA, area=None, targets=None, **sensor):
    settings = {
        "area": {"rows": 10, "cols": 10} | (area or {}),
        "planner": {"objective": "find"},
        "sensor": {"p_detect": 0.8, "camera": camera, **sensor},
        "simulation": {"targets": {"world": "still", **(targets or {})}},
    }
    return msgspec.convert(settings, Mission)


def views_of(events):
    return np.array([(sweep.time_s + view[0], *view[1:]) for sweep in of_type(Sweep, events) for view in sweep.views])


def film(mission, seconds, pose_at, camera_at=None, hertz=30, phase=Phase.SEARCHING):
    """Empty frames from a vehicle at `pose_at(time_s)`, and all that perception puts out."""
    core, events = Perception(mission, "uav1"), []
    for status in (Phase.SEARCHING, phase):
        core.handle(FlightStatus(0.0, status), at(0.0))
    for step in range(seconds * hertz):
        time_s = step / hertz
        events += core.handle(pose_at(time_s), at(time_s))
        if camera_at and (orientation := camera_at(time_s)):
            events += core.handle(CameraPose(time_s, pose_at(time_s).position_m, orientation), at(time_s))
        events += core.handle(Detections(time_s, ()), at(time_s)) + core.tick(at(time_s))
    return events + core.tick(at(seconds + 3.0)) + core.tick(at(seconds + 5.0))


def eastwards(yaw_rad=0.0):
    return lambda time_s: Pose(time_s, (10 * time_s, 150.0, 70.0), (10.0, 0.0, 0.0), turn(2, yaw_rad))


@pytest.mark.parametrize(("yaw_deg", "most_views"), [(0, 17), (45, 40)])
def test_a_fast_camera_is_thinned_to_views_that_cover_nearly_the_same_ground(yaw_deg, most_views):
    mission, pose_at = mission_of(), eastwards(math.radians(yaw_deg))
    events = film(mission, 20, pose_at)
    thinned = views_of(events)
    assert len(thinned) <= most_views
    assert not of_type(Looks, events)
    every = np.array([(0, *pose_at(step / 30).position_m, *thinned[0, 4:]) for step in range(600)])
    points_m = np.random.default_rng(0).uniform((-50, 100), (250, 200), (3000, 2))

    def covered(views):
        for_each_m = np.broadcast_to(points_m, (len(views), *points_m.shape))
        chances = SensorModel(mission.site).detection_chance(
            optics_of(mission, "uav1"), views[:, 1:4], views[:, 4:], for_each_m
        )
        return chances.max(axis=0).sum()

    assert covered(thinned) > 0.96 * covered(every)


def test_the_way_home_counts_but_not_the_landing_or_a_sensor_that_is_off():
    assert len(views_of(film(mission_of(), 3, eastwards(), phase=Phase.RETURNING)))
    assert not of_type(Sweep, film(mission_of(), 3, eastwards(), phase=Phase.LANDING))
    survey = Survey(mission_of())
    survey.send(Sensing(0.0, False))
    survey.fly([(0, 0), (50, 0)])
    assert not of_type(Sweep, survey.events)


def test_a_gimbal_counts_only_where_it_reports_a_steady_stare():
    def side_rad(time_s):  # it stares down, slews from 1 to 1.5 s, stares to the side, and falls silent at 3 s
        return 0.6 * min(max((time_s - 1) / 0.5, 0), 1)

    def camera_at(time_s):
        return product(turn(0, side_rad(time_s)), LOOKING_DOWN) if time_s <= 3 else None

    views = views_of(film(mission_of(CAMERA | {"gimbal": {}}), 6, eastwards(), camera_at, hertz=10))
    assert {round(side_rad(time_s), 3) for time_s in views[:, 0]} == {0, 0.6}
    assert views[-1] == pytest.approx((3, 30, 150, 70, *camera_at(3)))


@pytest.mark.parametrize("late_s", [3.0, None])
def test_a_gimbal_that_lags_still_counts_and_a_silent_one_still_finds_but_clears_nothing(late_s):
    targets = {"start": {"east_m": 50, "north_m": 150}}
    mission = mission_of(CAMERA | {"gimbal": {}}, targets=targets, p_detect=1, p_false_alarm=0)
    core, scene, events = Perception(mission, "uav1"), Scene(mission, ["uav1"]), []
    core.handle(FlightStatus(0.0, Phase.SEARCHING), at(0.0))
    for time_s in (step / 10 for step in range(200)):
        pose = eastwards()(time_s)
        late = [CameraPose(time_s - late_s, eastwards()(time_s - late_s).position_m, LOOKING_DOWN)] if late_s else []
        for report in (pose, *late):
            frame = scene.handle("uav1", report, pose, LOOKING_DOWN)
            events += core.handle(report, at(time_s)) + (core.handle(frame, at(time_s)) if frame else [])
        events += core.tick(at(time_s))
    [find] = {find.id: find for event in of_type(Finds, events) for find in event.finds}.values()
    assert math.dist((find.east_m, find.north_m), (50, 150)) < 10
    assert (bool(of_type(Sweep, events)), find.error_radius_m < 10) == (late_s is not None,) * 2


def test_each_stay_of_a_sensor_with_no_camera_is_one_more_pass_for_the_belief():
    mission = make_mission(3, 3, p_detect=0.5, footprint_m=30)
    sortie, belief = Sortie(mission, lambda _: [], cell=3), Belief(mission, 0.0)
    for _ in range(3):
        sortie.visit(4)
    for event in sortie.events + sortie.perception.tick(at(sortie.time_s + 2)):
        belief.add(event, sortie.time_s)
    assert belief.pod().max() == pytest.approx(1 - 0.5**3)


def shown_share(mission, targets_m, passes):
    """Of targets near the origin, the share that some pass shows. The sensor is told no error."""
    sensor, shown = SimulatedSensor(mission, "uav1"), set()
    for time_s in (20.0 * number + frame for number in range(passes) for frame in range(3)):
        frame = sensor.frame((time_s, 150.0, 150.0, 70.0, *LOOKING_DOWN), targets_m)
        shown |= {(round(point.east_m, 3), round(point.north_m, 3)) for point in frame.points}
    return len(shown) / len(targets_m)


def test_more_passes_do_not_find_those_whom_the_trees_hide():
    forest = {"cover": {"west_m": 0, "south_m": 0, "spacing_m": 300, "canopy_tenths": ["7"]}}
    mission = mission_of(CAMERA | {"pointing_error_deg": 0}, forest, position_error_m=0, p_false_alarm=0)
    targets_m = np.random.default_rng(0).uniform(148, 152, (600, 2)).tolist()
    assert shown_share(mission, targets_m, 1) == pytest.approx(0.8 * 0.3, abs=0.05)
    assert shown_share(mission, targets_m, 12) == pytest.approx(1 - 0.7**2, abs=0.06)


@pytest.mark.parametrize("height_m", [35.0, 70.0])
def test_false_alarms_come_with_the_ground_that_is_swept(height_m):
    mission = mission_of(CAMERA | {"pointing_error_deg": 0}, position_error_m=0, p_false_alarm=0.2)
    sensor = SimulatedSensor(mission, "uav1")
    frames = [sensor.frame((step / 2, 5.0 * step, 0.0, height_m, *LOOKING_DOWN), []) for step in range(1200)]
    swept_cells = 6000 * 2 * height_m * math.tan(math.radians(22.5)) / 30**2
    expected = -math.log(0.8) * swept_cells
    assert len({point.east_m for frame in frames for point in frame.points}) == pytest.approx(
        expected, abs=3 * expected**0.5
    )


def test_a_tilted_camera_sees_ahead_and_not_below():
    def sighted(north_m):
        targets = {"start": {"east_m": 150, "north_m": 200}}
        survey = Survey(mission_of(CAMERA | {"tilt_deg": 45}, targets=targets, p_detect=1, p_false_alarm=0), 40)
        survey.fly([(150, north_m - 10), (150, north_m)])
        return bool(of_type(Sightings, survey.finish()))

    assert (sighted(160), sighted(200)) == (True, False)


def test_the_sensor_looks_from_where_the_aircraft_is_and_places_from_where_it_is_believed_to_be():
    targets = {"start": {"east_m": 150, "north_m": 150}}
    exact = {"p_detect": 1, "p_false_alarm": 0, "position_error_m": 0}
    scene = Scene(mission_of(CAMERA | {"pointing_error_deg": 0}, targets=targets, **exact), ["uav1"])
    believed, truth = (Pose(0.0, place_m, (0, 0, 0), (0, 0, 0, 1)) for place_m in ((0, 0, 70), (140, 150, 35)))
    [point] = scene.handle("uav1", believed, truth).points
    assert (point.east_m, point.north_m) == pytest.approx((20, 0))
