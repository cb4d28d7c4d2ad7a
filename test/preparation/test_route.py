import json
import math
from itertools import pairwise

import numpy as np
import pytest
from shapely import LineString, Point, Polygon, union_all
from support.maps import box, metres, plan, polygon, refusal, typed, write_geojson, write_geotiff

HORSESHOE = [(0, 0), (300, 0), (300, 300), (210, 300), (210, 90), (90, 90), (90, 300), (0, 300)]
MAST = (150, 45)


def hill(east, north):
    return 800 + 0.1 * east + 25 * np.exp(-((east - 40) ** 2 + (north - 150) ** 2) / 5000)


def waypoints(path):
    """East, north and the height above home."""
    items = [item for item in json.loads(path.read_text())["mission"]["items"] if item["command"] != 178]
    assert [item["command"] for item in items] == [22, *[16] * (len(items) - 2), 21]
    assert {item["frame"] for item in items} == {3}
    return np.array([(*metres(*item["params"][4:6]), item["params"][6]) for item in items])


@pytest.mark.parametrize("planner", ["adaptive", "lawnmower"])
def test_every_leg_is_inside_the_airspace_and_above_the_hill(tmp_path, planner):
    area = write_geojson(tmp_path / "a.json", polygon("a", HORSESHOE))
    model = write_geotiff(tmp_path / "dem.tif", hill, pixel_m=5)
    options = "--launch", typed((255, 250)), "--vehicles", 1, "--no-fly-circle", typed(MAST), 12, "--terrain", model
    result = plan(area, *options, "--planner", planner, "--export-route", "route.plan")
    points = waypoints(tmp_path / "route.plan")
    assert points[[0, -2, -1], :2] == pytest.approx(np.array([(255, 250)] * 3), abs=0.01)
    track = LineString(points[:, :2])
    assert Polygon(HORSESHOE).buffer(1.5, join_style="mitre").covers(track)
    assert track.distance(Point(MAST)) > 12 + 2.99
    assert track.buffer(22).intersection(Polygon(HORSESHOE)).area > 0.9 * result["area_m2"]
    for a, b in pairwise(points[:-1]):
        east, north, above_home = np.linspace(a, b, 30).T
        assert (hill(255, 250) + above_home - hill(east, north)).min() > 29
    # The autopilot slows down to keep to a steep leg.
    legs_s = [max(math.dist(a[:2], b[:2]) / result["speed_mps"], (a[2] - b[2]) / 1.4) for a, b in pairwise(points)]
    assert result["route"]["duration_s"] > sum(legs_s)

    fence = json.loads((tmp_path / "route.plan").read_text())["geoFence"]["polygons"]
    inside, outside = (Polygon([metres(*corner) for corner in shape["polygon"]]) for shape in fence)
    assert [shape["inclusion"] for shape in fence] == [True, False]
    assert inside.covers(track) and outside.covers(Point(MAST).buffer(11.99))
    assert plan(tmp_path / "route.plan")["area_m2"] == pytest.approx(result["fence_m2"], rel=1e-4)


def test_the_route_fits_the_battery_and_the_autopilot(tmp_path):
    area = write_geojson(tmp_path / "a.json", polygon("a", box(0, 0, 1500, 1500)))
    options = "--base", "base.yaml", "--export-route", "route.plan", "--force"
    (tmp_path / "base.yaml").write_text("flight: {endurance_s: 400, battery_reserve: 0.25}")
    plan(area, *options, "--planner", "lawnmower")
    flying_s = LineString(waypoints(tmp_path / "route.plan")[:, :2]).length / 8
    assert 150 < flying_s < 300 - 30 / 2.5 - 30 / 1.4

    (tmp_path / "base.yaml").write_text("flight: {endurance_s: 7000}")
    plan(area, *options, "--planner", "random")
    assert 490 < len(json.loads((tmp_path / "route.plan").read_text())["mission"]["items"]) <= 500

    (tmp_path / "base.yaml").write_text("flight: {endurance_s: 40}")
    assert "battery" in refusal(area, *options)


def test_vehicles_and_batteries_divide_the_ground(tmp_path):
    area = write_geojson(tmp_path / "a.json", polygon("a", box(0, 0, 700, 700)))
    (tmp_path / "base.yaml").write_text("flight: {endurance_s: 350}")
    launches = "--launch", typed((330, 350)), "--launch", typed((370, 350))
    plan(area, "--base", "base.yaml", *launches, "--batteries", 2, "--export-route", "route.plan")
    tracks = [LineString(waypoints(path)[:, :2]) for path in tmp_path.glob("route*.plan")]
    assert len(tracks) == 4 and all(900 < track.length < 8 * 280 for track in tracks)
    strips = [track.buffer(25) for track in tracks]
    assert union_all(strips).area > 0.75 * sum(strip.area for strip in strips)
