"""The ground station: the live picture, and what the operator asks of the fleet."""

import asyncio
import secrets
import time
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from uav_search.belief.orders import check_order, clue_doubt
from uav_search.console.archive import Archive
from uav_search.console.ground import Ground
from uav_search.console.orders import Order, Orders, subject_of
from uav_search.console.outcome import describe_outcome
from uav_search.console.picture import MAX_TEXT, MISMATCH, Picture, reading_only
from uav_search.console.setting import describe_setting
from uav_search.errors import InputError
from uav_search.events.core import Event, Health, Level, Notice
from uav_search.events.search import Clue, FindStatus, OrderAck, Verdict
from uav_search.events.vehicle import Command, FlightStatus
from uav_search.geo.coordinates import parse_position

FARTHEST_CLUE_M = 50_000.0  # beyond the area's edge
HEAT_EVERY_S = 1.0
MISSED_S = 10.0
MISSED = "watch did not hear part of this search, so tracks and searched ground may be missing here"


class Fleet(Protocol):
    async def command(self, vehicle: str, command: Command) -> tuple[bool, str]:
        """Whether the vehicle accepted, and its words. It returns within seconds, answered or not."""

    def publish(self, order: Order) -> None: ...


class GroundStation:
    def __init__(self, archive: Archive, fleet: Fleet | None, clock: Callable[[], float] = time.monotonic) -> None:
        """With no `fleet`, the run has ended."""
        self.archive = archive
        self.mission = mission = archive.mission
        self.picture = Picture(mission, HEAT_EVERY_S)
        self.setting = describe_setting(mission, Ground(mission), archive.run, speed=archive.run.speed)
        self.clock = clock
        self.asked_s: float | None = None  # when a page last asked for changes
        self._fleet = fleet
        self._orders = Orders(mission.names, archive.run.speed)
        self._heard: set[str] = set()
        self._result: dict[str, Any] | None = None
        self._epoch = secrets.token_hex(8)  # tells a page that the server it knew has gone

    @property
    def kinds(self) -> set[type[Event]]:
        return self.picture.kinds | {OrderAck}

    @property
    def ended(self) -> bool:
        return self._fleet is None

    def end(self) -> None:
        """The run has stopped, however its vehicles were left."""
        self._fleet = None
        for delivery in self._orders.pending():
            self._show_delivery(delivery.order.order_id, delivery.given_s)

    async def catch_up(self, mission_s: float) -> None:
        """Take in the record so far, with the orders that it shows to be still on their way. `mission_s` is now."""
        past = await asyncio.to_thread(list, self.archive.record.events(reading_only(self.kinds - {Health})))
        now_s, mission_s = self.clock(), max([mission_s, *(time_s for time_s, _, _ in past[-1:])])
        for time_s, vehicle, event in past:
            self.picture.mission_s = time_s
            self._take(vehicle, event, now_s - (mission_s - time_s) / self.archive.run.speed)

    def hear(self, vehicle: str, event: Event) -> None:
        if isinstance(event, FlightStatus) and vehicle not in self._heard:
            known = self.picture.flights.get(vehicle)
            if event.search_s > (known.search_s if known else 0.0) + MISSED_S * self.archive.run.speed:
                self.hear(vehicle, Notice(event.time_s, Level.WARN, MISSED))
            self._heard.add(vehicle)
        self.archive.add(vehicle, event)
        self._take(vehicle, event, self.clock())

    def update(self, epoch: str, version: int) -> dict[str, Any]:
        """What a page that has seen this much lacks."""
        now_s, known = self.clock(), epoch == self._epoch
        self.asked_s = now_s
        self.picture.work_up(now_s)
        self._show_result()
        changes = self.picture.shown.since(version if known else 0)
        return {"epoch": self._epoch, "now": now_s, "setting": None if known else self.setting, "changes": changes}

    def repeat_orders(self) -> None:
        now_s = self.clock()
        live = [name for name, at_s in self.picture.heard_s.items() if now_s - at_s <= self.setting["stale_s"]]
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
        find = self.picture.finds.finds.get(find_id)
        if find is None:
            raise InputError(f"there is no find {find_id!r}")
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

    def locate(self, position: str) -> tuple[float, float]:
        site = self.mission.site
        point = site.frame.to_map(*parse_position(position))
        distance_m = site.distance_m(point)
        if not distance_m <= FARTHEST_CLUE_M:
            raise InputError(f"that is {distance_m / 1000:,.0f} km from the area; check it, with latitude first")
        return point

    async def _give(self, order: Order) -> None:
        if self.ended:
            await asyncio.to_thread(self.archive.amend, order)
        else:
            self.archive.add("", order)
            self.archive.flush()
        self._take("", order, self.clock())
        self.repeat_orders()

    def _take(self, vehicle: str, event: Event, at_s: float) -> None:
        self.picture.add(vehicle, event, at_s)
        match event:
            case OrderAck() if self._orders.acknowledge(vehicle, event):
                self._show_delivery(event.order_id, at_s)
            case _ if isinstance(event, Order) and self._orders.give(event, at_s):
                self._show_delivery(event.order_id, at_s)

    def _show_delivery(self, order_id: str, at_s: float) -> None:
        delivery = self._orders.deliveries[order_id]
        order, (level, words) = delivery.order, delivery.describe()
        if self.ended:
            level, words = Level.OK, "saved"
        elif self.picture.all_down and delivery.waiting and level is not Level.ERROR:
            level, words = Level.OK, f"saved, and goes to {', '.join(delivery.waiting)} when next heard"
        pending = level is not Level.OK and bool(delivery.waiting)
        shown = {"at": at_s, "what": self._name(order), "level": level, "words": words[:MAX_TEXT], "pending": pending}
        self.picture.shown.put("orders", subject_of(order), shown)

    def _name(self, order: Order) -> str:
        if isinstance(order, Clue):
            return "Clue"
        find = self.picture.finds.listed.get(order.find_id)
        return f"Find {(find and find.number) or order.find_id} {order.status.value}"

    def _show_result(self) -> None:
        result = None
        if self.ended or self.picture.all_down:
            outcome = describe_outcome(self.mission, self.picture, self.archive.run.vehicles)
            folder = str(self.archive.folder.path)
            result = {"ended": self.ended, "outcome": outcome, "files": self.archive.files(), "folder": folder}
        if result != self._result:
            self._result = result
            self.picture.shown.put("fleet", "result", result)


def _new_id() -> str:
    return secrets.token_hex(8)
