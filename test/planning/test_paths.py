"""The path planners, without a flight. Their paths are scored by the independent scorer."""

from dataclasses import replace

import numpy as np
import pytest
from shapely import LineString, Point
from support.paths import (
    CAMERA,
    CELL_M,
    HALF_WIDTH,
    MIDDLE,
    PLACES,
    SWATH_M,
    along,
    bell,
    find_mission,
    place,
    problem_on,
    share_of_ceiling,
)

from uav_search.geo.terrain import HeightField
from uav_search.mission.stares import aim_of
from uav_search.mission.table import write_table
from uav_search.mission.travel import HOME_MARGIN, Travel
from uav_search.planning.paths.advice import advise
from uav_search.planning.paths.raster import Raster, as_pairs
from uav_search.planning.paths.scans import Scans
from uav_search.planning.paths.swath import fixed_strip
from uav_search.planning.registry import PATH_PLANNERS, load_path_planner
from uav_search.studies.sorties.score import Camera, StillTargets, found_by

TRAIL = 0.1 + np.exp(-((np.abs(PLACES - (600 + 250j)) - 380) ** 2) / (2 * 25**2))


def planned(problem, name="adaptive", attempts=4, seed=0, place=0, vehicles=1):
    planner, path = load_path_planner(name)(seed, place, vehicles), np.array([problem.start])
    for attempt in range(attempts):
        path = planner.plan(problem, path, 1, attempt)
    return path


@pytest.mark.parametrize(("weights", "least"), [(bell(MIDDLE + 100, 150), 0.9), (TRAIL, 0.83)], ids=["bell", "trail"])
def test_it_comes_near_the_ceiling_and_beats_the_survey(weights, least):
    """The ceiling may keep to the very middle of a trail, which no strip can."""
    problem = problem_on(weights)
    ours, survey = (share_of_ceiling(weights, [along(planned(problem, name))], 240) for name in ("adaptive", "survey"))
    assert ours > least and ours > survey > 0.4


def test_its_own_estimate_agrees_with_the_scorer(monkeypatch):
    monkeypatch.setattr("uav_search.planning.paths.problem.EARLY", 0.0)
    weights = bell(MIDDLE, 100)
    problem = problem_on(weights)
    paths = [planned(problem, name) for name in PATH_PLANNERS]
    ratios = [problem.worth(problem.in_steps(path)) / share_of_ceiling(weights, [along(path)], 240) for path in paths]
    assert max(ratios) < 1.15 * min(ratios)


@pytest.mark.parametrize("name", PATH_PLANNERS)
def test_a_seed_gives_one_path_which_keeps_what_is_fixed(name):
    problem = problem_on(bell(MIDDLE + 200j, 120), search_s=120)
    path = planned(problem, name, attempts=2)
    assert path[0] == MIDDLE and np.isfinite(path).all() and np.array_equal(path, planned(problem, name, attempts=2))
    assert np.array_equal(load_path_planner(name)(5, 0, 1).plan(problem, path, 3, 5)[:3], path[:3])


def test_it_crosses_empty_ground_to_a_second_patch():
    path = planned(problem_on(bell(MIDDLE, 40) + 2 * bell(1050 + 1050j, 40)), attempts=8)
    assert np.abs(path - (1050 + 1050j)).min() < 40


def test_it_spends_the_battery_and_ends_near_home():
    mission = find_mission()
    path = planned(problem_on(bell(900 + 900j, 150), search_s=1e4, battery_s=200, wind_mps=(0, 0)))
    travel = Travel(mission.site)
    spent_s = travel.leg_drains_s(as_pairs(path), (0, 0)).cumsum()
    home_s = travel.home_drains_s(as_pairs(np.column_stack([path[1:], np.full(len(path) - 1, MIDDLE)])), (0, 0))[:, 0]
    assert (spent_s + HOME_MARGIN * home_s).max() < 205 and spent_s[-1] > 175 and abs(path[-1] - MIDDLE) < 150


def test_it_goes_round_a_zone():
    zone = {"centre": place(MIDDLE + 250), "radius_m": 120}
    mission = find_mission(area={"no_fly": [zone]})
    problem = problem_on(bell(MIDDLE + 250, 150) * mission.site.grid.open_mask, mission=mission)
    path = planned(problem)
    corners, _ = problem.costs.region.flyable(path)
    assert LineString(as_pairs(corners)).distance(Point(850, 600)) > 120
    assert np.abs(np.diff(corners)).sum() < 1.03 * np.abs(np.diff(path)).sum()


