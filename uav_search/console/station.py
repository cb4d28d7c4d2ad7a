"""The ground station: the live picture, and what the operator asks of the fleet."""

import asyncio
import math
import secrets
import time
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from uav_search.belief.clues import MISSION_CLUE
from uav_search.belief.orders import AnyOrder, check_order, clue_doubt
from uav_search.console.archive import Archive
from uav_search.console.assessment import Assessment, assess
from uav_search.console.ground import Ground
from uav_search.console.orders import Orders, subject_of
from uav_search.console.outcome import describe_outcome
from uav_search.console.picture import MAX_TEXT, MISMATCH, Picture, reading_only
from uav_search.console.setting import describe_setting
from uav_search.errors import InputError
from uav_search.events.core import Event, Health, Level, Notice
from uav_search.events.orders import Assignment, Task
from uav_search.events.search import Clue, Effort, FindStatus, OrderAck, Verdict, Withdrawal
from uav_search.events.sensing import Find, Finds
from uav_search.events.sweeps import Sweep
from uav_search.events.vehicle import Command, FlightStatus
from uav_search.formats.incident.migration import MIGRATED_LOOKS
from uav_search.formats.incident.opening import read_incident
from uav_search.geo.coordinates import parse_position

FARTHEST_CLUE_M = 50_000.0  # beyond the area's edge
HEAT_EVERY_S = 1.0
HEAT_PIXELS = 60_000
DRIFT_SHOWS_S = 20.0  # with no news, only a target's own movement changes the belief
MISSED_S = 10.0
MISSED = "watch did not hear part of this search, so tracks and searched ground may be missing here"


class Fleet(Protocol):
    async def command(self, vehicle: str, command: Command) -> tuple[bool, str]:
        """Whether the vehicle accepted, and its words. It returns within seconds, answered or not."""

    def publish(self, order: AnyOrder) -> None: ...


