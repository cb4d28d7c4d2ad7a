"""Bytes to and from an autopilot. Once a transport is open nothing blocks, and a lost one reconnects by itself.

pymavlink's own connections will not do: they block, and a second `udpin` silently takes the first one's traffic.
"""

import errno
import os
import socket
import struct
from abc import ABC, abstractmethod
from contextlib import suppress

from uav_search.errors import InputError
from uav_search.links import cable
from uav_search.links.address import Address

Peer = tuple[str, int]

MAX_READS = 500  # in one poll, so that a flood cannot stall the setpoints
RECONNECT_S = 1.0
STREAM_PEER: Peer = ("", 0)


class Transport(ABC):
    problem: str | None = None

    @abstractmethod
    def read(self, monotonic_s: float) -> list[tuple[bytes, Peer]]: ...

    @abstractmethod
    def write(self, data: bytes, peer: Peer | None) -> None:
        """What cannot go at once is dropped, because a late setpoint is worse than none."""

    @abstractmethod
    def close(self) -> None: ...


def open_transport(address: Address, silence_s: float) -> Transport:
    if address.kind == "serial":
        return Serial(address)
    try:
        peer = socket.gethostbyname(address.place), address.number
    except (OSError, UnicodeError) as error:
        raise InputError(f"{address}: cannot find the host ({error}); check its name or use its IP address") from None
    if address.kind == "tcp":
        return Tcp(address, peer, silence_s)
    if address.kind == "udpin":
        return Udp(peer)
    return Udp(("127.0.0.1" if peer[0].startswith("127.") else "0.0.0.0", 0), remote=peer)


class Udp(Transport):
    def __init__(self, local: Peer, remote: Peer | None = None) -> None:
        self._remote = remote
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        cable.note_arrivals(self._socket)
        try:
            self._socket.bind(local)
        except OSError as error:
            self._socket.close()
            if error.errno == errno.EADDRINUSE:
                raise InputError(
                    f"UDP port {local[1]} is already in use; stop the other mission, simulator or MAVLink program "
                    f"(`ss -ulpn sport = :{local[1]}` names it)"
                ) from None
            raise InputError(
                f"cannot listen on {local[0]}:{local[1]} ({error.strerror}); udpin takes an address of this "
                "computer and a port above 1023, and udpout the autopilot's address"
            ) from None
        self.local: Peer = self._socket.getsockname()

    def read(self, monotonic_s: float) -> list[tuple[bytes, Peer]]:
        arrivals = []
        with suppress(OSError):
            for _ in range(MAX_READS):
                arrivals.append(cable.receive(self._socket))
        trusted = set(filter(self._listens_on, {interface for *_, interface in arrivals}))
        return [
            (data, sender)
            for data, sender, interface in arrivals
            if interface in trusted and (self._remote is None or sender[0] == self._remote[0])
        ]

    def _listens_on(self, interface: str) -> bool:
        """Only on the interface that has our end's address, so not on the fleet's radio."""
        if interface == "lo":
            return True
        own = cable.address_towards(self._remote) if self._remote else self.local[0]
        return own == "0.0.0.0" or interface in cable.interfaces_with(own)

    def write(self, data: bytes, peer: Peer | None) -> None:
        if peer := peer or self._remote:
            with suppress(OSError):
                self._socket.sendto(data, peer)

    def close(self) -> None:
        self._socket.close()


class Stream(Transport):
    """A non-blocking file descriptor that is opened again whenever it fails."""

    def __init__(self, address: Address, advice: str) -> None:
        self._address = address
        self._advice = advice
        self._descriptor: int | None = None
        self._retry_s = 0.0
        self._unsent = b""  # the rest of a frame that was cut short

    @abstractmethod
    def _open(self, monotonic_s: float) -> int: ...

    @abstractmethod
    def _read(self, monotonic_s: float) -> bytes: ...

    def read(self, monotonic_s: float) -> list[tuple[bytes, Peer]]:
        try:
            if self._descriptor is None:
                if monotonic_s < self._retry_s:
                    return []
                self._retry_s = monotonic_s + RECONNECT_S
                self._descriptor = self._open(monotonic_s)
            data = self._read(monotonic_s)
        except OSError as error:
            self._fail(error)
            return []
        if not data:
            return []
        self.problem = None
        return [(data, STREAM_PEER)]

    def write(self, data: bytes, peer: Peer | None) -> None:
        if self._descriptor is None:
            return
        try:
            if self._unsent:
                self._unsent = self._unsent[os.write(self._descriptor, self._unsent) :]
            if not self._unsent:
                self._unsent = data[os.write(self._descriptor, data) :]
        except BlockingIOError:
            pass
        except OSError as error:
            self._fail(error)

    def _fail(self, error: OSError) -> None:
        reason = os.strerror(error.errno) if error.errno else error
        self.problem = f"{self._address}: {reason}; {self._advice}"
        self.close()
        self._descriptor, self._unsent = None, b""


class Tcp(Stream):
    def __init__(self, address: Address, peer: Peer, silence_s: float) -> None:
        super().__init__(address, "check that the autopilot or its router is running and serves that port")
        self._peer = peer
        self._silence_s = silence_s
        self._socket: socket.socket | None = None
        self._heard_s = 0.0

    def _open(self, monotonic_s: float) -> int:
        self._socket = socket.socket()
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._heard_s = monotonic_s
        with suppress(BlockingIOError):
            self._socket.connect(self._peer)
        return self._socket.fileno()

    def _read(self, monotonic_s: float) -> bytes:
        assert self._socket is not None
        try:
            data = self._socket.recv(65536)
        except BlockingIOError:
            if monotonic_s - self._heard_s < self._silence_s:
                return b""
            # Discard what is queued: old setpoints, delivered late, would take PX4 back into offboard.
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            raise OSError(errno.ETIMEDOUT, "") from None
        if not data:
            raise OSError(errno.ECONNRESET, "")
        self._heard_s = monotonic_s
        return data

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
        self._descriptor = None


class Serial(Stream):
    def __init__(self, address: Address) -> None:
        import serial

        super().__init__(address, "check the device's name and the cable")
        self._port = serial.Serial(baudrate=address.number, timeout=0, exclusive=True)
        self._port.port = address.place
        self._backlog_limit = address.number // 50  # bytes: a fifth of a second
        try:
            self._descriptor = self._open(0.0)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EBUSY):
                raise InputError(f"{address.place} is already in use; stop the program that has it open") from None
            if error.errno == errno.EACCES:
                raise InputError(f"no permission to open {address.place}; add this user to the group dialout") from None
            if error.errno != errno.ENOENT:  # a USB device may yet appear
                raise InputError(f"cannot use {address.place} as a serial port ({error}); check its name") from None
            self._fail(error)

    def _open(self, monotonic_s: float) -> int:
        try:
            self._port.open()
        except ValueError as error:  # the driver refuses the baud rate
            raise OSError(str(error)) from None
        return self._port.fileno()

    def _read(self, monotonic_s: float) -> bytes:
        if self._port.out_waiting > self._backlog_limit:
            self._port.reset_output_buffer()
        return self._port.read(65536)

    def close(self) -> None:
        self._port.close()
        self._descriptor = None
