"""Values over square cells of the map frame."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uav_search.belief.lattice import Floats
from uav_search.geo.terrain import bilinear

Points = NDArray[Any]  # complex, of single or double precision


@dataclass(frozen=True)
class Raster:
    values: NDArray[Any]  # rows x cols; row 0 is south. Beyond the edge, the edge carries on
    corner: complex  # south-west
    cell_m: float

    def holding(self, values: NDArray[Any]) -> "Raster":
        return replace(self, values=values)

    def centres(self) -> Points:
        rows, cols = self.values.shape
        return self.corner + (np.arange(cols) + 0.5 + 1j * (np.arange(rows)[:, None] + 0.5)) * self.cell_m

    def at(self, points: Points) -> NDArray[Any]:
        """Interpolated between the cells' centres."""
        places = (points - self.corner) / self.cell_m
        return bilinear(self.values, places.imag - 0.5, places.real - 0.5)

    def cells(self, points: Points) -> NDArray[np.intp]:
        """Flat indices."""
        rows, cols = self.values.shape
        places = (points - self.corner) * (1 / self.cell_m)
        row = np.minimum(np.maximum(places.imag, 0), rows - 1).astype(np.intp)
        return row * cols + np.minimum(np.maximum(places.real, 0), cols - 1).astype(np.intp)

    def nearest(self, points: Points) -> NDArray[Any]:
        return self.values.take(self.cells(points))

    def averaged(self, radius_m: float) -> "Raster":
        """The mean over a disc about each cell, with nothing beyond the edge."""
        reach = math.ceil(radius_m / self.cell_m)
        offsets = np.arange(-reach, reach + 1)
        disc = np.clip(radius_m / self.cell_m - np.hypot(offsets, offsets[:, None]) + 0.5, 0, 1)
        rows, cols = self.values.shape
        shape = [-(-(count + 2 * reach) // 32) * 32 for count in (rows, cols)]  # lengths with small factors are quick
        spectrum = np.fft.rfft2(self.values, shape) * np.fft.rfft2(disc / disc.sum(), shape)
        return self.holding(np.fft.irfft2(spectrum, shape)[reach : reach + rows, reach : reach + cols])

    def passes(self, corners: Points, swath_m: float) -> Floats:
        """How often a strip of that width along the polyline covers each cell."""
        legs = np.diff(corners)
        lengths_m, spacing_m = np.abs(legs), self.cell_m / 2.5
        counts = np.ceil(lengths_m / spacing_m).astype(np.intp)
        leg = np.repeat(np.arange(len(legs)), counts)
        along = (np.arange(len(leg)) - (counts.cumsum() - counts)[leg] + 0.5) / counts[leg]
        across_m = np.linspace(-swath_m / 2, swath_m / 2, 2 * math.ceil(swath_m / spacing_m) + 1)[1::2]
        points = (corners[leg] + legs[leg] * along)[:, None] + (1j * legs[leg] / lengths_m[leg])[:, None] * across_m
        shares = lengths_m[leg] / counts[leg] * swath_m / (len(across_m) * self.cell_m**2)
        totals = np.bincount(self.cells(points).ravel(), shares.repeat(len(across_m)), self.values.size)
        return totals.reshape(self.values.shape).astype(np.float64)


def as_point(point: complex) -> tuple[float, float]:
    return float(point.real), float(point.imag)


def as_pairs(points: Points) -> NDArray[np.float64]:
    """With east and north along a new last axis."""
    return np.stack([points.real, points.imag], axis=-1).astype(np.float64)


def as_complex(pairs: ArrayLike) -> Points:
    return np.asarray(pairs, dtype=np.float64).reshape(-1, 2) @ np.array([1, 1j])
