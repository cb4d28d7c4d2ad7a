"""The sortie on which paths are measured: a disc of radius 1.8 km, made into a mission by `uav-search plan`."""

import contextlib
import io
import json
import math
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import from_origin

from benchmarks.drawn_survey import best_survey
from uav_search.cli import main as command
from uav_search.formats.mission_file import load_mission
from uav_search.studies.sorties.score import Camera, StillTargets, ceiling, found_by

LATITUDE, LONGITUDE = 47.0, 8.0
RADIUS_M, CELL_M = 1800.0, 60.0
P_DETECT = 0.8
TIMES_S = np.array([300.0, 600.0, 1200.0])
_SIDE_M = np.arange(-RADIUS_M + CELL_M / 2, RADIUS_M, CELL_M)
PLACES = _SIDE_M + 1j * _SIDE_M[:, None]  # of the map's cells, from its middle; row 0 is south
DISC = np.abs(PLACES) < RADIUS_M


def bell(centre, sigma_m):
    return np.exp(-(np.abs(PLACES - centre) ** 2) / (2 * sigma_m**2)) * DISC


def patch(centre, width_m, height_m, bearing_deg=0.0):
    offsets = (PLACES - centre) * np.exp(-1j * math.radians(bearing_deg))
    return 1.0 * (np.abs(offsets.real) < width_m / 2) * (np.abs(offsets.imag) < height_m / 2) * DISC


def degrees(offset):
    """The latitude and longitude of a point east + north * 1j from the middle."""
    return LATITUDE + offset.imag / 111_171, LONGITUDE + offset.real / 76_056


def position(offset):
    return "{:.7f},{:.7f}".format(*degrees(offset))


@dataclass(frozen=True, eq=False)
class Sortie:
    weights: np.ndarray | None  # 60 x 60; None leaves the prior to `options`
    height_m: float = 70.0
    speed_mps: float = 10.0
    fov_deg: float = 45.0
    size_px: tuple[int, int] = (640, 512)
    camera: tuple = (("stabilised", True),)
    range_m: float = math.inf  # of the score
    vehicles: int = 1
    loss: float = 0.0
    wind_mps: tuple[float, float] = (0.0, 0.0)
    heights_m: np.ndarray | None = None  # 80 x 80, about the same middle
    canopy: float = 0.0  # over all the ground
    options: tuple[str, ...] = ()
    planner: str = "adaptive"
    seed: int = 1

    @cached_property
    def mission(self):
        camera = {"width_px": self.size_px[0], "height_px": self.size_px[1], **dict(self.camera)}
        wind = dict(zip(("wind_east_mps", "wind_north_mps"), self.wind_mps, strict=True))
        base = {
            "seed": self.seed,
            "duration_s": TIMES_S[-1],
            "flight": {"endurance_s": 3000},  # so that the time ends the search, for every planner alike
            "sensor": {"p_detect": P_DETECT, "camera": camera},
            "simulation": {**wind, "radio": {"loss": self.loss}},
        }
        point = {"type": "Point", "coordinates": [LONGITUDE, LATITUDE]}
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "base.yaml").write_text(json.dumps(base))
            (folder / "disc.geojson").write_text(
                json.dumps({"type": "Feature", "geometry": point, "properties": {"radius": RADIUS_M}})
            )
            options = ["--area", folder / "disc.geojson", "--base", folder / "base.yaml", "--planner", self.planner]
            options += ["--height", self.height_m, "--speed", self.speed_mps, "--fov", self.fov_deg]
            options += ["--vehicles", self.vehicles, "--out", folder / "mission.yaml", "--json", *self.options]
            for index in range(self.vehicles):
                options += ["--launch", position(30 * index + 0j)]
            if self.weights is not None:
                options += ["--prior", _geotiff(folder / "prior.tif", self.weights)]
            if self.canopy:
                options += ["--cover", f"{folder / 'disc.geojson'}={self.canopy:.0%}"]
            flat = self.heights_m is None
            options += ["--ground-amsl", 0] if flat else ["--terrain", _geotiff(folder / "dem.tif", self.heights_m)]
            with contextlib.redirect_stdout(io.StringIO()):
                if command(["plan", *map(str, options)]):
                    raise SystemExit("plan refused the sortie")
            return load_mission(folder / "mission.yaml")

    @cached_property
    def middle(self):
        return complex(*self.mission.site.frame.to_map(LATITUDE, LONGITUDE))

    @cached_property
    def targets(self):
        return StillTargets(self.weights, CELL_M, (self.middle.real - RADIUS_M, self.middle.imag - RADIUS_M))

    @property
    def swaths_m(self):
        return [
            2 * layer_m * math.tan(math.radians(self.fov_deg) / 2) for layer_m in self.mission.site.layers_m.values()
        ]

    def found(self, flights, targets=None, shown=None):
        half_width = math.tan(math.radians(self.fov_deg) / 2)
        camera = Camera(half_width, half_width * self.size_px[1] / self.size_px[0], P_DETECT, self.range_m)
        return found_by(TIMES_S, flights, camera, targets or self.targets, self.mission.site.ground, shown)

    def ceiling(self):
        return ceiling(TIMES_S * self.speed_mps * sum(self.swaths_m), self.targets, P_DETECT)

    def survey(self, swath_m=None, steered=lambda poses: poses):
        corner = self.middle - RADIUS_M * (1 + 1j)

        def score(poses):
            return self.found([steered(poses)])[-1]

        return best_survey(
            self.mission, self.weights, CELL_M, corner, swath_m or self.swaths_m[0], score, self.wind_mps
        )


def _geotiff(path, values):
    half_m = len(values) * CELL_M / 2
    layout = {"width": len(values), "height": len(values), "count": 1, "dtype": "float32"}
    crs = f"+proj=aeqd +lat_0={LATITUDE} +lon_0={LONGITUDE} +datum=WGS84"
    with rasterio.open(path, "w", crs=crs, transform=from_origin(-half_m, half_m, CELL_M, CELL_M), **layout) as file:
        file.write(values[::-1].astype(np.float32), 1)
    return path
