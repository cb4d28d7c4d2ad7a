"""The path planner in rehearsed flights."""

import numpy as np
import pytest
from support.paths import CAMERA, MIDDLE, SWATH_M, Watched, bell, find_mission, place, share_of_ceiling

from uav_search.cores import make_core
from uav_search.events.core import Now
from uav_search.events.orders import Assignment, Task
from uav_search.events.paths import Path, PathProgress
from uav_search.events.search import BeliefMap, Clue, FindStatus, OrderAck, Verdict, Withdrawal
from uav_search.events.sensing import Finds
from uav_search.planning.paths.raster import as_complex
from uav_search.studies.sorties.flight import fly

SURE = {"p_detect": 0.999}


def test_a_flight_comes_near_the_ceiling_and_does_not_stop():
    weights = bell(MIDDLE + 100, 150)
    (poses,) = fly(find_mission(weights, duration_s=200))
    assert share_of_ceiling(weights, [poses], 200) > 0.9
    speeds_mps = np.hypot(*np.diff(poses.position_m[:, :2], axis=0).T) / np.diff(poses.time_s)
    assert speeds_mps[20:-20].min() > 5 and speeds_mps.mean() > 9.4


def test_two_vehicles_divide_the_ground_over_a_poor_radio():
    weights = bell(MIDDLE, 200)
    mission = find_mission(weights, 2, duration_s=150, simulation={"radio": {"loss": 0.33}})
    assert share_of_ceiling(weights, fly(mission), 150, 1.05 * SWATH_M) > 0.88


def test_a_clue_turns_the_path_and_its_withdrawal_turns_it_back():
    core = make_core("planner", find_mission(bell(300 + 300j, 100)), "uav1")

    def share_near_the_clue(time_s):
        progress = PathProgress(time_s, None, 0, (600, 600), (0, 0), 900, 150)
        (path,) = core.handle(progress, Now(time_s, time_s))
        return (np.abs(as_complex(path.corners_m) - (400 + 800j)) < 150).mean()

    assert share_near_the_clue(0) == 0
    assert core.handle(Clue(400, 800, 60, order_id="c"), Now(9, 9)) == [OrderAck(9, "c", True)]
    (belief,) = core.tick(Now(9, 9))
    assert isinstance(belief, BeliefMap) and belief.probability.sum() == pytest.approx(1)
    assert share_near_the_clue(10) > 0.4
    core.handle(Withdrawal("c", "w"), Now(19, 19))
    assert share_near_the_clue(20) == 0


def test_it_goes_back_over_a_sighting_and_then_searches_on():
    target = MIDDLE + 200
    watched = Watched(find_mission(bell(target, 40), target=target, sensor=SURE, duration_s=200))
    assert watched.run(150, until=lambda: watched.task() == "check")
    assert watched.time_s - watched.events(Finds)[0].time_s < 1.5
    assert watched.run(15, until=lambda: abs(watched.place() - target) < 8)
    watched.run(40)
    assert watched.task() == "search" and watched.tracks["uav1"][-1][2] > 5


def test_the_operator_has_it_stay_and_go_on_even_across_a_restart():
    fault = {"kind": "kill-node", "node": "planner", "at_s": 70, "duration_s": 2}
    watched = Watched(find_mission(bell(MIDDLE, 150), duration_s=200, simulation={"faults": [fault]}))
    watched.run(40)
    watched.rehearsal.order(Assignment("uav1", Task.STAY, "K7", 700, 700, "o1"))
    watched.run(80)
    assert abs(watched.place() - (700 + 700j)) < 2 and watched.task() == "stay"
    watched.rehearsal.order(Assignment("uav1", Task.SEARCH, order_id="o2"))
    watched.run(10)
    assert watched.tracks["uav1"][-1][2] > 5
    assert [(ack.order_id, ack.accepted) for ack in watched.events(OrderAck)] == [("o1", True), ("o2", True)]


def test_one_vehicle_stays_with_a_drifting_find_until_it_is_rejected():
    clue = {"place": place(MIDDLE + 150j), "radius_m": 40, "drift_east_mps": 0.6}
    targets = {"world": "drift", "start": place(MIDDLE + 150j), "speed_mps": 0.6, "heading_deg": 90}
    sections = {"prior": {"last_known": [clue]}, "simulation": {"targets": targets}, "duration_s": 400}
    watched = Watched(find_mission(vehicles=2, sensor=SURE, **sections))
    watched.run(190)
    tasks = {watched.task(name): name for name in ("uav1", "uav2")}
    assert set(tasks) == {"follow", "search"}
    target = complex(*watched.rehearsal.scene.truth(watched.time_s).positions_m[0])
    find = watched.events(Finds, tasks["follow"])[-1].finds[-1]
    assert abs(watched.place(tasks["follow"]) - target) < 15 and abs(complex(find.east_m, find.north_m) - target) < 10
    watched.rehearsal.order(Verdict(find.id, FindStatus.REJECTED, find.east_m, find.north_m, "v"))
    watched.run(5)
    assert watched.task(tasks["follow"]) == "search" and f"{find.id} was rejected" in watched.notices


@pytest.mark.parametrize("planner", ["adaptive", "survey", "expanding-square", "sector"])
def test_a_small_area_is_searched_until_the_battery_is_spent(planner):
    area = {"rows": 8, "cols": 8, "no_fly": [{"centre": place(120 + 120j), "radius_m": 25}]}
    mission = find_mission(planner=planner, area=area, flight={"height_m": 30, "endurance_s": 300}, duration_s=900)
    watched = Watched(mission)
    watched.run(400)
    assert watched.rehearsal.over and watched.rehearsal.vehicles["uav1"].status.completed
    assert "refused" not in watched.notices and "battery" in watched.rehearsal.vehicles["uav1"].status.reason
    assert np.mean([speed_mps for *_, speed_mps in watched.tracks["uav1"]]) > 5.5
    assert len({path.number for path in watched.events(Path)}) < 25


GIMBAL = {"camera": {**CAMERA, "gimbal": {"max_rate_dps": 90}}}


def test_a_gimbal_sweeps_twice_the_fixed_cameras_swath():
    weights = bell(MIDDLE, 900)
    flights = fly(find_mission(weights, sensor=GIMBAL, flight={"height_m": 45}, duration_s=120))
    assert share_of_ceiling(weights, flights, 120, range_m=80) > 1.9


def test_a_gimbal_takes_the_better_look_while_the_vehicle_flies_on():
    target = MIDDLE + 200
    mission = find_mission(bell(target, 150), target=target, sensor=SURE | GIMBAL, flight={"height_m": 45})
    watched = Watched(mission)
    assert watched.run(120, until=lambda: getattr(watched.last(Path), "watch_m", None))
    assert abs(complex(*watched.last(Path).watch_m) - target) < 10 and watched.task() == "search"
    watched.run(6)
    assert watched.last(Path).watch_m is None and min(speed for *_, speed in watched.tracks["uav1"][-60:]) > 7
