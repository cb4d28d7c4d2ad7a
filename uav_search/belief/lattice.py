"""The square pixels on which the belief keeps its maps. They are much smaller than a camera's swath."""

import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from uav_search.geo.grid import Grid

Floats = NDArray[Any]  # of single or double precision
Indices = NDArray[np.intp]
Window = tuple[slice, slice]  # rows and columns

PIXEL_M = 5.0
MAX_PIXELS = 600_000  # a larger area gets larger pixels


@dataclass(frozen=True)
class Lattice:
    """Pixels numbered `row * cols + col`. Row 0 is south and column 0 is west."""

    west_m: float
    south_m: float
    pixel_m: float
    rows: int
    cols: int

    @classmethod
    def over(cls, grid: Grid, pixel_m: float = PIXEL_M) -> "Lattice":
        """Divides each cell into whole pixels of about that size."""
        parts = max(1, min(round(grid.cell_size_m / pixel_m), math.isqrt(MAX_PIXELS // grid.size)))
        return cls(0.0, 0.0, grid.cell_size_m / parts, grid.rows * parts, grid.cols * parts)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.cols

    @property
    def size(self) -> int:
        return self.rows * self.cols

    @property
    def bounds_m(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""
        east_m, north_m = self.west_m + self.cols * self.pixel_m, self.south_m + self.rows * self.pixel_m
        return self.west_m, self.south_m, east_m, north_m

    @property
    def eastings_m(self) -> Floats:
        return self.west_m + (np.arange(self.cols) + 0.5) * self.pixel_m

    @property
    def northings_m(self) -> Floats:
        return self.south_m + (np.arange(self.rows) + 0.5) * self.pixel_m

    def centres_m(self) -> Floats:
        """Rows x cols x 2: east and north."""
        return np.stack(np.meshgrid(self.eastings_m, self.northings_m), axis=-1)

    def window(self, west_m: float, south_m: float, east_m: float, north_m: float) -> Window:
        """The pixels whose centres are in the box."""
        rows = np.searchsorted(self.northings_m, [south_m, north_m]).tolist()
        cols = np.searchsorted(self.eastings_m, [west_m, east_m]).tolist()
        return slice(*rows), slice(*cols)

    def part(self, window: Window) -> "Lattice":
        rows, cols = window
        west_m, south_m = self.west_m + cols.start * self.pixel_m, self.south_m + rows.start * self.pixel_m
        return Lattice(west_m, south_m, self.pixel_m, rows.stop - rows.start, cols.stop - cols.start)

    def pixels_at(self, points_m: Floats) -> Indices:
        """The pixel under each point; -1 off the lattice."""
        col = np.floor((points_m[..., 0] - self.west_m) / self.pixel_m)
        row = np.floor((points_m[..., 1] - self.south_m) / self.pixel_m)
        inside = (col >= 0) & (col < self.cols) & (row >= 0) & (row < self.rows)
        return np.where(inside, row * self.cols + col, -1).astype(np.intp)

    def sample(self, values: NDArray[Any], points_m: Floats, outside: float = 0.0) -> NDArray[Any]:
        """The map's value under each point."""
        pixels = self.pixels_at(points_m)
        if not self.size:
            return np.full(pixels.shape, outside, values.dtype)
        return np.where(pixels >= 0, values.ravel()[pixels], values.dtype.type(outside))

    def gather(self, points_m: Floats, weights: Floats) -> Floats:
        """Rows x cols: the sum of the weights in each pixel. Those off the lattice are left out."""
        return totals(self.pixels_at(points_m).ravel() + 1, weights.ravel(), self.size + 1)[1:].reshape(self.shape)

    def regrid(self, mass: Floats, onto: "Lattice") -> Floats:
        """A map of probability on other pixels, each of which gets its share of every pixel that it overlaps."""
        for axis, start_m, onto_start_m in ((0, self.south_m, onto.south_m), (1, self.west_m, onto.west_m)):
            count = self.shape[axis]
            edges = (onto_start_m + np.arange(onto.shape[axis] + 1) * onto.pixel_m - start_m) / self.pixel_m
            edges = np.clip(edges, 0, count)
            whole = np.minimum(edges.astype(np.intp), count - 1)
            rest = np.expand_dims(1 - (edges - whole), 1 - axis)
            below = np.cumsum(mass, axis, np.float64).take(whole, axis) - rest * mass.take(whole, axis)
            mass = np.maximum(np.diff(below, axis=axis), 0.0)
        return mass


def cell_lattice(grid: Grid) -> Lattice:
    """One pixel a cell."""
    return Lattice(0.0, 0.0, grid.cell_size_m, grid.rows, grid.cols)


def totals(bins: Indices, weights: Floats, count: int) -> Floats:
    """`np.bincount` with weights, which NumPy's types take for whole numbers."""
    return cast(Floats, np.bincount(bins, weights, count))
