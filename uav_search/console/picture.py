"""Folds the fleet's events into what the page draws. The live view and the report both use it."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uav_search.console.board import Board, Changes
from uav_search.console.coverage import Coverage
from uav_search.console.tracks import Track
from uav_search.events.core import Event, Health, Level, Notice
from uav_search.events.fleet import Round, Sensing, SharedLooks
from uav_search.events.search import BeliefMap, Clue, FindStatus, Intent, Looks, Verdict
from uav_search.events.sensing import Find, Finds
from uav_search.events.simulation import TrueTargets
from uav_search.events.vehicle import Battery, FlightStatus, Pose, Waypoint
from uav_search.formats.ros.topics import TOPICS
from uav_search.mission.mission import Mission
from uav_search.perception.fleet_finds import FleetFinds

MAX_TEXT = 400
MAX_NODES = 16  # a vehicle
MAX_RANGE_M = 1e6
CELLS_AHEAD = 8
TOP_LEVEL = 100
MOVING_MPS = 0.5
BELIEFS_AGREE_S = 30.0  # a vehicle's belief leaves the fleet's average when it is this much older than the newest
MISMATCH = "The fleet is flying another area than this map shows. Start watch again with the fleet's mission file."


class Picture:
    """Each entry's `at` is when it arrived, on the caller's clock, because vehicles' clocks need not agree."""

    def __init__(self, mission: Mission, belief_every_s: float = 0.0) -> None:
        self.board = Board()
        self.coverage = Coverage(mission)
        self.heard_s: dict[str, float] = {}
        self.finds: dict[str, Find] = {}
        self.mission_s = 0.0  # by the latest report
        self._site = mission.site
        self._tracks = {name: Track() for name in mission.names}
        self._fleet_finds = FleetFinds()
        self._arrivals: dict[str, tuple[int, float]] = {}  # each find's number, and when it came
        self._nodes: dict[str, set[str]] = defaultdict(set)
        self._moves: dict[str, tuple[int, set[str]]] = {}
        self._strangers: set[str] = set()
        self._orders: set[str] = set()
        self._logged: set[tuple[str, Notice]] = set()
        self._poses: dict[str, tuple[float, Pose]] = {}  # not yet on the board
        self._beliefs: dict[str, tuple[float, BeliefMap]] = {}
        self._belief_every_s = belief_every_s
        self._belief_due_s = -math.inf
        self._belief_changed = False
        self._folds: dict[type[Event], Callable[[str, Any, float], None]] = {
            Pose: self._pose,
            FlightStatus: self._status,
            Battery: self._battery,
            Health: self._health,
            Notice: self._notice,
            Sensing: self._sensing,
            Round: self._round,
            Waypoint: self._waypoint,
            Intent: self._intent,
            BeliefMap: self._belief,
            Looks: self._looks,
            SharedLooks: self._looks,
            Finds: self._finds,
            Clue: self._clue,
            Verdict: self._verdict,
            TrueTargets: self._targets,
        }

    @property
    def kinds(self) -> set[type[Event]]:
        return set(self._folds)

    @property
    def mismatched(self) -> bool:
        return bool(self._strangers)

    def add(self, vehicle: str, event: Event, at_s: float) -> None:
        """`vehicle` is one of the mission's, "" for a fleet-wide event, or "fleet" for the recorder's health."""
        if fold := self._folds.get(type(event)):
            fold(vehicle, event, at_s)

    def _log(self, vehicle: str, level: Level, text: str, at_s: float, time_s: float | None = None) -> None:
        time_s = self.mission_s if time_s is None else time_s
        line = {"at": at_s, "time_s": time_s, "vehicle": vehicle, "level": level, "text": text[:MAX_TEXT]}
        self.board.append("log", line)

    def changes(self, since_version: int, now_s: float) -> Changes:
        """Poses and beliefs are worked up only here, so that their rate costs little."""
        for vehicle, (at_s, pose) in self._poses.items():
            self.board.put("pose", vehicle, self._describe_pose(pose, at_s))
        self._poses.clear()
        if self._belief_changed and now_s >= self._belief_due_s:
            self._belief_changed, self._belief_due_s = False, now_s + self._belief_every_s
            newest_s = max(at_s for at_s, _ in self._beliefs.values())
            maps = [belief.probability for at_s, belief in self._beliefs.values() if newest_s - at_s <= BELIEFS_AGREE_S]
            self.board.put("fleet", "belief", {"at": newest_s, **_packed(np.mean(maps, 0))})
        return self.board.since(since_version)

    def _pose(self, vehicle: str, pose: Pose, at_s: float) -> None:
        if _in_range((*pose.position_m, *pose.velocity_mps, *pose.orientation)):
            self._poses[vehicle] = (at_s, pose)
            for east_m, north_m, joined in self._tracks[vehicle].follow(*pose.position_m[:2], at_s):
                self.board.append(f"track/{vehicle}", (*_point(east_m, north_m), joined))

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
        shown = {
            "at": at_s,
            "phase": status.phase,
            "reason": status.reason[:MAX_TEXT],
            "airborne": status.airborne,
            "link_age_s": status.link_age_s and round(status.link_age_s, 1),
            "search_s": round(status.search_s, 0),
        }
        self.board.put("status", vehicle, shown)

    def _battery(self, vehicle: str, battery: Battery, at_s: float) -> None:
        if 0 <= battery.remaining <= 1:
            self.board.put("battery", vehicle, {"at": at_s, "remaining": round(battery.remaining, 3)})

    def _health(self, vehicle: str, health: Health, at_s: float) -> None:
        nodes, node = self._nodes[vehicle], health.node[:MAX_TEXT]
        if node not in nodes and len(nodes) == MAX_NODES:
            return
        nodes.add(node)
        message = health.message[:MAX_TEXT] if health.level else ""
        shown = {"at": at_s, "vehicle": vehicle, "node": node, "level": health.level, "message": message}
        self.board.put("health", f"{vehicle}/{node}", shown)
        if "site" in health.values and (health.values["site"] != self._site.fingerprint) != (
            vehicle in self._strangers
        ):
            self._strangers ^= {vehicle}
            self.board.put("fleet", "mismatch", MISMATCH if self._strangers else "")

    def _notice(self, vehicle: str, notice: Notice, at_s: float) -> None:
        # A vehicle repeats its recent notices to a listener that comes back.
        if (vehicle, notice) not in self._logged:
            self._logged.add((vehicle, notice))
            self._log(vehicle, notice.level, notice.text, at_s, notice.time_s)

    def _sensing(self, vehicle: str, sensing: Sensing, at_s: float) -> None:
        self.board.put("sensing", vehicle, {"on": sensing.on})

    def _round(self, vehicle: str, played: Round, at_s: float) -> None:
        # A round is played against each peer, and the moves can differ.
        number, moves = self._moves.get(vehicle, (None, set()))
        moves = moves if number == played.number else set()
        moves.add("C" if played.own == "C" else "rest" if played.rest else "D")
        self._moves[vehicle] = (played.number, moves)
        self.board.put("round", vehicle, {"moves": sorted(moves)})

    def _waypoint(self, vehicle: str, waypoint: Waypoint, at_s: float) -> None:
        if _in_range((waypoint.east_m, waypoint.north_m)):
            self.board.put("waypoint", vehicle, _point(waypoint.east_m, waypoint.north_m))

    def _intent(self, vehicle: str, intent: Intent, at_s: float) -> None:
        cells = filter(self._site.grid.is_open, intent.cells[:CELLS_AHEAD])
        self.board.put("intent", vehicle, [_point(*self._site.grid.centre(cell)) for cell in cells])

    def _belief(self, vehicle: str, belief: BeliefMap, at_s: float) -> None:
        if belief.probability.shape == self.coverage.prior.shape and np.isfinite(belief.probability).all():
            self._beliefs[vehicle] = (at_s, belief)
            self._belief_changed = True

    def _looks(self, vehicle: str, looks: Looks | SharedLooks, at_s: float) -> None:
        coverage = self.coverage
        cells = [look.cell for look in looks.observations if coverage.count(look)]
        for cell in cells:
            self.board.put("cells", str(cell), round(coverage.detection[cell], 3))
        if cells:
            totals = {"looked_at": round(coverage.looked_at, 4), "remaining": round(coverage.remaining, 4)}
            self.board.put("fleet", "coverage", totals)

    def _finds(self, vehicle: str, finds: Finds, at_s: float) -> None:
        usable = [find for find in finds.finds if _in_range((find.east_m, find.north_m, find.error_radius_m))]
        for find in self._fleet_finds.add(vehicle, usable):
            before = self.finds.get(find.id)
            self.finds[find.id] = find
            number, first_at_s = self._arrivals.setdefault(find.id, (len(self._arrivals) + 1, at_s))
            shown = {
                "at": first_at_s,
                "id": find.id,
                "number": number,
                "status": find.status,
                "weak": find.status is FindStatus.UNCONFIRMED and not find.confident,
                "point": _point(find.east_m, find.north_m),
                "wgs84": (round(find.latitude_deg, 6), round(find.longitude_deg, 6)),
                "mgrs": find.mgrs,
                "error_radius_m": round(abs(find.error_radius_m), 1),
                "confidence": round(find.confidence, 2),
                "moving": find.moving,
                "earlier_mgrs": find.earlier_mgrs,
                "sightings": find.sightings,
                "vehicles": find.vehicles,
                "first_seen_s": round(find.first_seen_s, 1),
                "last_seen_s": round(find.last_seen_s, 1),
            }
            self.board.put("finds", find.id, shown)
            if find.thumbnail_jpeg != (before.thumbnail_jpeg if before else b""):
                self.board.put("thumbnails", find.id, find.thumbnail_jpeg)

    def _clue(self, vehicle: str, clue: Clue, at_s: float) -> None:
        if _in_range((clue.east_m, clue.north_m, clue.radius_m)) and self._is_new(clue):
            self.board.append("clues", {"point": _point(clue.east_m, clue.north_m), "radius_m": abs(clue.radius_m)})
            latitude_deg, longitude_deg = self._site.frame.to_wgs84(clue.east_m, clue.north_m)
            place = f"within {clue.radius_m:.0f} m of {latitude_deg:.6f}, {longitude_deg:.6f}"
            self._log("", Level.OK, f"operator: a clue {place}", at_s)

    def _verdict(self, vehicle: str, verdict: Verdict, at_s: float) -> None:
        if self._is_new(verdict):
            self._log("", Level.OK, f"operator: find {verdict.find_id} is {verdict.status.value}", at_s)

    def _is_new(self, order: Clue | Verdict) -> bool:
        repeat = order.order_id in self._orders
        if order.order_id:
            self._orders.add(order.order_id)
        return not repeat

    def _targets(self, vehicle: str, targets: TrueTargets, at_s: float) -> None:
        self.board.put("targets", "", [_point(*place) for place in targets.positions_m if _in_range(place)])


def reading_only(kinds: Collection[type[Event]]) -> dict[type[Event], float]:
    """For `Record.events`: these kinds, and no more poses than a picture can show."""
    return {Pose: 1.0, **{topic.event: math.inf for topic in TOPICS if topic.event not in kinds}}


def _packed(probability: NDArray[np.float32]) -> dict[str, Any]:
    """A byte a cell: `TOP_LEVEL` times the square root of its share of the peak."""
    peak = max(float(probability.max()), 1e-30)
    levels = np.rint(TOP_LEVEL * np.sqrt(np.maximum(probability, 0) / peak))
    return {"peak": peak, "levels": levels.astype(np.uint8).tobytes()}


def _point(east_m: float, north_m: float) -> tuple[float, float]:
    return round(east_m, 1), round(north_m, 1)


def _in_range(numbers: Iterable[float]) -> bool:
    return sum(map(abs, numbers)) < MAX_RANGE_M
