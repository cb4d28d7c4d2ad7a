"""One other vehicle: what it last said, and the game against it."""

import math
from collections import deque

from uav_search.cooperation.game import Move
from uav_search.cooperation.identity import Identity
from uav_search.cooperation.logbook import Inbox
from uav_search.cooperation.packing import unpack_corners, unpack_optics, unpack_views
from uav_search.cooperation.strategy import Strategy
from uav_search.cooperation.wire import (
    MOVES_REPEATED,
    NOT_PLAYED,
    RESTED,
    ROUND_PARTS,
    BeaconEntry,
    Broadcast,
    LookEntry,
    Stance,
    SweepEntry,
)
from uav_search.events.core import Event
from uav_search.events.fleet import Beacon, PeerBeacon, PeerIntent, Round, SharedLooks, SharedSightings
from uav_search.events.paths import Corners, PeerPath
from uav_search.events.search import Observation
from uav_search.events.sensing import Sighting
from uav_search.events.sweeps import SharedSweeps, Sweep

PATH_REFRESH_S = 4.0  # a path that has only got shorter is passed on no more often


class Peer:
    def __init__(self, name: str, index: int, own_index: int, strategy: Strategy, patience_s: float) -> None:
        self.name = name
        self.index = index
        self.strategy = strategy
        self.identity = Identity(name, patience_s)
        self.inbox = Inbox()
        self.heard_s = -math.inf  # when the newest packet arrived
        self.in_contact = False
        self.stance = Stance.AWAY
        self.sensing = False
        self.worth = 0.0
        self.cells: tuple[int, ...] = ()
        self.move: Move = "C"  # ours towards it, this round
        self._own_index = own_index
        self._incarnation: int | None = None
        self._serial = -1
        self._intent_serial = -1
        self._path_serial = -1
        self._path_s = -math.inf
        self._has_path = self._is_airborne = False
        self._moves_round = 0
        self._moves: list[int] = []
        self._unsettled: deque[tuple[int, int]] = deque()  # round, own moves

    def hear(self, broadcast: Broadcast, clock_s: float, time_s: float) -> list[Event]:
        """Take an admitted packet. A late or repeated one can still bring entries, but no news of the peer."""
        if broadcast.incarnation != self._incarnation:
            self._incarnation, self._serial, self._intent_serial = broadcast.incarnation, -1, -1
            self._path_serial = -1
            self.inbox.renumber()
        events = self._shared(broadcast, time_s)
        if broadcast.serial <= self._serial:
            return events
        self._serial, self.heard_s, self.in_contact = broadcast.serial, clock_s, True
        self.stance, self.sensing, self.worth = broadcast.stance, broadcast.sensing, broadcast.worth_percent / 100
        self._moves_round, self._moves = broadcast.round_parts // ROUND_PARTS, broadcast.moves
        if broadcast.intent_serial != self._intent_serial or broadcast.cells != self.cells:
            self._intent_serial = broadcast.intent_serial
            events += self._intend(broadcast.cells, time_s)
        if (path := broadcast.path) and (path.serial != self._path_serial or clock_s - self._path_s >= PATH_REFRESH_S):
            self._path_serial, self._path_s = path.serial, clock_s
            events += self._follow(unpack_corners(path.corners), time_s)
        if broadcast.beacon or self._is_airborne:
            self._is_airborne = broadcast.beacon is not None
            events.append(
                PeerBeacon(time_s, self.name, _beacon(broadcast.beacon, time_s) if broadcast.beacon else None)
            )
        return events

    def lose(self, time_s: float) -> list[Event]:
        self.in_contact, self.stance, self.sensing = False, Stance.AWAY, False
        return self._intend((), time_s) + self._follow((), time_s)

    def close_round(self, number: int, own_moves: int) -> None:
        if self.in_contact and own_moves != NOT_PLAYED:
            self._unsettled.append((number, own_moves))

    def settle(self, current_round: int, time_s: float) -> list[Round]:
        """Report the closed rounds to the strategy, in order. A missing move is awaited while it may be repeated."""
        rounds = []
        while self._unsettled:
            number, own_moves = self._unsettled[0]
            rounds_ago = self._moves_round - number
            other_moves = self._moves[rounds_ago] if 0 <= rounds_ago < len(self._moves) else None
            if other_moves is None and current_round - number < MOVES_REPEATED:
                break
            self._unsettled.popleft()
            if other_moves == NOT_PLAYED or (other_moves is None and self.stance is Stance.AWAY):
                continue
            own = _move_towards(self.index, own_moves)
            other = None if other_moves is None else _move_towards(self._own_index, other_moves)
            rest = RESTED in (own_moves, other_moves)
            if not rest:
                self.strategy.observe(own, other)
            rounds.append(Round(time_s, number, self.name, own, other, rest))
        return rounds

    def _intend(self, cells: tuple[int, ...], time_s: float) -> list[Event]:
        news = cells or self.cells
        self.cells = cells
        return [PeerIntent(time_s, self.name, cells)] if news else []

    def _follow(self, corners_m: Corners, time_s: float) -> list[Event]:
        news, self._has_path = corners_m or self._has_path, bool(corners_m)
        return [PeerPath(time_s, self.name, corners_m)] if news else []

    def _shared(self, broadcast: Broadcast, time_s: float) -> list[Event]:
        looks, sightings, sweeps = [], [], []
        for entry in self.inbox.take(broadcast.runs, broadcast.oldest):
            seen_s = time_s - max(0, broadcast.stamp_ms - entry.stamp_ms) / 1000
            if isinstance(entry, LookEntry):
                looks.append(Observation(entry.cell, entry.detected, seen_s, self.name, entry.sequence, entry.coverage))
            elif isinstance(entry, SweepEntry):
                optics, views = unpack_optics(entry.optics), unpack_views(entry.views)
                sweeps.append(Sweep(seen_s, self.name, entry.sequence, optics, views, entry.fresh))
            else:
                place = entry.east_m, entry.north_m, entry.error_m
                sightings.append(
                    Sighting(
                        self.name, entry.sequence, seen_s, *place, entry.confidence, entry.moving, entry.target_share
                    )
                )
        events: list[Event] = [SharedLooks(time_s, tuple(looks))] if looks else []
        if sweeps:
            events.append(SharedSweeps(time_s, tuple(sweeps)))
        if sightings:
            events.append(SharedSightings(time_s, tuple(sightings)))
        return events


def _beacon(entry: BeaconEntry, time_s: float) -> Beacon:
    (east, north, up), (to_east, to_north, to_up), stop = entry.position_dm, entry.velocity_dmps, entry.stop_dm
    position_m, velocity_mps = (east / 10, north / 10, up / 10), (to_east / 10, to_north / 10, to_up / 10)
    return Beacon(time_s - entry.age_ms / 1000, entry.control, position_m, velocity_mps, (stop[0] / 10, stop[1] / 10))


def _move_towards(index: int, moves: int) -> Move:
    return "D" if moves == RESTED or moves >> index & 1 else "C"
