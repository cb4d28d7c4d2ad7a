"""What a core has learned, on disk: one checksummed MessagePack file a core."""

from typing import Any
from zlib import crc32

import msgspec

from uav_search.errors import InputError
from uav_search.events.core import Core, Now
from uav_search.mission.mission import Mission

VERSION = 1


class SavedState(msgspec.Struct, frozen=True):
    grid: str  # the site's fingerprint
    saved_unix_s: float
    learned: dict[str, Any]


class _Envelope(msgspec.Struct):
    version: int
    crc32: int = 0
    body: bytes = b""


def encode_state(core: Core, mission: Mission, now: Now, unix_s: float) -> bytes:
    body = msgspec.msgpack.encode(SavedState(mission.site.fingerprint, unix_s, core.state(now)))
    return msgspec.msgpack.encode(_Envelope(VERSION, crc32(body), body))


def decode_state(content: bytes) -> SavedState:
    try:
        envelope = msgspec.msgpack.decode(content, type=_Envelope)
        if envelope.version != VERSION:
            raise InputError(f"is format version {envelope.version}, and this release reads {VERSION}")
        if crc32(envelope.body) != envelope.crc32:
            raise InputError("is damaged: its checksum is wrong")
        return msgspec.msgpack.decode(envelope.body, type=SavedState)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"is damaged: {error}") from error


def restore_state(content: bytes, core: Core, mission: Mission, now: Now, unix_s: float) -> None:
    """Raises `InputError`, after which the core must not be used."""
    saved = decode_state(content)
    if saved.grid != mission.site.fingerprint:
        raise InputError("was learned on another grid")
    try:
        # A computer with no battery clock can wake in the past.
        core.restore(saved.learned, max(0.0, unix_s - saved.saved_unix_s), now)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"is damaged: {error}") from error
