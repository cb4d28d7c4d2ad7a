"""What a negotiator broadcasts, and the checks that a broadcast must pass.

A packet is a version byte, a msgpack body and a CRC-32. Its times count from the start of the sender's process, and
mean something only as differences. No field is a flight command.
"""

from enum import IntEnum
from typing import Annotated
from zlib import crc32

import msgspec
from msgspec import Meta, Struct

from uav_search.cooperation.packing import FARTHEST_M, unpack_corners, unpack_optics, unpack_views
from uav_search.cooperation.pictures import PicturePart
from uav_search.events.fleet import Control
from uav_search.geo.grid import MAX_CELLS
from uav_search.mission.base import Chance, NonNegative, Signed
from uav_search.mission.mission import MAX_VEHICLES, Mission

VERSION = 2
MAX_PACKET_BYTES = 1200  # with the headers of DDS, UDP and IP, still one 1,500-byte frame
MAX_HEADER_BYTES = 390  # everything but the entries or the path's corners, at its largest
ROOM_BYTES = MAX_PACKET_BYTES - MAX_HEADER_BYTES
MAX_INTENT_CELLS = 24
MOVES_REPEATED = 3  # a move is broadcast during its own round and the next two
ROUND_PARTS = 256

# A round's moves are one number: bit i is set for D towards vehicle i, or else it is one of these.
RESTED = 1 << MAX_VEHICLES
NOT_PLAYED = -1

Count = Annotated[int, Meta(ge=0, le=2**53)]
Stamp = Annotated[int, Meta(ge=-(2**53), le=2**53)]
Cell = Annotated[int, Meta(ge=0, lt=MAX_CELLS)]
Place = Annotated[int, Meta(ge=-round(10 * FARTHEST_M), le=round(10 * FARTHEST_M))]  # decimetres
Speed = Annotated[int, Meta(ge=-1000, le=1000)]  # decimetres a second


class Stance(IntEnum):
    """What a vehicle does about its present look."""

    AWAY = 0  # not searching, or its sensor gives nothing
    RESTING = 1
    DEFECTING = 2  # towards every peer
    COOPERATING = 3


class LookEntry(Struct, frozen=True, array_like=True, gc=False, tag=0):
    sequence: Count
    stamp_ms: Stamp
    cell: Cell
    detected: bool
    coverage: Chance


class SightingEntry(Struct, frozen=True, array_like=True, gc=False, tag=1):
    sequence: Count
    stamp_ms: Stamp
    east_m: Signed
    north_m: Signed
    error_m: NonNegative
    confidence: Chance
    moving: bool | None
    target_share: Chance = 1.0


class SweepEntry(Struct, frozen=True, array_like=True, gc=False, tag=2):
    sequence: Count
    stamp_ms: Stamp
    fresh: bool
    optics: bytes
    views: bytes


Entry = LookEntry | SightingEntry | SweepEntry


class BeaconEntry(Struct, frozen=True, array_like=True, gc=False):
    age_ms: Annotated[int, Meta(ge=0, lt=2**32)]
    control: Control
    position_dm: tuple[Place, Place, Place]
    velocity_dmps: tuple[Speed, Speed, Speed]
    stop_dm: tuple[Place, Place]


class PathEntry(Struct, frozen=True, array_like=True, gc=False):
    serial: Count  # the same for as long as the path only gets shorter
    corners: bytes


class Run(Struct, array_like=True, gc=False):
    """Consecutive entries of the sender's log."""

    start: Count
    entries: list[Entry]


class Broadcast(Struct, array_like=True, gc=False):
    grid: Count
    mission: Count
    name: Annotated[str, Meta(max_length=24)]
    incarnation: Count  # differs after each restart
    serial: Count
    stamp_ms: Count
    round_parts: Count  # the sender's round number and how far into it, in 1 / ROUND_PARTS
    moves: Annotated[
        list[Annotated[int, Meta(ge=NOT_PLAYED, le=RESTED)]], Meta(max_length=MOVES_REPEATED)
    ]  # latest first
    stance: Stance
    sensing: bool
    worth_percent: Annotated[int, Meta(ge=0, le=10_000)]  # of its present look
    intent_serial: Count
    cells: Annotated[tuple[Cell, ...], Meta(max_length=MAX_INTENT_CELLS)]
    oldest: Count  # the first index still in its log
    wants: Annotated[list[tuple[Count, Count]], Meta(max_length=MAX_VEHICLES)]  # vehicle, first index missing
    runs: Annotated[list[Run], Meta(max_length=2)]  # the newest entries, then any that a peer asked for
    beacon: BeaconEntry | None = None  # None: on the ground
    path: PathEntry | None = None  # these two only in a packet with no entries
    picture: PicturePart | None = None


class Rejected(ValueError):
    """A packet that must not be used. The message says why."""


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Broadcast).decode


def pack(broadcast: Broadcast) -> bytes:
    body = bytes([VERSION]) + _encode(broadcast)
    return body + crc32(body).to_bytes(4, "little")


def packed_size(entry: Entry) -> int:
    return len(_encode(entry))


class Reader:
    """Accepts the well-formed packets of one mission."""

    def __init__(self, mission: Mission) -> None:
        game, sensor = mission.game, mission.sensor
        # Only what the vehicles must agree on, so that each may have its own addresses, strategy and powers.
        terms = [mission.name, mission.names, mission.planner.objective, game.payoffs]
        numbers = [float(number) for number in (game.round_s, sensor.p_detect, sensor.p_false_alarm)]
        self.mission = crc32(_encode([terms, numbers]))
        self.grid = crc32(mission.site.fingerprint.encode())
        self._names = frozenset(mission.names)
        self._cells = mission.site.grid.size
        self._blocked = mission.site.grid.blocked

    def read(self, data: bytes) -> Broadcast:
        if len(data) > MAX_PACKET_BYTES:
            raise Rejected(f"oversized packet: the limit is {MAX_PACKET_BYTES} bytes")
        body = data[:-4]
        if not body or crc32(body) != int.from_bytes(data[-4:], "little"):
            raise Rejected("malformed packet: its checksum is wrong")
        if body[0] != VERSION:
            raise Rejected("packet of another protocol version; install the same release on every vehicle")
        try:
            broadcast = _decode(body[1:])
            for sweep in (entry for run in broadcast.runs for entry in run.entries if isinstance(entry, SweepEntry)):
                unpack_optics(sweep.optics)
                unpack_views(sweep.views)
            if broadcast.path:
                unpack_corners(broadcast.path.corners)
        except (msgspec.DecodeError, ValueError, RecursionError):
            raise Rejected("malformed packet: a field is missing or out of range") from None
        if broadcast.grid != self.grid:
            raise Rejected("packet about a different grid; give every vehicle the same mission file")
        if broadcast.mission != self.mission or broadcast.name not in self._names:
            raise Rejected("packet from a different mission; give every vehicle the same mission file")
        cells = [entry.cell for run in broadcast.runs for entry in run.entries if isinstance(entry, LookEntry)]
        self.require_cells([*cells, *broadcast.cells])
        return broadcast

    def require_cells(self, cells: list[int]) -> None:
        if cells and (max(cells) >= self._cells or not self._blocked.isdisjoint(cells)):
            raise Rejected("malformed packet: it names a cell that is not searched")
