"""The base of planners that do not steer by a belief."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uav_search.belief.cell_counts import CellCounts
from uav_search.errors import InputError
from uav_search.events.search import Clue, Observation
from uav_search.geo.grid import Grid
from uav_search.planning.planner import Planner, PlannerOptions
from uav_search.planning.seen import SeenLooks


class EvidencePlanner(Planner):
    """Counts every vehicle's looks, each once and in any order, so that it has a belief to show."""

    def __init__(self, grid: Grid, options: PlannerOptions) -> None:
        super().__init__(grid, options)
        self.counts = CellCounts(grid, options.prior, options.p_detect, options.p_false_alarm)
        self._seen = SeenLooks()

    def count(self, observation: Observation) -> bool:
        """Add a look to the map. False if it was there already."""
        cell = self.grid.require_cell(observation.cell)
        if not 0 <= observation.coverage <= 1:
            raise InputError(f"coverage is a share of the cell, from 0 to 1, not {observation.coverage}")
        if not self._seen.is_new(observation):
            return False
        self.counts.looks[cell] += observation.coverage
        if observation.detected:
            self.counts.hits[cell] += 1
        return True

    def observe(self, observation: Observation) -> None:
        self.count(observation)

    def observe_shared(self, observation: Observation, age_s: float = 0.0) -> None:
        self.count(observation)

    def observe_searched(self, miss: NDArray[np.float64]) -> None:
        self.counts.thin(miss)

    def add_clue(self, clue: Clue) -> None:
        self.counts.add_clue(clue)

    def withdraw_clue(self, order_id: str) -> None:
        self.counts.withdraw_clue(order_id)

    def settle(self, cell: int, confirmed: bool) -> None:
        if not confirmed:
            self.counts.hits[cell] = 0

    def belief(self) -> NDArray[np.float64]:
        return self.counts.belief()

    def state(self) -> dict[str, Any]:
        return self.counts.state() | {"seen": self._seen.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.counts.restore(state)
        self._seen = SeenLooks(state["seen"])
