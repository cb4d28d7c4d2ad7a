"""The UDP ports of a simulated vehicle, which are those of PX4 SITL."""

from collections.abc import Iterable
from typing import NamedTuple

from uav_search.links.mavlink.proof import FIRST_GROUND_PORT, FIRST_ONBOARD_PORT, LOOPBACK
from uav_search.links.transport import Udp
from uav_search.mission.mission import FIRST_OFFBOARD_PORT, Mission

GROUND_STATION_PORT = 14550
FIRST_TRUTH_PORT, FIRST_TRUTH_SOURCE_PORT = 19410, 19450


class Ports(NamedTuple):
    onboard: int  # the autopilot's end of the companion's link
    companion: int
    ground: int  # the autopilot's end of the ground station's link
    ground_station: int = GROUND_STATION_PORT
    truth: int = 0  # where the vehicle's true state is sent; 0 is nowhere


def ports_of(mission: Mission, name: str) -> Ports:
    index = mission.index(name)
    links = FIRST_ONBOARD_PORT + index, FIRST_OFFBOARD_PORT + index, FIRST_GROUND_PORT + index
    return Ports(*links, truth=FIRST_TRUTH_PORT + index)


def require_free_ports(mission: Mission, names: Iterable[str]) -> None:
    """Raise `InputError` if another program holds a port that these vehicles need. A ground station may be running."""
    for name in names:
        ports = ports_of(mission, name)
        for port in (ports.companion, ports.onboard, ports.ground, ports.truth):
            Udp((LOOPBACK, port)).close()
