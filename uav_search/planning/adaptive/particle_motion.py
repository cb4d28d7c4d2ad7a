"""The motion model of the particle filter. Each particle has a place, a course and motion parameters of its own.

A particle goes in straight legs, as in the random waypoint model (Johnson and Maltz, 1996). Its parameters decide the
next leg: to a place near its home, on along its heading, or a rest. They are drawn anew now and then, so the filter can
always come round to another kind of target. The figures were chosen on the product's own worlds, in cells and slots.
"""

import numpy as np

from uav_search.belief.lattice import Floats, Indices
from uav_search.geo.grid import Grid

# The rows of the table of particles. Lengths are in cells and times in slots.
EAST, NORTH, STEP_EAST, STEP_NORTH, LEG_LEFT, HEADING, HOME_EAST, HOME_NORTH, HOME_VISITS = range(9)
SPEED, RANGE, TURN, JITTER, REST, RESTLESS, EXTENT = range(9, 16)
PARAMETERS = slice(SPEED, EXTENT + 1)
ROWS = 16

# RANGE: how far from home it goes, or 0 with no home. TURN: radians between legs, with no home. JITTER: its random
# step each slot. REST and RESTLESS: the chances that a leg is a rest, or a move to a new home. Variety scales
# the spread of all parameters but the range.
# fmt: off
KINDS = np.array([
    # share speed range turn jitter rest restless | share of each extent | variety
    [0.22, 0.31, 1.55, 0.0, 0.06, 0.02, 0.015, 0.02, 0.05, 0.88, 0.05, 0.3],  # the papers' group
    [0.06, 0.25, 2.00, 0.0, 0.02, 0.05, 0.050, 0.25, 0.15, 0.45, 0.15, 1.0],  # keeps near a home
    [0.50, 0.22, 0.00, 0.4, 0.03, 0.15, 0.000, 0.90, 0.02, 0.06, 0.02, 1.0],  # travels
    [0.09, 0.25, 0.00, 0.1, 0.02, 0.01, 0.000, 0.80, 0.05, 0.10, 0.05, 1.0],  # drifts
    [0.08, 0.08, 0.00, 0.8, 0.03, 0.20, 0.000, 0.90, 0.02, 0.06, 0.02, 1.0],  # dawdles
    [0.03, 0.02, 0.00, 1.0, 0.25, 0.10, 0.000, 0.70, 0.10, 0.15, 0.05, 1.0],  # walks at random
    [0.02, 0.00, 0.00, 1.0, 0.00, 0.50, 0.000, 0.70, 0.10, 0.15, 0.05, 1.0],  # lies still
])
# fmt: on
SPREADS = np.array([0.45, 0.38, 0.5, 0.5, 0.7, 0.9])  # of the logarithm of each parameter within a kind
LEG_SLOTS = 4.0  # the mean, with no home
REST_SLOTS = 5.0
CHANGE = 0.004  # a leg: the chance of new parameters
CREEP = 0.02  # a leg: the relative change of speed and range
HOME_MEMORY = 20.0  # legs
PACE_SPREAD = 0.4  # of the logarithm of the speed of each leg, with no home
SHARP_TURN = 0.05  # a leg, with no home: the chance of a turn to any heading
MAX_SPEED = 1.2
_STOCK = 8192


def birth_side(table: Floats) -> Floats:
    """Per particle, the side of the square in which its centre lies when a member is in the middle cell."""
    return 1 + 2 * table[EXTENT] / 3


