"""Folds the fleet's events into what the page draws. The live view and the report both use it."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
from msgspec import Struct

from uav_search.belief.orders import AnyOrder, check_order, order_id
from uav_search.console.assessment import Advice, Assessment, Totals
from uav_search.console.changes import ChangeLog
from uav_search.console.clues import ClueList, ListedClue
from uav_search.console.finds import FindList, ListedFind
from uav_search.console.footprints import Footprints
from uav_search.console.heat import HeatPacker
from uav_search.console.tracks import TrackThinner
from uav_search.errors import InputError
from uav_search.events.core import Event, Health, Level, Notice
from uav_search.events.fleet import Sensing
from uav_search.events.orders import Assignment
from uav_search.events.paths import Path
from uav_search.events.search import BeliefMap, Clue, Effort, Intent, Verdict, Withdrawal
from uav_search.events.sensing import Finds
from uav_search.events.simulation import Mishap, TrueTargets
from uav_search.events.vehicle import Battery, CameraPose, FlightStatus, Phase, Pose, Waypoint
from uav_search.formats.incident.log import IncidentLog
from uav_search.formats.incident.migration import MIGRATED_LOOKS
from uav_search.formats.ros.topics import TOPICS
from uav_search.geo.rings import Point
from uav_search.mission.mission import Mission

MAX_TEXT = 400
MAX_NODES = 16  # a vehicle
MAX_RANGE_M = 1e6
CELLS_AHEAD = 8
CORNERS_AHEAD = 100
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

    @property
    def is_fault(self) -> bool:
        """Preflight's cautions are about the plan, and say nothing of how the flight went."""
        return self.level is not Level.OK and not self.text.startswith("preflight:")


