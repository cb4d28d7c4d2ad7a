"""Searches for a better route: greedy routes in random styles, of which the best are improved."""

from typing import NamedTuple

import numpy as np

from uav_search.belief.lattice import Floats, Indices
from uav_search.planning.adaptive import endgame
from uav_search.planning.adaptive.greedy import Style, Task, greedy_route
from uav_search.planning.adaptive.local_search import local_search
from uav_search.planning.adaptive.padded_grid import PaddedGrid

_VENTURES = 0.3
_IMPROVED = 4
_PROMISING = 0.985  # of the best value; local search rarely makes up more


class Budget(NamedTuple):
    greedy_routes: int
    search_rounds: int


def best_route(
    padded: PaddedGrid, task: Task, current: list[int], budget: Budget, random: np.random.Generator
) -> list[int]:
    """The squares of the best route found. The current one, lengthened or cut to the time left, wins a tie."""
    richest = _richest(task.gains, int(task.slots) + 1)
    count = len(richest)
    routes = [greedy_route(padded, task, _style(task, richest, random), current)]
    for _ in range(budget.greedy_routes):
        # Half start afresh, and half keep the beginning of the best so far. Some then try a rich square further off.
        best = max(routes, key=_value)[1]
        cut, venture, rank = random.random(3).tolist()
        prefix = best[: max(0, int((2 * cut - 1) * len(best)))]
        if venture < _VENTURES:
            prefix += padded.way((prefix or [task.start])[-1], int(richest[int(rank**2 * count)]))
        routes.append(greedy_route(padded, task, _style(task, richest, random), prefix))
    if budget.search_rounds:
        if task.slots <= endgame.MOST_SLOTS:
            routes.append(endgame.endgame(padded, task))
        rivals = sorted(routes[1:], key=_value, reverse=True)[: min(1 + budget.greedy_routes // 6, _IMPROVED)]
        threshold = _PROMISING * _value(max(routes, key=_value))
        routes = [routes[0], *(rival for rival in rivals if _value(rival) >= threshold)]
        routes = [local_search(padded, task, route, budget.search_rounds) for _, route in routes]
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
