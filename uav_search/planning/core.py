"""The planner as a core: looks in, waypoints out."""

import math
from collections import deque
from typing import Any

import numpy as np

from uav_search.errors import InputError
from uav_search.events.core import Core, Event, Health, Level, Notice, Now
from uav_search.events.fleet import PeerIntent, SharedLooks
from uav_search.events.search import BeliefMap, Clue, FindStatus, Intent, Looks, OrderAck, Verdict
from uav_search.events.vehicle import SlotClosed, Waypoint
from uav_search.mission.mission import Mission
from uav_search.planning.planner import Planner
from uav_search.planning.registry import make_planner
from uav_search.seeds import derive_seed

BELIEF_EVERY_S = 2.0
BELIEF_CELLS_PER_S = 5_000  # a large map goes out less often
LONGEST_SLOT = 3.0  # in slots; a longer wait between decisions was a hold, and the targets moved meanwhile
ORDERS_REMEMBERED = 256


def planner_for(mission: Mission, vehicle: str) -> Planner:
    settings = mission.planner
    planner = make_planner(
        settings.name,
        mission.site.grid,
        seed=derive_seed(mission.seed, "planner", vehicle),
        horizon=max(1, round(mission.duration_s / mission.slot_s)),
        objective=settings.objective,
        prior=mission.site.prior,
        p_detect=mission.sensor.p_detect,
        p_false_alarm=mission.sensor.p_false_alarm,
        slot_s=mission.slot_s,
        diagonal_slots=math.sqrt(2),
        vehicle=vehicle,
        fleet=tuple(mission.names),
        eta=settings.eta,
    )
    for clue in mission.site.clues:
        planner.add_clue(clue)
    return planner


class PlannerCore(Core):
    """Answers a closed slot once that slot's looks are in. The two travel apart and come in either order."""

    name = "planner"
    consumes = (SlotClosed, Looks, SharedLooks, PeerIntent, Clue, Verdict)
    produces = (Waypoint, Intent, BeliefMap, OrderAck, Notice)
    tick_s = 1.0

    def __init__(self, mission: Mission, vehicle: str) -> None:
        self._mission = mission
        self._grid = mission.site.grid
        self._planner = planner_for(mission, vehicle)
        self._closed: SlotClosed | None = None
        self._looked_slot: int | None = None
        self._answered: tuple[int, int] | None = None  # the slot, and the cell it closed in
        self._waypoint: Waypoint | None = None
        self._decided: Now | None = None
        self._decisions = 0
        self._orders: deque[str] = deque(maxlen=ORDERS_REMEMBERED)
        self._belief_changed = True
        self._belief_s = -math.inf

    def handle(self, event: Event, now: Now) -> list[Event]:
        match event:
            case SlotClosed():
                self._closed = event
                return self._answer(now)
            case Looks():
                for observation in event.observations:
                    self._planner.observe(observation)
                self._looked_slot = event.slot
                return self._answer(now)
            case SharedLooks():
                for observation in event.observations:
                    self._planner.observe_shared(observation, max(0.0, now.mission_s - observation.time_s))
                self._belief_changed = True
            case PeerIntent():
                self._planner.hear_intent(event.vehicle, event.cells)
            case Clue() | Verdict():
                return self._obey(event, now)
        return []

    def tick(self, now: Now) -> list[Event]:
        period_s = max(BELIEF_EVERY_S, self._grid.size / BELIEF_CELLS_PER_S)
        if not self._belief_changed or 0.0 <= now.mission_s - self._belief_s < period_s:
            return []
        self._belief_changed, self._belief_s = False, now.mission_s
        return [BeliefMap(now.mission_s, self._planner.belief().astype(np.float32))]

    def health(self, now: Now) -> Health:
        values = {
            "planner": self._mission.planner.name,
            "decisions": str(self._decisions),
            "site": self._mission.site.fingerprint,
        }
        return Health(now.mission_s, self.name, Level.OK, "planning" if self._decisions else "ready", values)

    def state(self, now: Now) -> dict[str, Any]:
        settings = self._mission.planner
        return {
            "kind": f"{settings.name} ({settings.objective})",
            "planner": self._planner.state(),
            "idle_s": self._idle_s(now),
            "decisions": self._decisions,
            "orders": list(self._orders),
        }

    def restore(self, state: dict[str, Any], elapsed_s: float, now: Now) -> None:
        if state["kind"] != (kind := self.state(now)["kind"]):
            raise InputError(f"was learned by the planner {state['kind']}, not by {kind}")
        self._planner.restore(state["planner"])
        idle_s = elapsed_s + state["idle_s"]
        self._decided = Now(now.mission_s - idle_s, now.monotonic_s - idle_s)
        self._decisions = state["decisions"]
        self._orders.extend(state["orders"])

    def _idle_s(self, now: Now) -> float:
        """Mission time since the last decision. The monotonic clock bounds it, as the system's may have been set."""
        if self._decided is None:
            return 0.0
        longest_s = (now.monotonic_s - self._decided.monotonic_s) * max(self._mission.simulation.speed, 1.0)
        return min(max(now.mission_s - self._decided.mission_s, 0.0), longest_s)

    def _answer(self, now: Now) -> list[Event]:
        closed = self._closed
        if closed is None or closed.slot != self._looked_slot:
            return []
        self._closed = self._looked_slot = None
        if self._waypoint and self._answered == (closed.slot, closed.cell):
            return [self._waypoint]
        if (idle_s := self._idle_s(now)) > LONGEST_SLOT * self._mission.slot_s:
            self._planner.elapse(idle_s - self._mission.slot_s)
        self._planner.set_slots_left(max(1, math.ceil(closed.search_left_s / self._mission.slot_s)))
        cell = self._planner.next_cell(closed.cell)
        self._answered = (closed.slot, closed.cell)
        self._waypoint = Waypoint(now.mission_s, *self._grid.centre(cell))
        self._decided = now
        self._decisions += 1
        self._belief_changed = True
        cells, values = zip(*(self._planner.intent() or [(cell, 1.0)]), strict=True)
        return [self._waypoint, Intent(now.mission_s, tuple(map(int, cells)), tuple(map(float, values)))]

    def _obey(self, order: Clue | Verdict, now: Now) -> list[Event]:
        if order.order_id not in self._orders:
            try:
                self._apply(order)
            except InputError as error:
                refusal = Notice(now.mission_s, Level.WARN, f"refused a {type(order).__name__.lower()}: {error}")
                return [OrderAck(now.mission_s, order.order_id, False, str(error)), refusal]
            if order.order_id:
                self._orders.append(order.order_id)
            self._belief_changed = True
        return [OrderAck(now.mission_s, order.order_id, True)]

    def _apply(self, order: Clue | Verdict) -> None:
        if not math.hypot(order.east_m, order.north_m) < 1e6:
            raise InputError("its place is not within 1,000 km of the area")
        if isinstance(order, Clue):
            if not all(0 <= value < 1e7 for value in (order.radius_m, order.age_s, order.speed_mps)):
                raise InputError("its radius, age and speed must be 0 or more")
            self._planner.add_clue(order)
        elif order.status is not FindStatus.UNCONFIRMED:
            cell = self._grid.nearest_open(order.east_m, order.north_m)
            self._planner.settle(cell, order.status is FindStatus.CONFIRMED)
