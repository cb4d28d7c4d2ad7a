"""Rehearsed searches, scored from the simulator's truth or from the recorded poses."""

import math
from pathlib import Path

import pytest
from msgspec.structs import replace
from support.searches import Search
from support.sensing import count_people

from uav_search.formats.mission_file import load_mission
from uav_search.mission.area import Place
from uav_search.mission.planner import PlannerSettings

CASES = Path(__file__).parent / "cases"
LOST_PERSON = Path(__file__).parents[2] / "config" / "lost_person.yaml"


def searched(file, **changes):
    return Search(replace(load_mission(file), **changes))


def test_a_full_sweep_has_looked_at_everything_and_leaves_what_the_poses_say():
    search = searched(CASES / "full_sweep.yaml")
    assert search.belief.looked_at() == 1.0
    assert search.shares.remaining == pytest.approx(search.remaining_by_poses(), abs=0.03)


def test_from_too_high_nothing_is_cleared_or_found():
    search = searched(CASES / "too_high_to_see.yaml", duration_s=40, planner=PlannerSettings(name="lawnmower"))
    assert search.log.sweeps()
    assert (search.belief.looked_at(), search.log.finds()) == (0, [])
    assert search.shares.remaining == pytest.approx(1)


def test_a_tilted_camera_clears_the_ground_that_its_image_holds():
    mission = load_mission(CASES / "tilt45.yaml")
    # The scorer knows nothing of pixels or of grazing views.
    camera = replace(mission.sensor.camera, target_size_m=5.0, detector="boxes", max_range_m=135.0)
    search = searched(CASES / "tilt45.yaml", duration_s=60, sensor=replace(mission.sensor, camera=camera))
    assert search.shares.remaining == pytest.approx(search.remaining_by_poses(), abs=0.03)
    search.mission = replace(mission, sensor=replace(mission.sensor, camera=replace(camera, tilt_deg=0.0)))
    assert abs(search.shares.remaining - search.remaining_by_poses()) > 0.05


def test_a_lost_walker_is_one_find_or_plainly_linked():
    """`benchmarks.calibration` flies more seeds, and for the whole battery."""
    mission = load_mission(LOST_PERSON)
    search = Search(replace(mission, seed=2, sensor=replace(mission.sensor, p_false_alarm=0.0)), after_find_s=60)
    assert count_people(search.log.finds()) == 1


def test_someone_adrift_is_one_find():
    mission = load_mission(CASES / "sea_drift.yaml")
    # A fresh clue near the launch point, and a sure sensor, make the flight short.
    clue = replace(mission.prior.last_known[0], place=Place(east_m=1400, north_m=1650), radius_m=30.0, age_s=0.0)
    mission = replace(mission, prior=replace(mission.prior, last_known=(clue,)), vehicles=mission.vehicles[:1])
    sure = replace(
        mission.sensor, p_detect=1.0, p_false_alarm=0.0, camera=replace(mission.sensor.camera, target_size_m=0.8)
    )
    search = Search(replace(mission, sensor=sure), after_find_s=90)
    [find] = [find for find in search.log.finds() if find.confident]
    assert find.last_seen_s - find.first_seen_s > 45
    assert math.dist(*search.targets_m, (find.east_m, find.north_m)) < 30
