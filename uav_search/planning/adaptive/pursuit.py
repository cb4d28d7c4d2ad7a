"""The next moves while a target that has been seen is near."""

import numpy as np

from uav_search.belief.lattice import Floats
from uav_search.belief.occupancy import REACH
from uav_search.geo.grid import MOVES
from uav_search.planning.adaptive import intercept
from uav_search.planning.adaptive.padded_grid import PaddedGrid
from uav_search.planning.adaptive.posterior import TargetPosterior

_SIDE = 2 * REACH + 1
_FIRST = np.array([(REACH + north) * _SIDE + REACH + east for north, east in MOVES])
_SECOND = _FIRST[:, None] + (_FIRST - _FIRST[0])
_LEAST_TRACKED = 0.06
_CLOSE = 0.33  # with this chance of a hit in the next look, what that look shows matters more than a long plan
_SECOND_WEIGHT = 0.6
_SAMPLE = 600  # particles
_URGENT = 0.12  # hits a slot; a poorer plan is flown for longer before it is made again
_SWEEP_ADVANTAGE = 2.2


def pursue(
    posterior: TargetPosterior, padded: PaddedGrid, cell: int, p_detect: float, peer_cells: list[int]
) -> list[int]:
    """The cells to fly before asking again. None if a sweep of the whole area promises more."""
    if posterior.tracked < _LEAST_TRACKED:
        return []
    track = posterior.track
    weights = track.missed_by(peer_cells, p_detect)  # only what the peers will miss is worth seeing
    tracked = float(weights.sum())
    reached = padded.grid.move_table[cell]
    values, chances = _two_looks(weights, track.in_cells(cell), track.in_cells(cell, 1), p_detect)
    move = int(np.where(reached < 0, -1, values / padded.slots**intercept.HASTE).argmax())
    if chances[move] >= _CLOSE * (tracked + 1 - posterior.tracked):
        return [int(reached[move])]
    places, extents = track.forecast(weights, _SAMPLE, intercept.DEPTH)
    if intercept.share_in_range(padded.grid, cell, places[0]) < 0.5:
        return []
    path, rate = intercept.best_path(padded, cell, places, extents, p_detect)
    if rate * tracked < _SWEEP_ADVANTAGE * p_detect * posterior.field.presence(cell).max():
        return []
    return path[: 1 if rate > _URGENT else 3]


def _two_looks(weights: Floats, now: Floats, then: Floats, p_detect: float) -> tuple[Floats, Floats]:
    """Per move, the hits expected of it and of the best move after seeing its outcome; and of it alone.

    `now` and `then` are `ParticleFilter.in_cells` for this slot and the next.
    """
    weights = weights.astype(np.float32)
    seen = now[:, _FIRST].T * (p_detect * weights)
    first = seen.sum(axis=1)
    after_hit = np.take_along_axis(seen @ then, _SECOND, axis=1)
    after_miss = (weights @ then)[_SECOND] - after_hit
    return first + _SECOND_WEIGHT * p_detect * (after_hit.max(axis=1) + after_miss.max(axis=1)), first
