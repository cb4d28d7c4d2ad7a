"""How long the battery allows a vehicle to stay out and still land with its reserve."""

from collections import deque

from uav_search.mission.flight import FlightSettings
from uav_search.mission.travel import HOME_MARGIN

AUTOPILOT_DESCENT_MPS = 1.4  # just under PX4's default in Land mode
TOUCHDOWN_S = 15.0  # the slow last metres, and disarming
GAUGE_STEP = 0.01  # the charge is reported in whole percent
WINDOW_S = 30.0


class Energy:
    def __init__(self, flight: FlightSettings) -> None:
        self._flight = flight
        self._window: tuple[float, float] | None = None  # the time and the charge at its start
        self._last = 1.0
        self._drains: deque[float] = deque([0.0, 0.0], maxlen=2)

    @property
    def drain_per_s(self) -> float:
        """The stated drain, or a faster one that two windows running have shown. One alone may be a sudden drop."""
        return max(1 / self._flight.endurance_s, min(self._drains))

    def measure(self, remaining: float, time_s: float) -> None:
        """Take a reading made in flight. Windows end where the reading changes, which cancels its rounding."""
        stepped, self._last = remaining != self._last, remaining
        if self._window is None or time_s < self._window[0]:
            self._window = time_s, remaining
        elif (span_s := time_s - self._window[0]) >= (WINDOW_S if stepped else 2 * WINDOW_S):
            self._drains.append((self._window[1] - remaining) / span_s)
            self._window = time_s, remaining

    def spare_s(self, remaining: float, travel_s: float, height_m: float) -> float:
        """The flying time left over after that much travel and a landing from that height."""
        down_s = travel_s + height_m / AUTOPILOT_DESCENT_MPS + TOUCHDOWN_S
        return (remaining - GAUGE_STEP - self._flight.battery_reserve) / self.drain_per_s - HOME_MARGIN * down_s
