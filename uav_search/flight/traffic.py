"""What the peers' beacons say of the ground to keep away from."""

import math
from typing import NamedTuple

from uav_search.events.autopilot import Vector, Wind
from uav_search.events.fleet import Beacon, Control, PeerBeacon
from uav_search.flight.discs import Disc
from uav_search.geo.rings import Point
from uav_search.mission.failsafe_room import stopping_m
from uav_search.mission.mission import Mission
from uav_search.mission.site import LAUNCH_ERROR_M

APART_M = 15.0  # over the ground
KEPT_M = APART_M + 4.0  # for setpoints, which leaves room for both vehicles' errors
FRESH_S = 4.0  # an older beacon no longer says where the peer is
RETURNED_S = 30.0  # by then a silent peer whose failsafe is Return has left its last place
PARKED_MPS = 1.5
ARRIVING_S = 8.0  # a stop that is farther off than this is not kept free yet
SINKING_MPS = 0.3
OVERHEAD_M = 20.0  # a peer that is higher than this above us has not begun to come down on us
# With no position, PX4 levels the vehicle and descends. It coasts to a halt in the air, and goes with the wind.
BLIND_DESCENT_MPS, COASTING_S, STRAYING_MPS = 0.7, 3.5, 1.5
PASSED_S = 6.0  # allowed for a blind descent that starts late


class Descent(NamedTuple):
    """Where a peer that is coming down may be, from now until it has passed our height."""

    vehicle: str
    discs: list[tuple[float, Disc]]  # seconds from now, and the ground to be clear of by then


class Traffic:
    def __init__(self, mission: Mission, name: str) -> None:
        self._site = site = mission.site
        self._flight = mission.flight
        self._layer_m = site.layers_m[name]
        self._silence_kept_s = {
            other: RETURNED_S if site.failsafes[other].returns else mission.flight.endurance_s
            for other in mission.names
            if site.layers_m[other] > self._layer_m
        }
        self.beacons: dict[str, Beacon] = {}

    def hear(self, heard: PeerBeacon) -> None:
        beacon = heard.beacon
        if beacon is None or not math.isfinite(beacon.time_s + sum(beacon.position_m + beacon.velocity_mps)):
            self.beacons.pop(heard.vehicle, None)
        elif heard.vehicle in self._site.layers_m:
            self.beacons[heard.vehicle] = beacon

    def discs(self, time_s: float, own: Control, wind: Wind | None) -> dict[str, Disc]:
        """Per peer that has the right of way, where it stands or is about to."""
        discs = {}
        for name, beacon in self.beacons.items():
            age_s, here = abs(time_s - beacon.time_s), beacon.position_m[:2]
            if beacon.control is Control.ADRIFT:
                height_m = beacon.position_m[2] - self._site.ground.up_m(*here)
                if age_s < height_m / BLIND_DESCENT_MPS + RETURNED_S:
                    discs[name] = Disc(self._reach(beacon, age_s, wind).centre, KEPT_M, solid=True)
            elif age_s > FRESH_S:
                # Its autopilot may be holding there, and will land there when the battery is low.
                if age_s < self._silence_kept_s.get(name, 0.0):
                    speed_mps = math.hypot(*beacon.velocity_mps[:2])
                    run_on_s = stopping_m(speed_mps) / max(speed_mps, PARKED_MPS)
                    discs[name] = Disc(_ahead(beacon, run_on_s), KEPT_M + speed_mps, solid=True)
            elif self._yields_to(name, beacon, own):
                to_go_m = math.dist(here, beacon.stop_m)
                if to_go_m <= ARRIVING_S * self._flight.speed_mps:
                    discs[name] = Disc(beacon.stop_m, KEPT_M, solid=to_go_m < KEPT_M / 4)
        return {name: disc for name, disc in discs.items() if not self._is_in_column(name, disc.centre)}

    def moving(self, time_s: float, own: Control) -> list[tuple[Point, Point, Point]]:
        """The position, the velocity and the stop of each peer that is under way and has the right of way."""
        return [
            (_ahead(beacon, time_s - beacon.time_s), beacon.velocity_mps[:2], beacon.stop_m)
            for name, beacon in self.beacons.items()
            if abs(time_s - beacon.time_s) <= FRESH_S
            and beacon.control is not Control.ADRIFT
            and math.hypot(*beacon.velocity_mps[:2]) > min(PARKED_MPS, self._flight.speed_mps / 2)
            and self._yields_to(name, beacon, own)
        ]

    def descents(self, time_s: float, position_m: Vector, wind: Wind | None) -> list[Descent]:
        descents = []
        for name, beacon in self.beacons.items():
            age_s, above_m = abs(time_s - beacon.time_s), beacon.position_m[2] - position_m[2]
            is_adrift, sinking_mps = beacon.control is Control.ADRIFT, -beacon.velocity_mps[2]
            if is_adrift:
                sinking_mps = BLIND_DESCENT_MPS
            elif beacon.control is not Control.RELEASED or self._is_in_column(name, beacon.position_m[:2]):
                continue
            to_pass_m = above_m + self._flight.separation_m
            if sinking_mps < SINKING_MPS or to_pass_m < 0 or above_m - sinking_mps * age_s > OVERHEAD_M:
                continue
            left_s = to_pass_m / sinking_mps + PASSED_S * is_adrift - age_s
            if left_s > 0:
                times_s = [left_s * step / 4 for step in range(5)]
                descents.append(Descent(name, [(t, self._reach(beacon, age_s + t, wind)) for t in times_s]))
        return descents

    def _reach(self, beacon: Beacon, age_s: float, wind: Wind | None) -> Disc:
        coasted_s = COASTING_S * (1 - math.exp(-age_s / COASTING_S))
        east_m, north_m = _ahead(beacon, coasted_s)
        if beacon.control is not Control.ADRIFT:
            return Disc((east_m, north_m), KEPT_M)
        blown_s = age_s - coasted_s
        if wind is None:
            return Disc((east_m, north_m), KEPT_M + max(self._flight.headwind_mps, STRAYING_MPS) * blown_s)
        blown = east_m + wind.east_mps * blown_s, north_m + wind.north_mps * blown_s
        return Disc(blown, KEPT_M + STRAYING_MPS * blown_s)

    def _yields_to(self, name: str, beacon: Beacon, own: Control) -> bool:
        """Between equals the lower one yields: it is the one that could be landed on."""
        return (beacon.control, -self._site.layers_m[name]) < (own, -self._layer_m)

    def _is_in_column(self, name: str, point: Point) -> bool:
        return math.dist(point, self._site.launch_points[name]) <= LAUNCH_ERROR_M + 1.0


def _ahead(beacon: Beacon, time_s: float) -> Point:
    (east_m, north_m, _), (east_mps, north_mps, _) = beacon.position_m, beacon.velocity_mps
    return east_m + east_mps * time_s, north_m + north_mps * time_s
