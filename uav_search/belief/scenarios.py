"""The stories of where the target is: one from the prior map and one from each clue. The belief is their mixture."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from uav_search.belief.clues import (
    CLUE_SHARE,
    DRIFT_ERROR_SHARE,
    clue_bell,
    clue_map,
    clue_motion,
    clue_sigma_m,
    mission_clues,
)
from uav_search.belief.footing import FootingMap
from uav_search.belief.lattice import Floats, Lattice, Window, cell_lattice
from uav_search.belief.leeway import ForecastDrift, LeewayDrift
from uav_search.belief.lost_person_walk import TrailWalk
from uav_search.belief.motion import Motion, Passable, Trajectories
from uav_search.events.search import Clue
from uav_search.geo.rings import Point
from uav_search.mission.mission import Mission
from uav_search.mission.prior import LastKnown, Subject
from uav_search.seeds import derive_seed

PARTICLES = 16_384  # for all the moving scenarios together
FEWEST_PARTICLES = 512
WALKERS = 8192
CANDIDATES = 256  # from which a simulated target is picked
REACH_SIGMAS = 5.0


@dataclass(frozen=True, eq=False)
class Still:
    """A target that stays put, as a map on part of the lattice. What its weights lack of 1 lies outside the area."""

    window: Window
    weights: Floats
    since_s: float = -math.inf  # a look before this says nothing, as the target was seen afterwards


@dataclass(frozen=True, eq=False)
class Moving:
    """A target that may move, as equally likely trajectories."""

    trajectories: Trajectories
    weight: float = 1.0  # of them all. What it lacks of 1 lies outside the area


Scenario = Still | Moving


@dataclass
class Scenarios:
    """Makes a mission's scenarios, and keeps those in use so that the same clue gives the same object."""

    mission: Mission
    lattice: Lattice
    _made: dict[tuple[Clue, float, int], Scenario] = field(default_factory=dict)
    _walkers: Moving | None = None

    def mixture(self, start_s: float, clues: list[tuple[Clue, float]]) -> list[tuple[float, Scenario]]:
        """Each scenario with its share, given when the search began and each clue with the time of its sighting."""
        moving = sum(self._moves(clue) for clue, _ in clues)
        count = max(PARTICLES >> max(moving - 1, 0).bit_length(), FEWEST_PARTICLES)
        keys = [(clue, seen_s, count if self._moves(clue) else 0) for clue, seen_s in clues]
        self._made = {key: self._made.get(key) or self._of_clue(*key) for key in keys}
        # At sea nothing stays where a map puts it, so the prior has no share.
        is_at_sea = any(self._modelled(clue) for clue, _ in clues)
        of_clues = 1.0 if is_at_sea else CLUE_SHARE * bool(keys)
        subject = self.mission.prior.subject
        walking = subject.walking if subject and subject.speed_mps else 0.0
        shares: list[tuple[float, Scenario]] = [((1 - of_clues) * (1 - walking), self._of_prior)]
        if subject and walking:
            if not self._walkers or self._walkers.trajectories.start_s != start_s:
                self._walkers = self._walking(subject, start_s, WALKERS, derive_seed(0, "walkers"))
            shares.append(((1 - of_clues) * walking, self._walkers))
        return shares + [(of_clues / len(keys), self._made[key]) for key in keys]

    def draw(self, seed: int) -> Callable[[float], Point]:
        """One target's place at each time since the search began, given that it is in the area then.

        The mission's first clue is taken to be right. With none, the target comes from the prior.
        """
        random, subject = np.random.default_rng(seed), self.mission.prior.subject
        clue = next(iter(mission_clues(self.mission)), None)
        if clue and self._moves(clue):
            trajectories = self._moving(replace(clue, age_s=0.0), -clue.age_s, CANDIDATES, seed).trajectories
        elif not clue and subject and subject.speed_mps and random.random() < subject.walking:
            trajectories = self._walking(subject, 0.0, 1, seed).trajectories
        else:
            prior = self._of_prior.weights
            place = self._places_m(clue_map(self.lattice, clue, prior) if clue else prior, 1, random)[0]
            return lambda _: (float(place[0]), float(place[1]))
        one = int(self.lattice.sample(self.area, trajectories.at(0.0)[0]).argmax())
        return lambda time_s: tuple(trajectories.at(time_s, slice(one, one + 1))[0][0].tolist())

    @cached_property
    def area(self) -> NDArray[np.bool_]:
        """The pixels of the cells that are searched."""
        return self._on_pixels(self.mission.site.grid.open_mask)

    def passable(self, points_m: Floats) -> NDArray[np.bool_]:
        """A target can be anywhere but on a searched cell whose prior is 0, such as a lake."""
        return cell_lattice(self.mission.site.grid).sample(self._possible, points_m, outside=True)

    @cached_property
    def _possible(self) -> NDArray[np.bool_]:
        return (self._cell_prior > 0) | ~self.mission.site.grid.open_mask

    @cached_property
    def _cell_prior(self) -> Floats:
        site = self.mission.site
        return site.grid.open_mask / site.grid.open_mask.sum() if site.prior is None else site.prior

    @cached_property
    def _of_prior(self) -> Still:
        weights = self._on_pixels((self._cell_prior * self._cell_prior.size / self.lattice.size).astype(np.float32))
        weights *= 1 - self.mission.prior.outside
        return Still((slice(0, self.lattice.rows), slice(0, self.lattice.cols)), weights)

    def _of_clue(self, clue: Clue, seen_s: float, count: int) -> Scenario:
        return (
            self._moving(clue, seen_s, count, derive_seed(0, "clue", clue.order_id))
            if count
            else self._still(clue, seen_s)
        )

    def _still(self, clue: Clue, seen_s: float) -> Still:
        """The prior shapes the part of the bell that is in the area, and says nothing about the rest."""
        (east_m, north_m), sigma_m = clue_bell(clue, self.lattice.pixel_m)
        reach_m = REACH_SIGMAS * sigma_m + self.lattice.pixel_m
        window = self.lattice.window(east_m - reach_m, north_m - reach_m, east_m + reach_m, north_m + reach_m)
        part, area, prior = self.lattice.part(window), self.area[window], self._of_prior.weights[window]
        if not area.any():
            return Still(window, np.zeros(part.shape, np.float32), seen_s)
        across = _pixel_shares(part.west_m - east_m, part.pixel_m, part.cols, sigma_m)
        up = _pixel_shares(part.south_m - north_m, part.pixel_m, part.rows, sigma_m)
        # A sighting in the very middle of the lake outweighs the map.
        weights = (up @ area @ across) * clue_map(part, clue, prior if prior.any() else area.astype(float))
        return Still(window, weights.astype(np.float32), seen_s)

    def _moving(self, clue: Clue, seen_s: float, count: int, seed: int) -> Moving:
        possible = None if self._possible.all() else self.passable
        return Moving(clue_trajectories(clue, self._modelled(clue), seen_s, count, seed, self._footing, possible))

    def _walking(self, subject: Subject, start_s: float, count: int, seed: int) -> Moving:
        starts_m = self._places_m(self._of_prior.weights, count, np.random.default_rng(seed))
        walk = TrailWalk(subject.speed_mps, self._footing)
        return Moving(Trajectories(walk, starts_m, start_s, seed + 1), 1 - self.mission.prior.outside)

    def _places_m(self, weights: Floats, count: int, random: np.random.Generator) -> Floats:
        """Drawn from a map on the lattice, but off the barriers, of which a cell may hold some."""
        lattice, chances = self.lattice, weights.ravel() / weights.sum(dtype=float)
        rows, cols = np.divmod(random.choice(lattice.size, 4 * count + 20, p=chances / chances.sum()), lattice.cols)
        places_m = (np.stack([cols, rows], axis=1) + random.random((len(rows), 2))) * lattice.pixel_m
        return _passable_first(places_m, self._footing.passable if self._footing else None, count)

    def _moves(self, clue: Clue) -> bool:
        return clue_motion(clue).moves or bool(self._modelled(clue))

    def _modelled(self, clue: Clue) -> LastKnown | None:
        """The mission's settings for the clue, if they give it leeway or a forecast."""
        known = self._last_known.get(clue.order_id)
        return known if known and (known.leeway or known.forecast) else None

    @cached_property
    def _last_known(self) -> dict[str, LastKnown]:
        return {
            clue.order_id: known
            for clue, known in zip(mission_clues(self.mission), self.mission.prior.last_known, strict=True)
        }

    @cached_property
    def _footing(self) -> FootingMap | None:
        return FootingMap(self.mission.prior.footing) if self.mission.prior.footing else None

    def _on_pixels(self, cells: NDArray[Any]) -> NDArray[Any]:
        parts = self.lattice.rows // len(cells)
        return cells.repeat(parts, axis=0).repeat(parts, axis=1)


