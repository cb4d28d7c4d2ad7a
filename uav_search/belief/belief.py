"""The belief of one search, as a function of all that is known.

For a mixture of scenarios s with shares w, the chance that the target is at x and has not been seen is

    u(x) = sum over s of w_s * p_s(x) * miss_s(x)

where p_s is where the scenario puts the target, and miss_s the chance that all searching since its time has missed
it there (Stone, "Theory of Optimal Search", 1975). It is not scaled back to 1: its sum is what remains.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from uav_search.belief.clues import MISSION_CLUE, mission_clues
from uav_search.belief.effort import effort_miss
from uav_search.belief.exposure import Exposure, MovingExposure, Searched, StillExposure
from uav_search.belief.lattice import Floats, Lattice
from uav_search.belief.orders import order_id
from uav_search.belief.passes import SweepHistory
from uav_search.belief.scenarios import Moving, Scenario, Scenarios, Still
from uav_search.belief.sensor import SensorModel
from uav_search.events.core import Event
from uav_search.events.search import Clue, Effort, SearchBegan, Withdrawal
from uav_search.events.sweeps import SharedSweeps, Sweep
from uav_search.mission.mission import Mission

LOOKED_AT_CHANCE = 0.1  # ground with a lower chance of detection has not been looked at


class Particles(NamedTuple):
    positions_m: Floats  # n x 2
    velocities_mps: Floats
    weights: Floats


class Shares(NamedTuple):
    """Of the target's probability. They sum to 1."""

    detected: float  # the search would have seen it by now
    remaining: float  # in the area, and not yet seen
    outside: float  # of the area, and not yet seen


