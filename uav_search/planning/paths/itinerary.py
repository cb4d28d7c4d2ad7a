"""The path in hand: as the planner sees it, and as flight was asked to fly it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uav_search.planning.paths.problem import Problem
from uav_search.planning.paths.raster import Points


@dataclass(frozen=True)
class Itinerary:
    time_s: float
    points: Points  # in the frame of the drift, at that time
    drifts_mps: Points  # of each point
    corners: Points  # over the ground, inside the airspace
    leads_to: NDArray[np.intp]  # for each corner, its point

    @classmethod
    def of(cls, problem: Problem, points: Points, time_s: float, kept: Points) -> "Itinerary":
        """`kept` are the corners that its first points already have, by which flight knows those it has passed."""
        drifts_mps = np.zeros_like(points) if problem.drift_mps is None else problem.drift_mps.at(points)
        over_ground = np.r_[kept, (points + drifts_mps * problem.times_s(points))[len(kept) :]]
        return cls(time_s, points, drifts_mps, *problem.costs.region.flyable(over_ground))

    def ahead(self, next_corner: int, time_s: float) -> tuple[Points, Points]:
        """The points that are left, moved on by the drift, and their corners."""
        first = self.leads_to[next_corner] if next_corner < len(self.corners) else len(self.points)
        own = np.searchsorted(self.leads_to, np.arange(first, len(self.points)), side="right") - 1
        return (self.points + self.drifts_mps * (time_s - self.time_s))[first:], self.corners[own]
