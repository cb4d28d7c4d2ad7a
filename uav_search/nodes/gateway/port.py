"""The gateway's UDP port, on every network that this computer has. Nothing here blocks."""

import os
import socket
import struct
from contextlib import suppress

GROUP = "239.255.0.1"
MAX_READS = 2000  # at a time, so that a flood cannot stop the gateway from sending

Address = tuple[str, int]


def port_number() -> int:
    """One of the ROS domain's ports that DDS leaves free."""
    return 7402 + 250 * int(os.environ.get("ROS_DOMAIN_ID") or 0)


class Port:
    def __init__(self) -> None:
        """Raises `OSError` if the port is taken."""
        self._number = port_number()
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        try:
            self._socket.bind(("0.0.0.0", self._number))
        except OSError:
            self._socket.close()
            raise
        self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_LOOP, 0)
        self._interfaces: list[bytes] = []
        self.join()

    def join(self) -> None:
        """Call it now and then: a radio may be plugged in, or come up, at any time."""
        self._interfaces = [
            struct.pack("4s4si", socket.inet_aton(GROUP), bytes(4), index)
            for index, name in socket.if_nameindex()
            if name != "lo"
        ]
        for interface in self._interfaces:
            with suppress(OSError):  # joined already
                self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, interface)

    def read(self) -> list[tuple[bytes, Address]]:
        datagrams = []
        with suppress(OSError):
            for _ in range(MAX_READS):
                datagrams.append(self._socket.recvfrom(65535))
        return datagrams

    def write(self, datagram: bytes, address: Address | None) -> None:
        """To everyone if there is no address. What cannot go at once is lost, as it may be on the air."""
        if address:
            with suppress(OSError):
                self._socket.sendto(datagram, address)
            return
        for interface in self._interfaces:
            with suppress(OSError):
                self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, interface)
                self._socket.sendto(datagram, (GROUP, self._number))

    def close(self) -> None:
        self._socket.close()
