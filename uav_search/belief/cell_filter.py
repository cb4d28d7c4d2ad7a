"""The belief of a planner that is told only cells: one map for each way that an unseen target may move.

Its clues are those of `belief.py`. It also hedges against a wrong prior and a target that moves unannounced, so it is
for choosing moves, and nothing that the operator is told comes from it.
"""

import math
from dataclasses import astuple
from typing import Any

import numpy as np

from uav_search.belief import occupancy
from uav_search.belief.cell_motion import CellMotion, clue_maps
from uav_search.belief.clues import CLUE_SHARE
from uav_search.belief.lattice import Floats, totals
from uav_search.belief.packing import pack, unpack
from uav_search.events.search import Clue
from uav_search.geo.grid import Grid

PRIOR_DOUBT = 0.38  # the chance that the prior says nothing about where the target is
_SHORT_FLIGHT_SLOTS = 40  # a much shorter one cannot make up for a wrong prior or a moving target, so it does not try
_LEAST_UNSEEN = 1e-6
_RENEWAL = 1e-5  # a slot: the chance that a target has come in unseen. No cell is ever ruled out.
_LASTING = 0.05  # of the time in which a clue spreads over twice the area
_MAX_CLUE_MAPS = 9
_MAX_STEPS = 300  # a longer wait is taken as forgetting

# Per objective, each motion with its share before any look. A clue that makes room for another joins the last.
MODELS = {
    "find": ((0.7, CellMotion()), (0.3, CellMotion(0.08))),
    "contact": (
        (0.02, CellMotion()),  # moved by `Revisits`
        (0.08, CellMotion()),
        (0.55, CellMotion(0.03, keeps_to_prior=True, extent=occupancy.GROUP)),
        (0.35, CellMotion(0.1)),
    ),
}


