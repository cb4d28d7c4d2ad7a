import math
from statistics import NormalDist

import numpy as np
import pytest
from support.maps import (
    box,
    drawn,
    feature,
    lon_lat,
    mapped,
    marker,
    plan,
    planned,
    polygon,
    refusal,
    write_geojson,
    write_geotiff,
)

from uav_search.belief.belief import Belief
from uav_search.belief.footing import FootingMap, write_footing
from uav_search.belief.lattice import Lattice
from uav_search.belief.lost_person import LostPerson, published_rings_m
from uav_search.belief.lost_person_walk import TrailWalk
from uav_search.belief.motion import Trajectories
from uav_search.sim.targets import Targets

HIKER = "--subject", "hiker", "--country", "dry-flat", "--planning-point", "IPP"
SQUARE = polygon("Area", box(-600, -600, 600, 600)), marker("IPP", (0, 0))


def line(name, *points, **properties):
    return feature(name, "LineString", [lon_lat(point) for point in points], **properties)


def chance_at(mission, point):
    site = mission.site
    return site.prior.flat[site.grid.cell_at(*mapped(site, point))]


def distances_m(site):
    east_m, north_m = np.meshgrid(*site.grid.centres_m)
    at = mapped(site, (0, 0))
    return np.hypot(east_m - at[0], north_m - at[1])


def test_the_time_missing_limits_the_distance_as_a_simulation_of_it_does():
    random = np.random.default_rng(0)
    stops_m, walked_m = 1000 * random.lognormal(0.903, 1.113, 200_000), 1.4 * 3600 * random.uniform(0.25, 1, 200_000)
    person = LostPerson(published_rings_m("hiker", "dry-flat"), 1.4, 3600)
    assert person.rings_m == pytest.approx(
        np.quantile(np.minimum(stops_m, walked_m), [0.25, 0.5, 0.75, 0.95]), rel=0.01
    )
    assert person.walking == pytest.approx((stops_m > walked_m).mean(), abs=0.005)


def test_the_ground_shares_out_each_ring_and_leaves_its_total(tmp_path):
    ground = line("Ridge Trail", (0, 0), (900, 0)), polygon("Mirror Lake", box(-500, -100, -200, 100))
    mission = planned(write_geojson(tmp_path / "a.json", *SQUARE, *ground), *HIKER)
    site, published = mission.site, NormalDist(0.903, 1.113)
    for ring_m in (300, 570):
        inside = site.prior[distances_m(site) < ring_m].sum() * (1 - mission.prior.outside)
        assert inside == pytest.approx(published.cdf(math.log(ring_m / 1000)), rel=0.04)
    assert chance_at(mission, (400, 10)) > 4 * chance_at(mission, (10, 400))
    assert chance_at(mission, (-350, 0)) == 0 < chance_at(mission, (10, 400)) < chance_at(mission, (-350, 110))
    assert Belief(mission, 0).shares(0).outside == pytest.approx(mission.prior.outside, abs=1e-3)


def test_a_line_is_weighted_by_name_and_steep_ground_is_less_likely(tmp_path):
    path = write_geojson(tmp_path / "a.json", *SQUARE, line("Fence", (0, -900), (0, 900)))
    slope = write_geotiff(tmp_path / "a.tif", lambda east, north: 900 + 0.4 * np.maximum(east, 0), half_m=900)
    plain = planned(path, *HIKER, "--terrain", slope)
    assert chance_at(plain, (405, 15)) / chance_at(plain, (-405, 15)) == pytest.approx(math.exp(-3.5 * 0.4), rel=0.1)
    weighted = planned(path, *HIKER, "--terrain", slope, "--weight", "fence=3x")
    ratios = [chance_at(each, (-10, 400)) / chance_at(each, (-400, 10)) for each in (plain, weighted)]
    assert ratios[1] == pytest.approx(3 * ratios[0], rel=0.01)


