"""Keeps the vehicle from being stacked with a peer, by going round it, falling back, or getting out from under it.

A peer's word can only move the vehicle within its own airspace and layer, and cannot keep it from home for long.
"""

import math

from uav_search.events.autopilot import Vector, Wind
from uav_search.events.fleet import Control
from uav_search.flight.discs import BEARINGS, SLACK_M, Disc, along, beside, clearance_m
from uav_search.flight.guidance import Guidance
from uav_search.flight.timing import Every
from uav_search.flight.traffic import APART_M, KEPT_M, Descent, Traffic
from uav_search.geo.rings import Point
from uav_search.mission.mission import Mission

REVIEW_S = 0.2
PREVIEW_S = 4  # beyond the time that it takes to stop
HOMEWARD_DELAY_S = 30.0  # in all
ESCAPES_M = (0.0, 12.0, 25.0, 45.0, 70.0, 100.0, 140.0)
ESCAPE_REVIEW_S = 2.0


class GiveWay:
    def __init__(self, mission: Mission, name: str, guidance: Guidance) -> None:
        self.traffic = Traffic(mission, name)
        self._airspace = mission.site.airspace(name)
        self._guidance = guidance
        self._flight = flight = mission.flight
        self._preview_steps = PREVIEW_S + math.ceil(flight.speed_mps / flight.acceleration_mps2)
        self._reviews, self._escapes = Every(REVIEW_S), Every(ESCAPE_REVIEW_S)
        self._delay_s = 0.0
        self._discs: dict[str, Disc] = {}
        self.reason = ""  # why the vehicle has left its course, if it has

    def stop(self) -> None:
        """For as long as the vehicle may not be moved."""
        self._guidance.divert(None)
        self._guidance.falls_back, self.reason = False, ""

    def step(self, time_s: float, own: Control, position_m: Vector, wind: Wind | None, home: Point | None) -> None:
        """`home` is given while the vehicle is on its way there."""
        guidance = self._guidance
        if not self._reviews.due(time_s):
            return
        discs = self.traffic.discs(time_s, own, wind)
        if home:
            self._delay_s += REVIEW_S * bool(self.reason or guidance.falls_back)
            discs = {name: disc for name, disc in discs.items() if clearance_m(home, [disc]) >= 0}
            if self._delay_s > HOMEWARD_DELAY_S:
                guidance.course.avoid([])
                self.stop()
                return
        self._avoid(discs)
        if descents := self._threats(self.traffic.descents(time_s, position_m, wind)):
            self._escape(time_s, descents)
        elif own is Control.HOLDING:
            self.reason = ""
            self._step_aside()
        else:
            guidance.divert(None)
            self.reason = ""
        guidance.falls_back = not self.reason and self._keeps_pace_with(self.traffic.moving(time_s, own))

    def _avoid(self, discs: dict[str, Disc]) -> None:
        """A disc that has hardly moved is left where it was, so that the way is not found again and again."""
        for name, disc in discs.items():
            old = self._discs.get(name)
            if old and old[1:] == disc[1:] and math.dist(old.centre, disc.centre) < SLACK_M / 2:
                discs[name] = old
        if discs != self._discs:
            self._discs = discs
            self._guidance.course.avoid(list(discs.values()))

    def _step_aside(self) -> None:
        guidance, discs = self._guidance, [disc for disc in self._discs.values() if disc.solid]
        if guidance.trajectory.at_rest:
            here = guidance.trajectory.position
            place = beside(here, here, discs, lambda point: self._airspace.is_clear(here, point))
            guidance.divert(None if place == here else place)

    def _keeps_pace_with(self, peers: list[tuple[Point, Point, Point]]) -> bool:
        """Whether it is flying along with one. It then waits until that one has drawn away."""
        trajectory = self._guidance.trajectory
        for position, velocity, stop in peers:
            if math.dist(stop, trajectory.braking_point) < APART_M:
                continue  # to wait would be to wait under it
            apart_m = math.dist(position, trajectory.position)
            if apart_m < KEPT_M and self._guidance.falls_back:
                return True
            if apart_m < KEPT_M - SLACK_M and math.dist(velocity, trajectory.velocity) < 0.6 * math.hypot(*velocity):
                return True
        return False

    def _threats(self, descents: list[Descent]) -> list[Descent]:
        """All of them, once one is in the way; and they stay so until none is left."""
        if not descents or self.reason:
            return descents
        discs = [disc for descent in descents for _, disc in descent.discs]
        ahead = self._guidance.trajectory.preview(1.0, self._preview_steps)
        return descents if any(clearance_m(point, discs) < 0 for point, _ in ahead) else []

    def _escape(self, time_s: float, descents: list[Descent]) -> None:
        guidance, timed = self._guidance, [entry for descent in descents for entry in descent.discs]
        discs = [disc for _, disc in timed] + [disc for disc in self._discs.values() if disc.solid]
        is_due = self._escapes.due(time_s)
        if not (self.reason and guidance.refuge) or (is_due and clearance_m(guidance.refuge, discs) < -SLACK_M):
            here, start = guidance.trajectory.position, guidance.trajectory.braking_point
            start = start if self._airspace.is_clear(here, start) else self._airspace.nearest_inside(here)
            places = list(dict.fromkeys(along(start, way, far_m) for far_m in ESCAPES_M for way in BEARINGS))
            places.sort(key=lambda place: self._risk(start, place, timed, discs))
            guidance.divert(next((place for place in places if self._airspace.is_clear(start, place)), start))
        self.reason = f"giving way to {' and '.join(descent.vehicle for descent in descents)}, which may be coming down"

    def _risk(self, start: Point, place: Point, timed: list[tuple[float, Disc]], discs: list[Disc]) -> float:
        """In metres: how deep the place is in a disc, how near the way there passes under a peer, and its length."""
        length_m = math.dist(start, place)
        way = (place[0] - start[0], place[1] - start[1])
        nearest_m = APART_M
        for after_s, disc in timed[:3]:
            share = min(max(after_s, 1.0) * self._flight.speed_mps / 2 / (length_m or 1.0), 1.0)
            nearest_m = min(nearest_m, math.dist(along(start, way, share), disc.centre))
        return max(-clearance_m(place, discs), 0.0) + 2 * (APART_M - nearest_m) + 0.1 * length_m
