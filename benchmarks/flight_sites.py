"""Random areas, hills and no-fly zones, put through `uav-search plan`."""

import math
import random
import sys
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from uav_search.errors import InputError

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support.maps import planned, polygon, star, typed, write_geojson, write_geotiff

BASE = "flight: {endurance_s: 900}\n"  # a short battery, so that a Hold outlasts it soon


@lru_cache(maxsize=1)
def planned_site(number):
    """One to three vehicles. Two thirds have hills, half have zones, and half the areas have bays."""
    rng = random.Random(f"site {number}")
    while True:
        with TemporaryDirectory() as folder:
            try:
                return _plan(rng, Path(folder))
            except InputError:  # such as a launch point in a zone
                continue


def _plan(rng, folder):
    shapes, radius_m = np.random.default_rng(rng.getrandbits(32)), rng.uniform(70, 150)
    outline = star(shapes, (0, 0), radius_m, rng.randint(5, 9), dip=rng.choice([0.4, 0.95]))
    area = write_geojson(folder / "area.geojson", polygon("Area", outline))
    (folder / "base.yaml").write_text(BASE)
    vehicles = rng.choice([1, 2, 2, 3])
    options = ["--base", folder / "base.yaml", "--vehicles", vehicles, "--height", rng.randint(15, 40)]
    options += ["--speed", rng.randint(5, 12)] if rng.random() < 0.5 else []
    bearing_rad, away_m = rng.uniform(0, math.tau), radius_m * rng.uniform(0.3, 2)
    options += ["--launch", typed((away_m * math.cos(bearing_rad), away_m * math.sin(bearing_rad)))]
    if rng.random() < 0.5:
        zones = [
            polygon(f"Zone {index}", star(shapes, shapes.uniform(-radius_m, radius_m, 2), rng.uniform(10, 45), 4, 0.3))
            for index in range(rng.randint(1, 3))
        ]
        options += ["--no-fly", write_geojson(folder / "zones.geojson", *zones)]
    if rng.random() < 2 / 3:
        hills = [(*shapes.uniform(-200, 200, 2), rng.uniform(-40, 60), rng.uniform(50, 120)) for _ in range(3)]
        slope_east, slope_north = shapes.uniform(-0.15, 0.15, 2)

        def height_m(east, north):
            bumps = (up * np.exp(-((east - x) ** 2 + (north - y) ** 2) / (2 * wide**2)) for x, y, up, wide in hills)
            return 1000 + slope_east * east + slope_north * north + sum(bumps)

        options += ["--terrain", write_geotiff(folder / "hills.tif", height_m, pixel_m=20.0)]
    return planned(area, *options)
