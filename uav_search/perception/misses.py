"""How hard the fleet has looked at a place. That tells a person who has walked on from two who stand apart."""

import math
from collections import defaultdict, deque
from itertools import groupby, product

import numpy as np

from uav_search.belief.sensor import NEW_PASS_AFTER_S, SensorModel
from uav_search.events.sweeps import Sweep
from uav_search.geo.rings import Point

TILE_M = 100.0
MAX_SWEEPS = 200  # a tile; forgetting the oldest only leaves two finds apart
MAX_REACH_M = 500.0
# A place counts as seen only as well as the worst of these, in standard deviations of its error.
_ROUND_IT = np.array([(0, 0), (2, 0), (-2, 0), (0, 2), (0, -2)])

Tile = tuple[int, int]


class SweepIndex:
    """Sweeps by the ground that they may hold. Places move with `drift_mps`, as everything does at sea."""

    def __init__(self, model: SensorModel, drift_mps: Point) -> None:
        self._model = model
        self._drift_mps = drift_mps
        self._sweeps: dict[Tile, deque[Sweep]] = defaultdict(lambda: deque(maxlen=MAX_SWEEPS))

    def add(self, sweep: Sweep) -> set[Tile]:
        """Returns the tiles that it touches."""
        tiles: set[Tile] = set()
        for view in sweep.views:
            reach_m = min(self._model.reach_m(sweep.optics, view), MAX_REACH_M)
            first, last = (self.tile((view[1] + m, view[2] + m), sweep.time_s) for m in (-reach_m, reach_m))
            tiles.update(product(range(first[0], last[0] + 1), range(first[1], last[1] + 1)))
        for tile in tiles:
            self._sweeps[tile].append(sweep)
        return tiles

    def tile(self, place_m: Point, time_s: float) -> Tile:
        (east_m, north_m), (east_mps, north_mps) = place_m, self._drift_mps
        return int((east_m - east_mps * time_s) // TILE_M), int((north_m - north_mps * time_s) // TILE_M)

    def missed(self, place_m: Point, error_m: float, time_s: float, start_s: float, end_s: float) -> float:
        """The chance that all passes between two times would miss what was at that place at `time_s`.

        Passes that reach within `NEW_PASS_AFTER_S` of `time_s` are left out: they are the ones that saw it.
        """
        near = self._sweeps.get(self.tile(place_m, time_s), ())
        sweeps = [s for s in near if s.time_s < end_s and s.time_s + s.views[-1][0] > start_s - NEW_PASS_AFTER_S]
        sweeps.sort(key=lambda sweep: (sweep.vehicle, sweep.time_s))
        missed = 1.0
        for (_, optics), run in groupby(sweeps, key=lambda sweep: (sweep.vehicle, sweep.optics)):
            views = np.array([(sweep.time_s + view[0], *view[1:]) for sweep in run for view in sweep.views])
            centres_m = place_m + np.outer(views[:, 0] - time_s, self._drift_mps)
            points_m = centres_m[:, None] + error_m * _ROUND_IT
            chances = self._model.detection_chance(optics, views[:, 1:4], views[:, 4:], points_m)
            held = chances.any(axis=1)
            if held.any():
                times_s = views[held, 0]
                firsts = np.flatnonzero(np.diff(times_s, prepend=-math.inf) > NEW_PASS_AFTER_S)
                began_s, ended_s = times_s[firsts], np.maximum.reduceat(times_s, firsts)
                apart = (began_s > time_s + NEW_PASS_AFTER_S) | (ended_s < time_s - NEW_PASS_AFTER_S)
                best = np.maximum.reduceat(chances[held].min(axis=1) * (times_s < end_s), firsts)
                missed *= float(np.prod(1 - best[apart & (began_s > start_s)]))
        return missed
