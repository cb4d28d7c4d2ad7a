import math
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from shapely.geometry import LineString, Point
from support.maps import box

from uav_search.errors import SettingError
from uav_search.formats.settings_reader import read_settings
from uav_search.mission.mission import Mission
from uav_search.mission.site_checks import check_site


def mission(tmp_path=None, **sections):
    return read_settings(Mission, sections, tmp_path)


def at(east_m, north_m):
    return {"east_m": east_m, "north_m": north_m}


def corners(points):
    return [at(*point) for point in points]


def fleet(*launches):
    return [{"name": f"uav{index + 1}", "launch": at(*point)} for index, point in enumerate(launches)]


def terrain(height_at, west_m=-100, count=9):
    axis = west_m + 50 * np.arange(count)
    rows = [" ".join(str(height_at(east, north)) for east in axis) for north in axis[::-1]]
    return {"west_m": west_m, "south_m": west_m, "spacing_m": 50, "heights_amsl_m": rows}


def test_a_node_that_needs_only_the_grid_loads_no_geometry_library():
    code = (
        "import sys; from uav_search.mission.mission import Mission; site = Mission().site;"
        "site.grid, site.prior, site.clues, site.fingerprint, site.launch_points, site.surface.up_m(0, 0);"
        "assert not {'shapely', 'pyproj', 'rasterio'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_move_on_a_blocked_grid_keeps_off_blocked_cells_and_other_launch_points():
    site = mission(area={"rows": 4, "cols": 7, "blocked": [8, 9, 17, 3]}, vehicles=fleet((-25, 10), (165, 47))).site
    check_site(site)
    airspace, grid = site.airspace("uav1"), site.grid
    stops = {cell: airspace.nearest_inside(grid.centre(cell)) for cell in range(28) if grid.is_open(cell)}
    legs = [(stops[cell], stops[other]) for cell in stops for other in grid.neighbours(cell)[1:]]
    for a, b in legs + [(stop, (-25, 10)) for stop in stops.values()]:
        path = [a, *airspace.route(a, b)]
        assert LineString(path).distance(Point(165, 47)) >= 9 - 1e-6
        for start, end in pairwise(path):
            for point in np.linspace(start, end, 12).tolist():
                assert grid.cell_at(*point) not in (8, 9, 17, 3)
                assert not site.breaches(point)
    assert site.airspace("uav2").contains((165, 47))


def test_masked_cells_are_not_searched_but_may_be_flown_over():
    site = mission(area={"rows": 2, "cols": 3, "mask": ["x.x", "xxx"]}).site
    assert site.grid.blocked == {4}
    assert site.airspace("uav1").is_clear((15, 45), (75, 45))


def test_cells_with_no_room_inside_the_limits_drop_out_of_the_grid():
    site = mission(
        area={"fence": corners(box(-60, -60, 240, 168)), "no_fly": [{"centre": at(45, 21), "radius_m": 3}]}
    ).site
    check_site(site)
    assert site.grid.blocked == {1, 30, 31, 32, 33, 34, 35}


def test_breaches_are_judged_on_the_hard_limits():
    zones = [{"centre": at(300, 300), "radius_m": 20}, {"corners": corners(box(290, 250, 330, 290))}]
    site = mission(area={"fence": corners(box(-50, -50, 400, 400)), "no_fly": zones}).site
    assert not any(map(site.breaches, [(-49.9, 0), (300, 320.5), (289.9, 260)]))
    assert all(map(site.breaches, [(-50.1, 0), (300, 285), (math.nan, 0)]))
    assert all(site.breaches((300 + 19.99 * math.cos(turn), 300 + 19.99 * math.sin(turn))) for turn in range(50))


@pytest.mark.parametrize("spacing_m", [6.0, 6.1, 7.0, 20.0])
def test_layers_stay_apart_on_slopes_of_at_most_45_degrees(spacing_m):
    area = {"ground_amsl_m": 1000, "terrain": terrain(lambda east, north: 1000 + 0.9 * east + 0.3 * north)}
    site = mission(area=area, flight={"speed_mps": 2, "layer_spacing_m": spacing_m}).site
    check_site(site)
    assert site.ground.up_m(100, 10) == pytest.approx(93)
    east_m, north_m = np.meshgrid(*[np.linspace(-8, 8, 81)] * 2)
    rise_m = site.surface.up_at(90 + east_m, 90 + north_m) - site.surface.up_m(90, 90)
    assert np.sqrt(east_m**2 + north_m**2 + (spacing_m + rise_m) ** 2).min() >= 4 + 2 - 1e-9
    assert (np.abs(rise_m) <= np.hypot(east_m, north_m) + 1e-9).all()


def test_the_prior_is_written_north_first_and_leaves_out_blocked_cells():
    site = mission(area={"rows": 2, "cols": 3, "blocked": [2]}, prior={"weights": ["1 2 3", "0 4 9"]}).site
    assert site.prior == pytest.approx(np.array([[0, 0.4, 0], [0.1, 0.2, 0.3]]))
    assert mission().site.prior is None


def test_a_last_known_position_becomes_a_clue():
    known = {"position": "47°23.91852'N 8°32.73564'E", "radius_m": 40, "age_s": 600, "drift_east_mps": 0.1}
    (clue,) = mission(prior={"last_known": [known]}).site.clues
    assert (clue.east_m, clue.north_m) == pytest.approx((0, 0.0009 * 111_178), abs=0.02)
    assert (clue.radius_m, clue.age_s, clue.speed_mps, clue.drift_east_mps) == (40, 600, 0, 0.1)


def test_the_fingerprint_names_the_anchored_grid_only():
    changes = [{}, {"rows": 4, "cols": 9}, {"blocked": [3]}, {"cell_size_m": 31}, {"latitude_deg": 47.397752}]
    assert len({mission(area=area).site.fingerprint for area in changes}) == len(changes)
    assert mission(seed=9, flight={"speed_mps": 3}).site.fingerprint == mission().site.fingerprint


WIDE = corners(box(-60, -60, 240, 240))


@pytest.mark.parametrize(
    ("sections", "key", "cause"),
    [
        ({"area": {"rows": 501, "cols": 500}}, "area.rows", "limit of 250,000"),
        ({"area": {"blocked": [36]}}, "area.blocked", "not on the grid"),
        ({"area": {"rows": 1, "cols": 1, "blocked": [0]}}, "area.blocked", "no cell to search"),
        ({"area": {"blocked": [1, 6, 7]}}, "area.blocked", "cell 0 cannot be reached"),
        ({"area": {"blocked": [8, 13, 15, 20]}}, "vehicles[0].launch", "cell 14 cannot be reached"),
        ({"area": {"rows": 1, "cols": 2, "mask": ["xo"]}}, "area.mask[0]", "2 characters"),
        ({"area": {"cols": 100, "cell_size_m": 2000}}, "area.cell_size_m", "150 km"),
        ({"area": {"fence": [WIDE[0], WIDE[2], WIDE[1], WIDE[3]]}}, "area.fence", "crosses itself"),
        ({"area": {"fence": [WIDE[0]] * 3}}, "area.fence", "different corners"),
        ({"area": {"fence": corners(box(-60, -60, 240, 10))}}, "area.fence", "no cell to search"),
        ({"area": {"no_fly": [{"corners": corners(box(-99, 40, 999, 50))}]}}, "area.no_fly", "cells 0, 1, 2, 3, 4, 5"),
        ({"area": {"fence": corners(box(-60, -10, 240, 240))}}, "vehicles[0].launch", "outside the fence"),
        ({"area": {"fence": corners(box(-60, -22, 240, 240))}}, "vehicles[0].launch", "within the margin"),
        ({"area": {"no_fly": [{"centre": at(20, -20), "radius_m": 5}]}}, "vehicles[1].launch", "in a no-fly zone"),
        ({"area": {"no_fly": [{"centre": at(45, 15), "radius_m": 5}], "mask": ["xxxxxx"] * 6}}, "area.mask", "cell 1 "),
        ({"area": {"no_fly": [{"centre": at(45, 15)}]}}, "area.no_fly[0]", "radius_m"),
        ({"area": {"no_fly": [{"corners": corners(box(-99, 59, 999, 61))}]}}, "vehicles[0].launch", "close the way"),
        ({"area": {"no_fly": [{"centre": at(900, 0), "radius_m": 5}] * 130}}, "area.no_fly", "limit of 2,000"),
        ({"vehicles": fleet((0, -20), (6, -20))}, "vehicles[1].launch", "6.0 m from uav1"),
        ({"vehicles": fleet((0, -20), (0, -9000))}, "vehicles[1].launch", "too far from the launch point"),
        ({"flight": {"layer_spacing_m": 5}}, "flight.layer_spacing_m", "at least 6 m"),
        ({"vehicles": [{"name": "a"}, {"name": "b", "height_m": 28}]}, "vehicles[1].height_m", "2 m apart"),
        ({"area": {"terrain": terrain(lambda e, n: 500, count=6)}}, "area.terrain", "gap"),
        ({"area": {"terrain": terrain(lambda e, n: "nan" if e == n == 50 else 500)}}, "area.terrain", "gap"),
        ({"area": {"terrain": terrain(lambda e, n: "nan")}}, "area.terrain", "gap"),
        ({"area": {"terrain": terrain(lambda e, n: -9999)}}, "area.terrain.heights_amsl_m", "nan"),
        ({"area": {"terrain": terrain(lambda e, n: "5,5")}}, "area.terrain.heights_amsl_m", "numbers"),
        ({"prior": {"weights": ["1 2"]}}, "prior.weights", "6 lines of 6"),
        ({"prior": {"weights": ["0 0 0 0 0 0"] * 6}}, "prior.weights", "weight 0"),
        ({"prior": {"weights": ["1 1 1 1 1 -1"] * 6}}, "prior.weights", "0 or more"),
        ({"prior": {"last_known": [{"position": "the lake"}]}}, "prior.last_known[0].position", "cannot read"),
        ({"prior": {"last_known": [{"position": "8.54, 47.39"}]}}, "prior.last_known[0]", "latitude comes first"),
    ],
)
def test_what_cannot_be_flown_is_named(sections, key, cause):
    with pytest.raises(SettingError, match=cause) as refusal:
        check_site(mission(**sections).site)
    assert refusal.value.key == key


def test_a_gap_outside_the_fence_does_no_harm():
    site = mission(area={"terrain": terrain(lambda east, north: "nan" if east > 250 else 500)}).site
    check_site(site)
    assert site.ground.up_m(1000, 0) == pytest.approx(500 - 489.4)