def clue_trajectories(
    clue: Clue,
    known: LastKnown | None,
    seen_s: float,
    count: int,
    seed: int,
    footing: FootingMap | None,
    possible: Passable | None = None,
) -> Trajectories:
    """`known` holds the clue's leeway or forecast. With no `footing`, what is not `possible` is the only barrier."""
    passable = footing.passable if footing else possible
    motion: Motion = clue_motion(clue, passable)
    sigma_m = clue_sigma_m(clue)
    if known and known.forecast:
        motion, sigma_m, passable = ForecastDrift(known.forecast), known.forecast.blur_m, None
    elif known and known.leeway:
        current_mps = known.drift_east_mps, known.drift_north_mps
        error_mps = (
            DRIFT_ERROR_SHARE * math.hypot(*current_mps) if known.drift_error_mps is None else known.drift_error_mps
        )
        motion = LeewayDrift(known.leeway, current_mps, error_mps, footing)
    elif footing and clue.speed_mps and not (clue.drift_east_mps or clue.drift_north_mps):
        motion = TrailWalk(clue.speed_mps, footing)
    starts_m = np.random.default_rng(seed).normal((clue.east_m, clue.north_m), sigma_m, (4 * count, 2))
    return Trajectories(motion, _passable_first(starts_m, passable, count), seen_s, seed + 1)


def _passable_first(places_m: Floats, passable: Passable | None, count: int) -> Floats:
    clear_m = places_m[passable(places_m)] if passable else places_m
    return np.resize(clear_m if len(clear_m) else places_m, (count, 2))


def _pixel_shares(first_edge_m: float, pixel_m: float, count: int, sigma_m: float) -> Floats:
    """Of a normal distribution about 0, along one axis."""
    edges = (first_edge_m + np.arange(count + 1) * pixel_m) / (sigma_m * math.sqrt(2))
    return np.diff([math.erf(edge) for edge in edges.tolist()]) / 2
