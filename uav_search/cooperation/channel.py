"""This vehicle's end of the radio: what goes into its packets, and which packets it lets in."""

import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from zlib import crc32

import msgspec
from msgspec.structs import replace

from uav_search.cooperation.identity import Identity
from uav_search.cooperation.logbook import Logbook
from uav_search.cooperation.packing import pack_optics, pack_views, unpack_optics, unpack_views
from uav_search.cooperation.peer import Peer
from uav_search.cooperation.pictures import PicturePart
from uav_search.cooperation.wire import (
    MAX_PACKET_BYTES,
    ROOM_BYTES,
    BeaconEntry,
    Broadcast,
    Entry,
    PathEntry,
    Reader,
    Rejected,
    Stance,
    pack,
)
from uav_search.events.core import Now
from uav_search.events.fleet import Beacon, Packet
from uav_search.events.search import Observation
from uav_search.events.sensing import Sighting
from uav_search.events.sweeps import Sweep
from uav_search.mission.mission import Mission

SWEEP_FRAME_BYTES = 30  # a sweep's entry, but for its optics and views
OLDEST_BEACON_S = 1e6
# Pictures wait for what is left of this rate. A packet gains its seal and the network's headers on the way.
BUDGET_BYTES_PER_S, OVERHEAD_BYTES = 4000, 120


class Channel:
    """Its `clock_s` is the negotiator's: zero when the process first runs, and never going back."""

    def __init__(self, mission: Mission, name: str, peers: Sequence[Peer], patience_s: float) -> None:
        self.rejections: Counter[str] = Counter()
        self.bytes_sent = 0
        self._name = name
        self._index = mission.index(name)
        self._peers = {peer.name: peer for peer in peers}
        self._reader = Reader(mission)
        self._identity = Identity(name, patience_s)
        self._logbook = Logbook()
        self._incarnation = 0
        self._serial = 0
        self._beacon: BeaconEntry | None = None
        self._beacon_s = 0.0
        self._paid_s = 0.0  # when all that was sent will have fitted into the budget

    @property
    def has_backlog(self) -> bool:
        return self._logbook.has_backlog

    @property
    def has_beacon(self) -> bool:
        return self._beacon is not None

    def has_room(self, clock_s: float) -> bool:
        return self._paid_s <= clock_s + MAX_PACKET_BYTES / BUDGET_BYTES_PER_S

    def start(self, now: Now) -> None:
        # A core has no entropy, but no two of its lives begin at the same instant.
        self._incarnation = crc32(struct.pack("<dd", *now), self._incarnation)

    def log(self, items: Iterable[Observation | Sighting | Sweep], clock_ahead_s: float) -> None:
        """Queue own looks, sightings and sweeps, stamped in mission time, which the clock leads by `clock_ahead_s`."""
        for item in items:
            try:
                stamp_ms = round(1000 * (item.time_s + clock_ahead_s))
                if isinstance(item, Observation):
                    fields: list[Any] = [0, item.sequence, stamp_ms, int(item.cell), bool(item.detected)]
                    fields.append(float(item.coverage))
                    self._reader.require_cells([item.cell])
                elif isinstance(item, Sweep):
                    optics = pack_optics(item.optics)
                    views = pack_views(item.views, ROOM_BYTES - SWEEP_FRAME_BYTES - len(optics))
                    unpack_optics(optics)
                    unpack_views(views)
                    fields = [2, item.sequence, stamp_ms, bool(item.fresh), optics, views]
                else:
                    place = map(float, (item.east_m, item.north_m, item.error_m, item.confidence))
                    fields = [1, item.sequence, stamp_ms, *place, None if item.moving is None else bool(item.moving)]
                    fields.append(float(item.target_share))
                self._logbook.append(msgspec.convert(fields, Entry))
            except (ValueError, OverflowError, msgspec.DecodeError):
                # Peers would refuse every packet that repeated it.
                self.rejections["own look or sighting out of range, so not shared"] += 1

    def set_beacon(self, beacon: Beacon | None, clock_ahead_s: float) -> None:
        """Every packet carries it from now on, with its age."""
        self._beacon = None
        if beacon:
            try:
                parts = beacon.position_m, beacon.velocity_mps, beacon.stop_m
                tenths = ([round(10 * value) for value in part] for part in parts)
                self._beacon = msgspec.convert([0, beacon.control.value, *tenths], BeaconEntry)
                self._beacon_s = beacon.time_s + clock_ahead_s
            except (ValueError, OverflowError, msgspec.DecodeError):
                self.rejections["own position out of range, so not shared"] += 1

    def write(
        self,
        clock_s: float,
        round_parts: int,
        moves: list[int],
        stance: Stance,
        sensing: bool,
        worth: float,
        intent_serial: int,
        cells: tuple[int, ...],
        parcel: PathEntry | PicturePart | None,
    ) -> Packet:
        age_s = min(max(clock_s - self._beacon_s, 0.0), OLDEST_BEACON_S)
        self._serial += 1
        gaps = [(peer.index, peer.inbox.first_missing) for peer in self._peers.values() if peer.in_contact]
        data = pack(
            Broadcast(
                grid=self._reader.grid,
                mission=self._reader.mission,
                name=self._name,
                incarnation=self._incarnation,
                serial=self._serial,
                stamp_ms=round(1000 * clock_s),
                round_parts=round_parts,
                moves=moves,
                stance=stance,
                sensing=sensing,
                worth_percent=round(100 * worth),
                intent_serial=intent_serial,
                cells=cells,
                oldest=self._logbook.oldest,
                wants=[(vehicle, index) for vehicle, index in gaps if index is not None],
                runs=[] if parcel else self._logbook.runs(ROOM_BYTES),
                beacon=self._beacon and replace(self._beacon, age_ms=round(1000 * age_s)),
                path=parcel if isinstance(parcel, PathEntry) else None,
                picture=parcel if isinstance(parcel, PicturePart) else None,
            )
        )
        self.bytes_sent += len(data)
        self._paid_s = max(self._paid_s, clock_s) + (len(data) + OVERHEAD_BYTES) / BUDGET_BYTES_PER_S
        return Packet(data)

    def read(self, packet: Packet, clock_s: float) -> tuple[Peer, Broadcast] | None:
        """The sender and what it said; None for this vehicle's own packets and for those that cannot be used."""
        try:
            broadcast = self._reader.read(packet.data)
            if broadcast.name == self._name:
                self._identity.hold(self._incarnation, clock_s)
                self._identity.admits(broadcast.incarnation, clock_s)
                return None
            peer = self._peers[broadcast.name]
            if not peer.identity.admits(broadcast.incarnation, clock_s):
                return None
        except Rejected as reason:
            self.rejections[str(reason)] += 1
            return None
        for vehicle, index in broadcast.wants:
            if vehicle == self._index:
                self._logbook.request(peer.name, index)
        return peer, broadcast

    def state(self, clock_s: float) -> dict[str, Any]:
        log = msgspec.msgpack.encode(self._logbook.entries)
        return {"incarnation": self._incarnation, "clock_s": clock_s, "log": log}

    def restore(self, state: dict[str, Any], elapsed_s: float) -> None:
        """To be called before `start`."""
        self._incarnation = state["incarnation"]
        shift_ms = round(1000 * (state["clock_s"] + elapsed_s))
        entries = msgspec.msgpack.decode(state["log"], type=list[Entry])
        self._logbook.restore(replace(entry, stamp_ms=entry.stamp_ms - shift_ms) for entry in entries)