class GroundStation:
    def __init__(self, archive: Archive, fleet: Fleet | None, clock: Callable[[], float] = time.monotonic) -> None:
        """With no `fleet`, the run has ended."""
        self.archive = archive
        self.mission = mission = archive.mission
        self.picture = Picture(mission, HEAT_EVERY_S, HEAT_PIXELS)
        self.setting = describe_setting(mission, Ground(mission), archive.run, speed=archive.run.speed)
        self.clock = clock
        self.asked_s: float | None = None  # when a page last asked for changes
        self._fleet = fleet
        self._orders = Orders(mission.names, archive.run.speed)
        self._heard: set[str] = set()
        self._incident = read_incident(archive.folder)  # a copy in memory, which tells news from repeats
        self._belief = self._incident.belief()  # touched only by `assess`, on another thread
        self._news: list[tuple[Event, float]] = []
        self._assessing = asyncio.Lock()
        self._assessed_s = -math.inf
        self._sorties = 0
        self._dated = (0.0, clock())  # a mission time, and the clock's time then
        self._epoch = secrets.token_hex(8)  # tells a page that the server it knew has gone

    @property
    def kinds(self) -> set[type[Event]]:
        return self.picture.kinds | {OrderAck, Sweep}

    @property
    def ended(self) -> bool:
        return self._fleet is None

    @property
    def mission_s(self) -> float:
        """Now, by the fleet's clock."""
        return self._dated[0] + (self.clock() - self._dated[1]) * self.archive.run.speed

    def end(self) -> None:
        """The run has stopped, however its vehicles were left."""
        self._fleet = None
        for delivery in self._orders.pending():
            self._show_delivery(delivery.order.order_id, delivery.given_s)

    async def catch_up(self, mission_s: float) -> None:
        """Take in the record so far, with the orders that it shows to be still on their way. `mission_s` is now."""
        kinds = self.kinds - {Health, Finds, Sweep}  # the incident log has the last two
        past = await asyncio.to_thread(list, self.archive.record.events(reading_only(kinds)))
        now_s, mission_s = self.clock(), max([mission_s, *(time_s for time_s, _, _ in past[-1:])])
        self._dated = mission_s, now_s
        self.picture.mission_s = self.archive.run.started_mission_s
        self.picture.recall(self._incident, math.inf, now_s)
        for time_s, vehicle, event in past:
            self._take(vehicle, event, now_s - (mission_s - time_s) / self.archive.run.speed, time_s)
        # A real fleet that flies an edited mission has a new record, and may still lack an order from the old one.
        for time_s, order in [] if self.archive.run.simulated else self._incident.orders():
            if not order.order_id.startswith((MISSION_CLUE, MIGRATED_LOOKS)):
                self._orders.give(order, now_s - (mission_s - time_s))
        await self.assess()

    def hear(self, vehicle: str, event: Event) -> None:
        if isinstance(event, FlightStatus) and vehicle not in self._heard:
            known = self.picture.flights.get(vehicle)
            if event.search_s > (known.search_s if known else 0.0) + MISSED_S * self.archive.run.speed:
                self.hear(vehicle, Notice(event.time_s, Level.WARN, MISSED))
            self._heard.add(vehicle)
        if isinstance(event, FlightStatus):
            self._dated = event.time_s, self.clock()
        self.archive.add(vehicle, event)
        self._take(vehicle, event, self.clock(), self.mission_s)

    async def assess(self) -> None:
        """Bring the maps and tables up to date. It can take a second, and holds up nothing else meanwhile."""
        async with self._assessing:
            time_s = max(self.picture.mission_s, self._incident.last_s) if self.ended else self.mission_s
            if not self._news and abs(time_s - self._assessed_s) < DRIFT_SHOWS_S:
                return
            news, self._news, self._assessed_s = self._news, [], time_s

            def work() -> Assessment:
                for event, given_s in news:
                    self._belief.add(event, given_s)
                return assess(self._belief, self.mission, time_s, HEAT_PIXELS)

            self.picture.show(await asyncio.to_thread(work))
            self._sorties = len(self._incident.sorties())

    def update(self, epoch: str, version: int) -> dict[str, Any]:
        """What a page that has seen this much lacks."""
        now_s, known = self.clock(), epoch == self._epoch
        self.asked_s = now_s
        self.picture.work_up(now_s)
        self.picture.footprints.fill()
        self._show_result()
        changes = self.picture.shown.since(version if known else 0)
        return {"epoch": self._epoch, "now": now_s, "setting": None if known else self.setting, "changes": changes}

    def repeat_orders(self) -> None:
        now_s = self.clock()
        live = [name for name, at_s in self.picture.heard_s.items() if now_s - at_s <= self.setting["stale_s"]]
        for delivery in self._orders.expire(now_s):
            self._show_delivery(delivery.order.order_id, now_s)
        if self._fleet:
            for order in self._orders.due(live, now_s):
                self._fleet.publish(order)

    async def command(self, command: Command, vehicles: Sequence[str]) -> list[dict[str, Any]]:
        """Ask all at once, so that a silent vehicle delays no other."""

        async def ask(name: str) -> dict[str, Any]:
            accepted, words = await self._fleet.command(name, command) if self._fleet else (False, "the run has ended")
            return {"vehicle": name, "accepted": accepted, "words": words[:MAX_TEXT]}

        return await asyncio.gather(*map(ask, self.mission.select(*vehicles)))

    async def judge(self, find_id: str, status: FindStatus) -> None:
        find = self._find(find_id)
        await self._give(Verdict(find.id, status, find.east_m, find.north_m, _new_id()))

    async def add_clue(self, position: str, radius_m: float, age_s: float, speed_mps: float, checked: bool) -> str:
        """Gives the reason to doubt a clue that has not been `checked`, and then sends nothing."""
        if self.picture.mismatched:
            raise InputError(MISMATCH)
        site, clue = self.mission.site, Clue(*self.locate(position), radius_m, age_s, speed_mps, order_id=_new_id())
        check_order(site, clue)
        # An old clue of a walker can be far off and within reach, and is still more likely to be mistyped.
        distance_m = site.distance_m((clue.east_m, clue.north_m))
        outside = f"it is {distance_m / 1000:,.1f} km from the area" * (distance_m > radius_m + site.grid.cell_size_m)
        if not checked and (doubt := clue_doubt(site, clue) or outside):
            return doubt
        await self._give(clue)
        return ""

    async def withdraw(self, withdrawn_id: str) -> None:
        if withdrawn_id not in self.picture.clues.listed:
            raise InputError(f"there is no clue {withdrawn_id!r}")
        await self._give(Withdrawal(withdrawn_id, _new_id()))

    async def mark_searched(self, index: int, searchers: str, p_detect: float, age_s: float) -> None:
        if self.picture.mismatched:
            raise InputError(MISMATCH)
        if index >= len(self.mission.area.segments):
            raise InputError(f"there is no segment {index}")
        segment = self.mission.area.segments[index]
        name, rings = f"{segment.name} by {searchers}", segment.rings(self.mission.site.frame)
        effort = Effort(name, rings, p_detect, age_s=age_s, order_id=_new_id())
        check_order(self.mission.site, effort)
        await self._give(effort)

    async def assign(self, vehicle: str, task: Task, find_id: str) -> None:
        self.mission.select(vehicle)
        if self.ended:
            raise InputError("the run has ended")
        if task is Task.SEARCH:
            await self._give(Assignment(vehicle, task, find_id, order_id=_new_id()))
        else:
            find = self._find(find_id)
            await self._give(Assignment(vehicle, task, find.id, find.east_m, find.north_m, _new_id()))

    def locate(self, position: str) -> tuple[float, float]:
        site = self.mission.site
        point = site.frame.to_map(*parse_position(position))
        distance_m = site.distance_m(point)
        if not distance_m <= FARTHEST_CLUE_M:
            raise InputError(f"that is {distance_m / 1000:,.0f} km from the area; check it, with latitude first")
        return point

    def _find(self, find_id: str) -> Find:
        if find_id not in self.picture.finds.finds:
            raise InputError(f"there is no find {find_id!r}")
        return self.picture.finds.finds[find_id]

    async def _give(self, order: AnyOrder) -> None:
        if self.ended:
            await asyncio.to_thread(self.archive.amend, order)
        self.archive.add("", order)
        self._take("", order, self.clock(), self.mission_s)
        self.repeat_orders()
        await self.archive.flush()

    def _take(self, vehicle: str, event: Event, at_s: float, time_s: float) -> None:
        if isinstance(event, AnyOrder):
            self.picture.mission_s = time_s
        if not isinstance(event, Finds) and self._incident.add(vehicle, event, time_s):
            self._news.append((event, time_s))
        self.picture.add(vehicle, event, at_s)
        match event:
            case OrderAck() if self._orders.acknowledge(vehicle, event):
                self._show_delivery(event.order_id, at_s)
            case _ if isinstance(event, AnyOrder) and self._orders.give(event, at_s):
                self._show_delivery(event.order_id, at_s)

    def _show_delivery(self, order_id: str, at_s: float) -> None:
        delivery = self._orders.deliveries[order_id]
        order, (level, words) = delivery.order, delivery.describe()
        kept = not isinstance(order, Assignment)  # in the incident log
        if kept and self.ended:
            level, words = Level.OK, "saved"
        elif kept and self.picture.all_down and delivery.waiting and level is not Level.ERROR:
            level, words = Level.OK, f"saved, and goes to {', '.join(delivery.waiting)} when next heard"
        pending = level is not Level.OK and delivery in self._orders.pending() and not self.ended
        shown = {"at": at_s, "what": self._name(order), "level": level, "words": words[:MAX_TEXT], "pending": pending}
        self.picture.shown.put("orders", subject_of(order), shown)

    def _name(self, order: AnyOrder) -> str:
        if isinstance(order, Verdict):
            find = self.picture.finds.listed.get(order.find_id)
            return f"Find {(find and find.number) or order.find_id} {order.status.value}"
        if isinstance(order, Assignment):
            return f"{'Go on' if order.task is Task.SEARCH else order.task.value.capitalize()} {order.vehicle}"
        return "Searched ground" if isinstance(order, Effort) else type(order).__name__

    def _show_result(self) -> None:
        result = None
        if self.ended or self.picture.all_down:
            outcome = describe_outcome(self.mission, self.picture, self.archive.run.vehicles, self._sorties)
            folder = str(self.archive.folder.path)
            result = {"ended": self.ended, "outcome": outcome, "files": self.archive.files(), "folder": folder}
        self.picture.shown.update("fleet", "result", result)


def _new_id() -> str:
    return secrets.token_hex(8)
