"""How long the battery allows a vehicle to stay out and still land with its reserve."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import pairwise

from uav_search.events.autopilot import Wind
from uav_search.geo.rings import Point
from uav_search.mission.flight import FlightSettings
from uav_search.mission.travel import HOME_MARGIN

AUTOPILOT_DESCENT_MPS = 1.4  # just under PX4's default in Land mode
TOUCHDOWN_S = 15.0  # the slow last metres, and disarming
GAUGE_STEP = 0.01  # the charge is reported in whole percent
SLOWEST_SHARE = 0.25  # of cruise speed, however strong the headwind
DRAG_POWER = 0.6  # assumed at top airspeed, as a share of the power to hover; it goes with the cube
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

    def travel_s(self, path: Sequence[Point], wind: Wind | None) -> float:
        """What flying the path costs, in seconds of cruise in still air."""
        flight = self._flight
        total_s = 2 * flight.speed_mps / flight.acceleration_mps2
        for a, b in pairwise(path):
            if length_m := math.dist(a, b):
                tail_mps, cross_mps = -flight.headwind_mps, 0.0
                if wind:
                    east, north = (b[0] - a[0]) / length_m, (b[1] - a[1]) / length_m
                    tail_mps = wind.east_mps * east + wind.north_mps * north
                    cross_mps = wind.east_mps * north - wind.north_mps * east
                total_s += length_m * self._cost_s_per_m(tail_mps, cross_mps)
        return total_s

    def spare_s(self, remaining: float, travel_s: float, height_m: float) -> float:
        """The flying time left over after that much travel and a landing from that height."""
        down_s = travel_s + height_m / AUTOPILOT_DESCENT_MPS + TOUCHDOWN_S
        return (remaining - GAUGE_STEP - self._flight.battery_reserve) / self.drain_per_s - HOME_MARGIN * down_s

    def _cost_s_per_m(self, tail_mps: float, cross_mps: float) -> float:
        """The vehicle holds its speed over the ground with more power, until it runs out of airspeed."""
        cruise_mps = self._flight.speed_mps
        top_mps = max(self._flight.top_airspeed_mps, cruise_mps)
        fastest_mps = math.sqrt(max(top_mps**2 - cross_mps**2, 0.0)) + tail_mps
        ground_mps = min(max(fastest_mps, SLOWEST_SHARE * cruise_mps), cruise_mps)
        air_mps = min(max(math.hypot(ground_mps - tail_mps, cross_mps), cruise_mps), top_mps)
        power = (1 + DRAG_POWER * (air_mps / top_mps) ** 3) / (1 + DRAG_POWER * (cruise_mps / top_mps) ** 3)
        return power / ground_mps
