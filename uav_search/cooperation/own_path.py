"""What is left of this vehicle's path, and when to tell the peers of it."""

import math

from uav_search.cooperation.packing import corners_that_fit, is_on_map, pack_corners
from uav_search.cooperation.wire import ROOM_BYTES, PathEntry
from uav_search.events.paths import MAX_CORNERS, Path, PathProgress

# Nothing is acknowledged, so news goes out a few times in quick succession, and then now and again.
QUICK_S, QUICK_TIMES, SLOW_S = 1.0, 3, 5.0


class OwnPath:
    def __init__(self) -> None:
        self.path: Path | None = None
        self._kept: list[int] = []
        self._progress: PathProgress | None = None
        self._serial = 0
        self._is_flown = False
        self._sent_s = -math.inf
        self._times_sent = 0

    def take(self, path: Path) -> None:
        if len(path.corners_m) > MAX_CORNERS or not is_on_map(path.corners_m):
            return  # flight refuses it too
        if self.path is None or (self.path.number, self.path.corners_m) != (path.number, path.corners_m):
            self._kept = corners_that_fit(path.corners_m, ROOM_BYTES)
            self._announce()
        self.path = path

    def advance(self, progress: PathProgress) -> None:
        self._progress = progress

    def due(self, clock_s: float, is_flown: bool) -> PathEntry | None:
        """`is_flown` is false while the vehicle is not searching and not about to. The peers then hear of no path."""
        if self.path is None:
            return None
        if is_flown != self._is_flown:
            self._is_flown = is_flown
            self._announce()
        if clock_s - self._sent_s < (QUICK_S if self._times_sent < QUICK_TIMES else SLOW_S) - 1e-6:
            return None
        self._sent_s, self._times_sent = clock_s, self._times_sent + 1
        progress = self._progress
        passed = progress.next_corner if progress and progress.number == self.path.number else 0
        ahead = tuple(self.path.corners_m[index] for index in self._kept if index >= passed)
        here = (progress.position_m,) if progress and is_on_map((progress.position_m,)) else ()
        return PathEntry(self._serial, pack_corners((*here, *ahead) if is_flown else ()))

    def _announce(self) -> None:
        self._serial, self._times_sent = self._serial + 1, 0