class Belief:
    """Takes events in any order, each counted once. Maps are worked out only when asked for."""

    def __init__(self, mission: Mission, start_s: float) -> None:
        self.lattice = Lattice.over(mission.site.grid)
        self.revision = 0  # rises whenever an event tells it something new
        self.start_s = start_s
        self._sensor = SensorModel(mission.site)
        self._scenarios = Scenarios(mission, self.lattice)
        self.area = self._scenarios.area
        self._history = SweepHistory(self._sensor)
        self._clues = {
            clue.order_id: (replace(clue, age_s=0.0), start_s - clue.age_s) for clue in mission_clues(mission)
        }
        self._efforts: dict[str, Searched] = {}
        self._withdrawn: set[str] = set()
        self._ground = StillExposure(self._sensor, self.lattice)
        self._own: dict[Scenario, Exposure] = {}  # for each scenario that cannot share the ground's
        self._mixture: list[tuple[float, Scenario]] = []
        self._counted: list[Searched] = []
        self._fresh_at = -1

    def add(self, event: Event, time_s: float) -> None:
        """`time_s` is when an order was given, from which its age counts. It must have passed `check_order`."""
        news = False
        match event:
            case Sweep():
                news = self._history.add(event)
            case SharedSweeps():
                news = sum(map(self._history.add, event.sweeps)) > 0
            case SearchBegan():
                news, self.start_s = event.time_s < self.start_s, min(event.time_s, self.start_s)
            case Clue():
                news = self._add_clue(event, time_s - event.age_s)
            case Withdrawal():
                news = event.withdrawn_id not in self._withdrawn
                self._withdrawn.add(event.withdrawn_id)
            case Effort() if order_id(event) not in self._efforts:
                window, miss = effort_miss(self.lattice, event)
                self._efforts[order_id(event)] = Searched(time_s - event.age_s, self.lattice.part(window), miss)
                news = True
        self.revision += news

    def clues(self) -> dict[str, tuple[Clue, float]]:
        """By id, those that stand, each with the time of its sighting in place of an age."""
        return {name: known for name, known in sorted(self._clues.items()) if name not in self._withdrawn}

    def pod(self) -> Floats:
        """On `lattice`: the chance that a target which lay there all along has been detected."""
        self._refresh()
        air, ground = self._ground.misses()
        return 1 - ground * (self._hidden + (1 - self._hidden) * air)

    def looked_at(self) -> float:
        """The share of the area that has been looked at."""
        return float((self.pod()[self.area] >= LOOKED_AT_CHANCE).mean())

    def shares(self, time_s: float) -> Shares:
        remaining = float(self.unseen(time_s)[self.area].sum(dtype=float))
        unseen = sum(float(moving.weights.sum()) for moving in self._moving(time_s))
        detected = sum(share * scenario.weight for share, scenario in self._mixture if isinstance(scenario, Moving))
        detected += float((self._still(prior=True) - self._still()).sum(dtype=float)) - unseen
        detected = min(max(detected, 0.0), 1.0)
        return Shares(detected, min(remaining, 1 - detected), max(1 - detected - remaining, 0.0))

    def prior(self, time_s: float, lattice: Lattice | None = None) -> Floats:
        """Where the target would be, had nobody searched."""
        return self._map(self._still(prior=True), self._moving(time_s, prior=True), lattice)

    def unseen(self, time_s: float, lattice: Lattice | None = None) -> Floats:
        """For each pixel, the chance that the target is there and has not been seen."""
        return self._map(self._still(), self._moving(time_s), lattice)

    def raster(self, time_s: float, lattice: Lattice | None = None) -> Floats:
        """The part of `unseen` that a look from the air could still find, which is what a planner can win."""
        return self._map(self._still(detectable=True), self._moving(time_s, detectable=True), lattice)

    def particles(self, time_s: float, lattice: Lattice | None = None) -> Particles:
        """`raster` as points, with the velocities of those that move. Still ones are the pixels of `lattice`."""
        still = self._map(self._still(detectable=True), iter(()), lattice)
        places_m = (lattice or self.lattice).centres_m()[still > 0]
        resting = Particles(places_m, np.zeros_like(places_m), still[still > 0])
        return Particles(*map(np.concatenate, zip(resting, *self._moving(time_s, detectable=True), strict=True)))

    def _add_clue(self, clue: Clue, seen_s: float) -> bool:
        name = order_id(clue)
        if name in self._clues:
            # A repeat comes later than the first telling. Only the log tells of a mission's clue, and it knows best.
            later_s = seen_s - self._clues[name][1]
            if news := later_s < -1.0 or (later_s > 1.0 and name.startswith(MISSION_CLUE)):
                self._clues[name] = self._clues[name][0], seen_s
        elif news := not name.startswith(MISSION_CLUE):
            self._clues[name] = replace(clue, age_s=0.0, order_id=name), seen_s
        return news

    @cached_property
    def _hidden(self) -> Floats:
        return self._sensor.hidden_share(self.lattice.centres_m())

    def _refresh(self) -> None:
        if self._fresh_at == self.revision:
            return
        self._fresh_at = self.revision
        efforts = [effort for name, effort in sorted(self._efforts.items()) if name not in self._withdrawn]
        first_s = min([self._history.first_s, *(effort.time_s for effort in efforts)])
        self._mixture = self._scenarios.mixture(self.start_s, list(self.clues().values()))
        apart = [each for _, each in self._mixture if isinstance(each, Moving) or each.since_s > first_s]
        added = {scenario: self._exposure(scenario) for scenario in apart if scenario not in self._own}
        self._own = {scenario: self._own.get(scenario) or added[scenario] for scenario in apart}
        for views in self._history.replay() if added else ():
            for exposure in added.values():
                exposure.add(views)
        exposures = [self._ground, *self._own.values()]
        for views in self._history.take_new():
            for exposure in exposures:
                exposure.add(views)
        for exposure in exposures if list(map(id, efforts)) != list(map(id, self._counted)) else added.values():
            exposure.set_efforts(efforts)
        self._counted = efforts

    def _exposure(self, scenario: Scenario) -> Exposure:
        if isinstance(scenario, Moving):
            return MovingExposure(self._sensor, scenario.trajectories)
        return StillExposure(self._sensor, self.lattice.part(scenario.window), scenario.since_s)

    def _still(self, prior: bool = False, detectable: bool = False) -> Floats:
        self._refresh()
        total = np.zeros(self.lattice.shape, np.float32)
        for share, scenario in self._mixture:
            if isinstance(scenario, Still):
                total[scenario.window] += (
                    share * scenario.weights * (1.0 if prior else self._miss(scenario, detectable))
                )
        return total

    def _miss(self, scenario: Still, detectable: bool) -> Floats:
        own, hidden = self._own.get(scenario), self._hidden[scenario.window]
        air, ground = own.misses() if isinstance(own, StillExposure) else self._ground.misses(scenario.window)
        return ground * ((1 - hidden) * air + (0.0 if detectable else hidden))

    def _moving(self, time_s: float, prior: bool = False, detectable: bool = False) -> Iterator[Particles]:
        self._refresh()
        for share, scenario in self._mixture:
            if isinstance(scenario, Moving) and isinstance(exposure := self._own[scenario], MovingExposure):
                places_m, velocities_mps = scenario.trajectories.at(time_s)
                weights: Floats = np.full(len(places_m), share * scenario.weight / len(places_m))
                if not prior:
                    weights *= exposure.miss()
                if detectable:
                    weights *= 1 - self._sensor.hidden_share(places_m)
                yield Particles(places_m, velocities_mps, weights)

    def _map(self, still: Floats, moving: Iterator[Particles], lattice: Lattice | None) -> Floats:
        lattice = lattice or self.lattice
        total = still if lattice == self.lattice else self.lattice.regrid(still, lattice)
        for particles in moving:
            total += lattice.gather(particles.positions_m, particles.weights)
        return total
