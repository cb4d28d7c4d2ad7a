"""Worlds that played no part in choosing the adaptive planner's settings.

They read the same description as the product's own worlds, and fill in what it leaves open differently: destinations
are normal about the home, members keep their places in the group, and a home jumps when it changes.
"""

import numpy as np

from uav_search.sim.worlds.world import World, WorldOptions


class Band(World):
    """Four members within 0.6 cell of a leader who walks 0.2 to 0.4 cell a slot."""

    def __init__(self, grid, seed, *, mean_distance, jump_slots=0, shy_slots=0):
        super().__init__(grid, seed, WorldOptions(count=4))
        self.sigma = mean_distance / np.sqrt(np.pi / 2)
        self.jump_slots, self.shy_slots = jump_slots, shy_slots
        self.visits = np.zeros((grid.rows, grid.cols))
        self.home = self.leader = self.goal = self.draw_cell_centre(None)
        self.speed = 0.0
        self.offsets = 0.6 * np.sqrt(self.random.random(4)) * np.exp(2j * np.pi * self.random.random(4))

    def watch(self, vehicle_cells):
        self.visits *= 0.98
        self.visits.flat[list(vehicle_cells)] += 1

    def next_stretch(self, slot):
        if self.jump_slots and slot % self.jump_slots == 0:
            self.home = self.leader = self.goal = self.draw_cell_centre(None)
        if self.shy_slots and slot and slot % self.shy_slots == 0:
            self.home, self.goal = self.least_visited(), self.leader
        if self.leader == self.goal:
            self.goal = complex(self.on_grid(np.array(self.home + complex(*self.random.normal(0, self.sigma, 2)))))
            self.speed = self.random.uniform(0.2, 0.4)
        way = self.goal - self.leader
        self.leader = self.goal if abs(way) <= self.speed else self.leader + self.speed * way / abs(way)
        self.offsets += self.random.normal(0, 0.1, (4, 2)) @ [1, 1j]
        self.offsets *= np.minimum(1, 0.6 / np.abs(self.offsets))
        return self.on_grid(self.leader + self.offsets)[None]

    def least_visited(self):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(self.visits, 1, mode="edge"), (3, 3))
        heat = windows.sum(axis=(2, 3))
        return self.draw_cell_centre(heat <= heat.min() + 1e-9)


class Stroller(World):
    """People who each step to any neighbouring cell about once in ten slots."""

    STEP_CHANCE = 0.1

    def __init__(self, grid, seed, count):
        super().__init__(grid, seed, WorldOptions(count=count))
        self.places = self.draw_starts()

    def next_stretch(self, slot):
        places, count = self.places, self.options.count
        steps = self.random.integers(-1, 2, (count, 2)) @ [1, 1j] * (self.random.random(count) < self.STEP_CHANCE)
        self.places = np.where(self.on_grid(places + steps) == places + steps, places + steps, places)
        return places[None]


def concentrated_prior(shape, side, seed):
    """A map with about 90% of its mass in a fifth of its area: "hills" has one to three, "field" is one even patch."""
    random = np.random.default_rng([seed, side])
    rows, cols = np.indices((side, side)) + 0.5
    if shape == "field":
        centre_row, centre_col = random.uniform(0.25 * side, 0.75 * side, 2)
        distances = np.hypot(rows - centre_row, cols - centre_col)
        inside = distances <= np.quantile(distances, 0.2)
        return 0.9 * inside / inside.sum() + 0.1 * ~inside / (~inside).sum()
    centres = random.uniform(0.1 * side, 0.9 * side, (1 + seed % 3, 2))
    squares = [(rows - row) ** 2 + (cols - col) ** 2 for row, col in centres]
    for width in side * 0.2 * 0.98 ** np.arange(100):
        prior = sum(np.exp(-square / (2 * width**2)) for square in squares)
        prior = 0.97 * prior / prior.sum() + 0.03 / side**2
        if np.sort(prior.ravel())[-(side**2) // 5 :].sum() >= 0.9:
            break
    return prior
