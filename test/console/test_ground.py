"""The map is tied to the ground: its grid, contours and names, the place under the pointer, and a background."""

import base64
import math
import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from pyproj import Transformer
from support.commands import uav_search
from support.console import MARKUP, TOKEN, places, record_flight, small_mission

from uav_search.console.ground import Ground
from uav_search.console.heat import HeatPacker, png_address
from uav_search.geo.coordinates import parse_position

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")


def hillside(**changes):
    """It rises by 1 in 10 to the east."""
    area = {
        "rows": 3,
        "cols": 5,
        "ground_amsl_m": 500,
        "terrain": {"west_m": -100, "south_m": -100, "spacing_m": 200, "heights_amsl_m": ["490 510 530"] * 3},
        "segments": [{"name": "Meadow", "outlines": [places((90, 0), (150, 0), (150, 90), (90, 90))]}],
        "landmarks": [
            {"name": MARKUP, "kind": "marker", "points": places((30, 70))},
            {"name": "Ridge path", "kind": "trail", "points": places((-500, 20), (90, 20))},
        ],
    }
    prior = {"last_known": [{"place": places((60, 50))[0], "radius_m": 30}]}
    return small_mission(area=area, prior=prior, **changes)


def test_contours_are_at_their_heights():
    contours = [feature for feature in Ground(hillside()).features if feature.kind == "contour"]
    assert [feature.label for feature in contours] == ["500", "505", "510", "515"]
    for feature in contours:
        assert np.array(feature.lines[0])[:, 0] == pytest.approx(10 * (float(feature.label) - 500), abs=0.1)


@pytest.mark.parametrize(("corner", "epsg"), [((47.4, 8.5), 32632), ((-33.9, 151.2), 32756), ((60.5, 4.0), 32632)])
def test_grid_lines_are_those_of_utm(corner, epsg):
    area = {"latitude_deg": corner[0], "longitude_deg": corner[1], "rows": 40, "cols": 60}
    mission = small_mission(area=area, coordinates="utm")
    lines = [feature for feature in Ground(mission).features if feature.kind == "grid" and feature.label]
    assert len(lines) >= 6
    for feature in lines:
        ends = [Transformer.from_crs(4326, epsg).transform(*mission.site.frame.to_wgs84(*p)) for p in feature.lines[0]]
        assert np.abs(np.array(ends) - float(feature.label)).max(axis=0).min() < 1


def test_a_coarser_heat_map_keeps_its_values_and_its_outline():
    inside = np.ones((5, 6), bool)
    inside[:2, :3] = False
    packer = HeatPacker(inside, spacing_m=5.0, unit_m=10.0, max_pixels=9)
    heat = packer.probability(np.full(inside.shape, 0.01))
    values = [heat.top * (level / 100) ** 2 if level <= 100 else None for level in heat.levels]
    assert (heat.rows, heat.cols, heat.spacing_m) == (3, 3, 10.0)
    assert values == [None, *[pytest.approx(0.04, rel=0.03)] * 8]


@pytest.mark.parametrize("system", ["mgrs", "utm"])
def test_the_live_map_names_the_ground_and_the_place_under_the_pointer(page, open_station, system):
    station = open_station(hillside(coordinates=system))
    page.goto(f"{station.url}#token={TOKEN}")
    for name in ("Meadow", "Ridge path", MARKUP, "Last known", "510"):
        expect(page.locator("#map").get_by_text(name, exact=True)).to_have_count(1)
    expect(page.locator("#credit")).to_have_text(f"{system.upper()} grid of 20 m, zone 32T; contours every 5 m")
    box = page.locator("#map .heat").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.4, box["y"] + box["height"] * 0.5)
    expect(page.locator("#pointer")).to_contain_text("in a 30 m square")
    reference, degrees, _ = page.locator("#pointer").inner_text().split(" · ")
    assert re.fullmatch(r"32T MT \d{5} \d{5}" if system == "mgrs" else r"32T \d{6}E \d{7}N", reference)
    for text in (reference, degrees):
        assert station.mission.site.frame.to_map(*parse_position(text)) == pytest.approx((60, 45), abs=1.5)


def test_the_debrief_carries_its_background_and_the_teams_names(page, tmp_path):
    mission = hillside(duration_s=1)
    record_flight(tmp_path / "run", mission)
    latitude_deg, longitude_deg = mission.site.frame.to_wgs84(75, 45)
    x, y = (longitude_deg + 180) / 360, (1 - math.asinh(math.tan(math.radians(latitude_deg))) / math.pi) / 2
    image = base64.b64decode(png_address(np.zeros((4, 4), np.uint8), [(0, 128, 0)]).partition(",")[2])
    with closing(sqlite3.connect(tmp_path / "map.mbtiles")) as database, database:
        database.execute("CREATE TABLE metadata (name, value)")
        database.execute("CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data)")
        database.execute("INSERT INTO metadata VALUES ('attribution', 'By the survey')")
        for zoom in (15, 20, 23):  # the deepest would need too many
            database.execute(
                "INSERT INTO tiles VALUES (?, ?, ?, ?)", [zoom, int(x * 2**zoom), int((1 - y) * 2**zoom), image]
            )
    assert uav_search("report", tmp_path / "run", "--tiles", tmp_path / "map.mbtiles").returncode == 0

    page.goto((tmp_path / "run/report.html").as_uri())
    for words in ("By the survey", "Meadow", "Last known", "contours every 5 m"):
        expect(page.locator("#searched-figure")).to_contain_text(words)
    expect(page.locator("#map img")).to_have_js_property("naturalWidth", 4)
    west_m, south_m, east_m, north_m = map(float, page.locator("#background image").get_attribute("data-edges").split())
    assert west_m < 75 < east_m and south_m < 45 < north_m
    assert east_m - west_m == pytest.approx(40_075_017 * math.cos(math.radians(latitude_deg)) / 2**20, rel=0.01)
