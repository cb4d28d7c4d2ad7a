"""A path planner as a core: sweeps, finds, orders and peers' paths in, paths out."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from uav_search.belief.belief import Belief
from uav_search.belief.lattice import cell_lattice
from uav_search.belief.orders import AnyOrder, order_id
from uav_search.events.core import Core, Event, Health, Level, Notice, Now
from uav_search.events.orders import Assignment
from uav_search.events.paths import Path, PathProgress, PeerPath
from uav_search.events.search import BeliefMap, Clue, Effort, OrderAck, Verdict, Withdrawal
from uav_search.events.sensing import Finds
from uav_search.events.sweeps import SharedSweeps, Sweep
from uav_search.mission.mission import Mission
from uav_search.planning.orders import Orders
from uav_search.planning.paths.navigator import Navigator

BELIEF_EVERY_S = 10.0
BELIEF_CELLS_PER_S = 5_000  # a large map goes out less often
ASSIGNMENT_LASTS_S = 60.0  # across a restart of the node, but not a change of battery


class PathPlannerCore(Core):
    """It plans in answer to flight's reports. All that it has learned is in the incident log."""

    name = "planner"
    consumes = (
        PathProgress, Sweep, SharedSweeps, PeerPath, Finds, Clue, Withdrawal, Effort, Verdict, Assignment
    )  # fmt: skip
    produces = (Path, BeliefMap, OrderAck, Notice)
    tick_s = 1.0

    def __init__(self, mission: Mission, vehicle: str) -> None:
        self._mission = mission
        self._orders = Orders(mission)
        self._navigator = Navigator(mission, vehicle)
        self._belief: Belief | None = None
        self._belief_s = -math.inf

    def handle(self, event: Event, now: Now) -> list[Event]:
        belief, navigator = self._believe(now), self._navigator
        events: list[Event] = []
        match event:
            case PathProgress():
                events += navigator.steer(belief, event)
            case Sweep() | SharedSweeps():
                belief.add(event, now.mission_s)
            case PeerPath():
                navigator.hear(event)
            case Finds():
                for find in event.finds:
                    navigator.attention.hear(find, now.mission_s)
            case Clue() | Withdrawal() | Effort() | Verdict() | Assignment():
                events += self._orders.take(event, now, lambda order: self._obey(order, now))
        notices, navigator.attention.notices = navigator.attention.notices, []
        return [*events, *notices]

    def tick(self, now: Now) -> list[Event]:
        grid = self._mission.site.grid
        if 0.0 <= now.mission_s - self._belief_s < max(BELIEF_EVERY_S, grid.size / BELIEF_CELLS_PER_S):
            return []
        self._belief_s = now.mission_s
        unseen = self._believe(now).unseen(now.mission_s, cell_lattice(grid)) * grid.open_mask
        unseen = unseen if unseen.any() else grid.open_mask
        return [BeliefMap(now.mission_s, (unseen / unseen.sum()).astype(np.float32))]

    def health(self, now: Now) -> Health:
        attention, decisions = self._navigator.attention, self._navigator.decisions
        values = {
            "planner": self._mission.planner.name,
            "decisions": str(decisions),
            "site": self._mission.site.fingerprint,
            "task": attention.duty.value,
            "find": attention.lead.id if attention.lead else "",
        }
        return Health(now.mission_s, self.name, Level.OK, "planning" if decisions else "ready", values)

    def state(self, now: Now) -> dict[str, Any]:
        return {"assignment": msgspec.to_builtins(self._navigator.attention.ordered)}

    def restore(self, state: dict[str, Any], elapsed_s: float, now: Now) -> None:
        if state.get("assignment") and elapsed_s < ASSIGNMENT_LASTS_S:
            self._navigator.attention.obey(msgspec.convert(state["assignment"], Assignment), now.mission_s)

    def recall(self, events: Sequence[Event], now: Now) -> None:
        for event in events:
            self._believe(now).add(event, now.mission_s)
            if isinstance(event, Clue | Withdrawal | Effort):
                self._orders.taken.add(order_id(event))

    def _believe(self, now: Now) -> Belief:
        """The belief, which needs to know the time at which the search starts."""
        self._belief = self._belief or Belief(self._mission, now.mission_s)
        return self._belief

    def _obey(self, order: AnyOrder, now: Now) -> None:
        if isinstance(order, Assignment):
            self._navigator.attention.obey(order, now.mission_s)
        elif not isinstance(order, Verdict):  # which comes back as a change to its find
            self._believe(now).add(order, now.mission_s)
            self._navigator.think_again()
            self._belief_s = -math.inf
