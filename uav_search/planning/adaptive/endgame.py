"""Routes for the last few slots, where one wrong move is much of the result: nearly exact dynamic programming."""

import numpy as np

from uav_search.planning.adaptive.greedy import Task
from uav_search.planning.adaptive.padded_grid import PaddedGrid

MOST_SLOTS = 12
_PATHS = 3000  # shared between the squares reached, so a small grid is searched more thoroughly
_LEAST_A_SQUARE = 8


def endgame(padded: PaddedGrid, task: Task) -> tuple[float, list[int]]:
    """The value and the squares of the best route, keeping the best paths to each square at each move."""
    paths, values, times = np.array([[task.start]]), np.zeros(1), np.zeros(1)
    best: tuple[float, list[int]] = (-1.0, [])
    while True:
        near = paths[:, -1:] + padded.offsets
        arrivals = times[:, None] + padded.slots
        parents, moves = np.nonzero((task.gains[near] >= 0) & (arrivals <= max(task.slots, 1)))
        if not len(parents):
            return best
        ends, times = near[parents, moves], arrivals[parents, moves]
        looks = (paths[parents, 1:] == ends[:, None]).sum(axis=1)
        values = values[parents] + task.gains[ends] * task.kept**looks * (1 - times / task.fade_slots)
        order = np.lexsort((-values, ends))
        ranks = np.arange(len(order)) - ends[order].searchsorted(ends[order])
        kept = order[ranks < max(_LEAST_A_SQUARE, _PATHS // np.count_nonzero(ranks == 0))]
        paths, values, times = np.column_stack([paths[parents[kept]], ends[kept]]), values[kept], times[kept]
        if values.max() > best[0]:
            best = float(values.max()), paths[values.argmax(), 1:].tolist()