class CellFilter:
    """A hidden Markov filter over (motion, cell). The caller keeps the scale, so that it can add other hypotheses."""

    def __init__(self, grid: Grid, prior: Floats | None, objective: str, horizon: int) -> None:
        self._grid = grid
        flat = grid.open_mask / grid.open_mask.sum()
        caution = 1 / (1 + (_SHORT_FLIGHT_SLOTS / horizon) ** 2)
        doubt = PRIOR_DOUBT * caution
        self._given = flat if prior is None else prior
        self.prior = flat if prior is None else (1 - doubt) * prior + doubt * flat
        self.motions = [CellMotion(*astuple(motion)) for _, motion in MODELS[objective]]
        shares = np.array([share * (caution if motion.rate else 1) for share, motion in MODELS[objective]])
        self._fresh = np.multiply.outer(shares / shares.sum(), self.prior)
        self.mass: Floats = self._fresh.copy()  # motions x rows x cols
        self._walks = {False: _Walk(flat), True: _Walk(self.prior)}
        self._clue_walk = _Walk((self._given > 0) / np.count_nonzero(self._given))
        # What a late clue must be thinned by. Per cell: the log of the chance of a miss, and the first and last look.
        self._looks = np.zeros((3, *flat.shape))
        self._unseen = 1.0  # the chance that the looks have missed a target that follows no clue
        self._slot = 0.0
        self._clues = 0

    @property
    def returning(self) -> Floats:
        """For `contact`: the map of a target that comes back to the places where it was seen."""
        return self.mass[0]

    def step(self, arriving: float = 0.0) -> None:
        """Move on one slot. `arriving` is mass that may now be anywhere."""
        self._slot += 1
        for index, motion in enumerate(self.motions):
            if motion.rate:
                walk = self._walks[motion.keeps_to_prior] if index < len(self._fresh) else self._clue_walk
                walk.spread(self.mass[index].ravel(), motion.rate)
            if motion.drift_east or motion.drift_north:
                self._drift(self.mass[index], motion)
        self.mass[: len(self._fresh)] += (arriving + _RENEWAL) * self._fresh

    def wait(self, slots: float) -> None:
        total = self.mass.sum()
        for _ in range(round(min(slots, _MAX_STEPS))):
            self.step()
        if slots > _MAX_STEPS:
            self._slot += slots - _MAX_STEPS
            moving = [index for index, motion in enumerate(self.motions) if motion.rate]
            forgotten = (1 - _MAX_STEPS / slots) * self.mass[moving]
            self.mass[moving] += forgotten.sum(axis=(1, 2), keepdims=True) * self.prior - forgotten
        self.mass *= total / self.mass.sum()

    def miss(self, cell: int, chance: float, age_slots: float = 0.0) -> float:
        """Take out the mass that a look with this chance of detection would have seen, and return it."""
        row, col = divmod(cell, self._grid.cols)
        self._note_look((row, col), math.log1p(-chance), self._slot - age_slots)
        base, seen = len(self._fresh), 0.0
        before = self.mass[:base].sum()
        for index, (mass, motion) in enumerate(zip(self.mass, self.motions, strict=True), start=1):
            still_there = math.exp(-min(age_slots, 1e9) * motion.leaving)
            if motion.extent:
                patch = mass[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2]
                reach = occupancy.kernel(motion.extent)[int(row == 0) :, int(col == 0) :]
                taken = chance * still_there * patch * reach[: patch.shape[0], : patch.shape[1]]
                patch -= taken
                seen += taken.sum()
            else:
                taken = chance * still_there * mass[row, col]
                mass[row, col] -= taken
                seen += taken
            if index == base and before:
                self._unseen = max(self._unseen * float(1 - seen / before), _LEAST_UNSEEN)
        return float(seen)

    def thin(self, miss: Floats) -> None:
        """Take out what searches that were not looks would have seen. Above 1, a chance of a miss is taken back."""
        base = len(self._fresh)
        before = self.mass[:base].sum()
        self.mass *= miss
        self._unseen = min(max(self._unseen * float(self.mass[:base].sum() / before), _LEAST_UNSEEN), 1.0)
        self._note_look(np.nonzero(miss != 1), np.log(miss[miss != 1]), self._slot)

    def forget_looks(self) -> None:
        """The target has been seen, so the looks before that have no more to say about a clue."""
        self._looks[:], self._unseen = 0.0, 1.0

    def presence(self, from_cell: int) -> Floats:
        """Rows x cols: the chance of a target in each cell, with drift allowed for until a vehicle can be there."""
        total = np.zeros(self.prior.shape)
        for mass, motion in zip(self.mass, self.motions, strict=True):
            if motion.drift_east or motion.drift_north:
                mass = self._when_reached(mass, motion, from_cell)
            total += widened(mass, motion.extent) if motion.extent else mass
        return total

    def lasting_slots(self) -> float:
        """How long a search of the likeliest place is worth planning. A spreading clue's best cells will not wait."""
        peak = int(self.mass.sum(axis=0).argmax())
        index = int(self.mass.reshape(len(self.mass), -1)[:, peak].argmax())
        mass, motion = self.mass[index], self.motions[index]
        if index < len(self._fresh) or not motion.rate:
            return math.inf
        variance = mass.sum() ** 2 / np.square(mass).sum() / (4 * math.pi)  # of the bell that covers as many cells
        return 2 + _LASTING * float(variance) / (2 * motion.rate)

    def add_clue(self, clue: Clue, slot_s: float, tracked: float = 0.0) -> None:
        """Add maps of its own, as they would be had it come when it was new. `tracked` is the caller's mass."""
        base = len(self._fresh)
        motions, maps = zip(*clue_maps(self._grid, clue, slot_s, self._given), strict=True)
        log_miss, first, last = self._looks
        # A cell's looks are taken as evenly spread between its first and its last.
        since = np.clip((last - self._slot + clue.age_s / slot_s) / (last - first + 1e-9), 0, 1)
        thinned = [
            mass * (1 + np.expm1(since * log_miss) * np.exp((last - self._slot) * motion.leaving))
            for motion, mass in zip(motions, maps, strict=True)
        ]
        self._clues += 1
        self.mass[base:] *= 1 - 1 / self._clues
        weight = CLUE_SHARE / (1 - CLUE_SHARE) * (self.mass[:base].sum() + tracked) / self._unseen / self._clues
        self.motions += motions
        self.mass = np.concatenate([self.mass, weight * np.array(thinned)])
        while len(self.motions) > base + _MAX_CLUE_MAPS:
            weakest = base + int(self.mass[base:].sum(axis=(1, 2)).argmin())
            self.mass[base - 1] += self.mass[weakest]
            self._drop([weakest])

    def withdraw_clue(self, clue_id: str) -> None:
        base = len(self._fresh)
        if own := [index for index, motion in enumerate(self.motions) if index >= base and motion.clue_id == clue_id]:
            self._drop(own)
            self._clues = max(self._clues - 1, 0)
            self.mass[base:] *= 1 + 1 / max(self._clues, 1)

    def state(self) -> dict[str, Any]:
        return {
            "motions": [list(astuple(motion)) for motion in self.motions],
            "mass": pack(self.mass),
            "history": [pack(self._looks), self._unseen, self._slot, self._clues],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.motions = [CellMotion(*values) for values in state["motions"]]
        self.mass = unpack(state["mass"], np.empty((len(self.motions), *self.prior.shape)))
        if "history" in state:  # 0.1.0 kept none
            looks, self._unseen, self._slot, self._clues = state["history"]
            self._looks = unpack(looks, self._looks)

    def _note_look(self, where: Any, log_miss: Floats | float, slot: float) -> None:
        logs, first, last = self._looks
        first[where] = first[where] + (logs[where] == 0) * (slot - first[where])
        last[where] = np.maximum(last[where], slot)
        logs[where] += log_miss

    def _drop(self, indices: list[int]) -> None:
        self.mass = np.delete(self.mass, indices, axis=0)
        self.motions = [motion for index, motion in enumerate(self.motions) if index not in indices]

    def _drift(self, mass: Floats, motion: CellMotion) -> None:
        motion.owed_east += motion.drift_east
        motion.owed_north += motion.drift_north
        east, north = round(motion.owed_east), round(motion.owed_north)
        if east or north:
            mass[:] = self._shifted(mass, east, north)
            motion.owed_east -= east
            motion.owed_north -= north

    def _when_reached(self, mass: Floats, motion: CellMotion, from_cell: int) -> Floats:
        (row, col), (peak_row, peak_col) = (divmod(cell, self._grid.cols) for cell in (from_cell, int(mass.argmax())))
        slots = max(abs(peak_row - row), abs(peak_col - col))
        return self._shifted(mass, round(motion.drift_east * slots), round(motion.drift_north * slots))

    def _shifted(self, mass: Floats, east: int, north: int) -> Floats:
        """Mass stops at the grid's edge, and where it would land on a blocked cell."""
        grid = self._grid
        rows = np.clip(np.arange(grid.rows) + north, 0, grid.rows - 1)
        cols = np.clip(np.arange(grid.cols) + east, 0, grid.cols - 1)
        landing = (rows[:, None] * grid.cols + cols).ravel()
        landing = np.where(grid.open_mask.ravel()[landing], landing, np.arange(grid.size))
        return totals(landing, mass.ravel(), grid.size).reshape(mass.shape)


def widened(centres: Floats, extent: int) -> Floats:
    """From the chance of a group's centre in each cell to the chance of a member there."""
    (corner, side, _), (_, middle, _), _ = occupancy.kernel(extent)
    beside = np.zeros_like(centres)
    beside[:, 1:] = centres[:, :-1]
    beside[:, :-1] += centres[:, 1:]
    total = middle * centres + side * beside
    next_row = side * centres + corner * beside
    total[1:] += next_row[:-1]
    total[:-1] += next_row[1:]
    return total


class _Walk:
    """The Metropolis walk between side neighbours that leaves `resting` unchanged. It never enters a cell of 0."""

    def __init__(self, resting: Floats) -> None:
        flat = resting.ravel()
        cols = resting.shape[1]
        self._inverse = np.divide(1, flat, out=np.zeros_like(flat), where=flat > 0)
        east = np.minimum(flat[:-1], flat[1:])
        east[cols - 1 :: cols] = 0
        self._links = ((1, east), (cols, np.minimum(flat[:-cols], flat[cols:])))

    def spread(self, mass: Floats, rate: float) -> None:
        pressure = mass * self._inverse
        pressure *= rate
        for gap, width in self._links:
            flow = pressure[:-gap] - pressure[gap:]
            flow *= width
            mass[:-gap] -= flow
            mass[gap:] += flow
