"""Passes finds' pictures over the radio, so that the operator can have them from any vehicle.

Nothing is acknowledged and any packet may be lost, so a picture is sent as a random linear fountain (MacKay, 2005).
It is cut into n pieces, and each part is the exclusive-or of some of them. Any n independent parts give it back.
"""

import math
from collections import deque
from collections.abc import Iterator
from functools import reduce
from operator import xor
from typing import Annotated
from zlib import crc32

from msgspec import Meta, Struct

from uav_search.cooperation.packing import FARTHEST_M
from uav_search.events.core import Event
from uav_search.events.pictures import SharedPicture
from uav_search.events.sensing import Find, Finds

MAX_PIECES = 24
MAX_WAITING = 20
SPARE_PARTS = 8  # beyond twice the pieces: with a third lost, 99 pictures in 100 arrive
FIELD_BYTES = 90  # of a part, besides its data

Metres = Annotated[int, Meta(ge=-round(FARTHEST_M), le=round(FARTHEST_M))]


class PicturePart(Struct, frozen=True, array_like=True):
    find_id: Annotated[str, Meta(max_length=40)]
    east_m: Metres
    north_m: Metres
    size: Annotated[int, Meta(ge=1, le=65_535)]
    checksum: Annotated[int, Meta(ge=0, lt=2**32)]
    pieces: Annotated[int, Meta(ge=1, lt=2**MAX_PIECES)]  # a bit for each that is in `data`
    data: Annotated[bytes, Meta(min_length=1)]


class Pictures:
    """Sends the picture of each of the vehicle's confident finds once, and puts peers' together."""

    def __init__(self, own_name: str, room_bytes: int) -> None:
        self._own_name = own_name
        self._piece_bytes = room_bytes - FIELD_BYTES
        self._known: set[int] = set()  # the checksums of peers' pictures, which are not ours to send
        self._queued: set[str] = set()
        self._waiting: deque[Find] = deque(maxlen=MAX_WAITING)
        self._parts: Iterator[PicturePart] = iter(())
        self._arriving: dict[str, _Assembly] = {}  # by peer

    def take(self, news: Finds) -> None:
        for find in news.finds:
            fits = 0 < len(find.thumbnail_jpeg) <= MAX_PIECES * self._piece_bytes
            ours = self._own_name in find.vehicles and crc32(find.thumbnail_jpeg) not in self._known
            if fits and ours and find.confident and find.id not in self._queued:
                self._queued.add(find.id)
                self._waiting.append(find)

    def due(self) -> PicturePart | None:
        """The next part to send."""
        part = next(self._parts, None)
        if part is None and self._waiting:
            best = max(self._waiting, key=lambda find: find.confidence)
            self._waiting.remove(best)
            self._parts = _parts_of(best, self._piece_bytes)
            return next(self._parts)
        return part

    def hear(self, peer: str, part: PicturePart, time_s: float) -> list[Event]:
        count = math.ceil(part.size / len(part.data))
        if part.checksum in self._known or count > MAX_PIECES or part.pieces >> count:
            return []
        key = part.checksum, part.size, len(part.data)
        if peer not in self._arriving or self._arriving[peer].key != key:
            self._arriving[peer] = _Assembly(key, count)
        jpeg = self._arriving[peer].add(part)
        if jpeg is None:
            return []
        del self._arriving[peer]
        if crc32(jpeg) != part.checksum:
            return []
        self._known.add(part.checksum)
        return [SharedPicture(time_s, part.find_id, part.east_m, part.north_m, jpeg)]


def _parts_of(find: Find, piece_bytes: int) -> Iterator[PicturePart]:
    """The pieces as they are, and then mixtures."""
    jpeg, checksum = find.thumbnail_jpeg, crc32(find.thumbnail_jpeg)
    pieces = [int.from_bytes(jpeg[at : at + piece_bytes], "little") for at in range(0, len(jpeg), piece_bytes)]
    east_m, north_m = (round(min(max(metres, -FARTHEST_M), FARTHEST_M)) for metres in (find.east_m, find.north_m))
    count = len(pieces)
    for number in range(2 * count + SPARE_PARTS):
        # A checksum is linear in its input. The odd modulus makes the mixtures independent all the same.
        chosen = 1 << number if number < count else 1 + crc32(bytes([number]), checksum) % (2**count - 1)
        data = reduce(xor, (piece for index, piece in enumerate(pieces) if chosen >> index & 1))
        yield PicturePart(find.id, east_m, north_m, len(jpeg), checksum, chosen, data.to_bytes(piece_bytes, "little"))


class _Assembly:
    """Gaussian elimination over bits."""

    def __init__(self, key: tuple[int, int, int], count: int) -> None:
        self.key = key
        self._count = count
        self._rows: dict[int, tuple[int, int]] = {}  # by the last piece in each: which pieces, and their mixture

    def add(self, part: PicturePart) -> bytes | None:
        """The picture, once it is whole."""
        chosen, data = part.pieces, int.from_bytes(part.data, "little")
        while row := self._rows.get(chosen.bit_length() - 1):
            chosen, data = chosen ^ row[0], data ^ row[1]
        if chosen:
            self._rows[chosen.bit_length() - 1] = chosen, data
        if len(self._rows) < self._count:
            return None
        pieces: list[int] = []
        for _, (chosen, data) in sorted(self._rows.items()):
            pieces.append(reduce(xor, (piece for index, piece in enumerate(pieces) if chosen >> index & 1), data))
        return b"".join(piece.to_bytes(len(part.data), "little") for piece in pieces)[: part.size]
