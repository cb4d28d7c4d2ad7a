"""Adds up views into one look per cell and pass, for planners that think in cells.

Frames of one pass over the same ground miss for the same reasons, so they count once. The cell that a slot reaches
is always looked at afresh, and so is everything in view during a "stay". Any other cell is reported when it has left
the view, or at once if something new was seen in it.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from uav_search.belief.sensor import Chances
from uav_search.events.sweeps import Optics, View
from uav_search.geo.grid import Grid
from uav_search.perception.coverage import CellCoverage

MIN_COVERAGE = 0.1  # a miss over less of a cell, in passing, is not worth a message
HIT_COVERAGE = 1 / 256  # a hit just outside the footprint shows that some of its cell was in view
BLIND_S = 3.0  # this long without a frame ends every pass
VIEWS_AT_ONCE = 12


class Look(NamedTuple):
    cell: int
    detected: bool
    time_s: float
    coverage: float


@dataclass(slots=True)
class _Pass:
    """One cell, for as long as it stays in view. Each patch has the best share of `p_detect` so far."""

    time_s: float
    seen: Chances
    reported: Chances
    seen_this_slot: Chances | None = None
    hit_this_slot: bool = False
    news: bool = False  # a hit that has not been reported
    hits: list[tuple[float, float]] = field(default_factory=list)


class LookBook:
    def __init__(self, grid: Grid, coverage: CellCoverage) -> None:
        self._grid = grid
        self._coverage = coverage
        self._unseen = np.zeros(coverage.patches, np.float32)
        self._passes: dict[int, _Pass] = {}
        self._optics = Optics(0.0)
        self._views: list[View] = []
        self._in_view: set[int] = set()
        self._closed_s = -math.inf
        self._reached: int | None = None

    def add_view(self, optics: Optics, view: View) -> None:
        if optics != self._optics or len(self._views) >= VIEWS_AT_ONCE:
            self._cover()
        self._optics = optics
        self._views.append(view)

    def add_hit(self, east_m: float, north_m: float, same_within_m: float, time_s: float) -> None:
        cell = self._grid.cell_at(east_m, north_m)
        if cell is None:
            return
        ongoing = self._passes.get(cell) or self._begin(cell, time_s)
        ongoing.hit_this_slot |= time_s > self._closed_s
        if all(math.dist(hit, (east_m, north_m)) > same_within_m for hit in ongoing.hits):
            ongoing.hits.append((east_m, north_m))
            ongoing.news = True

    def begin_at(self, cell: int, time_s: float) -> None:
        """Start a slot in that cell."""
        self._closed_s, self._reached = time_s, cell

    def stayed(self, reached: int) -> bool:
        return reached == self._reached

    def close(self, reached: int, time_s: float, flown: bool, blind_s: float) -> list[Look]:
        """The looks that the slot completes, the cell it reached last. A slot that was not flown renews nothing.

        `blind_s` is the time since a frame last came.
        """
        self._cover()
        stayed = flown and self.stayed(reached)
        if blind_s > BLIND_S:
            self._in_view = set()
        looks = []
        for cell, ongoing in list(self._passes.items()):
            fresh = stayed or (flown and cell == reached)
            over = cell not in self._in_view
            look = _report(cell, ongoing, fresh, over)
            if look and cell not in self._grid.blocked:
                looks.append(look)
            if over:
                del self._passes[cell]
        self.begin_at(reached, time_s)
        return sorted(looks, key=lambda look: look.cell == reached)

    def _cover(self) -> None:
        if not self._views:
            return
        views, self._views = np.array(self._views), []
        cells, shares = self._coverage.of(self._optics, views)
        held = shares.max(axis=2) > 0
        # A frame that was taken before the last slot closed, and came late, is no part of a fresh look.
        current = views[:, 0] > self._closed_s
        best, best_current = shares.max(axis=0), shares[current].max(axis=0, initial=0)
        last_s = np.where(held, views[:, :1], -np.inf).max(axis=0).tolist()
        held_now, names = (best_current.max(axis=1) > 0).tolist(), cells.tolist()
        for index in np.flatnonzero(held.any(axis=0)).tolist():
            ongoing = self._passes.get(names[index]) or self._begin(names[index], last_s[index])
            ongoing.time_s = last_s[index]
            ongoing.seen = np.maximum(ongoing.seen, best[index])
            if held_now[index]:
                before = self._unseen if ongoing.seen_this_slot is None else ongoing.seen_this_slot
                ongoing.seen_this_slot = np.maximum(before, best_current[index])
        self._in_view = set(cells[held[-1]].tolist())

    def _begin(self, cell: int, time_s: float) -> _Pass:
        ongoing = self._passes[cell] = _Pass(time_s, self._unseen, self._unseen)
        return ongoing


def _report(cell: int, ongoing: _Pass, fresh: bool, over: bool) -> Look | None:
    this_slot, detected = ongoing.seen_this_slot, ongoing.news or (fresh and ongoing.hit_this_slot)
    ongoing.seen_this_slot, ongoing.hit_this_slot, ongoing.news = None, False, False
    due = detected or (fresh and this_slot is not None)
    # The rest of a cell in which something was seen is no miss for that cell.
    if not (due or (over and not ongoing.hits)):
        return None
    patches = ongoing.seen - ongoing.reported
    if due and this_slot is not None:
        patches = np.maximum(patches, this_slot)
    coverage = min(float(patches.sum()) / len(patches), 1.0)
    if not due and coverage < MIN_COVERAGE:
        return None
    ongoing.reported = ongoing.seen
    if not detected:
        ongoing.hits.clear()
    return Look(cell, detected, ongoing.time_s, max(coverage, HIT_COVERAGE) if detected else coverage)
