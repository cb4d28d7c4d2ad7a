"""Flies config/gazebo.yaml on PX4 in Gazebo, and measures how far each find is from where its target stands."""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import yaml
from pyproj import Geod
from shapely import MultiLineString, Point

from uav_search.events.sensing import CONFIDENT, Sightings
from uav_search.events.vehicle import Pose
from uav_search.formats.record import read_record
from uav_search.sim.targets import Targets

TARGET_M = 3.0
FOUND_M = 10.0  # a find farther than this from every target is false
LEVEL = yaml.safe_load((Path(__file__).parents[1] / "config/gazebo.yaml").read_text())
# Where the compass points 15 degrees east of north: a slope of 1 in 8, a side wind, and a camera mounted askew.
HILLSIDE = {
    **LEVEL,
    "area": {
        **LEVEL["area"],
        "latitude_deg": 47.6,
        "longitude_deg": -121.7,
        "ground_amsl_m": 800,
        "terrain": {
            "west_m": -200,
            "south_m": -200,
            "spacing_m": 200,
            "heights_amsl_m": ["815 835 850 850", "805 820 830 835", "790 800 810 815", "770 780 785 795"],
        },
    },
    "sensor": {"camera": {"tilt_deg": 15, "yaw_deg": 60, "roll_deg": 10, "offset_m": [0.1, 0, -0.1]}},
    "simulation": {**LEVEL["simulation"], "wind_east_mps": 4},
}
THERMAL = {**LEVEL, "sensor": {"camera": {"detector": "thermal", "image_topic": "camera/image_raw/compressed"}}}
GIMBAL = {
    **LEVEL,
    "duration_s": 90,
    "area": {"rows": 8, "cols": 12, "cell_size_m": 30},
    "vehicles": LEVEL["vehicles"][:1],
    "flight": {"height_m": 45},
    "sensor": {"camera": {"gimbal": {"max_rate_dps": 90}}},
    "simulation": {"targets": {"world": "still", "count": 24}},
}
CASES = {"level": LEVEL, "hillside": HILLSIDE, "thermal": THERMAL, "gimbal": GIMBAL}
SIDE_BANDS_M = (0, 25, 50, 75)


class Errors(NamedTuple):
    targets_m: list[float]  # from each target to the nearest confident find
    finds_m: list[float]  # from each confident find to the nearest target
    sightings_m: list[float]  # from each sighting to the nearest target at the time
    radii_m: list[float]  # the error radius that each confident find states
    sides_m: list[float]  # from each target to the track flown


def fly(settings, folder, px4_dir, *options):
    """The run's folder. Raises unless the mission is completed."""
    (folder / "mission.yaml").write_text(yaml.safe_dump(settings))
    command = ["run", folder / "mission.yaml", "--autopilot", "gazebo", "--px4-dir", px4_dir, "--start", *options]
    with (folder / "output.log").open("w") as log:
        command = [sys.executable, "-m", "uav_search", *map(str, command), "--out", folder / "run"]
        status = subprocess.run(command, stdout=log, stderr=log).returncode
    if status:
        raise RuntimeError((folder / "output.log").read_text()[-3000:])
    return folder / "run"


def measure(run):
    """Finds are taken as the search team gets them: latitudes and longitudes in finds.geojson."""
    record = read_record(run)
    targets, frame = Targets(record.mission), record.mission.site.frame
    places = [frame.to_wgs84(*position_m)[::-1] for position_m in targets.positions_m(0.0)]
    features = json.loads((run / "finds.geojson").read_text())["features"]
    features = [find for find in features if find["properties"]["confidence"] >= CONFIDENT]
    finds = [find["geometry"]["coordinates"] for find in features]
    tracks = defaultdict(list)
    for _, vehicle, event in record.events():
        if isinstance(event, Pose):
            tracks[vehicle].append(event.position_m[:2])
    flown = MultiLineString(list(tracks.values()))
    sightings = [seen for *_, event in record.events() if isinstance(event, Sightings) for seen in event.sightings]

    def nearest_m(point, others):
        return min((Geod(ellps="WGS84").inv(*point, *other)[2] for other in others), default=math.inf)

    return Errors(
        [nearest_m(place, finds) for place in places],
        [nearest_m(find, places) for find in finds],
        [
            min(math.dist((seen.east_m, seen.north_m), position_m) for position_m in targets.positions_m(seen.time_s))
            for seen in sorted(sightings, key=lambda seen: seen.time_s)
        ],
        [find["properties"]["error_radius_m"] for find in features],
        [flown.distance(Point(position_m)) for position_m in targets.positions_m(0.0)],
    )


def describe(errors):
    """By the targets' distance from the track, since a short flight does not pass them all."""
    for near_m, far_m in pairwise(SIDE_BANDS_M):
        pairs = zip(errors.targets_m, errors.sides_m, strict=True)
        if band := sorted(error_m for error_m, side_m in pairs if near_m <= side_m < far_m):
            found = [error_m for error_m in band if error_m <= FOUND_M]
            listed = ", ".join(f"{error_m:.2f}" for error_m in found)
            yield f"{near_m} to {far_m} m from the track: found {len(found)} of {len(band)}, within {listed} m"
    inside = sum(error_m <= radius_m for error_m, radius_m in zip(errors.finds_m, errors.radii_m, strict=True))
    false = sum(error_m > FOUND_M for error_m in errors.finds_m)
    yield f"{len(errors.finds_m)} finds: {false} false, {inside} with a target inside their error radius"
    yield f"worst of {len(errors.sightings_m)} sightings: {max(errors.sightings_m, default=math.nan):.2f} m"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "px4_dir",
        type=Path,
        nargs="?",
        default=os.environ.get("UAV_SEARCH_PX4_DIR"),
        help="a built PX4-Autopilot checkout",
    )
    parser.add_argument("--speed", default="1", help="times real time; lower it on a slow or busy machine")
    parser.add_argument("--quick", action="store_true", help="only the level case")
    parser.add_argument("--case", choices=CASES, help="only this one")
    parser.add_argument("--seed", type=int, help="in place of each case's own")
    arguments = parser.parse_args()
    if not arguments.px4_dir:
        print("skipped: give a PX4 build, or set UAV_SEARCH_PX4_DIR")
        return
    only = arguments.case or (arguments.quick and "level")
    for seed, name in enumerate(CASES, start=1):
        if only in (False, name):
            options = ("--speed", arguments.speed, "--seed", arguments.seed or seed)
            with tempfile.TemporaryDirectory() as folder:
                errors = measure(fly(CASES[name], Path(folder), arguments.px4_dir, *options))
            print(name, *describe(errors), sep="\n  ", flush=True)


if __name__ == "__main__":
    main()
