"""Both ends of the sharing of looks, sweeps and sightings: each reaches each peer once, whatever the radio does.

A vehicle numbers its entries without gaps, and every packet says how far it has got. A receiver that finds a gap asks
for it in its own packets until it is filled. Nothing is acknowledged, so a packet does not grow with the fleet.
"""

from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice

from uav_search.cooperation.wire import Entry, LookEntry, Run, SightingEntry, SweepEntry, packed_size

MAX_ENTRIES = 10_000  # many batteries' worth; a peer that has missed more gets the newest
ENTRIES_REPEATED = 3
REPEATED_BYTES = 150  # small entries are repeated unasked; it is cheaper to ask for a sweep
_KEYS: dict[type[Entry], Callable[[int], int]] = {
    LookEntry: lambda sequence: sequence,
    SightingEntry: lambda sequence: ~sequence,
    SweepEntry: lambda sequence: sequence + 2**54,
}


class Logbook:
    """This vehicle's entries, and which of them to broadcast next."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.oldest = 0  # the index of `entries[0]`
        self._sent = 0
        self._requests: dict[str, int] = {}

    @property
    def has_backlog(self) -> bool:
        return self._sent < len(self.entries) or bool(self._requests)

    def append(self, entry: Entry) -> None:
        self.entries.append(entry)
        if len(self.entries) > MAX_ENTRIES:
            del self.entries[0]
            self.oldest += 1
            self._sent = max(0, self._sent - 1)

    def restore(self, entries: Iterable[Entry]) -> None:
        """Take entries from before a restart. They are broadcast again only on request."""
        self.entries = list(entries)
        self._sent = len(self.entries)

    def request(self, peer: str, index: int) -> None:
        self._requests[peer] = index

    def runs(self, room_bytes: int) -> list[Run]:
        """The newest entries, and in the room that is left an answer to the longest-waiting request."""
        whole_bytes = room_bytes
        unsent = self.entries[self._sent : self._sent + 1]
        start, spare_bytes = self._sent, min(REPEATED_BYTES, room_bytes - sum(map(packed_size, unsent)))
        while start > max(0, self._sent - ENTRIES_REPEATED):
            spare_bytes -= packed_size(self.entries[start - 1])
            if spare_bytes < 0:
                break
            start -= 1
        newest, room_bytes = self._run(start, len(self.entries), room_bytes)
        self._sent = start + len(newest.entries)
        if not self._requests:
            return [newest]
        peer, wanted = next(iter(self._requests.items()))
        first = max(0, wanted - self.oldest)
        repair, _ = self._run(first, start, room_bytes)
        if repair.entries or first >= start:
            del self._requests[peer]
        elif not unsent:
            # The repeats took the room that a large entry needs.
            del self._requests[peer]
            newest, repair = Run(self.oldest + self._sent, []), self._run(first, start, whole_bytes)[0]
        answered = range(repair.start, repair.start + len(repair.entries))
        self._requests = {peer: index for peer, index in self._requests.items() if index not in answered}
        return [newest, repair]

    def _run(self, start: int, stop: int, room_bytes: int) -> tuple[Run, int]:
        taken = []
        for position in range(start, stop):
            size = packed_size(self.entries[position])
            if size > room_bytes:
                break
            room_bytes -= size
            taken.append(self.entries[position])
        return Run(self.oldest + start, taken), room_bytes


class Inbox:
    """What has arrived of one peer's log."""

    def __init__(self) -> None:
        self._next = 0  # every index below this has arrived
        self._ahead: set[int] = set()
        self._end = 0  # the peer has sent every index below this
        # A restarted peer numbers its log afresh, so an entry is known by its sequence number and not by its index.
        self._known: set[int] = set()
        self._known_in_order: deque[int] = deque()

    @property
    def first_missing(self) -> int | None:
        return self._next if self._next < self._end else None

    def renumber(self) -> None:
        self._next = self._end = 0
        self._ahead.clear()

    def take(self, runs: list[Run], oldest: int) -> list[Entry]:
        """The entries that have not been seen before."""
        if oldest > self._next:
            self._next = oldest
            self._ahead = {index for index in self._ahead if index >= oldest}
        fresh = []
        for run in runs[:1]:
            self._end = max(self._end, run.start + len(run.entries))
        for run in runs:
            skipped = max(0, self._next - run.start)
            for index, entry in enumerate(islice(run.entries, skipped, None), run.start + skipped):
                if len(self._ahead) < 2 * MAX_ENTRIES:
                    self._ahead.add(index)
                if self._remember(_KEYS[type(entry)](entry.sequence)):
                    fresh.append(entry)
        while self._next in self._ahead:
            self._ahead.remove(self._next)
            self._next += 1
        return fresh

    def known(self) -> list[int]:
        return list(self._known_in_order)

    def restore(self, known: Iterable[int]) -> None:
        for key in known:
            self._remember(key)

    def _remember(self, key: int) -> bool:
        if key in self._known:
            return False
        self._known.add(key)
        self._known_in_order.append(key)
        if len(self._known) > 2 * MAX_ENTRIES:
            self._known.remove(self._known_in_order.popleft())
        return True
