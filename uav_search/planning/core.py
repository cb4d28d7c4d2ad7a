"""The planner as a core: looks in, waypoints out."""

import math
from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from uav_search.belief.belief import Belief
from uav_search.belief.clues import MISSION_CLUE, mission_clues
from uav_search.belief.effort import effort_miss
from uav_search.belief.lattice import Floats, Lattice
from uav_search.belief.orders import AnyOrder, Order
from uav_search.errors import InputError
from uav_search.events.core import Core, Event, Health, Level, Notice, Now
from uav_search.events.fleet import PeerIntent, SharedLooks
from uav_search.events.orders import Assignment
from uav_search.events.search import BeliefMap, Clue, Effort, FindStatus, Intent, Looks, OrderAck, Verdict, Withdrawal
from uav_search.events.sweeps import SharedSweeps
from uav_search.events.vehicle import SlotClosed, Waypoint
from uav_search.mission.mission import Mission
from uav_search.planning.baselines.datum import DatumPattern
from uav_search.planning.evidence import EvidencePlanner
from uav_search.planning.orders import Orders
from uav_search.planning.planner import Planner
from uav_search.planning.registry import make_planner
from uav_search.seeds import derive_seed

BELIEF_EVERY_S = 2.0
BELIEF_CELLS_PER_S = 5_000  # a large map goes out less often
LEAST_MISS = 1e-6  # no search rules a cell out
LONGEST_SLOT = 3.0  # in slots; a longer wait between decisions was a hold, and the targets moved meanwhile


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
    for clue in mission_clues(mission):
        planner.add_clue(clue)
    return planner


class PlannerCore(Core):
    """Answers a closed slot once that slot's looks are in. The two travel apart and come in either order."""

    name = "planner"
    consumes = (SlotClosed, Looks, SharedLooks, PeerIntent, Clue, Withdrawal, Effort, Verdict, Assignment)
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
        steers = isinstance(self._planner, DatumPattern) or not isinstance(self._planner, EvidencePlanner)
        self._orders = Orders(mission, "" if steers else f"{mission.planner.name} does not steer by clues")
        self._orders.taken.update(clue.order_id for clue in mission_clues(mission))
        self._efforts: dict[str, Effort] = {}
        self._withdrawn: set[str] = set()
        self._known_until_s = -math.inf  # the planner has the looks up to this time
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
            case Clue() | Withdrawal() | Effort() | Verdict() | Assignment():
                return self._orders.take(event, now, self._apply)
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
            "orders": sorted(self._orders.taken),
            "prior": self._prior_checksum(),
        }

    def restore(self, state: dict[str, Any], elapsed_s: float, now: Now) -> None:
        if state["kind"] != (kind := self.state(now)["kind"]):
            raise InputError(f"was learned by the planner {state['kind']}, not by {kind}")
        # C-Exp3 and the patterns learn nothing from the prior, and take today's.
        if state.get("prior", prior := self._prior_checksum()) != prior and not isinstance(
            self._planner, EvidencePlanner
        ):
            raise InputError("was learned on other prior weights")
        self._planner.restore(state["planner"])
        self._known_until_s = now.mission_s - elapsed_s
        idle_s = elapsed_s + state["idle_s"]
        self._decided = Now(now.mission_s - idle_s, now.monotonic_s - idle_s)
        self._decisions = state["decisions"]
        standing = self._orders.taken
        # 0.1.0 did not name the mission's clues. Its planner had them all.
        self._orders.taken = {*state["orders"], *(() if "prior" in state else standing)}
        for name in sorted(self._orders.taken - standing):
            if name.startswith(MISSION_CLUE):
                self._orders.taken.remove(name)
                self._planner.withdraw_clue(name)

    def recall(self, events: Sequence[Event], now: Now) -> None:
        """Sweeps that its state lacks become one chance of a miss for each cell."""
        stated_s = {clue.order_id: clue.age_s for clue in mission_clues(self._mission)}
        missed = Belief(self._mission, now.mission_s)
        for event in events:
            if isinstance(event, SharedSweeps):
                for sweep in event.sweeps:
                    if sweep.time_s > self._known_until_s:
                        missed.add(sweep, now.mission_s)
        if missed.revision:
            self._planner.observe_searched(self._by_cell(1 - missed.pod()))
        for event in events:
            if isinstance(event, Clue) and event.order_id in stated_s and self._known_until_s == -math.inf:
                # The mission's clue is older than the file says, if an earlier sortie began with it.
                if event.age_s > stated_s[event.order_id] + self._mission.slot_s:
                    self._planner.withdraw_clue(event.order_id)
                    self._planner.add_clue(event)
            elif isinstance(event, Order):
                self._orders.take(event, now, self._apply)
            if isinstance(event, Effort) and event.order_id not in self._withdrawn:
                self._efforts[event.order_id] = event
            elif isinstance(event, Withdrawal):
                self._efforts.pop(event.withdrawn_id, None)
                self._withdrawn.add(event.withdrawn_id)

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

    def _apply(self, order: AnyOrder) -> None:
        self._belief_changed = True
        match order:
            case Clue() if order.order_id not in self._withdrawn:
                self._planner.add_clue(order)
            case Effort() if order.order_id not in self._withdrawn:
                self._efforts[order.order_id] = order
                self._planner.observe_searched(self._missed_by(order))
            case Withdrawal():
                self._withdrawn.add(order.withdrawn_id)
                self._planner.withdraw_clue(order.withdrawn_id)
                if effort := self._efforts.pop(order.withdrawn_id, None):
                    self._planner.observe_searched(1 / self._missed_by(effort))
            case Assignment():
                raise InputError("only a path planner stays over a find; fly adaptive with the objective find")
            case Verdict() if order.status is not FindStatus.UNCONFIRMED:
                cell = self._grid.nearest_open(order.east_m, order.north_m)
                self._planner.settle(cell, order.status is FindStatus.CONFIRMED)

    def _missed_by(self, effort: Effort) -> NDArray[np.float64]:
        lattice = Lattice.over(self._grid)
        miss = np.ones(lattice.shape, np.float32)
        window, missed = effort_miss(lattice, effort)
        miss[window] = missed
        return self._by_cell(miss)

    def _by_cell(self, miss: Floats) -> NDArray[np.float64]:
        parts = len(miss) // self._grid.rows
        mean = miss.reshape(self._grid.rows, parts, -1, parts).mean(axis=(1, 3), dtype=np.float64)
        return np.maximum(mean, LEAST_MISS)

    def _prior_checksum(self) -> int:
        return crc32("\n".join(self._mission.prior.weights).encode())
