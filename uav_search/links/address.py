"""Where a MAVLink autopilot is, as users write it."""

import re
from typing import NamedTuple

from uav_search.errors import InputError

SLOWEST_BAUD = 57_600
FASTEST_BAUD = 12_000_000
FORMS = "udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or serial:DEVICE:BAUD, such as serial:/dev/ttyAMA0:921600"

_NETWORK = re.compile(r"(udpin|udpout|tcp):(?://)?([A-Za-z0-9_.-]{1,253}):([0-9]{1,9})", re.IGNORECASE)
_SERIAL = re.compile(r"(?:serial:(?://)?)?(/[^\0]{1,250})[:,]([0-9]{1,9})", re.IGNORECASE)


class Address(NamedTuple):
    kind: str  # udpin, udpout, tcp or serial
    place: str  # the host or the device
    number: int  # the port or the baud rate

    def __str__(self) -> str:
        return f"{self.kind}:{self.place}:{self.number}"


def require_private(address: Address, signed: bool) -> None:
    if address.kind == "udpin" and re.fullmatch(r"[0.]+", address.place) and not signed:
        raise InputError(
            f"{address} would let anyone on any network pose as the autopilot, and read its setpoints; in place of "
            f"{address.place} give this computer's address on the autopilot's own cable, or 127.0.0.1 for a router here"
        )


def parse_address(text: str) -> Address:
    """Also reads the spellings of MAVSDK (`udpin://HOST:PORT`) and MAVProxy (`/dev/ttyAMA0,921600`)."""
    text = text.strip()
    if match := _NETWORK.fullmatch(text):
        if not 1 <= int(match[3]) <= 65535:
            raise InputError(f"address {text!r}: the port must be from 1 to 65535")
        return Address(match[1].lower(), match[2], int(match[3]))
    if match := _SERIAL.fullmatch(text):
        if not SLOWEST_BAUD <= int(match[2]) <= FASTEST_BAUD:
            raise InputError(
                f"address {text!r}: the baud rate must be from {SLOWEST_BAUD} to {FASTEST_BAUD}; "
                "set the same rate in the autopilot's SER_TEL2_BAUD"
            )
        return Address("serial", match[1], int(match[2]))
    if text.lower().startswith("udp:"):
        raise InputError(f"address {text!r} could mean either end; write udpin: to listen or udpout: to call")
    raise InputError(f"cannot read the address {text[:300]!r}; write {FORMS}")
