"""The stories of where the target is: one from the prior map and one from each clue. The belief is their mixture."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uav_search.belief.clues import CLUE_SHARE, clue_bell, clue_map, clue_motion, clue_sigma_m
from uav_search.belief.lattice import Floats, Lattice, Window, cell_lattice
from uav_search.belief.motion import Trajectories
from uav_search.events.search import Clue
from uav_search.mission.mission import Mission
from uav_search.seeds import derive_seed

PARTICLES = 16_384  # for all the moving scenarios together
FEWEST_PARTICLES = 512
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

    def mixture(self, start_s: float, clues: list[tuple[Clue, float]]) -> list[tuple[float, Scenario]]:
        """Each scenario with its share, given when the search began and each clue with the time of its sighting."""
        moving = sum(clue_motion(clue).moves for clue, _ in clues)
        count = max(PARTICLES >> max(moving - 1, 0).bit_length(), FEWEST_PARTICLES)
        keys = [(clue, seen_s, count if clue_motion(clue).moves else 0) for clue, seen_s in clues]
        self._made = {key: self._made.get(key) or self._of_clue(*key) for key in keys}
        shares = [(CLUE_SHARE / len(keys), self._made[key]) for key in keys]
        return [(1 - CLUE_SHARE * bool(keys), self._of_prior), *shares]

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
        return Still((slice(0, self.lattice.rows), slice(0, self.lattice.cols)), weights)

    def _of_clue(self, clue: Clue, seen_s: float, count: int) -> Scenario:
        return self._moving(clue, seen_s, count) if count else self._still(clue, seen_s)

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

    def _moving(self, clue: Clue, seen_s: float, count: int) -> Moving:
        seed = derive_seed(0, "clue", clue.order_id)
        starts_m = np.random.default_rng(seed).normal((clue.east_m, clue.north_m), clue_sigma_m(clue), (4 * count, 2))
        possible_m = starts_m[self.passable(starts_m)]
        starts_m = np.resize(possible_m if len(possible_m) else starts_m, (count, 2))
        motion = clue_motion(clue, None if self._possible.all() else self.passable)
        return Moving(Trajectories(motion, starts_m, seen_s, seed + 1))

    def _on_pixels(self, cells: NDArray[Any]) -> NDArray[Any]:
        parts = self.lattice.rows // len(cells)
        return cells.repeat(parts, axis=0).repeat(parts, axis=1)


def _pixel_shares(first_edge_m: float, pixel_m: float, count: int, sigma_m: float) -> Floats:
    """Of a normal distribution about 0, along one axis."""
    edges = (first_edge_m + np.arange(count + 1) * pixel_m) / (sigma_m * math.sqrt(2))
    return np.diff([math.erf(edge) for edge in edges.tolist()]) / 2
