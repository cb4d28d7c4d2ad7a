"""The ways that a moving target follows and the barriers that stop it."""

import math

import numpy as np
from numpy.typing import NDArray

from uav_search.belief.lattice import Floats, Lattice
from uav_search.mission.prior import BARRIER, OPEN, WAY, Footing

MAX_PROBES = 32  # along one step


def write_footing(lattice: Lattice, ways: NDArray[np.bool_], barriers: NDArray[np.bool_]) -> Footing | None:
    """A way goes before a barrier, as a bridge does."""
    if not (ways.any() or barriers.any()):
        return None
    marks = np.where(ways, ord(WAY), np.where(barriers, ord(BARRIER), ord(OPEN))).astype(np.uint8)
    rows = tuple(row.tobytes().decode() for row in marks[::-1])
    return Footing(west_m=lattice.west_m, south_m=lattice.south_m, spacing_m=lattice.pixel_m, marks=rows)


class FootingMap:
    def __init__(self, footing: Footing) -> None:
        rows = len(footing.marks)
        self._marks = np.frombuffer("".join(reversed(footing.marks)).encode(), np.uint8).reshape(rows, -1)
        self.lattice = Lattice(footing.west_m, footing.south_m, footing.spacing_m, rows, len(footing.marks[0]))

    def on_way(self, points_m: Floats) -> NDArray[np.bool_]:
        return self.lattice.sample(self._marks, points_m) == ord(WAY)

    def passable(self, points_m: Floats) -> NDArray[np.bool_]:
        return self.lattice.sample(self._marks, points_m) != ord(BARRIER)

    def advance(self, places_m: Floats, moves_m: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """Where each straight move ends, and whether a barrier cut it short. One that starts on a barrier may leave."""
        probes = min(math.ceil(2 * float(np.abs(moves_m).max(initial=0)) / self.lattice.pixel_m) or 1, MAX_PROBES)
        stopped, was_clear = np.zeros(len(places_m), dtype=bool), self.passable(places_m)
        for _ in range(probes):
            ahead_m = places_m + moves_m / probes
            is_clear = self.passable(ahead_m)
            stopped |= was_clear & ~is_clear
            places_m, was_clear = np.where(stopped[:, None], places_m, ahead_m), is_clear
        return places_m, stopped
