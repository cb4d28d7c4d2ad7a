"""Timers on the times that the core is given."""

import math

from uav_search.events.core import Now

ROUNDING_S = 1e-6


def waited_s(since: Now, now: Now) -> float:
    """For timeouts on other programs: the lesser of both clocks, so that no speed of simulation makes them early."""
    return min(now.monotonic_s - since.monotonic_s, abs(now.mission_s - since.mission_s))


class Every:
    """Comes due at once, and then each period. A clock that is set back does not silence it."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s - ROUNDING_S
        self._last_s = -math.inf

    def due(self, time_s: float) -> bool:
        if 0.0 <= time_s - self._last_s < self._period_s:
            return False
        self._last_s = time_s
        return True

    def hasten(self) -> None:
        """Be due at once."""
        self._last_s = -math.inf

    def restart(self, time_s: float) -> None:
        self._last_s = time_s
