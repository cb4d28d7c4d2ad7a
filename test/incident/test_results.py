import csv
import json
import math

import numpy as np
import pytest
from shapely.geometry import shape
from support.commands import summary_in
from support.sweeping import fly, lanes, mission_with

from uav_search.events.sweeps import SharedSweeps
from uav_search.events.vehicle import FlightStatus, Phase
from uav_search.formats.logbook import Logbook
from uav_search.formats.run_folder import Run, create_run_folder


def box(name, west_m, south_m, east_m, north_m):
    corners = [(west_m, south_m), (east_m, south_m), (east_m, north_m), (west_m, north_m)]
    return {"name": name, "outlines": [[{"east_m": east, "north_m": north} for east, north in corners]]}


MISSION = mission_with(
    area={"segments": [box("South", 0, 0, 400, 120), box("=North, high", 0, 120, 400, 400)]},
    prior={"weights": ["1 1 1 1 1 1 1 1 1 8"] + ["1 " * 10] * 6 + ["4 " * 10] * 3},
    vehicles=[{"name": "uav1"}, {"name": "uav2"}],
)
SOUTH, NORTH = 120 / 197, 77 / 197
FRAME = MISSION.site.frame
OWN = {"uav1": fly(lanes(0, 0, 400, 120)), "uav2": fly([(-40, 220), (440, 220)], vehicle="uav2")}


def flown(path, vehicle="uav1", heard=(), autopilot="external"):
    run = Run(vehicles=(vehicle,), autopilot=autopilot, started_unix_s=1.7e9, utc_offset_s=1.7e9)
    logbook = Logbook(create_run_folder(path, MISSION, run), MISSION, run, print)
    logbook.incident.open(0.0, run.simulated)
    for event in [FlightStatus(0.0, Phase.SEARCHING), *OWN[vehicle], SharedSweeps(0.0, tuple(heard))]:
        logbook.add(vehicle, event, 200.0)
    logbook.close()
    return path


def segments_in(folder):
    with (folder / "segments.csv").open(newline="") as file:
        rows = csv.DictReader(file)
        return {row["segment"]: [float(row[key]) for key in ("start_probability", "pod", "remaining")] for row in rows}


def write_gpx(file, fixes):
    points = "".join(
        '<trkpt lat="{}" lon="{}"><time>2023-11-14T22:{:02}:00Z</time></trkpt>'.format(*FRAME.to_wgs84(*place), minute)
        for minute, place in fixes
    )
    head = '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk><name>Team 4</name>'
    file.write_text(f"{head}<trkseg>{points}</trkseg></trk></gpx>")
    return file


def test_each_segment_has_its_row_and_the_next_place_is_the_best_that_is_left(tmp_path):
    folder = flown(tmp_path)
    assert segments_in(folder) == {
        "South": pytest.approx([SOUTH, 0.8, 0.2 * SOUTH], abs=1e-3),
        "'=North, high": pytest.approx([NORTH, 0, NORTH], abs=1e-3),
    }
    summary = summary_in(folder)
    figures = {"sorties": 1, "looked_at": 0.3, "remaining": 1 - 0.8 * SOUTH, "detected": 0.8 * SOUTH, "outside": 0}
    assert summary["search"] == pytest.approx(figures, abs=1e-3)
    best = summary["next_places"][0]
    assert math.dist(FRAME.to_map(best["latitude_deg"], best["longitude_deg"]), (380, 380)) < 10


def test_gdal_reads_the_maps_in_the_right_place(tmp_path):
    rasterio, pyogrio = pytest.importorskip("rasterio"), pytest.importorskip("pyogrio")
    folder = flown(tmp_path)
    with rasterio.open(folder / "pod.tif") as pod:
        assert (pod.crs.to_epsg(), pod.nodata) == (4326, -1)
        places = [FRAME.to_wgs84(*point)[::-1] for point in ((10, 10), (390, 112), (390, 128), (10, 390))]
        assert np.ravel(list(pod.sample(places))) == pytest.approx([0.8, 0.8, 0, 0])
    features = json.loads((folder / "coverage.geojson").read_text())["features"]
    assert pyogrio.read_info(folder / "coverage.geojson")["features"] == len(features)
    by_kind = {feature["properties"]["kind"]: shape(feature["geometry"]) for feature in features}
    assert by_kind.keys() == {"swept", "track", "next"}
    west, south, east, north = by_kind["swept"].bounds
    assert (*FRAME.to_map(south, west), *FRAME.to_map(north, east)) == pytest.approx((0, 0, 400, 120), abs=0.5)


def test_aircraft_merge_with_nothing_counted_twice(command, tmp_path):
    one = flown(tmp_path / "one", heard=OWN["uav2"][:5])
    two = flown(tmp_path / "two", "uav2", heard=OWN["uav1"][3:20])
    for _ in range(2):
        command("incident", one, "--merge", two, one)
        search = summary_in(one)["search"]
        assert (search["sorties"], search["detected"]) == (1, pytest.approx(0.8 * 130 / 197, abs=1e-3))
    made_up = flown(tmp_path / "three", autopilot="rehearsal")
    assert "one log is of a simulation" in command("incident", one, "--merge", made_up, status=2)


def test_a_segment_that_others_searched_counts_once_and_can_be_withdrawn(command, tmp_path):
    folder = flown(tmp_path)
    printed = command("incident", folder, "--searched", "South", "50%")
    assert "in the log already" in command("incident", folder, "--searched", "South", "0.5")
    assert segments_in(folder)["South"][1] == pytest.approx(0.9)
    command("incident", folder, "--withdraw", next(word for word in printed.split() if word.startswith("effort-"))[:-1])
    assert segments_in(folder)["South"][1] == pytest.approx(0.8)
    command("incident", folder, "--searched", "South", "0.5")
    command("incident", folder, "--searched", "South", "0.5", "--by", "dogs")
    assert segments_in(folder)["South"][1] == pytest.approx(0.95)


def test_a_teams_track_counts_where_it_was_walked_and_not_where_it_was_driven(command, tmp_path):
    folder = flown(tmp_path / "run")
    walked = [(minute, (minute * 50 - 50, 200)) for minute in range(11)]
    track = write_gpx(tmp_path / "team.gpx", [*walked, (11, (0, 380))])
    assert "Team 4, searched at a sweep width of 20 m" in command("incident", folder, "--track", track, "20")
    assert segments_in(folder)["'=North, high"][2] == pytest.approx(NORTH - 5 / 197, abs=1e-3)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--searched", "Sooth", "0.5"], "did you mean 'South'"),
        (["--searched", "South", "60"], "above 0 and below 1, not 60"),
        (["--searched", "South", "most"], "'most' is not a number"),
        (["--searched", "South", "0.5", "--withdraw", "x"], "nothing to withdraw"),
        (["--searched", "South", "0.5", "--merge", "nowhere"], "nowhere holds no incident log"),
    ],
)
def test_bad_input_changes_nothing(command, tmp_path, words, expected):
    before = (flown(tmp_path) / "incident.jsonl").read_bytes()
    assert expected in command("incident", tmp_path, *words, status=2)
    assert (tmp_path / "incident.jsonl").read_bytes() == before
