"""Runs the commands of docs/real-search.md as they are written."""

import json
import math
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from pyproj import Transformer
from shapely import Point, Polygon
from support.maps import run_command

from uav_search.events.simulation import TrueTargets
from uav_search.events.vehicle import Pose
from uav_search.formats.record import read_record
from uav_search.geo.coordinates import parse_position

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGE = (DOCS / "real-search.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def apart_from_swaths(text):
    """A swath is an integral whose last printed digit may round either way on another machine."""
    pattern = r"[\d.]+(?= m wide| km² a battery)"
    return re.sub(pattern, "#", text), [float(figure) for figure in re.findall(pattern, text)]


def test_the_tutorial_goes_from_a_polygon_to_a_find(tmp_path):
    import rasterio

    shutil.copytree(DOCS / "examples", tmp_path, dirs_exist_ok=True)
    printed = []
    for block in blocks("sh"):
        program, *words = shlex.split(block.replace("\\\n", " "))
        status, out, err = run_command(*words)
        assert (program, status) == ("uav-search", 0), err
        printed.append(out)
    (words, swaths), (shown_words, shown_swaths) = apart_from_swaths(printed[0]), apart_from_swaths(blocks("text")[0])
    assert (words, swaths) == (shown_words, pytest.approx(shown_swaths, rel=0.025))
    assert json.loads((tmp_path / "route.plan").read_text())["fileType"] == "Plan"
    assert all((tmp_path / "rehearsal" / name).stat().st_size for name in ("finds.kml", "report.html"))

    record = read_record(tmp_path / "rehearsal")
    frame = record.mission.site.frame
    events = [event for _, _, event in record.events()]
    (person,) = next(event for event in events if isinstance(event, TrueTargets)).positions_m
    finds = json.loads((tmp_path / "rehearsal/finds.geojson").read_text())["features"]
    best = max(finds, key=lambda find: find["properties"]["confidence"])
    for position in (best["geometry"]["coordinates"][::-1], parse_position(best["properties"]["mgrs"])):
        assert math.dist(frame.to_map(*position), person) < 6
    marks = ElementTree.parse(tmp_path / "rehearsal/finds.gpx").findall("{*}wpt")
    assert pytest.approx(best["geometry"]["coordinates"][1], abs=1e-6) in [float(mark.get("lat")) for mark in marks]

    # Where the vehicles really went, against the input files themselves.
    drawn = {
        feature["properties"]["title"]: Polygon([frame.to_map(*corner[::-1]) for corner in geometry["coordinates"][0]])
        for feature in json.loads((tmp_path / "hillside.geojson").read_text())["features"]
        if (geometry := feature["geometry"])["type"] == "Polygon"
    }
    flown = np.array([event.position_m for event in events if isinstance(event, Pose)])
    assert min(drawn["Power line"].distance(Point(at[:2])) for at in flown) > 1
    east_m, north_m, up_m = flown[[drawn["Hillside"].contains(Point(at[:2])) for at in flown]].T
    with rasterio.open(tmp_path / "hillside.tif") as model:
        pixels = Transformer.from_crs(frame.projection.crs, model.crs).transform(east_m, north_m)
        ground_amsl_m = np.array([height for (height,) in model.sample(zip(*pixels, strict=True))])
    clearance_m = frame.altitude_amsl_m + up_m - ground_amsl_m
    assert np.ptp(ground_amsl_m) > 50
    assert clearance_m.min() > 37 and clearance_m.max() < 72
