"""The grid with a closed border round it, so that a move is an addition and needs no bounds check."""

import numpy as np
from numpy.typing import NDArray

from uav_search.belief.lattice import Floats, Indices
from uav_search.geo.grid import MOVES, Grid
from uav_search.planning.baselines.paths import moves_from

CLOSED = -1e9  # the gain of a square that cannot be entered


class PaddedGrid:
    """A square is a cell's number on the bordered grid."""

    def __init__(self, grid: Grid, diagonal_slots: float) -> None:
        self.grid = grid
        self.width = grid.cols + 2
        self.height = grid.rows + 2
        self.diagonal_slots = diagonal_slots
        self.offsets = np.array([north * self.width + east for north, east in MOVES])
        self.slots = np.array([diagonal_slots if north and east else 1.0 for north, east in MOVES])
        self._moves = frozenset(self.offsets.tolist())
        # Indexed by the difference of two squares, clipped: the time of that move, or infinity if it is none.
        self._far = self.width + 2
        self._move_slots = np.full(2 * self._far + 1, np.inf)
        self._move_slots[self.offsets + self._far] = self.slots
        self._reachable = np.zeros((grid.rows, grid.cols), dtype=bool)
        self._open = np.pad(grid.open_mask, 1).ravel()
        north, east = np.abs(np.mgrid[1 - self.height : self.height, 1 - self.width : self.width]).astype(np.float32)
        self._distances = np.maximum(north, east) + (diagonal_slots - 1) * np.minimum(north, east)

    def square(self, cell: int) -> int:
        row, col = divmod(cell, self.grid.cols)
        return (row + 1) * self.width + col + 1

    def cell(self, square: int) -> int:
        row, col = divmod(square, self.width)
        return (row - 1) * self.grid.cols + col - 1

    def lay(self, gains: Floats, from_cell: int) -> Floats:
        """A map of cells as a flat map of squares, `CLOSED` where a vehicle in `from_cell` cannot go."""
        squares = np.full((self.height, self.width), CLOSED)
        np.copyto(squares[1:-1, 1:-1], gains, where=self._reachable_from(from_cell))
        return squares.ravel()

    def reaches(self, from_cell: int, cell: int) -> bool:
        return bool(self._reachable_from(from_cell).flat[cell])

    def is_move(self, start: int, goal: int) -> bool:
        return goal - start in self._moves

    def move_slots(self, differences: Indices) -> Floats:
        return self._move_slots.take(differences + self._far, mode="clip")

    def distances(self, square: int) -> Floats:
        """Height x width: the slots from a square to each other, as if none were blocked."""
        row, col = divmod(square, self.width)
        return self._distances[self.height - 1 - row :, self.width - 1 - col :][: self.height, : self.width]

    def way(self, start: int, goal: int) -> list[int]:
        """The squares after `start` on a shortest way to `goal`, which must be within reach. A stay is one."""
        straight = self._straight(start, goal)
        return straight if self._open[straight].all() else self._round_obstacles(start, goal)

    def way_slots(self, start: int, goal: int) -> float:
        return float(self.move_slots(np.diff([start, *self.way(start, goal)])).sum())

    def _reachable_from(self, cell: int) -> NDArray[np.bool_]:
        if not self._reachable.flat[cell]:
            reached = moves_from(self.grid, cell) >= 0 if self.grid.blocked else self.grid.open_mask
            self._reachable = reached.reshape(self._reachable.shape)
        return self._reachable

    def _straight(self, start: int, goal: int) -> list[int]:
        north, east = goal // self.width - start // self.width, goal % self.width - start % self.width
        moves = max(abs(north), abs(east), 1)
        return [
            start + (2 * north * move + moves) // (2 * moves) * self.width + (2 * east * move + moves) // (2 * moves)
            for move in range(1, moves + 1)
        ]

    def _round_obstacles(self, start: int, goal: int) -> list[int]:
        """A wave from the goal that stops at the start, so a short way is cheap on a large grid."""
        onward = np.where(self._open, -1, 0)
        onward[goal] = goal
        front = np.array([goal])
        offsets = self.offsets[np.argsort(-self.slots, kind="stable"), None]  # sides are written last, and so win
        while onward[start] < 0:
            reached = offsets + front
            new = onward[reached] < 0
            squares, sources = reached[new], np.broadcast_to(front, reached.shape)[new]
            onward[squares] = sources
            front = squares[onward[squares] == sources]
        way = [int(onward[start])]
        while way[-1] != goal:
            way.append(int(onward[way[-1]]))
        return way
