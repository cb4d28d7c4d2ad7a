"""Makes datagrams secret, genuine and fresh.

Secrecy and authenticity are ChaCha20-Poly1305's (RFC 8439), from the `cryptography` package. Freshness needs no shared
clock, and follows Babel's scheme for multicast (RFC 8967, section 4.3). Each process picks a random session number and
stamps what it sends with a counter. A session is believed only once it has answered a challenge, and each stamp is
taken once. Our counter is the sender's monotonic clock, so that a datagram which was held back is refused as well.
"""

import math
import secrets
import struct
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

EVERYONE = 0
LONGEST_DELAY_S = 2.0
CHALLENGE_EVERY_S = 0.3
_CONTEXT = b"uav_search fleet 1"  # a later protocol's datagrams will not open
_NONCE_BYTES, _TAG_BYTES = 12, 16
_HEADER = struct.Struct("<BQQQ")  # kind, sender's session, addressee's session, stamp in microseconds
_STAMP = struct.Struct("<Q")
OVERHEAD_BYTES = _NONCE_BYTES + _HEADER.size + _TAG_BYTES


class WrongKey(Exception):
    """The datagram was made without our key, or was altered."""


class _Kind(IntEnum):
    DATA = 0
    CHALLENGE = 1
    RESPONSE = 2


class Opened(NamedTuple):
    sender: int
    data: bytes | None = None  # None: there is nothing to act on
    answer: bytes | None = None  # a datagram to send back


@dataclass
class _Session:
    challenged_s: float = -math.inf
    lead_s: float = math.inf  # of its clock over ours, at most. Infinite until it has answered
    floor_us: int = 0  # no stamp up to this one is taken
    taken_us: set[int] = field(default_factory=set)  # those above the floor, since Wi-Fi reorders datagrams


class Seal:
    def __init__(self, key: bytes) -> None:
        self.session = 1 + secrets.randbelow(2**64 - 1)
        self._cipher = ChaCha20Poly1305(key)
        self._stamp_us = 0
        self._sessions: dict[int, _Session] = {}  # only a holder of the key can add one

    def close(self, data: bytes, to: int, monotonic_s: float) -> bytes:
        return self._close(_Kind.DATA, data, to, monotonic_s)

    def open(self, datagram: bytes, monotonic_s: float) -> Opened:
        """Raises `WrongKey`."""
        try:
            plain = self._cipher.decrypt(datagram[:_NONCE_BYTES], datagram[_NONCE_BYTES:], _CONTEXT)
        except (InvalidTag, ValueError):
            raise WrongKey from None
        kind, sender, to, stamp_us = _HEADER.unpack_from(plain)
        body = plain[_HEADER.size :]
        if sender == self.session or to not in (EVERYONE, self.session):
            return Opened(sender)
        if kind == _Kind.CHALLENGE:
            return Opened(sender, answer=self._close(_Kind.RESPONSE, _STAMP.pack(stamp_us), sender, monotonic_s))
        session = self._sessions.setdefault(sender, _Session())
        if kind == _Kind.RESPONSE:
            # Our session and stamp are the challenge's nonce: nothing made before we sent them can name them.
            asked_s = _STAMP.unpack(body)[0] / 1e6
            if monotonic_s - asked_s <= LONGEST_DELAY_S and stamp_us > session.floor_us:
                session.lead_s, session.floor_us = stamp_us / 1e6 - asked_s, stamp_us
            return Opened(sender)
        if stamp_us <= session.floor_us or stamp_us in session.taken_us:
            return Opened(sender)
        if abs(monotonic_s + session.lead_s - stamp_us / 1e6) <= LONGEST_DELAY_S:
            session.floor_us = max(session.floor_us, stamp_us - round(LONGEST_DELAY_S * 1e6))
            session.taken_us = {stamp_us, *(taken for taken in session.taken_us if taken > session.floor_us)}
            return Opened(sender, body)
        # The sender is new, or this is a replay, or one of the two computers has slept.
        if monotonic_s - session.challenged_s < CHALLENGE_EVERY_S:
            return Opened(sender)
        session.challenged_s = monotonic_s
        return Opened(sender, answer=self._close(_Kind.CHALLENGE, b"", sender, monotonic_s))

    def _close(self, kind: _Kind, body: bytes, to: int, monotonic_s: float) -> bytes:
        self._stamp_us = max(self._stamp_us + 1, round(monotonic_s * 1e6))
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(
            nonce, _HEADER.pack(kind, self.session, to, self._stamp_us) + body, _CONTEXT
        )
