"""The optional background map: a local MBTiles file, or a tile server's address."""

import html
import math
import re
import sqlite3
from pathlib import Path
from typing import Any

from uav_search.errors import InputError

LOCAL_URL = "/tiles/{z}/{x}/{y}"
DEEPEST_ZOOM = 30
MOST_CARRIED_TILES, MOST_CARRIED_BYTES = 80, 2_000_000  # in a debrief
_SERVER_ZOOMS = (0, 19)
_ADDRESS = re.compile(r"(https?://[A-Za-z0-9.-]+(?::\d+)?)/\S*")
_MEDIA_TYPES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"RIFF": "image/webp"}


class TileServer:
    """The browser fetches these tiles itself."""

    def __init__(self, address: str) -> None:
        match = _ADDRESS.fullmatch(address)
        if not match or sorted(re.findall(r"\{.*?\}", address)) != ["{x}", "{y}", "{z}"]:
            raise InputError(f"{address!r} is not a tile address; write it like https://host/{{z}}/{{x}}/{{y}}.png")
        self.origin = match[1]
        self.description = _describe(address, *_SERVER_ZOOMS, f"Map from {self.origin.partition('//')[2]}")


class TileFile:
    origin = ""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"{path} is not a file; give an .mbtiles file, or an address that starts with https://")
        self._path = path
        try:
            self._database = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, check_same_thread=False)
            # Apart, each is one step in the index; together they would read all of it.
            lowest, highest, sample = (
                self._first(f"SELECT {what} FROM tiles LIMIT 1")
                for what in ("MIN(zoom_level)", "MAX(zoom_level)", "tile_data")
            )
            credit = self._first("SELECT value FROM metadata WHERE name = 'attribution'") or ""
        except sqlite3.Error as error:
            raise InputError(f"{path} is not an MBTiles file: {error}") from error
        if _media_type(sample) is None:
            raise InputError(f"{path} holds no PNG, JPEG or WebP tiles; export the map as raster tiles, not vector")
        # The format allows HTML here. It is shown as text, so the tags are only clutter.
        words = html.unescape(re.sub(r"<[^<>]*>", "", str(credit)[:2000]))
        self.description = _describe(LOCAL_URL, lowest, highest, words)

    def tile(self, zoom: int, x: int, y: int) -> tuple[bytes, str] | None:
        """The image and its media type. `y` counts from the north, and the file's rows from the south."""
        if zoom > DEEPEST_ZOOM:
            return None
        query = "SELECT tile_data FROM tiles WHERE zoom_level = ? AND tile_column = ? AND tile_row = ?"
        image = self._first(query, zoom, x, 2**zoom - 1 - y)
        media_type = _media_type(image)
        return (image, media_type) if media_type else None

    def covering(
        self, left: float, top: float, right: float, bottom: float
    ) -> dict[tuple[int, int, int], tuple[bytes, str]]:
        """The sharpest tiles that a debrief can carry of this part of the world's unit square, by zoom, x and y."""
        for zoom in range(min(self.description["max_zoom"], DEEPEST_ZOOM), self.description["min_zoom"] - 1, -1):
            across = 2**zoom
            xs, ys = (range(math.floor(a * across), math.ceil(b * across)) for a, b in ((left, right), (top, bottom)))
            if len(xs) * len(ys) <= MOST_CARRIED_TILES:
                tiles = {(zoom, x, y): tile for x in xs for y in ys if (tile := self.tile(zoom, x % across, y))}
                if 0 < sum(len(image) for image, _ in tiles.values()) <= MOST_CARRIED_BYTES:
                    return tiles
        limit = f"{MOST_CARRIED_TILES} tiles and {MOST_CARRIED_BYTES // 1_000_000} MB"
        raise InputError(f"{self._path} has no zoom level that shows the area within {limit}; export one that does")

    def _first(self, query: str, *values: int) -> Any:
        row = self._database.execute(query, values).fetchone()
        return row and row[0]


Tiles = TileFile | TileServer


def open_tiles(source: str) -> Tiles:
    return TileServer(source) if "://" in source else TileFile(Path(source).expanduser())


def _describe(url: str, min_zoom: int, max_zoom: int, credit: str) -> dict[str, Any]:
    return {"url": url, "min_zoom": min_zoom, "max_zoom": max_zoom, "credit": credit}


def _media_type(image: object) -> str | None:
    starts = (kind for start, kind in _MEDIA_TYPES.items() if isinstance(image, bytes) and image.startswith(start))
    return next(starts, None)
