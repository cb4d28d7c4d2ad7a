"""Finds a target that has slipped away: a beam search against where each particle will be at each move."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from uav_search.belief import occupancy
from uav_search.belief.lattice import Floats
from uav_search.geo.grid import Grid
from uav_search.planning.adaptive.padded_grid import PaddedGrid

DEPTH = 7  # moves
HASTE = 0.3  # a look is worth its chance over its time to this power: a lost target costs more than a slow move
_WIDTH = 12
_DISCOUNTS = 0.95 ** np.arange(DEPTH, dtype=np.float32)
_RADIUS = 6  # cells round the vehicle that the search may enter
_CENTRE = _RADIUS + 2  # particles beyond the radius are kept on a rim that no look reaches
_SIDE = 2 * _CENTRE + 1
_BLOCK = (np.arange(-1, 2)[:, None] * _SIDE + np.arange(-1, 2)).reshape(-1, 1)


def share_in_range(grid: Grid, cell: int, places: Floats) -> float:
    row, col = divmod(cell, grid.cols)
    return float((np.abs(places - np.array([[col + 0.5], [row + 0.5]])).max(axis=0) < _RADIUS).mean())


def best_path(
    padded: PaddedGrid, cell: int, places: Floats, extents: Floats, p_detect: float
) -> tuple[list[int], float]:
    """The cells with the highest discounted chance of a first hit, and that chance per slot.

    `places` is `DEPTH` x (east, north) x particles, all equally likely. The beam keeps one path for each end cell.
    """
    grid, count = padded.grid, len(extents)
    south, west = cell // grid.cols - _CENTRE, cell % grid.cols - _CENTRE
    inside = np.clip(places - np.array([[west], [south]], np.float32), 0, _SIDE - 0.01)
    whole, part = np.divmod((inside * occupancy.PARTS).astype(np.intp), occupancy.PARTS)
    spots = ((whole[:, 1] + 1) * _SIDE + whole[:, 0] + 1) * count + np.arange(count)
    shapes = (extents.astype(np.intp) * occupancy.PARTS + part[:, 1]) * occupancy.PARTS + part[:, 0]
    table = np.float32(p_detect) * occupancy.by_part()
    margin = np.zeros(((_SIDE + 2) * _SIDE + 2, count), np.float32)
    seen = margin[_SIDE + 1 :]  # window cells x particles: the chance of a hit at this step
    usable, paces = _usable(grid, south, west), _paces(padded.diagonal_slots)

    # Until the particles are within reach all paths score alike, and the beam keeps those that head for them.
    east, north = inside[-1].mean(axis=1) - 0.5
    astray = 1e-7 * np.hypot(np.arange(_SIDE)[:, None] - north, np.arange(_SIDE) - east).ravel()

    ends = np.array([_SIDE * _SIDE // 2])
    values = np.zeros(1, np.float32)
    unseen = np.full((1, count), 1 / count, np.float32)
    steps = []
    for step, discount in enumerate(_DISCOUNTS):
        filled = spots[step] + count * _BLOCK
        margin.ravel()[filled] = table.take(shapes[step], axis=1)
        pace = paces[ends]
        near = np.flatnonzero(pace.any(axis=0) & usable)
        pace, chances = pace[:, near], seen[near]
        scores = np.where(pace, values[:, None] + discount * pace * (unseen @ chances.T), -1)
        best = scores.max(axis=0)
        kept = np.argsort(astray[near] - best, kind="stable")[:_WIDTH]
        parents = scores.argmax(axis=0)[kept]
        ends, values, unseen = near[kept], best[kept], unseen[parents] * (1 - chances[kept])
        steps.append((ends, parents))
        margin.ravel()[filled] = 0

    path, index = [], 0
    for ends, parents in reversed(steps):
        row, col = divmod(int(ends[index]), _SIDE)
        path.append((south + row) * grid.cols + west + col)
        index = parents[index]
    return path[::-1], float(values[0] / _DISCOUNTS.sum())


def _usable(grid: Grid, south: int, west: int) -> NDArray[np.bool_]:
    first_row, first_col = max(south + 2, 0), max(west + 2, 0)
    part = grid.open_mask[first_row : south + _SIDE - 2, first_col : west + _SIDE - 2]
    usable = np.zeros((_SIDE, _SIDE), dtype=bool)
    usable[first_row - south :, first_col - west :][: part.shape[0], : part.shape[1]] = part
    return usable.ravel()


@cache
def _paces(diagonal_slots: float) -> Floats:
    """From each cell of the window to each other: the weight of a look after that move, or 0 if it is none."""
    north, east = (np.abs(axis[:, None] - axis) for axis in np.divmod(np.arange(_SIDE * _SIDE), _SIDE))
    paces = np.where(north * east, diagonal_slots**-HASTE, 1.0)
    return (paces * (np.maximum(north, east) <= 1)).astype(np.float32)
