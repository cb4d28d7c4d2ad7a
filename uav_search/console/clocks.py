"""Puts a real vehicle's times on the ground station's clock, since a companion computer may never have set its own."""

from collections import defaultdict

from msgspec.structs import replace

from uav_search.events.core import Event, Notice
from uav_search.events.sensing import Finds
from uav_search.events.sweeps import Sweep
from uav_search.events.vehicle import FlightStatus

AGREE_S = 10.0  # more than a slow radio delays a status
PATIENCE_S = 3.0
_DATED = (FlightStatus, Notice, Sweep, Finds)  # their times go into the events, the finds and the belief


class FleetClocks:
    """A status is always fresh, so its time tells how far the vehicle's clock is behind."""

    def __init__(self) -> None:
        self._behind_s: dict[str, float] = {}
        self._held: dict[str, list[Event]] = defaultdict(list)
        self._first_s: dict[str, float] = {}

    def align(self, vehicle: str, event: Event, now_s: float) -> list[Event]:
        """What can be passed on now. A vehicle's history may come before its first status, and then waits for it."""
        if isinstance(event, FlightStatus):
            behind_s, before_s = now_s - event.time_s, self._behind_s.get(vehicle, 0.0)
            self._behind_s[vehicle] = before_s if abs(behind_s - before_s) < AGREE_S else round(behind_s)
        waiting = vehicle not in self._behind_s and now_s - self._first_s.setdefault(vehicle, now_s) < PATIENCE_S
        if not waiting:
            return [_later(each, self._behind_s.get(vehicle, 0.0)) for each in (*self._held.pop(vehicle, ()), event)]
        if not isinstance(event, _DATED):
            return [event]
        self._held[vehicle].append(event)
        return []


def _later(event: Event, by_s: float) -> Event:
    if not (by_s and isinstance(event, _DATED)):
        return event
    if isinstance(event, Finds):
        finds = (replace(f, first_seen_s=f.first_seen_s + by_s, last_seen_s=f.last_seen_s + by_s) for f in event.finds)
        return Finds(event.time_s + by_s, tuple(finds))
    return replace(event, time_s=event.time_s + by_s)
