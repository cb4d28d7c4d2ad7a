"""MAVLink 2 framing and signing, over pymavlink's generated codec."""

import struct
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

# `common` lacks CURRENT_MODE.
from pymavlink.dialects.v20 import development as dialect

Message = Any

SIGNING_EPOCH_S = 1_420_070_400  # 1 January 2015
TEXT_CHUNK = 50

__all__ = ["Codec", "Message", "dialect", "pack_parameter", "status_texts", "unpack_parameter"]


class Codec(dialect.MAVLink):
    """With a key, everything sent is signed and nothing unsigned is accepted."""

    def __init__(self, write: Callable[[bytes], None], system: int, component: int, key: bytes | None = None) -> None:
        super().__init__(SimpleNamespace(write=write), system, component)
        self.robust_parsing = True
        self.signing.secret_key, self.signing.sign_outgoing = key, key is not None

    def parse(self, data: bytes) -> list[Message]:
        return self.parse_buffer(data) or []

    def send(self, mavmsg: Message, force_mavlink1: bool = False) -> None:
        if self.signing.sign_outgoing:
            # A restarted process must not fall behind its own last timestamp.
            self.signing.timestamp = max(self.signing.timestamp, int((time.time() - SIGNING_EPOCH_S) * 1e5))
        super().send(mavmsg, force_mavlink1)

    def check_signature(self, msgbuf: bytearray, system: int, component: int) -> bool:
        """pymavlink keeps a packet's timestamp before it checks the packet, so one bad one could shut out the rest."""
        timestamps = dict(self.signing.stream_timestamps)
        genuine = super().check_signature(msgbuf, system, component)
        if not genuine:
            self.signing.stream_timestamps = timestamps
        return genuine


def pack_parameter(value: float) -> tuple[float, int]:
    """The value and type fields. PX4 carries an integer's bytes, not its value, in the float."""
    if isinstance(value, int):
        return struct.unpack("<f", struct.pack("<i", value))[0], dialect.MAV_PARAM_TYPE_INT32
    return value, dialect.MAV_PARAM_TYPE_REAL32


def unpack_parameter(message: Message) -> float:
    if message.param_type == dialect.MAV_PARAM_TYPE_REAL32:
        return float(f"{message.param_value:.7g}")
    return struct.unpack("<i", struct.pack("<f", message.param_value))[0]


def status_texts(severity: int, text: str, text_id: int) -> list[Message]:
    """A text in chunks. QGroundControl knows the last by its being short, and shows an empty one as missing."""
    data = text.encode("ascii", errors="replace")
    if len(data) < TEXT_CHUNK:
        return [dialect.MAVLink_statustext_message(severity, data)]
    if len(data) % TEXT_CHUNK == 0:
        data += b" "
    return [
        dialect.MAVLink_statustext_message(severity, data[start : start + TEXT_CHUNK], text_id % 65535 + 1, number)
        for number, start in enumerate(range(0, len(data), TEXT_CHUNK))
    ]
