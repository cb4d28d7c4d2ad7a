"""Numbers that name a vehicle's looks and sightings for good."""

from typing import Any

NUMBERS_PER_S = 10_000  # 2**53 of them last 28,000 years


class SequenceNumbers:
    """They follow the mission clock, so a process that starts with stale state, or none, is still ahead of the last."""

    def __init__(self) -> None:
        self._offset_s = 0.0
        self._last = -1

    def take(self, mission_s: float) -> int:
        self._last = max(self._last + 1, int((mission_s + self._offset_s) * NUMBERS_PER_S))
        return self._last

    def follow(self, number: int, mission_s: float) -> None:
        """Carry on after a number that an earlier process took."""
        self._offset_s = max(self._offset_s, number / NUMBERS_PER_S + 1.0 - mission_s)

    def state(self, mission_s: float) -> dict[str, Any]:
        return {"offset_s": self._offset_s, "clock_s": max(mission_s + self._offset_s, self._last / NUMBERS_PER_S)}

    def restore(self, state: dict[str, Any], elapsed_s: float, mission_s: float) -> None:
        # The extra second covers the error in `elapsed_s`, and numbers taken in the instant of saving.
        self._offset_s = max(state["offset_s"], state["clock_s"] + max(elapsed_s, 0.0) + 1.0 - mission_s)
