"""Folds the fleet's events into what the page draws. The live view and the report both use it."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
from msgspec import Struct

from uav_search.console.changes import ChangeLog, Changes
from uav_search.console.coverage import Coverage
from uav_search.console.finds import FindList, ListedFind
from uav_search.console.heat import HeatPacker
from uav_search.console.tracks import TrackThinner
from uav_search.events.core import Event, Health, Level, Notice
from uav_search.events.fleet import Sensing, SharedLooks
from uav_search.events.search import BeliefMap, Clue, Intent, Looks, Verdict
from uav_search.events.sensing import Finds
from uav_search.events.simulation import Mishap, TrueTargets
from uav_search.events.vehicle import Battery, FlightStatus, Phase, Pose, Waypoint
from uav_search.formats.ros.topics import TOPICS
from uav_search.geo.rings import Point
from uav_search.mission.mission import Mission

MAX_TEXT = 400
MAX_NODES = 16  # a vehicle
MAX_RANGE_M = 1e6
CELLS_AHEAD = 8
MOVING_MPS = 0.5
BELIEFS_AGREE_S = 30.0  # a vehicle's belief leaves the fleet's average when it is this much older than the newest
MISMATCH = "The fleet is flying another area than this map shows. Start watch again with the fleet's mission file."
_BEFORE_FLIGHT = (Phase.CONNECTING, Phase.WAITING)
_FINAL = (Phase.LANDED, Phase.FAILED)


class LogLine(Struct):
    at: float
    time_s: float  # by the clock of whoever said it
    vehicle: str
    level: Level
    text: str


class Picture:
    """Each entry's `at` is when it arrived, on the caller's clock, because vehicles' clocks need not agree."""

    def __init__(self, mission: Mission, heat_every_s: float = 0.0, heat_pixels: int = 40_000) -> None:
        self.shown = ChangeLog()
        self.coverage = Coverage(mission)
        self.finds = FindList(mission)
        self.heard_s: dict[str, float] = {}
        self.flights: dict[str, FlightStatus] = {}  # the latest, but a landing stands until the next take-off
        self.poses: dict[str, dict[str, Any]] = {}
        self.clues: dict[str, dict[str, Any]] = {}
        self.mishaps: list[str] = []
        self.log: list[LogLine] = []
        self.mission_s = 0.0  # by the latest report
        self._site = mission.site
        self._thinners = {name: TrackThinner() for name in mission.names}
        self._corners: dict[str, list[list[Point]]] = defaultdict(list)
        self._thumbnails: dict[str, bytes] = {}
        self._nodes: dict[str, set[str]] = defaultdict(set)
        self._strangers: set[str] = set()
        self._orders: set[str] = set()
        self._logged: set[tuple[str, Notice]] = set()
        self._new_poses: dict[str, tuple[float, Pose]] = {}
        self._beliefs: dict[str, tuple[float, BeliefMap]] = {}
        grid = mission.site.grid
        self._cells = HeatPacker(grid.open_mask, grid.cell_size_m, grid.cell_size_m, heat_pixels)
        self._heat_every_s = heat_every_s
        self._heat_due_s = -math.inf
        self._belief_changed, self._coverage_changed = False, True
        self._folds: dict[type[Event], Callable[[str, Any, float], None]] = {
            Pose: self._pose,
            FlightStatus: self._status,
            Battery: self._battery,
            Health: self._health,
            Notice: self._notice,
            Sensing: self._sensing,
            Waypoint: self._waypoint,
            Intent: self._intent,
            BeliefMap: self._belief,
            Looks: self._looks,
            SharedLooks: self._looks,
            Finds: self._finds,
            Clue: self._clue,
            Verdict: self._verdict,
            TrueTargets: self._targets,
            Mishap: self._mishap,
        }

    @property
    def kinds(self) -> set[type[Event]]:
        return set(self._folds)

    @property
    def mismatched(self) -> bool:
        return bool(self._strangers)

    @property
    def all_down(self) -> bool:
        """A flight has ended, and no vehicle that was heard is still in one."""
        phases = {status.phase for status in self.flights.values()}
        in_the_air = any(status.airborne and status.phase not in _FINAL for status in self.flights.values())
        return bool(phases.intersection(_FINAL)) and phases.issubset(_BEFORE_FLIGHT + _FINAL) and not in_the_air

    @property
    def tracks(self) -> dict[str, list[list[Point]]]:
        """Each vehicle's unbroken lines, up to where it was last shown."""
        lines = {name: self._corners[name] for name in self.poses}
        return {name: [*own[:-1], [*own[-1], self.poses[name]["point"]]] for name, own in lines.items()}

    def add(self, vehicle: str, event: Event, at_s: float) -> None:
        """`vehicle` is one of the mission's, "" for a fleet-wide event, or "fleet" for the recorder's health."""
        if fold := self._folds.get(type(event)):
            fold(vehicle, event, at_s)

    def alert(self, subject: str, level: Level, text: str) -> None:
        """It stays over the map until it is given again as `OK`."""
        self.shown.put("alerts", subject, {"level": level, "text": text[:MAX_TEXT] if level else ""})

    def _log(self, vehicle: str, level: Level, text: str, at_s: float, time_s: float | None = None) -> None:
        self.log.append(LogLine(at_s, self.mission_s if time_s is None else time_s, vehicle, level, text[:MAX_TEXT]))
        self.shown.append("log", self.log[-1])

    def changes(self, since_version: int, now_s: float) -> Changes:
        self.work_up(now_s)
        return self.shown.since(since_version)

    def work_up(self, now_s: float) -> None:
        """Poses and heat maps are worked out only when someone looks, so that their rate costs little."""
        self.work_up_poses()
        if now_s < self._heat_due_s or not (self._belief_changed or self._coverage_changed):
            return
        self._heat_due_s = now_s + self._heat_every_s
        if self._belief_changed:
            newest_s = max(at_s for at_s, _ in self._beliefs.values())
            maps = [belief.probability for at_s, belief in self._beliefs.values() if newest_s - at_s <= BELIEFS_AGREE_S]
            self.shown.put("heat", "planner", self._cells.probability(np.mean(maps, 0)))
            self.shown.put("fleet", "planner", {"at": newest_s})
        if self._coverage_changed:
            for name, heat in self.coverage.heat_maps(self._cells.max_pixels).items():
                self.shown.put("heat", name, heat)
            totals = {"looked_at": round(self.coverage.looked_at, 4), "remaining": round(self.coverage.remaining, 4)}
            self.shown.put("fleet", "coverage", totals)
        self._belief_changed = self._coverage_changed = False

    def work_up_poses(self) -> None:
        for vehicle, (at_s, pose) in self._new_poses.items():
            self.poses[vehicle] = self._describe_pose(pose, at_s)
            self.shown.put("pose", vehicle, self.poses[vehicle])
        self._new_poses.clear()

    def _pose(self, vehicle: str, pose: Pose, at_s: float) -> None:
        if _in_range((*pose.position_m, *pose.velocity_mps, *pose.orientation)):
            self._new_poses[vehicle] = (at_s, pose)
            for east_m, north_m, joined in self._thinners[vehicle].follow(*pose.position_m[:2], at_s):
                if not joined:
                    self._corners[vehicle].append([])
                self._corners[vehicle][-1].append((east_m, north_m))
                self.shown.append(f"track/{vehicle}", (*_point(east_m, north_m), joined))

    def _describe_pose(self, pose: Pose, at_s: float) -> dict[str, Any]:
        (east_m, north_m, up_m), (x, y, z, w) = pose.position_m, pose.orientation
        speed_mps = math.hypot(*pose.velocity_mps[:2])
        # A multicopter need not face the way it flies, and the way it flies is what the operator wants.
        nose = (1 - 2 * (y * y + z * z), 2 * (w * z + x * y))
        towards_east, towards_north = pose.velocity_mps[:2] if speed_mps > MOVING_MPS else nose
        return {
            "at": at_s,
            "point": _point(east_m, north_m),
            "wgs84": [round(angle_deg, 6) for angle_deg in self._site.frame.to_wgs84(east_m, north_m)],
            "height_m": round(up_m - self._site.ground.up_m(east_m, north_m)),
            "speed_mps": round(speed_mps, 1),
            "course_enu_deg": round(math.degrees(math.atan2(towards_north, towards_east))),
        }

    def _status(self, vehicle: str, status: FlightStatus, at_s: float) -> None:
        self.mission_s = status.time_s
        self.heard_s[vehicle] = at_s
        landed = vehicle in self.flights and self.flights[vehicle].phase is Phase.LANDED
        if not (landed and status.phase in _BEFORE_FLIGHT and not status.airborne):
            self.flights[vehicle] = status
        shown = {
            "at": at_s,
            "phase": status.phase,
            "reason": status.reason[:MAX_TEXT],
            "airborne": status.airborne,
            "link_age_s": status.link_age_s and round(status.link_age_s, 1),
            "search_s": round(status.search_s, 0),
        }
        self.shown.put("status", vehicle, shown)

    def _battery(self, vehicle: str, battery: Battery, at_s: float) -> None:
        if 0 <= battery.remaining <= 1:
            self.shown.put("battery", vehicle, {"at": at_s, "remaining": round(battery.remaining, 3)})

    def _health(self, vehicle: str, health: Health, at_s: float) -> None:
        nodes, node = self._nodes[vehicle], health.node[:MAX_TEXT]
        if node not in nodes and len(nodes) == MAX_NODES:
            return
        nodes.add(node)
        message = health.message[:MAX_TEXT] if health.level else ""
        shown = {"at": at_s, "vehicle": vehicle, "node": node, "level": health.level, "message": message}
        self.shown.put("health", f"{vehicle}/{node}", shown)
        if "site" in health.values and (health.values["site"] != self._site.fingerprint) != (
            vehicle in self._strangers
        ):
            self._strangers ^= {vehicle}
            self.alert("mismatch", Level.ERROR, MISMATCH if self._strangers else "")

    def _notice(self, vehicle: str, notice: Notice, at_s: float) -> None:
        # A vehicle repeats its recent notices to a listener that comes back.
        if (vehicle, notice) not in self._logged:
            self._logged.add((vehicle, notice))
            self._log(vehicle, notice.level, notice.text, at_s, notice.time_s)

    def _sensing(self, vehicle: str, sensing: Sensing, at_s: float) -> None:
        self.shown.put("sensing", vehicle, {"on": sensing.on})

    def _waypoint(self, vehicle: str, waypoint: Waypoint, at_s: float) -> None:
        if _in_range((waypoint.east_m, waypoint.north_m)):
            self.shown.put("waypoint", vehicle, _point(waypoint.east_m, waypoint.north_m))

    def _intent(self, vehicle: str, intent: Intent, at_s: float) -> None:
        cells = filter(self._site.grid.is_open, intent.cells[:CELLS_AHEAD])
        self.shown.put("intent", vehicle, [_point(*self._site.grid.centre(cell)) for cell in cells])

    def _belief(self, vehicle: str, belief: BeliefMap, at_s: float) -> None:
        if belief.probability.shape == self._cells.inside.shape and np.isfinite(belief.probability).all():
            self._beliefs[vehicle] = (at_s, belief)
            self._belief_changed = True

    def _looks(self, vehicle: str, looks: Looks | SharedLooks, at_s: float) -> None:
        for look in looks.observations:
            self._coverage_changed |= self.coverage.count(look)

    def _finds(self, vehicle: str, finds: Finds, at_s: float) -> None:
        usable = [find for find in finds.finds if _in_range((find.east_m, find.north_m, find.error_radius_m))]
        self._show_finds(self.finds.add(vehicle, usable, at_s))

    def _show_finds(self, finds: list[ListedFind]) -> None:
        for find in finds:
            self.shown.put("finds", find.id, find)
            if (thumbnail := self.finds.finds[find.id].thumbnail_jpeg) != self._thumbnails.get(find.id, b""):
                self._thumbnails[find.id] = thumbnail
                self.shown.put("thumbnails", find.id, thumbnail)

    def _clue(self, vehicle: str, clue: Clue, at_s: float) -> None:
        if _in_range((clue.east_m, clue.north_m, clue.radius_m)) and self._is_new(clue):
            key = clue.order_id or str(len(self.clues))
            self.clues[key] = {"point": _point(clue.east_m, clue.north_m), "radius_m": abs(clue.radius_m)}
            self.shown.put("clues", key, self.clues[key])
            place = f"within {clue.radius_m:.0f} m of {self._site.frame.describe(clue.east_m, clue.north_m)}"
            self._log("", Level.OK, f"operator: a clue {place}", at_s)

    def _verdict(self, vehicle: str, verdict: Verdict, at_s: float) -> None:
        if self._is_new(verdict):
            self._show_finds(self.finds.judge(verdict, at_s))
            self._log("", Level.OK, f"operator: find {verdict.find_id} is {verdict.status.value}", at_s)

    def _is_new(self, order: Clue | Verdict) -> bool:
        repeat = order.order_id in self._orders
        if order.order_id:
            self._orders.add(order.order_id)
        return not repeat

    def _mishap(self, vehicle: str, mishap: Mishap, at_s: float) -> None:
        self.mishaps.append(mishap.text[:MAX_TEXT])
        self._notice("", Notice(mishap.time_s, Level.ERROR, mishap.text), at_s)
        self.alert("mishap", Level.ERROR, mishap.text)

    def _targets(self, vehicle: str, targets: TrueTargets, at_s: float) -> None:
        self.shown.put("targets", "", [_point(*place) for place in targets.positions_m if _in_range(place)])


def reading_only(kinds: Collection[type[Event]]) -> dict[type[Event], float]:
    """For `Record.events`: these kinds, and no more poses than a picture can show."""
    return {Pose: 1.0, **{topic.event: math.inf for topic in TOPICS if topic.event not in kinds}}


def _point(east_m: float, north_m: float) -> tuple[float, float]:
    return round(east_m, 1), round(north_m, 1)


def _in_range(numbers: Iterable[float]) -> bool:
    return sum(map(abs, numbers)) < MAX_RANGE_M
