"""Thins a stream of poses to the corners of the track."""

import math

TOLERANCE_M = 1.0
GAP_S = 5.0

Corner = tuple[float, float, bool]  # east, north, and whether the line to it was seen


class TrackThinner:
    """The line through the corners, and on to the latest position, stays within about `TOLERANCE_M` of every pose."""

    def __init__(self) -> None:
        self._corner = self._last = (0.0, 0.0)
        self._last_s = -math.inf
        self._course: tuple[float, float] | None = None  # a unit vector from the corner
        self._reach_m = 0.0

    def follow(self, east_m: float, north_m: float, time_s: float) -> list[Corner]:
        """The corners that this position reveals."""
        here, corners = (east_m, north_m), []
        if not 0 <= time_s - self._last_s <= GAP_S:
            # Where the vehicle went while unheard is not known, so the line breaks.
            if self._last_s > -math.inf:
                corners.append((*self._last, True))
            corners.append((*here, False))
            self._corner, self._course = here, None
        elif self._strays(here):
            corners.append((*self._last, True))
            self._corner, self._course = self._last, None
        if self._course is None and (length_m := math.dist(here, self._corner)) > TOLERANCE_M:
            self._course = ((east_m - self._corner[0]) / length_m, (north_m - self._corner[1]) / length_m)
            self._reach_m = length_m
        self._last, self._last_s = here, time_s
        return corners

    def _strays(self, point: tuple[float, float]) -> bool:
        if self._course is None:
            return False
        east_m, north_m = point[0] - self._corner[0], point[1] - self._corner[1]
        along_m = east_m * self._course[0] + north_m * self._course[1]
        across_m = north_m * self._course[0] - east_m * self._course[1]
        self._reach_m = max(self._reach_m, along_m)
        return max(abs(across_m), self._reach_m - along_m) > TOLERANCE_M / 2