def test_an_openstreetmap_extract_gives_the_ground(tmp_path):
    nodes, ways = [], []
    for tags, points in (
        ('k="highway" v="path"', [(0, 0), (900, 0)]),
        ('k="boundary" v="administrative"', [(0, 0), (0, 900)]),
        ('k="power" v="line"', [(0, 0), (0, -900)]),
        ('k="natural" v="water"', [*box(-500, -100, -200, 100), (-500, -100)]),
        ('k="landuse" v="forest"', [*box(100, 100, 400, 400), (100, 100)]),
        ('k="landuse" v="residential"', [*box(100, 100, 400, 400), (100, 100)]),
    ):
        nodes += [point for point in dict.fromkeys(points) if point not in nodes]
        refs = "".join(f'<nd ref="{nodes.index(point) + 1}"/>' for point in points)
        ways.append(f'<way id="{len(ways) + 1}">{refs}<tag {tags}/></way>')
    places = ['<node id="{}" lon="{}" lat="{}"/>'.format(index + 1, *lon_lat(at)) for index, at in enumerate(nodes)]
    (tmp_path / "map.osm").write_text(f'<?xml version="1.0"?><osm version="0.6">{"".join(ways + places[::-1])}</osm>')
    result = plan(write_geojson(tmp_path / "a.json", *SQUARE), *HIKER, "--features", tmp_path / "map.osm")
    assert result["target"]["features"] == {"line": 1, "trail": 1, "water": 1, "woods": 1}
    assert result["under_cover"] == pytest.approx(1 / 16, abs=0.01)


def test_with_no_polygon_an_area_is_proposed_from_a_teams_own_rings(tmp_path):
    path = write_geojson(tmp_path / "a.json", marker("IPP", (0, 0)))
    result = plan(path, "--subject", "Hunter", "--rings", "100m", "0.2km", "300m", "500m", "--last-known", "IPP")
    assert result["target"]["subject"]["rings_m"] == [100, 200, 300, 500]
    assert result["area_m2"] == pytest.approx(math.pi * 560**2, rel=0.02)
    assert 0.02 < result["target"]["outside"] < 0.05
    one, two, four = result["target"]["found_by_batteries"].values()
    assert 0.7 < one < two < four <= 1 - result["target"]["outside"] + 0.005


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--subject", "hiker"], "--last-known"),
        (["--subject", "hicker", "--last-known", "IPP"], "did you mean 'hiker'"),
        (["--subject", "child", "--last-known", "IPP"], "child-7-9"),
        ([*HIKER, "--wind", 3, 90], "does not go with --subject"),
        (["--country", "urban", "--last-known", "IPP"], "give --subject"),
        (["--subject", "x", "--last-known", "IPP", "--rings", "2km", "1km", "3km", "4km"], "greater than"),
        (["--subject", "child 2", "--last-known", "46.7,10.55", "--age", "10min"], "cannot have reached"),
    ],
)
def test_what_makes_no_sense_is_refused(tmp_path, options, cause):
    assert cause in refusal(write_geojson(tmp_path / "a.json", *SQUARE), *options)


def test_a_walker_keeps_to_a_bending_trail_and_never_crosses_a_barrier():
    lattice = Lattice(-2000, -2000, 10, 400, 400)
    east_m, north_m = np.moveaxis(lattice.centres_m(), -1, 0)
    trail = np.abs(np.hypot(east_m, north_m) - 300) < 8
    footing = FootingMap(write_footing(lattice, trail, np.abs(east_m - 505) < 1))
    walkers = Trajectories(TrailWalk(1.4, footing), np.tile([-300.0, 0], (400, 1)), 0, 1)
    places_m = walkers.at(900)[0]
    assert footing.on_way(places_m).mean() > 0.7
    assert np.median(np.hypot(*(places_m - [-300, 0]).T)) > 350
    assert all(walkers.at(time_s)[0][:, 0].max() < 500 for time_s in range(0, 2400, 200))


def test_a_rehearsals_subject_walks_as_often_as_the_mission_says(tmp_path):
    from msgspec.structs import replace

    path = write_geojson(tmp_path / "a.json", *SQUARE, polygon("Mirror Lake", box(-600, -600, -100, 600)))
    mission = planned(path, *HIKER, "--age", "1h")
    targets = Targets(
        replace(mission, simulation=replace(mission.simulation, targets=replace(mission.simulation.targets, count=60)))
    )
    before, after = np.array(targets.positions_m(0)), np.array(targets.positions_m(200))
    assert (before != after).any(axis=1).mean() == pytest.approx(mission.prior.subject.walking, abs=0.18)
    assert all(east > -106 or abs(north) > 594 for east, north in (drawn(mission.site, at) for at in after))


def test_a_segment_that_is_named_after_a_lake_is_searched(tmp_path):
    shapes = polygon("Emerald Lake", box(0, 0, 300, 300)), polygon("Ridge", box(300, 0, 600, 300)), SQUARE[1]
    path = write_geojson(tmp_path / "a.json", *shapes)
    assert plan(path, "--region", "*")["chosen"] == ["Emerald Lake", "Ridge"]
    assert planned(path, *HIKER, "--region", "Emerald Lake").site.prior.min() > 0
    assert "'Emerald Lake'; see --kind" in " ".join(plan(path, *HIKER)["notes"])
