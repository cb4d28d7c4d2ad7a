"""The negotiator core: it plays the sensing game with every peer, switches the sensor, and shares what was seen."""

import math
from collections import Counter
from typing import Any

from uav_search.cooperation.channel import Channel
from uav_search.cooperation.economy import PATH_PRICE, Economy
from uav_search.cooperation.game import DILEMMA
from uav_search.cooperation.own_path import OwnPath
from uav_search.cooperation.peer import Peer
from uav_search.cooperation.pictures import PicturePart, Pictures
from uav_search.cooperation.registry import make_strategy
from uav_search.cooperation.switch import Rota
from uav_search.cooperation.wire import (
    MAX_INTENT_CELLS,
    MOVES_REPEATED,
    NOT_PLAYED,
    RESTED,
    ROOM_BYTES,
    ROUND_PARTS,
    PathEntry,
    Stance,
)
from uav_search.events.core import Core, Event, Health, Level, Notice, Now
from uav_search.events.fleet import Beacon, Packet, PeerBeacon, PeerIntent, Round, Sensing, SharedLooks, SharedSightings
from uav_search.events.paths import Path, PathProgress, PeerPath
from uav_search.events.pictures import SharedPicture
from uav_search.events.search import Intent, Looks
from uav_search.events.sensing import Finds, Sightings
from uav_search.events.sweeps import SharedSweeps, Sweep
from uav_search.events.vehicle import Battery, FlightStatus, Phase
from uav_search.mission.mission import Mission
from uav_search.seeds import derive_seed

BEAT_S = 1.0  # the longest gap between packets
TRUST_S = 4.0  # how long a peer's word can keep this vehicle's sensor off
SILENCE_S = 15.0  # after this long a peer is left out of the game
STATUS_LOST_S = 5.0
REJECTION_SHOWN_S = 30.0
BLIND_AFTER_SLOTS = 3
PATH_SLOT_S = 4.0  # along a path, whether to rest is decided this often
ON_ITS_WAY = (Phase.STARTING, Phase.CLIMBING, Phase.SEARCHING, Phase.HOLDING)
IN_PASSING = (Phase.HOLDING, Phase.RETURNING)  # what passes below is searched all the same
MAX_WORTH = 100.0
MAX_ROUND = 2**32  # a peer that claims more is not followed, so our own count stays within what a packet holds


