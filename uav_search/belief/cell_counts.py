"""The belief of a cell planner that does not steer by one. It is as cheap to keep as a count."""

import math
from typing import Any

import msgspec
import numpy as np

from uav_search.belief.clues import CLUE_SHARE, check_clue, clue_map
from uav_search.belief.lattice import Floats, cell_lattice
from uav_search.belief.packing import pack, unpack
from uav_search.belief.passes import SUREST
from uav_search.events.search import Clue
from uav_search.geo.grid import Grid

MAX_CLUES = 100
_LEAST_LOG_MISS = -200.0


class CellCounts:
    """Looks and hits per cell, in any order.

    The belief is the chance of a still target that has not been seen, prior * (1 - p_detect)^looks, plus how often one
    has been seen, true hits / (1 + p_detect * looks), scaled to sum to 1.
    """

    def __init__(self, grid: Grid, prior: Floats | None, p_detect: float, p_false_alarm: float) -> None:
        self._grid = grid
        self._given = grid.open_mask / grid.open_mask.sum() if prior is None else prior
        self._p_detect, self._p_false_alarm = p_detect, p_false_alarm
        self._log_miss = math.log1p(-min(p_detect, SUREST))
        self._clues: list[Clue] = []
        self.prior = self._given  # with the clues
        self.looks = [0.0] * grid.size
        self.hits = [0] * grid.size

    def add_clue(self, clue: Clue) -> None:
        check_clue(clue)
        self._set_clues([*self._clues, clue][-MAX_CLUES:])

    def withdraw_clue(self, clue_id: str) -> None:
        self._set_clues([clue for clue in self._clues if clue.order_id != clue_id])

    def thin(self, miss: Floats) -> None:
        """Count other searches as the looks that would miss as often."""
        self.looks = np.maximum(self.looks + np.log(miss).ravel() / self._log_miss, 0).tolist()

    def belief(self) -> Floats:
        looks = np.reshape(self.looks, self.prior.shape)
        true_hits = np.maximum(np.reshape(self.hits, looks.shape) - self._p_false_alarm * looks, 0)
        unseen = self.prior * np.exp(np.maximum(looks * self._log_miss, _LEAST_LOG_MISS))
        rate = self._grid.open_mask * (unseen + true_hits / (1 + self._p_detect * looks))
        return rate / rate.sum()

    def state(self) -> dict[str, Any]:
        maps = np.stack([self.prior.ravel(), self.looks, self.hits])
        return {"maps": pack(maps), "clues": msgspec.to_builtins(self._clues)}

    def restore(self, state: dict[str, Any]) -> None:
        prior, looks, hits = unpack(state["maps"], np.empty((3, self._grid.size)))
        self.looks, self.hits = looks.tolist(), hits.astype(int).tolist()
        if "clues" in state:
            self._set_clues(msgspec.convert(state["clues"], list[Clue]))
        else:  # 0.1.0 kept only their mixture
            self.prior = prior.reshape(self.prior.shape)

    def _set_clues(self, clues: list[Clue]) -> None:
        self._clues = clues
        bells = sum(clue_map(cell_lattice(self._grid), clue, self._given) for clue in clues)
        self.prior = (1 - CLUE_SHARE) * self._given + CLUE_SHARE * bells / len(clues) if clues else self._given
