"""How much a canopy hides."""

import numpy as np
from numpy.typing import NDArray

from uav_search.mission.cover import CoverSettings, read_canopy


class Canopy:
    """The share c of the ground that is hidden from straight above, at any point of the map."""

    def __init__(self, settings: CoverSettings) -> None:
        self._settings = settings
        self._closure = np.pad(read_canopy(settings.canopy_tenths), 1)  # with a rim of open ground

    def closure(self, east_m: NDArray[np.floating], north_m: NDArray[np.floating]) -> NDArray[np.float32]:
        settings, (rows, cols) = self._settings, self._closure.shape
        col = np.clip((east_m - settings.west_m) / settings.spacing_m + 1, 0, cols - 1).astype(np.intp)
        row = np.clip((north_m - settings.south_m) / settings.spacing_m + 1, 0, rows - 1).astype(np.intp)
        return self._closure.ravel().take(row * cols + col)


def hidden_share(closure: NDArray[np.float32]) -> NDArray[np.float32]:
    """The chance h = c² that a target cannot be seen from any side.

    It is an assumption, not a measurement: a lone tree hides little from every side, and a closed forest nearly all.
    """
    return closure * closure


def gap_chance(closure: NDArray[np.float32], cos_off_nadir: NDArray[np.float32]) -> NDArray[np.float32]:
    """The chance that a line of sight reaches a target that is not hidden: (1 - c)^(1 / cos θ) / (1 - h).

    The numerator is the gap fraction of a canopy by the Beer-Lambert law: a slanted ray crosses more leaves.
    """
    return np.divide(np.exp(np.log1p(-closure) / cos_off_nadir), 1 - hidden_share(closure), dtype=np.float32)