def test_lanes_follow_the_contours_of_a_steep_hill():
    terrain = {"west_m": -100, "south_m": -100, "spacing_m": 100}
    terrain["heights_amsl_m"] = list(write_table(np.tile(np.arange(15) * 40.0, (15, 1)), ".0f"))
    mission = find_mission(area={"terrain": terrain, "ground_amsl_m": 0}, flight={"climb_mps": 2.5})
    legs = np.diff(planned(problem_on(bell(MIDDLE, 250), mission=mission)))
    assert np.abs(legs.imag).sum() > 2 * np.abs(legs.real).sum()  # on level ground they are about equal


def test_in_a_drift_a_step_downstream_takes_longer():
    problem = problem_on(bell(MIDDLE, 100), drift_mps=Raster(np.full((2, 2), 2 + 0j), 0j, 1.0))
    assert problem.times_s(MIDDLE + np.array([400, 0])) == pytest.approx([400 / 8, 400 / 8 + 400 / 12])


def test_an_expanding_square_leaves_no_gap_alone_or_in_a_fleet():
    problem = problem_on(bell(MIDDLE, 150))
    for vehicles in (1, 3):
        paths = [planned(problem, "expanding-square", place=index, vehicles=vehicles) for index in range(vehicles)]
        middle = StillTargets(1.0 * (np.abs(PLACES - MIDDLE) < 250), CELL_M)
        sure = Camera(HALF_WIDTH, 0.8 * HALF_WIDTH, 1.0)
        assert found_by(np.array([1e4]), [along(path) for path in paths], sure, middle, HeightField()) > 0.99


@pytest.mark.parametrize(
    ("camera", "width_m", "ahead_m"),
    [
        ({}, SWATH_M, 0),
        ({"width_px": 512, "height_px": 640, "target_size_m": 2}, SWATH_M * 640 / 512, 0),
        ({"max_range_m": 72}, 33.7, 0),
        ({"tilt_deg": 20, "target_size_m": 2}, 70.2, 30),
    ],
)
def test_the_strip_is_the_cameras_own(camera, width_m, ahead_m):
    strip = fixed_strip(find_mission(sensor={"camera": {**CAMERA, **camera}}), "uav1")
    assert (strip.width_m, strip.p_detect) == pytest.approx((width_m, 0.8), rel=0.02)
    assert strip.aim_m == pytest.approx(ahead_m, abs=1.5)


def scans(height_m=45, rate_dps=90, speed_mps=10):
    camera = {**CAMERA, "gimbal": {"max_rate_dps": rate_dps}, "max_range_m": 80}
    return Scans(find_mission(sensor={"camera": camera}), "uav1", height_m, speed_mps)


def test_a_slow_gimbal_or_a_forest_narrows_the_scan():
    usual = scans()
    assert 110 < usual.strip(steered=True).width_m < 2 * (80**2 - 45**2) ** 0.5
    assert usual.strip(steered=False).width_m == pytest.approx(SWATH_M * 45 / 70, rel=0.01)
    assert scans(rate_dps=20).strip(steered=True).width_m < 0.85 * usual.strip(steered=True).width_m
    in_the_open, in_forest = (aim_of(usual.usual(canopy).stares_rad[0])[0] for canopy in (0, 0.8))
    assert in_forest < in_the_open - 0.05


def test_stares_go_to_a_trail_on_one_side():
    slow = scans(rate_dps=20)
    assert slow.best_for(np.ones_like(slow.left_m)) == slow.usual().stares_rad
    assert all(left_rad > 0.3 for left_rad, _ in slow.best_for(0.05 + (np.abs(slow.left_m - 55) < 10)))


def test_the_advice_is_to_fly_lower_with_a_gimbal():
    fixed, steered = (advise(find_mission(), steered, highest_m=120) for steered in (False, True))
    # A person is 7.5 pixels across at 82 m.
    assert 70 <= fixed.height_m <= 82 and steered.height_m < 55 and steered.battery_km2 > 1.8 * fixed.battery_km2
    assert advise(find_mission(), False, highest_m=50).height_m == 50


def test_a_strong_wind_does_not_carry_the_search_off_the_good_ground():
    wide = find_mission(area={"cell_size_m": 90})
    problem = problem_on(np.ones((1, 1)), search_s=600, wind_mps=(9, 0), mission=wide)
    chance = Raster(np.pad(np.kron(0.5 + bell(200 + 200j, 100), np.ones((3, 3))), 2), -60 - 60j, CELL_M)
    assert planned(replace(problem, chance=chance), attempts=1).real.mean() < MIDDLE.real + 120
