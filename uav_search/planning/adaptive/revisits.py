"""Where a target has been seen, as a guess at where it will turn up again."""

from typing import Any

import numpy as np

from uav_search.belief.lattice import Floats
from uav_search.belief.packing import pack, unpack

_LOST_SLOTS = range(
    22, 46
)  # after the last hit; over these about 70% of a lost track is expected back at the places where it was seen
_RETURN = 0.05  # a slot, in that time
_MIXING = 0.1  # a slot: the chance that a returning target has gone on to another place
_UNSEEN_VISITS = 9.0  # a target is in a cell about this many times as often as it is seen there
_PRIOR_SLOTS = 50.0
_MOST_KNOWN = 0.8  # some of its places are always still unknown
_MEMORY_SLOTS = 2000.0


class Revisits:
    """The share of time that the target spends in each cell, from the hits. It finds a patrol or a bus route again."""

    def __init__(self, prior: Floats) -> None:
        self._prior = prior
        self.hits: Floats = np.zeros_like(prior)
        self._slots = 0.0
        self._since_hit = 0

    def note_hit(self, cell: int, chance_real: float) -> None:
        self.hits.flat[cell] += chance_real**4  # one hit alone is too often false
        self._since_hit = 0

    def step(self, returning: Floats, tracked: float) -> float:
        """Move the map of a returning target on by a slot. Returns the share of the track that it has taken over."""
        self._since_hit += 1
        self._slots += 1
        if self._slots > _MEMORY_SLOTS:
            self._slots /= 2
            self.hits /= 2
        taken = _RETURN if self._since_hit in _LOST_SLOTS else 0.0
        hits = float(self.hits.sum())
        known = min(hits * _UNSEEN_VISITS / (self._slots + _PRIOR_SLOTS), _MOST_KNOWN)
        moving = _MIXING * returning.sum() + taken * tracked
        returning *= 1 - _MIXING
        returning += moving * (1 - known) * self._prior
        if hits > 1e-9:
            returning += moving * known / hits * self.hits
        return taken

    def state(self) -> dict[str, Any]:
        return {"hits": pack(self.hits), "slots": self._slots, "since_hit": self._since_hit}

    def restore(self, state: dict[str, Any]) -> None:
        self.hits = unpack(state["hits"], self.hits)
        self._slots = state["slots"]
        self._since_hit = state["since_hit"]
