"""The live page's socket, and the process that keeps it open after a run so that the result can still be read."""

import errno
import fcntl
import os
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

from uav_search.errors import InputError

MAKE_WAY_S = 10.0


def listen(host: str, port: int, state: Path) -> socket.socket:
    """The page of a finished run makes way for this one."""
    deadline_s = time.monotonic() + MAKE_WAY_S * _dismiss(_claim_file(state, port))
    while True:
        try:
            return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(f"{host}:{port} cannot be listened on: {error.strerror}") from error
            if time.monotonic() >= deadline_s:
                raise InputError(f"{host}:{port} is in use; stop the other watch, or give another --port") from error
        time.sleep(0.1)


def offer_to_make_way(listener: socket.socket, state: Path) -> None:
    """Let a later `listen` stop this process. The lock lasts as long as the process, so its id is never stale."""
    claim = os.open(_claim_file(state, listener.getsockname()[1]), os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
    os.write(claim, f"{os.getpid()} {_network()}".encode())
    fcntl.flock(claim, fcntl.LOCK_SH)


def _dismiss(claim_file: Path) -> bool:
    with suppress(OSError, ValueError), claim_file.open() as claim:
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            process, network = claim.read().split()
            if network == _network():
                os.kill(int(process), signal.SIGTERM)
                return True
    return False


def _claim_file(state: Path, port: int) -> Path:
    return state / f"console-{port}.pid"


def _network() -> str:
    return os.readlink("/proc/self/ns/net")
