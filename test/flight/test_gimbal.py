"""Steering a gimbal, judged by where the simulated one pointed."""

import math
from itertools import groupby, pairwise

import numpy as np
import pytest
from support.flying import Bench, make_mission

from uav_search.belief.footprint import angle_between_rad, rotations
from uav_search.events.autopilot import PointGimbal, TakeGimbal
from uav_search.events.paths import Path, PathProgress
from uav_search.events.vehicle import CameraPose, Command, Phase
from uav_search.mission.stares import aim_of, slew_s

MISSION = make_mission(
    duration_s=600,
    area={"rows": 4, "cols": 4, "cell_size_m": 300},
    flight={"speed_mps": 10, "height_m": 20},
    sensor={"camera": {"gimbal": {"max_rate_dps": 90}}},
)
LANES = ((100, 100), (400, 100), (400, 220), (100, 220), (100, 1100))
STARES = ((0.55, 0.35), (0.0, 0.62), (-0.55, 0.35), (0.0, 0.62))
SCAN = Path(0.0, 1, LANES, stares_rad=STARES, dwell_s=0.3)


def scanning(path=SCAN, step_s=0.1):
    bench = Bench(MISSION, step_s=step_s)
    bench.give(path)
    return bench.until(Phase.SEARCHING).run(5.0)


def truth(bench, duration_s):
    return [bench.run(bench.step_s).aircraft.gimbal.angles for _ in range(round(duration_s / bench.step_s))]


def works(bench):
    return bench.events(PathProgress, bench.now.mission_s - 1.5)[-1].gimbal


@pytest.mark.parametrize("step_s", [0.05, 0.1])
def test_each_stare_gets_its_dwell_in_turns_too_and_the_cycle_takes_the_time_predicted(step_s):
    bench = scanning(step_s=step_s)
    since_s, angles = bench.now.mission_s, truth(bench, 60)
    still = [angle_between_rad(a.orientation, b.orientation) < math.radians(15) * step_s for a, b in pairwise(angles)]
    dwells_s = [round(len(list(run)) * step_s, 2) for is_still, run in groupby(still) if is_still][1:-1]
    aims = [aim_of(stare) for stare in STARES]
    each_s = slew_s(MISSION.sensor.camera.gimbal, aims[0], aims[1]) + 0.3
    assert len(dwells_s) + 1 == pytest.approx(60 / each_s, rel=0.06)
    assert min(dwells_s) >= 0.3
    assert {(aim.pitch_rad, aim.yaw_rad) for aim in bench.events(PointGimbal, since_s)} == set(aims)
    assert works(bench)


@pytest.mark.parametrize("fault", [None, "gimbal-stuck", "gimbal-lag", "gimbal-takeover"])
def test_the_published_pose_is_where_it_really_pointed(fault):
    bench = scanning()
    if fault:
        bench.inject(fault, duration_s=60.0)
    angles = {round(one.time_s, 1): one for one in truth(bench, 15)}
    places = {round(time_s, 1): position for time_s, position, _ in bench.track}
    poses = [pose for pose in bench.events(CameraPose) if round(pose.time_s, 1) in angles]
    assert len(poses) >= 135
    for pose in poses:
        assert angle_between_rad(pose.orientation, angles[round(pose.time_s, 1)].orientation) < 1e-3
        assert math.dist(pose.position_m, places[round(pose.time_s, 1)]) < 1.5


@pytest.mark.parametrize(
    ("fault", "words"),
    [("gimbal-stuck", "it is stuck"), ("gimbal-lag", "it lags"), ("gimbal-silent", "no ground counts as searched")],
)
def test_a_fault_is_named_and_it_searches_on_looking_down_until_that_is_over(fault, words):
    bench = scanning()
    since_s = bench.inject(fault, duration_s=22.0)
    bench.run(18.0)
    assert words in bench.notices
    assert not works(bench) and bench.phase is Phase.SEARCHING
    assert bench.events(PointGimbal)[-1] == PointGimbal(-math.pi / 2, 0.0)
    assert bool(bench.events(CameraPose, since_s + 0.2)) == (fault != "gimbal-silent")
    assert works(bench.run(25.0))
    assert "steering it again" in bench.notices


def test_it_lets_go_for_an_operator_and_takes_the_gimbal_back_only_on_resume():
    bench = scanning()
    since_s = bench.inject("gimbal-takeover", duration_s=600.0)
    bench.run(20.0)
    assert not bench.events((PointGimbal, TakeGimbal), since_s + 0.3)
    assert "someone else is steering" in bench.notices and not works(bench)
    assert bench.command(Command.RESUME) == (True, "taking the gimbal back")
    assert works(bench.run(8.0))
    assert not bench.command(Command.RESUME)[0]


def test_the_camera_stays_on_a_point_while_it_flies_past():
    bench = scanning(Path(0.0, 1, ((20, 20), (20, 600)), watch_m=(50, 130))).run(4.0)
    for _ in range(150):
        angles = bench.run(0.1).aircraft.gimbal.angles
        sight = np.subtract((50, 130, 0), bench.aircraft.position_m)
        assert math.degrees(math.acos(rotations(angles.orientation)[:, 2] @ sight / np.linalg.norm(sight))) < 4
    assert bench.aircraft.position_m[1] > 160
    assert works(bench)


def test_with_cells_it_looks_straight_down():
    assert Bench(MISSION).until(Phase.SEARCHING).aircraft.gimbal.angles.pitch_rad == pytest.approx(-math.pi / 2)
