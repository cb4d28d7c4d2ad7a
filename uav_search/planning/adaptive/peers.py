"""The looks that other vehicles have promised and not yet made."""

from collections.abc import Sequence
from typing import Any

from uav_search.belief.lattice import Floats

_GRACE_SLOTS = 6  # an intent lapses this long after it should have been flown, so a silent peer holds no ground
_KEPT = 0.95  # the chance that a promise is


class Peers:
    def __init__(self) -> None:
        self._intents: dict[str, tuple[list[int], float]] = {}  # the cells, and the slots until they lapse

    def __len__(self) -> int:
        return len(self._intents)

    def hear(self, vehicle: str, cells: Sequence[int]) -> None:
        self._intents.pop(vehicle, None)
        if cells:
            self._intents[vehicle] = (list(cells), len(cells) + _GRACE_SLOTS)

    def note_look(self, vehicle: str, cell: int) -> None:
        if vehicle in self._intents and self._intents[vehicle][0][:1] == [cell]:
            del self._intents[vehicle][0][0]

    def wait(self, slots: float) -> None:
        self._intents = {name: (cells, left - slots) for name, (cells, left) in self._intents.items() if left > slots}

    def next_cells(self) -> list[int]:
        return [cells[0] for cells, _ in self._intents.values() if cells]

    def discount(self, presence: Floats, p_detect: float) -> Floats:
        """The map, changed in place to what the promised looks will leave of it."""
        for cells, _ in self._intents.values():
            presence.flat[cells] *= 1 - _KEPT * p_detect
        return presence

    def state(self) -> dict[str, Any]:
        return {name: [list(cells), left] for name, (cells, left) in self._intents.items()}

    def restore(self, state: dict[str, Any]) -> None:
        self._intents = {name: (list(cells), left) for name, (cells, left) in state.items()}