class Negotiator(Core):
    name = "negotiator"
    consumes = (Looks, Sweep, Sightings, Finds, Intent, Path, PathProgress, Battery, FlightStatus, Beacon, Packet)
    produces = (
        Sensing,
        Round,
        SharedLooks,
        SharedSweeps,
        SharedSightings,
        SharedPicture,
        PeerIntent,
        PeerPath,
        PeerBeacon,
        Packet,
        Notice,
    )
    tick_s = 0.5

    def __init__(self, mission: Mission, vehicle_name: str) -> None:
        own_index = mission.index(vehicle_name)
        self._strategy_name = mission.strategy(vehicle_name)
        self._round_s = mission.game.round_s
        self._slot_s = mission.slot_s
        self._finds = mission.planner.objective == "find"
        self._economy = Economy(mission)
        self._peers = []
        for index, name in enumerate(mission.names):
            if index != own_index:
                seed = derive_seed(mission.seed, "strategy", vehicle_name, name)
                strategy = make_strategy(self._strategy_name, seed, self._economy.table)
                self._peers.append(Peer(name, index, own_index, strategy, TRUST_S))
        self._channel = Channel(mission, vehicle_name, self._peers, TRUST_S)
        self._rota = Rota(own_index, len(mission.names))
        # Mission time since the first call, less any steps back.
        self._clock_s = 0.0
        self._mission_s: float | None = None
        self._round = 0
        self._round_zero_s = 0.0  # on the clock; it moves earlier to keep up with the peer that is furthest on
        self._moves: dict[int, int] = {}
        self._tally: Counter[str] = Counter()
        self._phase = Phase.CONNECTING
        self._own_path = OwnPath()
        self._pictures = Pictures(vehicle_name, ROOM_BYTES)
        self._has_swept = False  # in this slot
        self._beacon: Beacon | None = None
        self._status_at: Now | None = None
        self._cells: tuple[int, ...] = ()
        self._intent_serial = 0
        self._intent_s = 0.0
        self._worth = 1.0
        self._poor_look = False
        self._empty_slots = 0
        self._last_slot: int | None = None
        self._stance = Stance.AWAY
        self._sensing = False
        self._sent_s = -math.inf
        self._rejections_shown: Counter[str] = Counter()
        self._rejected_s: dict[str, float] = {}

    @property
    def _searching(self) -> bool:
        return self._phase is Phase.SEARCHING

    def handle(self, event: Event, now: Now) -> list[Event]:
        events = self._advance(now)
        if isinstance(event, Packet):
            events += self._hear(event, now)
        elif isinstance(event, Intent):
            self._cells = tuple(map(int, event.cells[:MAX_INTENT_CELLS]))
            events += self._begin_slot(event.look_values[0] if event.look_values else 1.0, now)
        elif isinstance(event, Path):
            self._own_path.take(event)
            self._economy.price = PATH_PRICE
            events += self._share_path()
        elif isinstance(event, PathProgress):
            self._own_path.advance(event)
        elif isinstance(event, Beacon):
            events += self._show(event, now)
        elif isinstance(event, Sweep):
            self._has_swept = True
            self._channel.log([event], self._clock_s - now.mission_s)
        elif isinstance(event, Looks):
            self._count_empty(event)
            self._channel.log(event.observations, self._clock_s - now.mission_s)
        elif isinstance(event, Sightings):
            self._channel.log(event.sightings, self._clock_s - now.mission_s)
        elif isinstance(event, Finds):
            self._pictures.take(event)
        elif isinstance(event, Battery) and 0 <= event.remaining <= 1:
            self._economy.battery = event.remaining
        elif isinstance(event, FlightStatus):
            events += self._follow_flight(event, now)
        return events

    def tick(self, now: Now) -> list[Event]:
        events = self._advance(now)
        for peer in self._peers:
            if peer.in_contact and self._clock_s - peer.heard_s > SILENCE_S:
                if self._searching and peer.stance is not Stance.AWAY:
                    events.append(Notice(now.mission_s, Level.WARN, f"{peer.name} is silent; carrying on without it"))
                events += peer.lose(now.mission_s)
        events += self._report_rejections(now)
        if (path := self._own_path.path) and self._searching and self._clock_s - self._intent_s >= PATH_SLOT_S:
            self._empty_slots = 0 if self._has_swept else self._empty_slots + self._sensing
            self._has_swept = False
            events += self._begin_slot(path.worth, now)
        # Where the planner has stopped marking out slots, the switch follows the game at once.
        events += self._switch(now, may_stop=self._clock_s - self._intent_s > 3 * self._slot_s)
        beat_s = self.tick_s if self._channel.has_beacon else BEAT_S
        if self._channel.has_backlog or self._clock_s - self._sent_s >= beat_s - self.tick_s / 2:
            events += self._broadcast()
        events += self._share_path()
        if self._peers and self._channel.has_room(self._clock_s) and (part := self._pictures.due()):
            events += self._broadcast(part)
        return events

    def health(self, now: Now) -> Health:
        silent = [peer.name for peer in self._peers if not peer.in_contact]
        problems = [reason for reason, at_s in self._rejected_s.items() if self._clock_s - at_s < REJECTION_SHOWN_S]
        if self._searching and self._empty_slots >= BLIND_AFTER_SLOTS:
            problems.append("the sensor is on but gives no looks, so peers do not count on it")
        if self._searching and silent:
            problems.append(f"not hearing {', '.join(silent)}")
        values = {
            "sensing": str(self._sensing).lower(),
            "stance": self._stance.name.lower(),
            "round": str(self._round),
            "game": self._economy.payoffs(self._worth, self._worth).kind,
            "peers": f"{len(self._peers) - len(silent)} of {len(self._peers)}",
            "rejected": str(self._channel.rejections.total()),
            "bytes_sent": str(self._channel.bytes_sent),
            **{f"rounds_{outcome}": str(count) for outcome, count in self._tally.items()},
        }
        message = "; ".join(problems) or ("sensing" if self._sensing else "sensor off")
        return Health(now.mission_s, self.name, Level.WARN if problems else Level.OK, message, values)

    def state(self, now: Now) -> dict[str, Any]:
        return {
            "rounds": self._rounds_elapsed(),
            "channel": self._channel.state(self._clock_s),
            "peers": {peer.name: [peer.strategy.state(), peer.inbox.known()] for peer in self._peers},
            "strategy": self._strategy_name,
        }

    def restore(self, state: dict[str, Any], elapsed_s: float, now: Now) -> None:
        self._channel.restore(state["channel"], elapsed_s)
        self._round_zero_s = -state["rounds"] * self._round_s - elapsed_s
        for peer in self._peers:
            if peer.name in state["peers"]:
                learned, known = state["peers"][peer.name]
                peer.inbox.restore(known)
                if state["strategy"] == self._strategy_name:
                    peer.strategy.restore(learned)
        self._start(now)

    def _start(self, now: Now) -> None:
        self._mission_s = now.mission_s
        self._channel.start(now)

    def _advance(self, now: Now) -> list[Event]:
        if self._mission_s is None:
            self._start(now)
        elif now.mission_s != self._mission_s:
            self._clock_s += max(0.0, now.mission_s - self._mission_s)
            self._mission_s = now.mission_s
        return self._next_round(now) if self._rounds_elapsed() >= self._round + 1 else []

    def _rounds_elapsed(self) -> float:
        return (self._clock_s - self._round_zero_s) / self._round_s

    def _next_round(self, now: Now) -> list[Event]:
        closed, self._round = self._round, int(self._rounds_elapsed())
        events: list[Event] = []
        # After a long jump to the fleet's round, this forgets a round that nobody else was playing.
        self._moves = {number: moves for number, moves in self._moves.items() if self._round - number < MOVES_REPEATED}
        for peer in self._peers:
            peer.close_round(closed, self._moves.get(closed, NOT_PLAYED))
            for result in peer.settle(self._round, now.mission_s):
                self._tally["rest" if result.rest else result.own + result.other if result.other else "unknown"] += 1
                events.append(result)
        self._choose_moves(now)
        events += self._switch(now, repeat=self._status_at is not None)
        return events + self._broadcast()

    def _choose_moves(self, now: Now) -> None:
        if self._round in self._moves or not self._is_playing(now):
            return
        moves = 0
        for peer in self._peers:
            peer.strategy.payoffs = self._economy.payoffs(self._worth, peer.worth)
            peer.move = peer.strategy.next_move()
            moves |= (peer.move == "D") << peer.index
        self._moves[self._round] = RESTED if self._rests(self._recently_heard()) else moves

    def _hear(self, packet: Packet, now: Now) -> list[Event]:
        heard = self._channel.read(packet, self._clock_s)
        if heard is None:
            return []
        peer, broadcast = heard
        was_lost = not peer.in_contact and peer.heard_s > -math.inf
        events = peer.hear(broadcast, self._clock_s, now.mission_s)
        if broadcast.picture:
            events += self._pictures.hear(peer.name, broadcast.picture, now.mission_s)
        if was_lost and peer.in_contact:
            events.append(Notice(now.mission_s, Level.OK, f"{peer.name} is heard again"))
        # Delay only makes a peer seem behind, so following the one that is furthest on cannot run away.
        zero_s = self._clock_s - broadcast.round_parts / ROUND_PARTS * self._round_s
        if zero_s < self._round_zero_s and broadcast.round_parts < MAX_ROUND * ROUND_PARTS:
            self._round_zero_s = zero_s
            events += self._advance(now)
        if self._searching and not self._sensing:
            events += self._switch(now)
        return events

    def _follow_flight(self, status: FlightStatus, now: Now) -> list[Event]:
        is_first, self._status_at = self._status_at is None, now
        if self._beacon and status.phase is not Phase.CONNECTING and not (status.armed or status.airborne):
            self._beacon = None
            self._channel.set_beacon(None, 0.0)
        was, self._phase = self._phase, status.phase
        if was is status.phase and not is_first:
            return []
        if not self._searching:
            self._cells, self._poor_look = (), False
        self._choose_moves(now)
        events = self._switch(now, may_stop=True, repeat=True) + self._broadcast()
        kind = self._economy.table.kind
        if is_first and not self._economy.from_flight and kind != DILEMMA:
            events.append(Notice(now.mission_s, Level.WARN, f"game.table is not a {DILEMMA} but a {kind}"))
        return events

    def _show(self, beacon: Beacon, now: Now) -> list[Event]:
        """A change in how the vehicle is flown cannot wait for the next packet."""
        last, self._beacon = self._beacon, beacon
        self._channel.set_beacon(beacon, self._clock_s - now.mission_s)
        return self._broadcast() if last is None or last.control is not beacon.control else []

    def _share_path(self) -> list[Event]:
        path = self._own_path.due(self._clock_s, self._phase in ON_ITS_WAY)
        return self._broadcast(path) if path else []

    def _begin_slot(self, worth: float, now: Now) -> list[Event]:
        self._worth = round(min(float(worth), MAX_WORTH), 2) if worth >= 0 else 1.0  # as peers will hear it
        self._intent_serial += 1
        self._intent_s = self._clock_s
        self._poor_look = self._economy.rests(self._worth, self._sensing, self._recently_heard())
        return self._switch(now, may_stop=True) + self._broadcast()

    def _count_empty(self, looks: Looks) -> None:
        if looks.observations:
            self._empty_slots = 0
        elif self._sensing and looks.slot != self._last_slot:
            self._empty_slots += 1
        self._last_slot = looks.slot

    def _is_playing(self, now: Now) -> bool:
        if not self._searching or self._status_at is None or self._empty_slots >= BLIND_AFTER_SLOTS:
            return False
        # Both clocks must agree, because a simulation's mission time can run fast or slow.
        mission_s, monotonic_s = self._status_at
        return now.mission_s - mission_s < STATUS_LOST_S or now.monotonic_s - monotonic_s < STATUS_LOST_S

    def _recently_heard(self) -> list[Peer]:
        since_s = self._clock_s - TRUST_S
        return [peer for peer in self._peers if peer.heard_s >= since_s and peer.stance is not Stance.AWAY]

    def _rests(self, heard: list[Peer]) -> bool:
        if self._poor_look or not (self._cells and self._economy.rests_when_covered):
            return self._poor_look
        return self._rota.is_covered(self._cells[0], heard, self._round)

    def _switch(self, now: Now, may_stop: bool = False, repeat: bool = False) -> list[Event]:
        """The sensor comes on at once, but goes off only between slots, so that no look is paid for and then lost."""
        heard = self._recently_heard()
        if not self._is_playing(now):
            self._stance, wanted = Stance.AWAY, self._searching
            wanted |= self._phase in IN_PASSING and (self._finds or self._own_path.path is not None)
        elif self._rests(heard):
            self._stance, wanted = Stance.RESTING, False
        elif not heard or any(peer.move == "C" for peer in heard):
            self._stance, wanted = Stance.COOPERATING, True
        else:
            self._stance, wanted = Stance.DEFECTING, self._rota.has_watch(heard, self._round)
        sensing = wanted or (self._sensing and not may_stop)
        changed, self._sensing = sensing != self._sensing, sensing
        return [Sensing(now.mission_s, sensing)] if changed or repeat else []

    def _broadcast(self, parcel: PathEntry | PicturePart | None = None) -> list[Event]:
        self._sent_s = self._clock_s
        moves = [self._moves.get(self._round - ago, NOT_PLAYED) for ago in range(MOVES_REPEATED)]
        parts = int(self._rounds_elapsed() * ROUND_PARTS)
        # A cell that the planner thinks little of, and that will not be looked at, is left to the peers.
        cells = () if self._stance is Stance.AWAY else self._cells[self._poor_look and self._worth < 1 :]
        return [
            self._channel.write(
                self._clock_s,
                parts,
                moves,
                self._stance,
                self._sensing,
                self._worth,
                self._intent_serial,
                cells,
                parcel,
            )
        ]

    def _report_rejections(self, now: Now) -> list[Event]:
        if self._channel.rejections.total() == self._rejections_shown.total():
            return []
        notices: list[Event] = []
        for reason in self._channel.rejections - self._rejections_shown:
            if self._clock_s - self._rejected_s.get(reason, -math.inf) >= REJECTION_SHOWN_S:
                notices.append(Notice(now.mission_s, Level.WARN, f"rejected: {reason}"))
            self._rejected_s[reason] = self._clock_s
        self._rejections_shown = self._channel.rejections.copy()
        return notices
