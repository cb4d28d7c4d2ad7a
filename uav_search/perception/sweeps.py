"""Thins the examined frames to the few views that cover the same ground, and bundles them into sweeps."""

import math
from collections.abc import Callable

from uav_search.belief.footprint import angle_between_rad, axes_of
from uav_search.belief.sensor import SensorModel
from uav_search.events.sweeps import Optics, Sweep, View

SWEEP_S = 3.0
MAX_VIEWS = 40  # in a sweep
MAX_INTERVAL_S = 2.0  # between views of one pass
MAX_STEP = 0.3  # as a share of the footprint's shorter side
# A view that turns, or slides across its corners, leaves notches at the edge of the strip. It is kept more often.
MAX_NOTCH = 0.01
NOTCH_INTERVAL_S = 0.55
IDLE_S = 1.0  # with no frame for this long, the last one ends the strip


class SweepWriter:
    """Views come and go with their times on the mission clock. Only a `Sweep` counts them from its own."""

    def __init__(self, vehicle: str, model: SensorModel, on_kept: Callable[[Optics, View], None]) -> None:
        self._vehicle = vehicle
        self._model = model
        self._on_kept = on_kept
        self._optics = Optics(0.0)
        self._kept: View | None = None
        self._skipped: View | None = None  # the latest frame, unless it was kept
        self._views: list[View] = []
        self._fresh = False
        self._ready: list[tuple[Optics, list[View], bool]] = []
        self._came_s = -math.inf

    @property
    def skipped(self) -> tuple[Optics, View] | None:
        return (self._optics, self._skipped) if self._skipped else None

    def add(self, optics: Optics, view: View, now_s: float) -> None:
        if optics != self._optics or (self._kept and view[0] < self._kept[0]):
            self.end_strip()
            self._bundle()
            self._optics = optics
        self._came_s = now_s
        if self._skipped and self._kept and self._apart(self._kept, view):
            self._keep(self._skipped)
        if self._kept is None or self._apart(self._kept, view):
            self._keep(view)
        else:
            self._skipped = view

    def renew(self) -> None:
        """The latest frame starts a new pass over all the ground that it holds."""
        if latest := self._skipped or self._kept:
            self._bundle()
            self._kept, self._skipped, self._views, self._fresh = latest, None, [latest], True

    def end_strip(self) -> None:
        if self._skipped:
            self._keep(self._skipped)
        self._kept = None

    def take(self, now_s: float, number: Callable[[float], int]) -> list[Sweep]:
        """The sweeps that are due. `number` gives a sequence number for a time."""
        idle = not 0 <= now_s - self._came_s < IDLE_S
        if idle:
            self.end_strip()
        if self._views and (idle or now_s - self._views[0][0] >= SWEEP_S):
            self._bundle()
        ready, self._ready = self._ready, []
        return [
            Sweep(views[0][0], self._vehicle, number(now_s), optics, _from_first(views), fresh)
            for optics, views, fresh in ready
        ]

    def _keep(self, view: View) -> None:
        self._kept, self._skipped = view, None
        self._views.append(view)
        self._on_kept(self._optics, view)
        if len(self._views) >= MAX_VIEWS:
            self._bundle()

    def _bundle(self) -> None:
        if self._views:
            self._ready.append((self._optics, self._views, self._fresh))
            self._views, self._fresh = [], False

    def _apart(self, kept: View, view: View) -> bool:
        """Whether ground would be lost with no view between these two."""
        optics, interval_s = self._optics, view[0] - kept[0]
        if interval_s > MAX_INTERVAL_S:
            return True
        east_m, north_m = view[1] - kept[1], view[2] - kept[2]
        if optics.square_m:
            side_m, turned_m, across_m, along_m = optics.square_m, 0.0, abs(east_m), abs(north_m)
        else:
            height_m = self._model.height_m(view[1:4])
            side_m = height_m * min(optics.width_px, optics.height_px) / optics.focal_px
            turned_m = height_m * angle_between_rad(kept[4:], view[4:])
            (right_east, right_north, _), _, _ = axes_of(view[4:])
            across_m = abs(east_m * right_east + north_m * right_north)
            along_m = abs(north_m * right_east - east_m * right_north)
        step_m = math.dist(kept[1:4], view[1:4])
        if step_m + turned_m > MAX_STEP * side_m:
            return True
        # The two notches of a step have the area across x along, of the step x side that it sweeps.
        notched = across_m * along_m > MAX_NOTCH * step_m * side_m or turned_m > 4 * MAX_NOTCH * side_m
        return notched and interval_s > NOTCH_INTERVAL_S


def _from_first(views: list[View]) -> tuple[View, ...]:
    return tuple((view[0] - views[0][0], *view[1:]) for view in views)
