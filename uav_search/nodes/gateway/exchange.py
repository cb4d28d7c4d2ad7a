"""What the gateways say to each other. It has no clock or socket: datagrams and the time go in, datagrams come out.

Each gateway greets everyone once a second, naming its vehicles and the topics that it wants. The negotiators' packets
also go to everyone. Topics and commands go to one computer each.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from uav_search.nodes.gateway.delivery import Inbox, Outbox, Part, Receipt
from uav_search.nodes.gateway.seal import EVERYONE, OVERHEAD_BYTES, Seal

HELLO_EVERY_S = 1.0
SEND_EVERY_S = 0.25  # topics wait so long for company, as every datagram has an overhead
QUIET_S = 5.0  # after which a peer is out of reach
FORGET_S = 600.0  # until then, what a peer has missed is kept for it
CALL_S = 2.0  # a command is repeated so long, and must not arrive minutes later when the radio comes back
BYTES_PER_S = 4500  # on the wire. Only topics wait for it, never a command or a negotiator's packet
DATAGRAM_BYTES = 1300
_FRAME_BYTES = 42 + OVERHEAD_BYTES  # with Ethernet's, IP's and UDP's headers

Address = Any  # whatever the socket calls a sender. None is everyone


class Hello(Struct, frozen=True, array_like=True, tag=2):
    vehicles: tuple[str, ...] = ()
    wants: tuple[str, ...] = ()  # names of topics


class Broadcast(Struct, frozen=True, array_like=True, tag=3):
    data: bytes


class Call(Struct, frozen=True, array_like=True, tag=4):
    number: int
    vehicle: str
    command: str


class Reply(Struct, frozen=True, array_like=True, tag=5):
    number: int
    accepted: bool
    text: str


class Message(NamedTuple):
    path: str
    data: bytes


_Item = Part | Receipt | Hello | Broadcast | Call | Reply
_DECODER = msgspec.msgpack.Decoder(list[_Item])


@dataclass(eq=False)
class Peer:
    session: int
    address: Address = None
    heard_s: float = -math.inf
    hello: Hello = field(default_factory=Hello)
    outboxes: dict[str, Outbox] = field(default_factory=dict)
    served_bytes: dict[str, int] = field(default_factory=dict)  # by path, for taking turns
    inboxes: dict[str, Inbox] = field(default_factory=dict)
    receipts: list[Receipt] = field(default_factory=list)
    urgent: list[_Item] = field(default_factory=list)
    last_calls: dict[str, int] = field(default_factory=dict)  # by vehicle
    replies: dict[str, Reply] = field(default_factory=dict)  # to those calls


class Exchange:
    def __init__(self, key: bytes) -> None:
        self.hello = Hello()
        self.peers: dict[int, Peer] = {}
        self._seal = Seal(key)
        self._ready: list[tuple[bytes, Address]] = []
        self._broadcasts: list[_Item] = []
        self._calls: dict[int, tuple[Peer, Call, float]] = {}
        self._numbers = 0  # of calls and parts so far
        self._hello_s = self._sent_s = -math.inf
        self._credit_bytes = 0.0
        self._turn_bytes = 0

    def receive(
        self, datagram: bytes, address: Address, monotonic_s: float
    ) -> list[tuple[Peer, Broadcast | Message | Call | Reply]]:
        """What the datagram brings that is new. Raises `WrongKey`."""
        sender, data, answer = self._seal.open(datagram, monotonic_s)
        if answer:
            self._ready.append((answer, address))
        if data is None:
            return []
        peer = self.peers.setdefault(sender, Peer(sender))
        peer.address, peer.heard_s = address, monotonic_s
        return [(peer, news) for item in _DECODER.decode(data) for news in self._take(peer, item)]

    def broadcast(self, data: bytes) -> None:
        self._broadcasts.append(Broadcast(data))

    def send(self, peer: Peer, message: Message, depth: int, reliable: bool) -> None:
        if message.path not in peer.outboxes:
            peer.outboxes[message.path] = Outbox(message.path, depth, reliable, self._numbers)
        peer.outboxes[message.path].put(message.data)

    def call(self, vehicle: str, command: str, monotonic_s: float) -> int | None:
        """The number that the reply will bear, or None if the vehicle is out of reach."""
        hosts = [peer for peer in self._in_reach(monotonic_s) if vehicle in peer.hello.vehicles]
        if not hosts:
            return None
        self._numbers += 1
        host = max(hosts, key=lambda peer: peer.heard_s)
        self._calls[self._numbers] = host, Call(self._numbers, vehicle, command), monotonic_s + CALL_S
        return self._numbers

    def answer(self, peer: Peer, call: Call, accepted: bool, text: str) -> None:
        reply = peer.replies[call.vehicle] = Reply(call.number, accepted, text)
        peer.urgent.append(reply)

    def poll(self, monotonic_s: float) -> list[tuple[bytes, Address]]:
        """The datagrams to send now. Call it about ten times a second."""
        self.peers = {session: peer for session, peer in self.peers.items() if monotonic_s - peer.heard_s < FORGET_S}
        if monotonic_s - self._hello_s >= HELLO_EVERY_S:
            self._hello_s = monotonic_s
            self._broadcasts.append(self.hello)
        self._calls = {number: waiting for number, waiting in self._calls.items() if monotonic_s < waiting[2]}
        for peer, call, _ in self._calls.values():
            peer.urgent.append(call)
        if monotonic_s - self._sent_s >= SEND_EVERY_S:
            self._credit_bytes += BYTES_PER_S * min(monotonic_s - self._sent_s, 1.0)
            self._credit_bytes = min(max(self._credit_bytes, -BYTES_PER_S), BYTES_PER_S)
            self._sent_s = monotonic_s
            self._share_out(monotonic_s)
        self._pack(self._broadcasts, EVERYONE, None, monotonic_s)
        for peer in self.peers.values():
            self._pack(peer.urgent, peer.session, peer.address, monotonic_s)
        ready, self._ready = self._ready, []
        return ready

    def _in_reach(self, monotonic_s: float) -> list[Peer]:
        return [peer for peer in self.peers.values() if monotonic_s - peer.heard_s < QUIET_S]

    def _take(self, peer: Peer, item: _Item) -> list[Broadcast | Message | Call | Reply]:
        match item:
            case Hello():
                peer.hello = item
            case Broadcast():
                return [item]
            case Part():
                if item.reliable:
                    peer.receipts.append(Receipt(item.path, item.number))
                return [Message(item.path, data) for data in peer.inboxes.setdefault(item.path, Inbox()).add(item)]
            case Receipt() if item.path in peer.outboxes:
                peer.outboxes[item.path].acknowledge(item.number)
            # A command is obeyed once, and never after a later one.
            case Call() if item.number > peer.last_calls.get(item.vehicle, -1):
                peer.last_calls[item.vehicle] = item.number
                return [item]
            case Call() if item.vehicle in peer.replies:
                peer.urgent.append(peer.replies[item.vehicle])
            case Reply() if self._calls.pop(item.number, None):
                return [item]
        return []

    def _share_out(self, monotonic_s: float) -> None:
        """Start-time fair queueing (Goyal and others, 1996): a large belief cannot hold up a small status."""
        queues = []
        for peer in self._in_reach(monotonic_s):
            peer.urgent += peer.receipts
            peer.receipts = []
            for path in peer.outboxes:
                peer.served_bytes[path] = max(peer.served_bytes.get(path, 0), self._turn_bytes)
                queues.append((peer, path))
        left_bytes = self._credit_bytes
        while queues and left_bytes > 0:
            peer, path = queue = min(queues, key=lambda queue: queue[0].served_bytes[queue[1]])
            if part := peer.outboxes[path].take(monotonic_s):
                self._numbers += 1
                self._turn_bytes = peer.served_bytes[path]
                peer.served_bytes[path] += len(part.data)
                left_bytes -= len(part.data) + len(path)
                peer.urgent.append(part)
            else:
                queues.remove(queue)

    def _pack(self, items: list[_Item], to: int, address: Address, monotonic_s: float) -> None:
        """Empties `items` into as few datagrams as will hold them."""
        batches: list[list[msgspec.Raw]] = []
        for item in items:
            encoded = msgspec.Raw(msgspec.msgpack.encode(item))
            if not batches or sum(map(len, batches[-1])) + len(encoded) > DATAGRAM_BYTES:
                batches.append([])
            batches[-1].append(encoded)
        items.clear()
        for batch in batches:
            data = msgspec.msgpack.encode(batch)
            self._credit_bytes -= len(data) + _FRAME_BYTES
            self._ready.append((self._seal.close(data, to, monotonic_s), address))
