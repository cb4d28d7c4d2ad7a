"""One topic's messages from one computer to another, in parts that fit a datagram, by selective repeat."""

import math
import zlib
from collections import deque

from msgspec import Struct

PART_BYTES = 1000
WINDOW = 8  # parts on their way, for each topic
REPEAT_AFTER_S = 0.8


class Part(Struct, frozen=True, array_like=True, tag=0):
    path: str
    number: int
    oldest: int  # nothing before this number will be sent again
    first: bool
    last: bool
    data: bytes
    reliable: bool


class Receipt(Struct, frozen=True, array_like=True, tag=1):
    path: str
    number: int


class Outbox:
    def __init__(self, path: str, depth: int, reliable: bool, first_number: int) -> None:
        """Past `depth` waiting messages the oldest is dropped. `first_number` exceeds any that `path` has had."""
        self._path = path
        self._reliable = reliable
        self._number = first_number
        self._messages: deque[bytes] = deque(maxlen=depth)
        self._packed, self._offset = b"", 0  # the message being cut into parts
        self._unanswered: dict[int, tuple[float, Part]] = {}

    def put(self, message: bytes) -> None:
        self._messages.append(message)

    def take(self, monotonic_s: float) -> Part | None:
        """The next part to send, if any is due."""
        part = next((part for due_s, part in self._unanswered.values() if due_s <= monotonic_s), None) or self._cut()
        if part and self._reliable:
            self._unanswered[part.number] = monotonic_s + REPEAT_AFTER_S, part
        return part

    def acknowledge(self, number: int) -> None:
        self._unanswered.pop(number, None)

    def _cut(self) -> Part | None:
        oldest = min(self._unanswered, default=self._number)
        if len(self._unanswered) >= WINDOW:
            return None
        if self._offset >= len(self._packed):
            if not self._messages:
                return None
            self._packed, self._offset = zlib.compress(self._messages.popleft()), 0
        start, self._offset = self._offset, self._offset + PART_BYTES
        self._number += 1
        first, last = start == 0, self._offset >= len(self._packed)
        return Part(
            self._path, self._number - 1, oldest, first, last, self._packed[start : self._offset], self._reliable
        )


class Inbox:
    def __init__(self) -> None:
        self._next = -math.inf
        self._early: dict[int, Part] = {}
        self._begun: list[bytes] = []

    def add(self, part: Part) -> list[bytes]:
        """The messages that are now whole, in order, each once."""
        if part.oldest > self._next:
            self._next, self._begun = part.oldest, []
            self._early = {number: early for number, early in self._early.items() if number >= part.oldest}
        if part.number >= self._next:
            self._early[part.number] = part
        whole = []
        while self._next in self._early:
            ready = self._early.pop(int(self._next))
            self._next += 1
            if ready.first:
                self._begun = [ready.data]
            elif self._begun:
                self._begun.append(ready.data)
            if ready.last and self._begun:
                whole.append(zlib.decompress(b"".join(self._begun)))
                self._begun = []
        return whole
