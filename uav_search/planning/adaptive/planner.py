"""The `adaptive` planner: confirms a sighting, pursues a target that is near, or flies the best route it can find."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from uav_search.errors import InputError
from uav_search.events.search import Clue, Observation
from uav_search.geo.grid import Grid
from uav_search.planning.adaptive.error_rates import ErrorRates
from uav_search.planning.adaptive.greedy import Task
from uav_search.planning.adaptive.look_values import look_values
from uav_search.planning.adaptive.padded_grid import PaddedGrid
from uav_search.planning.adaptive.peers import Peers
from uav_search.planning.adaptive.posterior import TargetPosterior, UnseenTargets
from uav_search.planning.adaptive.pursuit import pursue
from uav_search.planning.adaptive.router import Budget, best_route
from uav_search.planning.adaptive.sightings import Sightings
from uav_search.planning.draws import planner_generator
from uav_search.planning.planner import Planner, PlannerOptions
from uav_search.planning.seen import SeenLooks

INTENT_CELLS = 8
CONFIRMING_VALUE = 10.0
_FIND_ROUTE_SLOTS = 400
_CONTACT_ROUTE_SLOTS = 30  # the targets move, so a longer route would be out of date before it was flown
_FADE_SLOTS = 300  # a find at the end of the route is still worth much: early matters, but at all matters more
_REVIEW_SLOTS = 5
_FLEET_REVIEW_SLOTS = 3  # peers change the map faster
_THOROUGH, _ROUTINE, _QUICK = Budget(16, 15), Budget(2, 4), Budget(2, 0)


class AdaptivePlanner(Planner):
    """docs/methods/adaptive.md describes the belief and the three ways of choosing a move."""

    def __init__(self, grid: Grid, options: PlannerOptions) -> None:
        super().__init__(grid, options)
        self._random = planner_generator(options.seed, options.vehicle)
        self._belief = (
            UnseenTargets(grid, options)
            if options.objective == "find"
            else TargetPosterior(grid, options, self._random)
        )
        self._padded = PaddedGrid(grid, options.diagonal_slots)
        self._sightings = Sightings(ErrorRates.of(options))
        self._seen = SeenLooks()
        self._peers = Peers()
        self._slots_left = float(options.horizon)
        self._chosen: int | None = None
        self._route: list[int] = []  # the squares after the chosen one
        self._review_in = 0  # slots
        self._surprised = True  # the map is new, so the next review is thorough

    def next_cell(self, cell: int) -> int:
        self.grid.require_open(cell)
        cell, padded = int(cell), self._padded
        here = padded.square(cell)
        self._belief.step()
        self._sightings.wait(1)
        self._peers.wait(1)
        if self._route and (cell != self._chosen or not padded.is_move(here, self._route[0])):
            reachable = padded.reaches(cell, padded.cell(self._route[0]))
            self._route = padded.way(here, self._route[0]) + self._route[1:] if reachable else []
            self._review_in = 0
        if sightings := [seen for seen in self._sightings.to_confirm() if padded.reaches(cell, seen)]:
            square = padded.way(here, padded.square(sightings[0]))[0]
        else:
            if self._review_in <= 0 or not self._route:
                self._review(cell)
            self._review_in -= 1
            square = self._route.pop(0)
        self._slots_left -= float(padded.move_slots(np.array(square - here)))
        self._chosen = padded.cell(square)
        return self._chosen

    def observe(self, observation: Observation) -> None:
        self._take(observation, 0.0, own=True)

    def observe_shared(self, observation: Observation, age_s: float = 0.0) -> None:
        self._take(observation, max(0.0, age_s) / self.options.slot_s, own=False)

    def hear_intent(self, vehicle: str, cells: Sequence[int]) -> None:
        if vehicle != self.options.vehicle:
            self._peers.hear(vehicle, [self.grid.require_cell(cell) for cell in cells])

    def add_clue(self, clue: Clue) -> None:
        self._belief.add_clue(clue)
        self._review_in, self._surprised = 0, True

    def withdraw_clue(self, order_id: str) -> None:
        self._belief.withdraw_clue(order_id)
        self._review_in, self._surprised = 0, True

    def observe_searched(self, miss: NDArray[np.float64]) -> None:
        self._belief.thin(miss)
        self._review_in, self._surprised = 0, True

    def settle(self, cell: int, confirmed: bool) -> None:
        self._sightings.settle(self.grid.require_cell(cell))
        self._belief.settle(int(cell), confirmed)
        self._review_in = 0

    def set_slots_left(self, slots: int) -> None:
        self._slots_left = float(max(slots, 1))

    def elapse(self, duration_s: float) -> None:
        slots = max(0.0, duration_s) / self.options.slot_s
        self._belief.wait(slots)
        self._peers.wait(slots)
        self._review_in = 0

    def intent(self) -> list[tuple[int, float]]:
        if self._chosen is None:
            return []
        padded, cells = self._padded, [self._chosen]
        if self._route and padded.is_move(padded.square(self._chosen), self._route[0]):
            cells += map(padded.cell, self._route[: INTENT_CELLS - 1])
        values = look_values(self._belief, self._peers, cells, self.options.p_detect)
        if self._chosen in self._sightings.to_confirm():
            values[0] = CONFIRMING_VALUE
        return list(zip(cells, values, strict=True))

    def belief(self) -> NDArray[np.float64]:
        centres = self._belief.centres() * self.grid.open_mask
        self._sightings.mark(centres)
        return centres / centres.sum()

    def state(self) -> dict[str, Any]:
        return {
            "belief": self._belief.state(),
            "sightings": self._sightings.state(),
            "seen": self._seen.state(),
            "peers": self._peers.state(),
            "plan": [self._chosen, list(self._route), self._review_in, self._surprised, self._slots_left],
            "random": str(self._random.bit_generator.state["state"]["state"]),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._belief.restore(state["belief"])
        self._sightings.restore(state["sightings"])
        self._seen = SeenLooks(state["seen"])
        self._peers.restore(state["peers"])
        self._chosen, route, self._review_in, self._surprised, self._slots_left = state["plan"]
        self._route = list(route)
        generator = self._random.bit_generator.state
        generator["state"]["state"] = int(state["random"])
        self._random.bit_generator.state = generator

    def _take(self, observation: Observation, age_slots: float, own: bool) -> None:
        cell = self.grid.require_cell(observation.cell)
        if not 0 <= observation.coverage <= 1:
            raise InputError(f"coverage is a share of the cell, from 0 to 1, not {observation.coverage}")
        if not self._seen.is_new(observation):
            return
        observation = replace(observation, cell=cell)
        self._belief.observe(observation, age_slots)
        self._peers.note_look(observation.vehicle, cell)
        if self.options.objective == "find":
            self._sightings.observe(observation, own)
        elif observation.detected:
            self._route = []

    def _review(self, cell: int) -> None:
        padded, belief, p_detect = self._padded, self._belief, self.options.p_detect
        if isinstance(belief, TargetPosterior) and (
            path := pursue(belief, padded, cell, p_detect, self._peers.next_cells())
        ):
            self._route, self._review_in = [padded.square(step) for step in path], len(path)
            return
        gains = padded.lay(p_detect * self._peers.discount(belief.presence(cell), p_detect) + 1e-12, cell)
        left = self._slots_left if self._slots_left > 0 else _FIND_ROUTE_SLOTS  # past the horizon: no end is in sight
        self._review_in = _FLEET_REVIEW_SLOTS if self._peers else _REVIEW_SLOTS
        here = padded.square(cell)
        approach = padded.way_slots(here, int(gains.argmax()))  # a route that ends before the best ground ignores it
        if isinstance(belief, TargetPosterior):
            slots = min(left, max(_CONTACT_ROUTE_SLOTS, approach + _CONTACT_ROUTE_SLOTS / 4))
            # A group is wider than a cell: a look also rules out part of the cells beside it, and not all of its own.
            task = Task(gains, here, slots, 1.3 * slots + 2, 1 - 0.8 * p_detect, 1 - 0.3 * p_detect)
            budget = _QUICK
        else:
            lasting = approach + belief.field.lasting_slots()
            slots = min(left, lasting, approach + _FIND_ROUTE_SLOTS)
            task = Task(gains, here, slots, slots + min(_FADE_SLOTS, lasting / 2), 1 - p_detect)
            budget = _THOROUGH if self._surprised else _ROUTINE
        self._route = best_route(padded, task, self._route, budget, self._random)
        self._surprised = False