class ParticleMotion:
    """The rules of motion. The table of particles, `ROWS` x count, belongs to the caller."""

    def __init__(self, grid: Grid, random: np.random.Generator) -> None:
        self._random = random
        self._size = np.array([[grid.cols], [grid.rows]], np.float32)
        # Slices of numbers drawn once cost a tenth of fresh ones.
        self._normal = random.standard_normal((6, _STOCK), np.float32)
        self._uniform = random.random((7, _STOCK), np.float32)
        kinds = KINDS[random.choice(len(KINDS), _STOCK, p=KINDS[:, 0] / KINDS[:, 0].sum())]
        spreads = np.where(np.arange(SPEED, EXTENT) == RANGE, 1, kinds[:, -1:]) * SPREADS
        scales = np.exp(spreads * random.standard_normal((_STOCK, len(SPREADS))))
        extents = (random.random((_STOCK, 1)) > kinds[:, 7:-2].cumsum(axis=1)).sum(axis=1)
        self._parameters: Floats = np.vstack([(kinds[:, 1:7] * scales).T, extents]).astype(np.float32)

    def draw(self, count: int, east: float, north: float, parameters: Floats | None = None) -> Floats:
        """Particles anywhere in a square of `birth_side` round a point. Half take the `parameters` given, if any."""
        table = np.zeros((ROWS, count), np.float32)
        uniform = self._slice(self._uniform, count)
        table[PARAMETERS] = self._slice(self._parameters, count)
        if parameters is not None:
            table[PARAMETERS, ::2] = parameters[
                :, (self._random.random((count + 1) // 2) * parameters.shape[1]).astype(np.intp)
            ]
        table[:2] = np.array([[east], [north]]) + birth_side(table) * (uniform[:2] - 0.5)
        table[HEADING] = 2 * np.pi * uniform[2]
        table[HOME_EAST : HOME_NORTH + 1] = table[:2]
        table[HOME_VISITS] = 1.5  # a place on the way is nearer to home than a destination is
        self._new_legs(table, np.arange(count))
        table[LEG_LEFT] *= uniform[3]
        return table

    def step(self, table: Floats) -> None:
        """Move every particle on by one slot."""
        self._new_legs(table, np.flatnonzero(table[LEG_LEFT] < 0.5))
        place = table[:2]
        place += table[STEP_EAST : STEP_NORTH + 1]
        place += table[JITTER] * self._slice(self._normal[:2], table.shape[1])
        table[LEG_LEFT] -= 1
        inside = self._inside(place)
        stopped = np.flatnonzero((inside != place).any(axis=0))
        place[:] = inside
        table[LEG_LEFT, stopped] = 0
        table[HEADING, stopped] = 2 * np.pi * self._slice(self._uniform, len(stopped))[0]

    def forecast(self, table: Floats, slots: int) -> Floats:
        """Slots x 2 x particles: the places from now on, over this leg and one more. It uses the table up."""
        count = table.shape[1]
        times = np.arange(slots, dtype=np.float32)[:, None]
        first = np.minimum(times, np.maximum(np.rint(table[LEG_LEFT]), 0))
        places = table[:2] + first[:, None] * table[STEP_EAST : STEP_NORTH + 1]
        table[:2] = places[-1]
        self._new_legs(table, np.arange(count))
        second = np.minimum(times - first, table[LEG_LEFT] + 3)  # a short leg is likely to be carried on
        places += second[:, None] * table[STEP_EAST : STEP_NORTH + 1]
        places += np.sqrt(times)[:, None] * (table[JITTER] * self._slice(self._normal[:2], count))
        return self._inside(places)

    def _new_legs(self, table: Floats, which: Indices) -> None:
        count = len(which)
        particles = table[:, which]
        uniform, normal = self._slice(self._uniform, count), self._slice(self._normal, count)
        changed = np.flatnonzero(uniform[0] < CHANGE)
        particles[SPEED:EXTENT, changed[::2]] = self._slice(self._parameters[:-1], len(changed[::2]))
        particles[EXTENT, changed[1::2]] = self._slice(self._parameters[-1:], len(changed[1::2]))
        particles[SPEED : RANGE + 1] *= np.exp(CREEP * normal[:2])
        np.minimum(particles[SPEED], MAX_SPEED, out=particles[SPEED])
        speed, homely = particles[SPEED], particles[RANGE] > 0
        place, home = particles[:2], particles[HOME_EAST : HOME_NORTH + 1]

        # The home is never sampled: given the places a particle has gone to, it is normal about their mean.
        angle = 2 * np.pi * uniform[1]
        ring = (0.5 + uniform[2]) * np.array([np.cos(angle), np.sin(angle)])
        goal = home + particles[RANGE] * (ring + 0.7 * normal[2:4] / np.sqrt(particles[HOME_VISITS]))
        moving_home = uniform[3] < particles[RESTLESS]
        goal = np.where(moving_home, uniform[1:3] * self._size, self._inside(goal, 0.1))
        visits = np.where(moving_home | ~homely, 1, np.minimum(particles[HOME_VISITS] + 1, HOME_MEMORY))
        resting = uniform[6] < particles[REST]
        home += (np.where(homely, goal, place) - home) / visits * ~resting
        particles[HOME_VISITS] = visits

        way = goal - place
        turn = np.where(uniform[4] < SHARP_TURN, 2.5, particles[TURN]) * normal[4]
        heading = np.where(homely, np.arctan2(way[1], way[0]), (particles[HEADING] + turn) % (2 * np.pi))
        wait = -np.log1p(-uniform[5])
        slots = np.where(homely, np.hypot(way[0], way[1]) / (speed + 0.01), LEG_SLOTS * wait)
        pace = np.where(resting, 0, np.where(homely, speed, speed * np.exp(PACE_SPREAD * normal[5])))
        particles[HEADING] = heading
        particles[LEG_LEFT] = np.where(resting, REST_SLOTS * wait, slots)
        particles[STEP_EAST] = pace * np.cos(heading)
        particles[STEP_NORTH] = pace * np.sin(heading)
        table[:, which] = particles

    def _inside(self, places: Floats, margin: float = 0.01) -> Floats:
        return np.minimum(np.maximum(places, margin), self._size - margin)

    def _slice(self, stock: Floats, count: int) -> Floats:
        first = int(self._random.random() * (_STOCK - count))
        return stock[:, first : first + count]
