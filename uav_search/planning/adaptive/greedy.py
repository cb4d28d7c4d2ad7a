"""Builds a whole route in one greedy pass. Its style decides how tidy and how patient the pass is."""

from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from uav_search.belief.lattice import Floats
from uav_search.planning.adaptive.padded_grid import PaddedGrid


@dataclass(frozen=True)
class Task:
    """Find the route that maximises the sum over its looks of gain * (1 - time / fade_slots)."""

    gains: Floats  # per square: the chance of a detection at the first look
    start: int
    slots: float
    fade_slots: float
    kept: float  # the share of a square's gain that is left after a look at it
    kept_beside: float = 1.0  # and after a look at a side neighbour; below 1 for targets wider than a cell


class Style(NamedTuple):
    ceiling: float  # gains above this count as equal, so rich ground is mown instead of skimmed
    tidiness: float  # the liking for squares with poor neighbours, which would otherwise be left as scraps
    patience: float  # the slots a new place is expected to last, against which the way there is weighed
    loyalty: float  # it leaves when the next look is worth less than this share of the best elsewhere
    first_move: int  # where the list of moves starts; ties go to the earlier move
    clockwise: bool


def greedy_route(padded: PaddedGrid, task: Task, style: Style, prefix: Sequence[int] = ()) -> tuple[float, list[int]]:
    """The value and the squares of a route that starts with `prefix`. It has at least one move."""
    gain_map = task.gains.copy()
    capped = np.clip(gain_map, 0, style.ceiling)
    crowd_map = np.zeros_like(capped)
    width = padded.width
    crowd_map[width:-width] = capped[: -2 * width] + capped[2 * width :]
    crowd_map[1:-1] += capped[:-2] + capped[2:]
    # Scalar reads of a memoryview are several times faster than those of an array.
    gains, crowd = (cast(MutableSequence[float], array.data) for array in (gain_map, crowd_map))
    offsets, move_slots = padded.offsets.tolist(), padded.slots.tolist()
    slots_of = dict(zip(offsets, move_slots, strict=True))
    ring = [(style.first_move + (-turn if style.clockwise else turn)) % 8 + 1 for turn in range(8)]
    moves = [(offsets[move], 1 / move_slots[move]) for move in [*sorted(ring, key=lambda move: 1 - move % 2), 0]]
    ceiling, tidiness, kept, kept_beside = style.ceiling, style.tidiness / 4, task.kept, task.kept_beside

    route: list[int] = []
    queue = list(prefix)[::-1]
    here, time, value, elsewhere = task.start, 0.0, 0.0, np.inf
    while True:
        if not queue:
            best, choice = -np.inf, here
            for offset, pace in moves:
                square = here + offset
                gain = gains[square]
                score = (gain if gain < ceiling else ceiling) * (pace + tidiness * 4) - tidiness * crowd[square]
                if score > best:
                    best, choice = score * (1 + 1e-9 if score > 0 else 1), square
            queue = [choice]
            if gains[choice] < style.loyalty * elsewhere:
                goal, elsewhere = _best_elsewhere(padded, gain_map, here, style.patience, task.slots - time)
                if gains[choice] < style.loyalty * elsewhere and goal != here:
                    queue = padded.way(here, goal)[::-1]
        square = queue.pop()
        time += slots_of[square - here]
        if time > task.slots and route:
            return value, route
        here = square
        route.append(here)
        gain = gains[here]
        value += gain * (1 - time / task.fade_slots)
        left = gains[here] = gain * kept
        drop = (gain if gain < ceiling else ceiling) - (left if left < ceiling else ceiling)
        for square in (here - 1, here + 1, here - width, here + width):
            crowd[square] -= drop
            if kept_beside < 1 and gains[square] > 0:
                gains[square] *= kept_beside


def _best_elsewhere(padded: PaddedGrid, gains: Floats, here: int, patience: float, slots: float) -> tuple[int, float]:
    """The square with the best gain a slot, counting the way there, and that rate."""
    width = padded.width
    ground = np.maximum(gains, 0)
    around = ground.copy()
    around[1:-1] += ground[:-2] + ground[2:]
    ground[width:-width] = around[: -2 * width] + around[width:-width] + around[2 * width :]
    worth = np.minimum(gains, 0.3 * gains + 0.7 / 6 * ground)  # a lone rich square does not last
    patience = min(patience, slots + 1)
    rates = worth * (patience / (patience - 1 + np.maximum(padded.distances(here), 1))).ravel()
    goal = int(rates.argmax())
    return goal, float(rates[goal])
