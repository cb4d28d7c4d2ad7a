"""What all the looks so far say about the targets."""

from typing import Any

import numpy as np

from uav_search.belief.cell_filter import CellFilter
from uav_search.belief.lattice import Floats
from uav_search.events.search import Clue, Observation
from uav_search.geo.grid import Grid
from uav_search.planning.adaptive.error_rates import ErrorRates
from uav_search.planning.adaptive.particle_filter import ParticleFilter
from uav_search.planning.adaptive.revisits import Revisits
from uav_search.planning.planner import PlannerOptions

JUMP = 0.002  # a slot: the chance that the target does what no particle would, and may be anywhere
_NEGLIGIBLE = 2e-3  # a track this unlikely is dropped
_SURE = 0.99
_MAX_WAIT_SLOTS = 200  # by then the particles have spread as far as they will


class UnseenTargets:
    """For `find`: the density of the targets not yet seen, however many. A look thins it, hit or miss."""

    def __init__(self, grid: Grid, options: PlannerOptions) -> None:
        self._rates = ErrorRates.of(options)
        self._slot_s = options.slot_s
        self.field = CellFilter(grid, options.prior, options.objective, options.horizon)

    def step(self) -> None:
        self.field.step()
        self._normalise()

    def wait(self, slots: float) -> None:
        self.field.wait(slots)

    def observe(self, observation: Observation, age_slots: float) -> None:
        self.field.miss(observation.cell, self._rates.chances(observation)[0], age_slots)
        self._normalise()

    def add_clue(self, clue: Clue) -> None:
        self.field.add_clue(clue, self._slot_s)
        self._normalise()

    def withdraw_clue(self, clue_id: str) -> None:
        self.field.withdraw_clue(clue_id)
        self._normalise()

    def thin(self, miss: Floats) -> None:
        self.field.thin(miss)
        self._normalise()

    def settle(self, cell: int, confirmed: bool) -> None:
        """A verdict on a target that has been seen says nothing about the others."""

    def presence(self, from_cell: int) -> Floats:
        """Rows x cols: the chance of a target in each cell."""
        return self.field.presence(from_cell)

    def centres(self) -> Floats:
        """Rows x cols, summing to 1: the same for the middle of a group."""
        return self.field.mass.sum(axis=0)

    def state(self) -> dict[str, Any]:
        return {"field": self.field.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.field.restore(state["field"])

    def _normalise(self) -> None:
        self.field.mass *= 1 / self.field.mass.sum()


class TargetPosterior(UnseenTargets):
    """For `contact`: one target or group. The `CellFilter` and the `ParticleFilter` share a total of 1."""

    def __init__(self, grid: Grid, options: PlannerOptions, random: np.random.Generator) -> None:
        super().__init__(grid, options)
        self.track = ParticleFilter(grid, random)
        self.tracked = 0.0  # the track's share
        self._revisits = Revisits(self.field.prior)
        self._decoys: set[int] = set()

    def step(self) -> None:
        taken = self._revisits.step(self.field.returning, self.tracked)
        if self.tracked:
            self.track.weights *= 1 - JUMP - taken
            self.track.step()
        self.field.step(JUMP * self.tracked)
        self._normalise()

    def wait(self, slots: float) -> None:
        stepped = round(min(slots, _MAX_WAIT_SLOTS)) if self.tracked else 0
        for _ in range(stepped):
            self.step()
        if slots - stepped >= 1:
            staying = (1 - JUMP) ** (slots - stepped)
            self.track.weights *= staying
            self.field.step((1 - staying) * self.tracked)
            self.field.wait(slots - stepped - 1)
            self._normalise()

    def observe(self, observation: Observation, age_slots: float) -> None:
        cell = observation.cell
        seen, false = self._rates.chances(observation)
        if observation.detected and cell not in self._decoys:
            if_false = self.field.mass * false
            untracked = self.field.miss(cell, seen - false, age_slots)
            self.field.mass = if_false
            if self.tracked:
                self.track.weights *= false + (seen - false) * self.track.in_cell(cell, age_slots)
            self.track.add(cell, untracked, age_slots)
            self._normalise()
            self._revisits.note_hit(cell, self.tracked)
            self.track.learned |= self.tracked > _SURE
            self.field.forget_looks()
        else:
            ruled_out = (seen - false) / (1 - false)
            self.field.miss(cell, ruled_out, age_slots)
            if self.tracked:
                self.track.weights *= 1 - ruled_out * self.track.in_cell(cell, age_slots)
            self._normalise()

    def add_clue(self, clue: Clue) -> None:
        self.field.add_clue(clue, self._slot_s, self.tracked)
        self._normalise()

    def settle(self, cell: int, confirmed: bool) -> None:
        """What was rejected is still there to be seen, so later hits in its cell count as misses."""
        if confirmed:
            self._decoys.discard(cell)
            return
        self._decoys.add(cell)
        self._revisits.hits.flat[cell] = 0
        if self.tracked:
            self.track.weights *= ~self.track.in_cells(cell).any(axis=1)
            self._normalise()

    def presence(self, from_cell: int) -> Floats:
        return super().presence(from_cell) + (self.track.presence() if self.tracked else 0)

    def centres(self) -> Floats:
        return super().centres() + (self.track.centres() if self.tracked else 0)

    def state(self) -> dict[str, Any]:
        parts = {"track": self.track.state(), "haunts": self._revisits.state()}
        return super().state() | parts | {"tracked": self.tracked, "decoys": sorted(self._decoys)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.track.restore(state["track"])
        self._revisits.restore(state["haunts"])
        self.tracked = state["tracked"]
        self._decoys = set(state["decoys"])

    def _normalise(self) -> None:
        untracked, tracked = float(self.field.mass.sum()), float(self.track.weights.sum())
        if tracked < _NEGLIGIBLE * untracked:
            tracked = 0.0
        self.track.weights *= 1 / (untracked + tracked) if tracked else 0.0
        self.field.mass *= 1 / (untracked + tracked)
        if tracked > 1e9 * untracked:  # a burst of hits between two steps must not round the field to nothing
            self.field.step()
        self.tracked = tracked / (untracked + tracked)
