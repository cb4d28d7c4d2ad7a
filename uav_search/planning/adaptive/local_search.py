"""Improves a route by local changes: add, drop, swap or move one look, or fly a stretch backwards.

Every change along the route is priced at once, in arrays. The best that do not touch are made together, and kept if
the route's exact value rises.
"""

from typing import NamedTuple

import numpy as np

from uav_search.belief.lattice import Floats, Indices
from uav_search.planning.adaptive.greedy import Task
from uav_search.planning.adaptive.padded_grid import PaddedGrid

_CANDIDATES = 40
_TAIL = 6  # the last looks, whose mean gain is what one more slot would bring
_ADD, _SWAP, _MOVE, _REVERSE, _DROP = range(5)


class _Flown(NamedTuple):
    """A route with its start as look 0, and what each look brings."""

    squares: Indices
    times: Floats
    gains: Floats
    next_look: Indices  # the next look at the same square, or 0
    value: float


def local_search(padded: PaddedGrid, task: Task, route: list[int], rounds: int) -> tuple[float, list[int]]:
    """The value and the squares of a route at least as good."""
    flown = _fly(padded, task, [task.start, *route])
    for _ in range(rounds if len(flown.squares) > 2 else 0):
        changes = _best_changes(padded, task, flown)
        while changes:
            changed = _fly(padded, task, _extended(padded, task, _apply(flown.squares.tolist(), changes)))
            if changed.value > flown.value * (1 + 1e-9):
                flown = changed
                break
            changes = changes[: len(changes) // 3]
        if not changes:
            break
    return flown.value, flown.squares[1:].tolist()


def _fly(padded: PaddedGrid, task: Task, route: list[int]) -> _Flown:
    squares = np.array(route)
    times = np.zeros(len(squares))
    padded.move_slots(squares[1:] - squares[:-1]).cumsum(out=times[1:])
    count = max(int(times.searchsorted(task.slots, side="right")), 2)
    squares, times = squares[:count], times[:count]
    order = squares[1:].argsort(kind="stable") + 1
    repeat = np.flatnonzero(squares[order[1:]] == squares[order[:-1]])
    next_look = np.zeros(count, np.intp)
    next_look[order[repeat]] = order[repeat + 1]
    first = np.arange(count - 1)
    first[repeat + 1] = 0
    gains = np.zeros(count)
    gains[order] = task.gains[squares[order]] * task.kept ** (np.arange(count - 1) - np.maximum.accumulate(first))
    return _Flown(squares, times, gains, next_look, float(gains @ (1 - times / task.fade_slots)))


def _extended(padded: PaddedGrid, task: Task, route: list[int]) -> list[int]:
    """The route with any time that was saved spent greedily at its end."""
    squares = np.array(route)
    spare = int(task.slots - padded.move_slots(squares[1:] - squares[:-1]).sum())
    if spare > 0:
        left = task.gains.copy()
        np.multiply.at(left, squares[1:], task.kept)
        for _ in range(spare):
            near = route[-1] + padded.offsets
            route.append(int(near[(np.where(task.gains[near] < 0, -1, left[near]) / padded.slots).argmax()]))
            left[route[-1]] *= task.kept
    return route


def _best_changes(padded: PaddedGrid, task: Task, flown: _Flown) -> list[tuple[int, int, int, int]]:
    """The most promising changes that can be made together, as (kind, look, square, other look), the best first."""
    squares, times, gains, next_look, _ = flown
    last = len(squares) - 1
    weights = 1 - times / task.fade_slots
    gained, moments = gains.cumsum(), (gains * times).cumsum()
    # What one slot's delay after each look costs: every later look fades, and the last is lost.
    delay = (gained[-1] - gained) / task.fade_slots + gains[-_TAIL:].mean() * weights[-1]
    delay += 1e-300  # an impossible move takes for ever, which must not come free
    left = task.gains.copy()
    left[squares[1:]] -= np.bincount(squares, gains)[squares[1:]] * (1 - task.kept)
    first_look = np.zeros(len(left), np.intp)
    first_look[squares[:0:-1]] = np.arange(last, 0, -1)
    last_look = np.zeros(len(left), np.intp)
    last_look[squares[1:]] = np.arange(1, last + 1)

    # Without a look, the next one at its square inherits its gain.
    loss = gains * weights - np.where(next_look, (gains - gains[next_look]) * weights[next_look], 0)
    drop = np.full(last + 1, -np.inf)
    saved = times[2:] - times[:-2] - padded.move_slots(squares[2:] - squares[:-2])
    drop[1:-1] = (delay[1:-1]) * saved - loss[1:-1]

    # Rows are the looks but the last; columns are the squares one move on from each.
    looks = np.arange(last)[:, None]
    near = squares[:-1, None] + padded.offsets
    first, other = first_look[near], last_look[near]
    weight, price = weights[1:, None], delay[1:, None]
    ahead = np.where(first > looks, first, 0)
    worth = left[near] * weight + np.where(ahead, (gains[ahead] - left[near]) * (weight - weights[ahead]), 0)
    onward = padded.move_slots(squares[1:, None] - near)
    detour = delay[:-1, None] * (padded.slots + onward - np.diff(times)[:, None])
    profits = np.full((5, last, 9), -np.inf)
    profits[_ADD] = worth - detour
    longer = padded.slots + padded.move_slots(squares[2:, None] - near[:-1]) - (times[2:] - times[:-2])[:, None]
    profits[_SWAP, :-1] = worth[:-1] - price[:-1] * longer
    profits[_SWAP, -1] = worth[-1] - price[-1] * (padded.slots - (times[-1] - times[-2]))
    profits[_SWAP] -= np.where(near == squares[1:, None], np.inf, loss[1:, None])
    moved = np.where(ahead, ahead, other)
    apart = (moved > looks + 1) | (moved < looks)
    profits[_MOVE] = np.where(apart, gains[moved] * (weight - weights[moved]) + (drop + loss)[moved] - detour, -np.inf)
    # Looks from the next one to `end` are flown backwards.
    end = np.where(ahead > looks + 1, ahead, other)
    after = np.minimum(end + 1, last)
    rejoin = np.where(end == last, 0, padded.move_slots(squares[after] - squares[1:, None]) - times[after] + times[end])
    enter = padded.slots - np.diff(times)[:, None]
    span_gain, span_moment = gained[end] - gained[:-1, None], moments[end] - moments[:-1, None]
    later = (times[1:, None] + times[end] + enter) * span_gain - 2 * span_moment
    reverse = -later / task.fade_slots - delay[end] * (enter + rejoin)
    profits[_REVERSE] = np.where(end > looks + 1, reverse, -np.inf)
    profits[_DROP, :, 0] = drop[1:]

    flat = profits.ravel()
    good = np.flatnonzero(flat > 1e-7 * flown.value)
    changes = []
    busy = np.zeros(last + 3, dtype=bool)
    used = set()
    for index in good[np.argsort(-flat[good], kind="stable")[:_CANDIDATES]].tolist():
        kind, place = divmod(index, last * 9)
        look, square = place // 9, int(near.flat[place])
        second = int(end.flat[place] if kind == _REVERSE else moved.flat[place])
        spans = [slice(look, second + 2 if kind == _REVERSE else look + 2 + (kind in (_SWAP, _DROP)))]
        if kind == _MOVE:
            spans.append(slice(second - 1, second + 2))
        if square not in used and task.gains[square] >= 0 and not any(busy[span].any() for span in spans):
            used.add(square)
            changes.append((kind, look, square, second))
            for span in spans:
                busy[span] = True
    return changes


def _apply(route: list[int], changes: list[tuple[int, int, int, int]]) -> list[int]:
    edits: list[tuple[int, int, list[int]]] = []
    for kind, look, square, second in changes:
        if kind == _REVERSE:
            edits.append((look + 1, second + 1, route[second:look:-1]))
        else:
            edits.append((look + 1, look + 1 + (kind in (_SWAP, _DROP)), [] if kind == _DROP else [square]))
        if kind == _MOVE:
            edits.append((second, second + 1, []))
    for first, end, squares in sorted(edits, reverse=True):
        route[first:end] = squares
    return route
