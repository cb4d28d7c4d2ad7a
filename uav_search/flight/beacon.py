"""What flight tells the peers of where the vehicle is, whoever is flying it."""

import math

from uav_search.events.core import Event, Now
from uav_search.events.fleet import Beacon, Control
from uav_search.flight.discs import along
from uav_search.flight.telemetry import Telemetry
from uav_search.flight.timing import Every
from uav_search.geo.rings import Point
from uav_search.mission.failsafe_room import stopping_m

PERIOD_S = 0.25  # half the radio's, so that what it sends is recent


class Beacons:
    def __init__(self, telemetry: Telemetry) -> None:
        self._telemetry = telemetry
        self._turn = Every(PERIOD_S)
        self._last: Beacon | None = None

    def step(self, now: Now, control: Control, stop_m: Point | None) -> list[Event]:
        """`stop_m` is None while someone else flies the vehicle."""
        telemetry, last = self._telemetry, self._last
        if not (self._turn.due(now.mission_s) and telemetry.status and telemetry.status.landed is False):
            return []
        if telemetry.doubt(now):
            return (
                [Beacon(last.time_s, Control.ADRIFT, last.position_m, last.velocity_mps, last.stop_m)] if last else []
            )
        position_m, velocity_mps = telemetry.estimate(now)
        if stop_m is None:
            speed_mps = math.hypot(*velocity_mps[:2])
            stop_m = along(position_m[:2], velocity_mps[:2], stopping_m(speed_mps) / (speed_mps or 1.0))
        self._last = Beacon(now.mission_s, control, position_m, velocity_mps, stop_m)
        return [self._last]
