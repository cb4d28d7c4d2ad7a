"""The incident log's file: one checksummed JSON entry a line, so that damage costs only the lines it touches."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from zlib import crc32

import msgspec

from uav_search.errors import InputError
from uav_search.formats.files import read_limited
from uav_search.formats.mission_file import blaming

VERSION = 1
MAX_BYTES = 1_000_000_000  # a sortie of eight vehicles writes about 3 MB
_REVISED = ("find", "thumbnail")  # a later entry replaces these. Of any other kind the first stands


class Entry(msgspec.Struct, frozen=True):
    version: int
    kind: str = ""
    key: str = ""  # with `kind`, the same in every log that holds this entry
    unix_s: float = 0.0
    vehicle: str = ""
    data: msgspec.Raw = msgspec.Raw(b"null")


class _Line(msgspec.Struct):
    crc32: int
    entry: msgspec.Raw


class Journal:
    """Each entry once, in the order in which they came."""

    def __init__(self) -> None:
        self.damaged_lines = 0
        self._entries: dict[tuple[str, str], Entry] = {}
        self._unsaved: dict[tuple[str, str], Entry] = {}

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    def of(self, *kinds: str) -> list[Entry]:
        return [entry for entry in self if entry.kind in kinds]

    def get(self, kind: str, key: str) -> Entry | None:
        return self._entries.get((kind, key))

    def add(self, entry: Entry) -> bool:
        """False if it was known."""
        known = self.get(entry.kind, entry.key)
        if known and (entry.kind not in _REVISED or entry.unix_s < known.unix_s or entry.data == known.data):
            return False
        self._entries[entry.kind, entry.key] = self._unsaved[entry.kind, entry.key] = entry
        return True

    def load(self, path: Path) -> None:
        """Add a file's entries, as ones that need no saving."""
        with blaming(path):
            for line in read_limited(path, MAX_BYTES, "start a new search").split(b"\n"):
                if entry := _decode(line):
                    self.add(entry)
                else:
                    self.damaged_lines += bool(line.strip())
        self._unsaved.clear()

    def content(self) -> bytes:
        return _encode(self)

    def save(self, path: Path) -> None:
        """Add what is new to the file, and make it survive a power cut. After `OSError`, call it again."""
        if not self._unsaved:
            return
        with path.open("a+b") as file:
            size = file.seek(0, os.SEEK_END)
            torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(b"\n" * bool(torn) + _encode(self._unsaved.values()))
            file.flush()
            os.fsync(file.fileno())
        self._unsaved.clear()


def _encode(entries: Iterable[Entry]) -> bytes:
    bodies = map(msgspec.json.encode, entries)
    return b"".join(b'{"crc32":%d,"entry":%b}\n' % (crc32(body), body) for body in bodies)


def _decode(text: bytes) -> Entry | None:
    try:
        line = msgspec.json.decode(text.strip(b"\0"), type=_Line)
        if crc32(line.entry) != line.crc32:
            return None
        entry = msgspec.json.decode(line.entry, type=Entry)
    except (ValueError, RecursionError):
        return None
    if entry.version != VERSION:
        raise InputError(f"is format version {entry.version}, and this release reads {VERSION}; upgrade uav_search")
    return entry
