"""The interface that every planner has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from uav_search.events.search import Clue, Observation
from uav_search.geo.grid import Grid


@dataclass(frozen=True)
class PlannerOptions:
    """What every planner is told. `make_planner` validates it."""

    seed: int = 0
    horizon: int = 300  # slots
    objective: Literal["contact", "find"] = "contact"
    prior: NDArray[np.float64] | None = None  # rows x cols, summing to 1
    p_detect: float = 0.85
    p_false_alarm: float = 0.005
    slot_s: float = 1.0  # turns ages and speeds into slots
    diagonal_slots: float = 1.0  # the time a diagonal move takes: 1 at the cell level, about 1.41 in flight
    vehicle: str = ""
    fleet: tuple[str, ...] = ()  # every vehicle's name, this one's included; empty when alone
    eta: float | None = None  # C-Exp3's learning rate; None takes the best for the horizon
    hold_slots: int = 6  # how many misses in a row sweep-and-hold waits through


class Planner(ABC):
    """Chooses cells. Each call of `next_cell` starts a slot. A planner never sees ground truth.

    Only `next_cell` must be written. The rest has defaults that suit a planner with no belief of its own.
    """

    def __init__(self, grid: Grid, options: PlannerOptions) -> None:
        self.grid = grid
        self.options = options

    @abstractmethod
    def next_cell(self, cell: int) -> int:
        """The same cell or an open neighbour."""

    def observe(self, observation: Observation) -> None:
        """Take one of this vehicle's looks. A slot may bring none, or several of different cells."""

    def observe_shared(self, observation: Observation, age_s: float = 0.0) -> None:
        """Take a peer's look. One that was taken before, by its vehicle and sequence, changes nothing."""

    def hear_intent(self, vehicle: str, cells: Sequence[int]) -> None:
        """Take the cells a peer will look at next. No cells: it has stopped searching."""

    def add_clue(self, clue: Clue) -> None:
        """Take news of where a target was."""

    def withdraw_clue(self, order_id: str) -> None:
        """Forget the clue with that id, if it was taken."""

    def observe_searched(self, miss: NDArray[np.float64]) -> None:
        """Take rows x cols of the chance that other searchers, or earlier sorties, missed a target in each cell.

        When such a report is withdrawn, its reciprocal comes.
        """

    def settle(self, cell: int, confirmed: bool) -> None:
        """Take the operator's word that what was seen in the cell is a target, or is not."""

    def set_slots_left(self, slots: int) -> None:
        """Take a new estimate of how long the search can go on."""

    def elapse(self, duration_s: float) -> None:
        """Let time pass with no move and no look, as in a battery swap."""

    def intent(self) -> list[tuple[int, float]]:
        """The cells it means to look at, the one just chosen first, each with its worth as in `Intent`."""
        return []

    def belief(self) -> NDArray[np.float64]:
        """Rows x cols, summing to 1: where it thinks the targets are."""
        return self.grid.open_mask / self.grid.open_mask.sum()

    def state(self) -> dict[str, Any]:
        """All it has learned, as dicts, lists, strings, bytes and numbers within 64 bits."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """Carry on from the `state` of the same kind of planner on the same grid."""
