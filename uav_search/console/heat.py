"""Heat maps as the pages take them: a byte a pixel, and one palette for the browser and for print."""

import base64
import math
import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

TOP_LEVEL = 100
OUTSIDE = 255
FLAT_MAP_HEADROOM = 6
_RAMPS = {
    "warm": ((255, 252, 235), (254, 227, 145), (253, 174, 80), (236, 104, 44), (176, 32, 38)),
    "cool": ((250, 252, 252), (214, 239, 231), (168, 220, 211), (122, 195, 200), (88, 164, 194)),
}


class HeatMap(Struct):
    """A pixel's value is `top * (level / TOP_LEVEL) ** power`. Row 0 is south, and starts at the map's origin."""

    ramp: str
    rows: int
    cols: int
    spacing_m: float
    levels: bytes
    top: float
    power: int
    scale: tuple[str, str, str]  # the values at the ramp's start, middle and end

    def image(self) -> str:
        levels = np.frombuffer(self.levels, np.uint8).reshape(self.rows, self.cols)
        return png_address(levels[::-1], palette(self.ramp))


class HeatPacker(Struct):
    """Makes heat maps of rasters on one set of pixels, joining pixels where a page would get too many."""

    inside: NDArray[np.bool_]
    spacing_m: float
    unit_m: float  # probabilities are given for a square of this side
    max_pixels: int

    def detection(self, chances: NDArray[Any]) -> HeatMap:
        return self._packed("cool", self._means(chances), 1.0, 1)

    def probability(self, shares: NDArray[Any]) -> HeatMap:
        """The square root lets faint ground show beside a sharp peak.

        The scale reaches several times the average at least, so that a flat map does not look like one large peak.
        """
        values = self._means(shares) * (self.unit_m / self.spacing_m) ** 2
        likely = values[values > 0]
        top = max(likely.max(), min(shares.sum(), FLAT_MAP_HEADROOM * likely.mean())) if likely.size else 1.0
        return self._packed("warm", values, float(top), 2)

    @property
    def _block(self) -> int:
        return math.ceil(math.sqrt(self.inside.size / self.max_pixels))

    def _means(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Over the part of each block that is inside, or NaN."""
        rows, cols = (np.arange(0, side, self._block) for side in self.inside.shape)
        total, count = (
            np.add.reduceat(np.add.reduceat(part, rows, dtype=np.float64), cols, axis=1)
            for part in (values * self.inside, self.inside)
        )
        return total / np.where(count, count, np.nan)

    def _packed(self, ramp: str, values: NDArray[np.float64], top: float, power: int) -> HeatMap:
        levels = np.nan_to_num(np.rint(TOP_LEVEL * (values / top).clip(0, 1) ** (1 / power)), nan=OUTSIDE)
        scale = "0", chance(top / 2**power), chance(top)
        rows, cols = values.shape
        spacing_m = self._block * self.spacing_m
        return HeatMap(ramp, rows, cols, spacing_m, levels.astype(np.uint8).tobytes(), top, power, scale)


def palette(ramp: str) -> list[list[int]]:
    """Red, green and blue for each level."""
    stops = np.array(_RAMPS[ramp])
    places = np.linspace(0, len(stops) - 1, TOP_LEVEL + 1)
    return np.rint([np.interp(places, range(len(stops)), channel) for channel in stops.T]).astype(int).T.tolist()


def describe_ramps() -> dict[str, dict[str, Any]]:
    levels = np.arange(TOP_LEVEL + 1, dtype=np.uint8)[None]
    return {ramp: {"colours": palette(ramp), "image": png_address(levels, palette(ramp))} for ramp in _RAMPS}


def png_address(indices: NDArray[np.uint8], colours: Sequence[Sequence[int]]) -> str:
    """A `data:` address. An index past the colours is transparent."""
    rows, cols = indices.shape
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", cols, rows, 8, 3, 0, 0, 0),
        b"PLTE": b"".join(map(bytes, colours)).ljust(3 * 256, b"\xff"),
        b"tRNS": (b"\xff" * len(colours)).ljust(256, b"\0"),
        b"IDAT": zlib.compress(np.pad(indices, ((0, 0), (1, 0))).tobytes()),
        b"IEND": b"",
    }
    content = b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
    return data_address(b"\x89PNG\r\n\x1a\n" + content, "image/png")


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def chance(share: float) -> str:
    """To two figures, however small."""
    return np.format_float_positional(100 * share, precision=2, fractional=False, trim="-") + "%"
