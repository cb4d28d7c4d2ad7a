"""The rectangle of parallel lanes that holds the most probability, as a pilot would draw it with perfect judgement.

The map is turned to each bearing and summed into a table, from which any rectangle's share takes four look-ups. Each
corner to start from and each count of lanes then has one length of lane that uses up the time.
"""

import math

import numpy as np

from uav_search.belief.lattice import Floats
from uav_search.planning.paths.problem import Problem
from uav_search.planning.paths.raster import Points

BEARINGS = 12  # in half a turn
SIDE_CELLS = 96  # at most, across the turned map
LANE_COUNTS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 18, 21, 24, 28, 33, 40, 50, 64])


def best_rectangles(problem: Problem, start: complex, spacing_m: float, corner_s: float, count: int) -> list[Points]:
    """The lanes' ends, for the best rectangles of different bearings. Each corner costs `corner_s`."""
    density, costs = problem.density, problem.costs
    likely = density.centres()[density.values > 0.3]
    if not len(likely):
        return []
    middle = complex(likely.real.min() + likely.real.max(), likely.imag.min() + likely.imag.max()) / 2
    radius_m = float(np.abs(likely - middle).max()) + spacing_m
    cell_m = max(spacing_m / 2, 2 * radius_m / SIDE_CELLS)
    edges_m = np.arange(-radius_m, radius_m + cell_m, cell_m)
    centres = (edges_m[:-1] + cell_m / 2) + 1j * (edges_m[:-1, None] + cell_m / 2)
    found: list[tuple[float, int, complex, int, complex, complex]] = []
    for along in np.exp(1j * math.pi * np.arange(BEARINGS) / BEARINGS):
        values = density.at(middle + centres * along)
        table = np.pad(values.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
        rows, cols = np.nonzero(values > 0.3)
        every = len(rows) // 400 + 1
        rows, cols = rows[::every, None], cols[::every, None]
        if not len(rows):
            continue
        corners = middle + (edges_m[cols] + 1j * edges_m[rows]) * along
        both_ways = costs.per_m(corners, np.angle([along, -along]) + np.zeros(corners.shape))
        s_per_m = np.maximum(*both_ways).mean(axis=1, keepdims=True)
        transit_s = np.abs(corners - start) / costs.speed_mps
        left_s = np.minimum(problem.horizon_s, problem.battery_s - costs.home_s(corners)) - transit_s
        turning_s = (LANE_COUNTS - 1) * (spacing_m / costs.speed_mps + 2 * corner_s) + corner_s
        lengths_m = np.clip((left_s - turning_s) / LANE_COUNTS / s_per_m, 0, 2 * radius_m)
        on_the_way = density.at(start + (corners - start) * np.linspace(0.05, 0.8, 6)).mean(axis=1, keepdims=True)
        on_the_way = on_the_way * np.abs(corners - start) * spacing_m / cell_m**2
        for ahead, left in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            far_rows, far_cols = rows + left * LANE_COUNTS * spacing_m / cell_m, cols + ahead * lengths_m / cell_m
            worth = _share(table, rows, cols, far_rows, far_cols) + on_the_way
            corner, lanes = np.unravel_index(worth.argmax(), worth.shape)
            lane, spacing = ahead * along * lengths_m[corner, lanes], left * 1j * along * spacing_m
            found.append(
                (
                    float(worth[corner, lanes]),
                    len(found),
                    corners[corner, 0] + spacing / 2,
                    int(LANE_COUNTS[lanes]),
                    lane,
                    spacing,
                )
            )
    return [lanes_from(*best[2:]) for best in sorted(found, reverse=True)[:count] if best[4]]


def lanes_from(first: complex, count: int, lane: complex, spacing: complex) -> Points:
    ends = np.arange(2 * count)
    return first + lane * ((ends + 1) // 2 % 2) + spacing * (ends // 2)


def _share(table: Floats, rows: Floats, cols: Floats, far_rows: Floats, far_cols: Floats) -> Floats:
    def summed(rows: Floats, cols: Floats) -> Floats:
        return table[tuple(np.rint(index).astype(np.intp).clip(0, len(table) - 1) for index in (rows, cols))]

    return np.abs(summed(far_rows, far_cols) - summed(rows, far_cols) - summed(far_rows, cols) + summed(rows, cols))
