"""The geometry of the debrief's figures, which are SVG so that they print and need no script."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from uav_search.console.ground import Ground
from uav_search.console.heat import OUTSIDE, png_address

MAP_SIDE = 760  # the longer one, in the figure's units
STRIP_WIDTH = 1000
ROUND_COLOURS = {
    "CC": "#14844a",
    "CD": "#f0a000",
    "DC": "#8a2fb0",
    "DD": "#c4161c",
    "rest": "#8fc3e8",
    "unknown": "#9aa4ad",
}
_TICK_STEPS_S = (5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600)

Points = Iterable[Sequence[float]]


class MapFigure:
    """From the map frame to a figure with north up."""

    def __init__(self, ground: Ground) -> None:
        self._west_m, self._north_m = ground.west_m, ground.north_m
        self.per_m = MAP_SIDE / ground.side_m
        self.width, self.height = self.xy((ground.east_m, ground.south_m))

    def xy(self, point: Sequence[float]) -> tuple[float, float]:
        return round((point[0] - self._west_m) * self.per_m, 1), round((self._north_m - point[1]) * self.per_m, 1)

    def path(self, lines: Iterable[Points]) -> str:
        return "".join("M" + " ".join("{:g},{:g}".format(*self.xy(point)) for point in line) for line in lines)

    def box(self, west_m: float, south_m: float, east_m: float, north_m: float) -> dict[str, float]:
        x, y = self.xy((west_m, north_m))
        return {"x": x, "y": y, "width": (east_m - west_m) * self.per_m, "height": (north_m - south_m) * self.per_m}


class Chart(NamedTuple):
    """Shares from 0 to 1 against time."""

    end_s: float
    left: int = 44
    right: int = 440
    top: int = 10
    bottom: int = 180

    @property
    def ticks_s(self) -> range:
        step_s = next((step for step in _TICK_STEPS_S if self.end_s <= 6 * step), 3600 * math.ceil(self.end_s / 21600))
        return range(0, int(self.end_s) + 1, step_s)

    def x(self, time_s: float) -> float:
        return round(self.left + (self.right - self.left) * time_s / (self.end_s or 1), 1)

    def y(self, share: float) -> float:
        return round(self.bottom + (self.top - self.bottom) * share, 1)

    def line(self, points: Points) -> str:
        return " ".join(f"{self.x(time_s)},{self.y(share)}" for time_s, share in points)


def round_strip(rounds: Sequence[tuple[int, str]], end_s: float) -> str:
    """An image of one row, coloured by how each round went."""
    kinds, strip = list(ROUND_COLOURS), np.full((1, STRIP_WIDTH), OUTSIDE, np.uint8)
    per_s = STRIP_WIDTH / (end_s or 1)
    length_s = max(1, np.diff([time_s for time_s, _ in rounds]).min(initial=int(end_s)))
    for time_s, kind in rounds:
        strip[0, max(0, round((time_s - length_s) * per_s)) : round((time_s + 1) * per_s) + 1] = kinds.index(kind)
    return png_address(strip, [bytes.fromhex(colour[1:]) for colour in ROUND_COLOURS.values()])