class Picture:
    """Each entry's `at` is when it arrived, on the caller's clock, because vehicles' clocks need not agree."""

    def __init__(self, mission: Mission, heat_every_s: float = 0.0, heat_pixels: int = 40_000) -> None:
        self.shown = ChangeLog()
        self.totals = Totals()
        self.advice = Advice([], [])
        self.footprints = Footprints(mission)
        self.finds = FindList(mission)
        self.heard_s: dict[str, float] = {}
        self.flights: dict[str, FlightStatus] = {}  # the latest, but a landing stands until the next take-off
        self.poses: dict[str, dict[str, Any]] = {}
        self.clues = ClueList(mission)
        self.mishaps: list[str] = []
        self.log: list[LogLine] = []
        self.mission_s = 0.0  # by the latest report
        self._site = mission.site
        self._thinners = {name: TrackThinner() for name in mission.names}
        self._corners: dict[str, list[list[Point]]] = defaultdict(list)
        self._thumbnails: dict[str, bytes] = {}
        self._nodes: dict[str, set[str]] = defaultdict(set)
        self._strangers: set[str] = set()
        self._orders = set(self.clues.listed)
        self._logged: set[tuple[str, Notice]] = set()
        self._new_poses: dict[str, tuple[float, Pose]] = {}
        self._beliefs: dict[str, tuple[float, BeliefMap]] = {}
        grid = mission.site.grid
        self._cells = HeatPacker(grid.open_mask, grid.cell_size_m, grid.cell_size_m, heat_pixels)
        self._heat_every_s = heat_every_s
        self._heat_due_s = -math.inf
        self._belief_changed = False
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
            Path: self._path,
            Finds: self._finds,
            **dict.fromkeys((Clue, Effort, Withdrawal, Verdict, Assignment), self._order),
            TrueTargets: self._targets,
            Mishap: self._mishap,
        }
        if mission.sensor.camera and mission.sensor.camera.gimbal:
            self._folds[CameraPose] = self._camera_pose
        for clue in self.clues.listed.values():
            self._show_clue(clue)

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

    def recall(self, incident: IncidentLog, before_s: float, at_s: float) -> None:
        """Take the finds and orders that the log holds from before that time."""
        now_s = self.mission_s
        for vehicle, find in incident.finds_by_vehicle():
            if find.first_seen_s < before_s:
                self._finds(vehicle, Finds(now_s, (find,)), at_s)
        for self.mission_s, order in incident.orders():
            if self.mission_s < before_s and not order.order_id.startswith(MIGRATED_LOOKS):
                self._order("", order, at_s)
        self.mission_s = now_s

    def show(self, assessment: Assessment) -> None:
        self.totals = assessment.totals
        self.shown.update("fleet", "coverage", self.totals)
        for name, heat in assessment.heat.items():
            self.shown.update("heat", name, heat)
        if assessment.advice:
            self.advice = assessment.advice
            self.shown.update("advice", "", self.advice)

    def alert(self, subject: str, level: Level, text: str) -> None:
        """It stays over the map until it is given again as `OK`."""
        self.shown.update("alerts", subject, {"level": level, "text": text[:MAX_TEXT] if level else ""})

    def _log(self, vehicle: str, level: Level, text: str, at_s: float, time_s: float | None = None) -> None:
        self.log.append(LogLine(at_s, self.mission_s if time_s is None else time_s, vehicle, level, text[:MAX_TEXT]))
        self.shown.append("log", self.log[-1])

    def work_up(self, now_s: float) -> None:
        """Poses and the planners' map are worked out only when someone looks, so that their rate costs little."""
        self.work_up_poses()
        if self._belief_changed and now_s >= self._heat_due_s:
            self._belief_changed, self._heat_due_s = False, now_s + self._heat_every_s
            newest_s = max(at_s for at_s, _ in self._beliefs.values())
            maps = [belief.probability for at_s, belief in self._beliefs.values() if newest_s - at_s <= BELIEFS_AGREE_S]
            self.shown.put("heat", "planner", self._cells.probability(np.mean(maps, 0)))
            self.shown.put("fleet", "planner", {"at": newest_s})

    def work_up_poses(self) -> None:
        for vehicle, (at_s, pose) in self._new_poses.items():
            self.poses[vehicle] = self._describe_pose(pose, at_s)
            self.shown.put("pose", vehicle, self.poses[vehicle])
            if vehicle in self.flights and self.flights[vehicle].phase is Phase.SEARCHING:
                self.footprints.ask(vehicle, pose, self.poses[vehicle])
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
        if "task" in health.values:
            task = {key: health.values.get(key, "")[:MAX_TEXT] for key in ("task", "find")}
            self.shown.update("task", vehicle, task)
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
        self.shown.update("sensing", vehicle, {"on": sensing.on})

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

    def _path(self, vehicle: str, path: Path, at_s: float) -> None:
        corners = filter(_in_range, path.corners_m[:CORNERS_AHEAD])
        self.shown.update("path", vehicle, [(round(east_m), round(north_m)) for east_m, north_m in corners])

    def _camera_pose(self, vehicle: str, aim: CameraPose, at_s: float) -> None:
        if _in_range(aim.orientation):
            self.footprints.aim(vehicle, aim)

    def _finds(self, vehicle: str, finds: Finds, at_s: float) -> None:
        usable = [find for find in finds.finds if _in_range((find.east_m, find.north_m, find.error_radius_m))]
        self._show_finds(self.finds.add(vehicle, usable, at_s))

    def _show_finds(self, finds: list[ListedFind]) -> None:
        for find in finds:
            self.shown.put("finds", find.id, find)
            if (thumbnail := self.finds.finds[find.id].thumbnail_jpeg) != self._thumbnails.get(find.id, b""):
                self._thumbnails[find.id] = thumbnail
                self.shown.put("thumbnails", find.id, thumbnail)

    def _order(self, vehicle: str, order: AnyOrder, at_s: float) -> None:
        name = order_id(order)
        # With no id, a verdict may repeat an earlier one on purpose.
        if name in self._orders and (order.order_id or not isinstance(order, Verdict)):
            return
        try:
            check_order(self._site, order)
        except InputError:
            return  # the planners say why they refuse it
        self._orders.add(name)
        match order:
            case Clue() | Effort():
                words = self._show_clue(self.clues.add(name, order, self.mission_s))
            case Withdrawal():
                words = "withdrew " + self._show_clue(self.clues.withdraw(order.withdrawn_id))
            case Verdict():
                self._show_finds(self.finds.judge(order, at_s))
                words = f"find {order.find_id} is {order.status.value}"
            case Assignment():
                words = f"{order.vehicle} is to {order.task.value}" + f" (find {order.find_id})" * bool(order.find_id)
        self._log("", Level.OK, f"operator: {words}", at_s)

    def _show_clue(self, clue: ListedClue | None) -> str:
        if clue is None:
            return "something that is not known here"
        self.shown.put("clues", clue.id, clue)
        return f"{clue.label.lower()}, {clue.words}"

    def _mishap(self, vehicle: str, mishap: Mishap, at_s: float) -> None:
        self.mishaps.append(mishap.text[:MAX_TEXT])
        self._notice("", Notice(mishap.time_s, Level.ERROR, mishap.text), at_s)
        self.alert("mishap", Level.ERROR, mishap.text)

    def _targets(self, vehicle: str, targets: TrueTargets, at_s: float) -> None:
        self.shown.put("targets", "", [_point(*place) for place in targets.positions_m if _in_range(place)])


def reading_only(kinds: Collection[type[Event]]) -> dict[type[Event], float]:
    """For `Record.events`: these kinds, and no more poses and paths than a picture can show."""
    return {
        Pose: 1.0,
        CameraPose: 1.0,
        Path: 10.0,
        **{topic.event: math.inf for topic in TOPICS if topic.event not in kinds},
    }


def _point(east_m: float, north_m: float) -> tuple[float, float]:
    return round(east_m, 1), round(north_m, 1)


def _in_range(numbers: Iterable[float]) -> bool:
    return sum(map(abs, numbers)) < MAX_RANGE_M
