"""Evidence, in AUTOPILOT_VERSION, that an endpoint is a simulator and that commands to it go nowhere else."""

import hmac
from pathlib import Path

from uav_search.keys import read_key
from uav_search.links.transport import Peer
from uav_search.mission.mission import Mission

# PX4 SITL's board id is "SIMULATIONID0000". It sends the second and third words, plus its instance number.
SIMULATOR_UID = int.from_bytes(b"ONIDLATI", "little")

# PX4 SITL's own sockets, for instance 0. The built-in autopilot uses the same.
FIRST_ONBOARD_PORT = 14580
FIRST_GROUND_PORT = 18570
INSTANCES = 10
LOOPBACK = "127.0.0.1"


def simulator_uid(system_id: int) -> int:
    return SIMULATOR_UID + system_id - 1


def token_proof(token: str, system_id: int, socket: Peer) -> bytes:
    """The built-in autopilot's `uid2`. It covers the sending socket, so a copy relayed by a router proves nothing."""
    return hmac.digest(token.encode(), f"{system_id}@{socket[0]}:{socket[1]}".encode(), "sha256")[:18]


def is_direct_simulator(uid: int, system_id: int, peer: Peer) -> bool:
    """A simulator heard through a router does not count: the router may also hand our commands to an aircraft."""
    host, port = peer
    own_socket = any(0 <= port - first < INSTANCES for first in (FIRST_ONBOARD_PORT, FIRST_GROUND_PORT))
    return uid == simulator_uid(system_id) and host == LOOPBACK and own_socket


def signing_key(mission: Mission, name: str) -> bytes | None:
    file = mission.vehicle(name).signing_key_file
    return read_key(Path(file)) if file else None
