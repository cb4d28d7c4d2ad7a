"""Settings for what hides the ground from above."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from uav_search.errors import SettingError
from uav_search.mission.base import Settings, Signed

MAX_SQUARES = 1_000_000

Digits = Annotated[str, Meta(pattern=r"\A[.1-9]+\Z", description='a line such as "..1779..": a dot or 1 to 9 a square')]


class CoverSettings(Settings, frozen=True, kw_only=True):
    """Canopy on a lattice of squares, with open ground beyond it. `uav-search plan --cover` writes it."""

    west_m: Signed  # the lattice's south-west corner, from the grid's
    south_m: Signed
    spacing_m: Annotated[float, Meta(ge=0.1, le=10_000)]
    # One line a row, north first, and one mark a square: the tenths of it that are hidden from straight above.
    canopy_tenths: Annotated[tuple[Digits, ...], Meta(min_length=1)]

    def __post_init__(self) -> None:
        lengths = set(map(len, self.canopy_tenths))
        if len(lengths) > 1:
            raise SettingError("canopy_tenths", "each line must be as long as the first")
        if len(self.canopy_tenths) * max(lengths, default=0) > MAX_SQUARES:
            raise SettingError("canopy_tenths", f"has more than {MAX_SQUARES:,} squares; use a larger spacing_m")


def read_canopy(lines: Sequence[str]) -> NDArray[np.float32]:
    """Shares of 1. Row 0 of the result is south."""
    digits = np.frombuffer("".join(reversed(lines)).replace(".", "0").encode(), np.uint8) - ord("0")
    return digits.reshape(len(lines), -1).astype(np.float32) / np.float32(10)


def write_canopy(shares: NDArray[np.float64]) -> tuple[str, ...]:
    """From shares of 1, with row 0 south. No canopy is taken to be quite closed."""
    digits = np.clip(np.rint(shares[::-1] * 10), 0, 9).astype(np.uint8) + ord("0")
    return tuple(row.tobytes().decode().replace("0", ".") for row in digits)
