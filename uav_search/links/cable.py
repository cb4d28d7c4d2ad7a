"""Tells the autopilot's own cable from this computer's other networks, such as the fleet's radio.

PX4 cannot sign, and Linux hands a socket whatever is sent to its address, by whichever interface it came in.
"""

import socket
import struct
from contextlib import suppress

import psutil

_IP_PKTINFO = 8  # Python names it from 3.12
_PACKET_INFO = struct.Struct("i8x")


def note_arrivals(udp: socket.socket) -> None:
    udp.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)


def receive(udp: socket.socket) -> tuple[bytes, tuple[str, int], str]:
    """A datagram, its sender, and the interface that it came in by."""
    data, ((_, _, info),), _, sender = udp.recvmsg(65535, socket.CMSG_SPACE(_PACKET_INFO.size))
    return data, sender, socket.if_indextoname(*_PACKET_INFO.unpack(info))


def interfaces_with(address: str) -> set[str]:
    owners = (name for name, entries in psutil.net_if_addrs().items() for entry in entries if entry.address == address)
    return {name.partition(":")[0] for name in owners}


def address_towards(remote: tuple[str, int]) -> str:
    """This computer's address on the way to `remote`, or none while there is no way. Nothing is sent."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe, suppress(OSError):
        probe.connect(remote)
        return probe.getsockname()[0]
    return ""
