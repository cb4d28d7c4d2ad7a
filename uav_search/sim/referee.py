"""Names crashes, collisions and breaches from where the simulated aircraft really are. It never hears the software."""

import math
from collections.abc import Mapping
from itertools import combinations

from uav_search.events.autopilot import Vector
from uav_search.events.core import Level, Notice
from uav_search.events.simulation import Mishap, MishapKind
from uav_search.events.vehicle import Pose
from uav_search.geo.rings import Interior
from uav_search.mission.site import Site

AIRBORNE_M, TOUCHING_M = 1.0, 0.5  # above the ground
HARD_DESCENT_MPS, HARD_SLIDE_MPS = 3.0, 2.0  # a landing is slower than both
COLLISION_M = 1.5  # between the centres of two multicopters whose rotors touch


class Referee:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._last: dict[str, Pose] = {}
        self._airborne: set[str] = set()
        self._breaching: set[str] = set()
        self._collided: set[tuple[str, str]] = set()

    def watch(self, poses: Mapping[str, Pose]) -> list[Mishap]:
        """Take the newest true poses."""
        mishaps = [mishap for name, pose in poses.items() if (mishap := self._alone(name, pose))]
        mishaps += (mishap for pair in combinations(poses, 2) if (mishap := self._together(pair, poses)))
        self._last.update(poses)
        return mishaps

    def _alone(self, name: str, pose: Pose) -> Mishap | None:
        site, (east_m, north_m, up_m) = self._site, pose.position_m
        height_m = up_m - site.ground.up_m(east_m, north_m)
        if height_m > AIRBORNE_M:
            self._airborne.add(name)
        elif height_m < TOUCHING_M and name in self._airborne:
            self._airborne.remove(name)
            east_mps, north_mps, up_mps = velocity_mps = self._last[
                name
            ].velocity_mps  # the ground has stopped it since
            if -up_mps > HARD_DESCENT_MPS or math.hypot(east_mps, north_mps) > HARD_SLIDE_MPS:
                what = f"{name} hit the ground at {math.hypot(*velocity_mps):.1f} m/s"
                return self._mishap(MishapKind.CRASH, (name,), pose, what)
        if not site.breaches((east_m, north_m)):
            self._breaching.discard(name)
        elif name in self._airborne and name not in self._breaching:
            self._breaching.add(name)
            return self._breach(name, pose)
        return None

    def _breach(self, name: str, pose: Pose) -> Mishap:
        site = self._site
        names = [f"the no-fly zone {zone.name!r}" if zone.name else "a no-fly zone" for zone in site.area.no_fly]
        for index, ring in enumerate(site.no_fly):
            if Interior([ring]).contains(pose.position_m[:2]):
                zone = names[index] if index < len(names) else "a blocked cell"
                return self._mishap(MishapKind.ZONE_BREACH, (name,), pose, f"{name} entered {zone}")
        return self._mishap(MishapKind.FENCE_BREACH, (name,), pose, f"{name} left the fence")

    def _together(self, pair: tuple[str, str], poses: Mapping[str, Pose]) -> Mishap | None:
        one, other = pair
        if pair in self._collided or self._airborne.isdisjoint(pair):
            return None
        one_was, other_was = (self._last.get(name, poses[name]).position_m for name in pair)
        apart_m = _closest_m(one_was, other_was, poses[one].position_m, poses[other].position_m)
        if apart_m >= COLLISION_M:
            return None
        self._collided.add(pair)
        return self._mishap(MishapKind.COLLISION, pair, poses[one], f"{one} and {other} came within {COLLISION_M:g} m")

    def _mishap(self, kind: MishapKind, names: tuple[str, ...], pose: Pose, what: str) -> Mishap:
        text = f"{kind.value}: {what}, at {self._site.frame.describe(*pose.position_m[:2])}"
        return Mishap(pose.time_s, kind, names, pose.position_m, text)


def notice_of(mishap: Mishap) -> Notice:
    return Notice(mishap.time_s, Level.ERROR, mishap.text)


def _closest_m(one_was: Vector, other_was: Vector, one: Vector, other: Vector) -> float:
    """Between two that moved in straight lines. Head on, they can pass through each other between two looks."""
    if (apart_m := math.dist(one, other)) > COLLISION_M + math.dist(one, one_was) + math.dist(other, other_was):
        return apart_m
    start = [a - b for a, b in zip(one_was, other_was, strict=True)]
    change = [a - b - c for a, b, c in zip(one, other, start, strict=True)]
    share = -sum(a * b for a, b in zip(start, change, strict=True)) / (sum(b * b for b in change) or 1.0)
    return math.hypot(*(a + b * min(max(share, 0.0), 1.0) for a, b in zip(start, change, strict=True)))
