"""Searches for a better route: greedy sweeps in random styles, of which the best are polished."""

from typing import NamedTuple

import numpy as np

from uav_search.belief.lattice import Floats, Indices
from uav_search.planning.adaptive import endgame
from uav_search.planning.adaptive.board import Board
from uav_search.planning.adaptive.polish import polish
from uav_search.planning.adaptive.sweep import Style, Task, sweep

_VENTURES = 0.3
_POLISHED = 4
_PROMISING = 0.985  # of the best value; polish rarely makes up more


class Effort(NamedTuple):
    sweeps: int
    polish_rounds: int


def best_route(board: Board, task: Task, current: list[int], effort: Effort, random: np.random.Generator) -> list[int]:
    """The squares of the best route found. The current one, lengthened or cut to the time left, wins a tie."""
    richest = _richest(task.gains, int(task.slots) + 1)
    count = len(richest)
    routes = [sweep(board, task, _style(task, richest, random), current)]
    for _ in range(effort.sweeps):
        # Half start afresh, and half keep the beginning of the best so far. Some then try a rich square further off.
        best = max(routes, key=_value)[1]
        cut, venture, rank = random.random(3).tolist()
        prefix = best[: max(0, int((2 * cut - 1) * len(best)))]
        if venture < _VENTURES:
            prefix += board.way((prefix or [task.start])[-1], int(richest[int(rank**2 * count)]))
        routes.append(sweep(board, task, _style(task, richest, random), prefix))
    if effort.polish_rounds:
        if task.slots <= endgame.MOST_SLOTS:
            routes.append(endgame.endgame(board, task))
        rivals = sorted(routes[1:], key=_value, reverse=True)[: min(1 + effort.sweeps // 6, _POLISHED)]
        bar = _PROMISING * _value(max(routes, key=_value))
        routes = [routes[0], *(rival for rival in rivals if _value(rival) >= bar)]
        routes = [polish(board, task, route, effort.polish_rounds) for _, route in routes]
    return max(routes, key=_value)[1]


def _richest(gains: Floats, count: int) -> Indices:
    """Up to `count` open squares, the richest first."""
    rank = max(len(gains) - count, 0)
    squares = np.flatnonzero(gains >= max(np.partition(gains, rank)[rank], 0))
    return squares[np.argsort(-gains[squares], kind="stable")[:count]]


def _value(route: tuple[float, list[int]]) -> float:
    return route[0]


def _style(task: Task, richest: Indices, random: np.random.Generator) -> Style:
    depth, tidiness, patience, loyalty, first, turn = random.random(6).tolist()
    return Style(
        ceiling=float(task.gains[richest[int(depth**2 * len(richest))]]),
        tidiness=0.0 if task.kept_beside < 1 else 1.5 * tidiness,  # for a wide target, gaps between lanes are good
        patience=4 * 15**patience,
        loyalty=0.5 + 0.5 * loyalty,
        first_move=int(8 * first),
        clockwise=turn < 0.5,
    )
