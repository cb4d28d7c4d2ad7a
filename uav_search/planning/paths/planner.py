"""What every path planner does."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from uav_search.planning.paths.problem import Problem
from uav_search.planning.paths.raster import Points


class PathPlanner(ABC):
    """Paths begin at the problem's start. A planner sees neither the clock nor the truth."""

    corner_cut_m: ClassVar[float | None] = None  # as in `Path`
    adapts: ClassVar[bool] = False  # to its peers' paths, and to a drift that differs from place to place

    def __init__(self, seed: int, place: int, vehicles: int) -> None:
        """The vehicle is at `place` in a fleet of so many."""
        self.rng = np.random.default_rng(seed)
        self.place, self.vehicles = place, vehicles

    @abstractmethod
    def plan(self, problem: Problem, path: Points, fixed: int, attempt: int) -> Points:
        """The path to fly, which keeps the first `fixed` points of the one in hand, or is that very array.

        `attempt` counts the calls since the search began or the belief last changed much, as it does with a clue.
        """
