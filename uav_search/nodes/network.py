"""Which ROS network a node joins.

ROS lets in anyone who can reach it. So our nodes use it within one computer only, and on a real fleet the gateway
carries what must go further, under the fleet key.

They never use Fast DDS's shared memory. A process that hangs and is killed leaves its writers attached to a segment
that its successor replaces, so the restarted node would hear nothing for the rest of the flight.
"""

import os
from pathlib import Path

from uav_search.errors import InputError
from uav_search.keys import fleet_key_file, read_fleet_key

SIMULATION_DOMAIN = 73
NETWORK_VARIABLE = "UAV_SEARCH_NETWORK"
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")  # Fast DDS 2 and 3
_FAST_DDS = "rmw_fastrtps_cpp"
# Without multicast, Cyclone DDS gives each participant a numbered port, and by default has only about ten.
_CYCLONE_SETTINGS = "<Discovery><MaxAutoParticipantIndex>100</MaxAutoParticipantIndex></Discovery>"
_NO_PEERS = {"ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}


def tool_environment() -> dict[str, str]:
    """ROS's own settings that let another program join a simulation."""
    settings = {"ROS_DOMAIN_ID": str(SIMULATION_DOMAIN)}
    # Humble knows only the old setting, and later releases warn about it.
    if os.environ.get("ROS_DISTRO") == "humble":
        settings["ROS_LOCALHOST_ONLY"] = "1"
    else:
        settings["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if "cyclonedds" in _middleware():
        settings["CYCLONEDDS_URI"] = _CYCLONE_SETTINGS
    return settings


def simulation_environment() -> dict[str, str]:
    """Keeps a simulation on this machine, and out of the domain that real vehicles may be using."""
    return tool_environment() | _NO_PEERS | (_loopback() if "fastrtps" in _middleware() else {})


def fleet_environment() -> dict[str, str]:
    """For the computers of a real fleet."""
    if not uses_own_network():
        # Only Fast DDS is known to open no port beyond 127.0.0.1 when it is told to.
        return {"RMW_IMPLEMENTATION": _FAST_DDS} | _NO_PEERS | _loopback()
    return {} if any(map(os.environ.get, PROFILE_VARIABLES)) else _profile("own_network.xml")


def uses_own_network() -> bool:
    """Whether the user has chosen ROS's network as they have set it up, in place of the gateway."""
    choice = os.environ.get(NETWORK_VARIABLE) or "gateway"
    if choice not in ("gateway", "ros"):
        raise InputError(f"{NETWORK_VARIABLE} is {choice!r}; set it to gateway (the default) or ros")
    return choice == "ros"


def gateway_key() -> bytes | None:
    """None where there is to be no gateway."""
    return None if uses_own_network() else read_fleet_key()


def describe_network() -> str:
    """Who can reach a real fleet's nodes, for the operator."""
    if uses_own_network():
        return f"{NETWORK_VARIABLE}=ros: the fleet key is not used, and only your own ROS settings keep strangers out."
    if gateway_key():
        return f"Other computers are heard only if they have the fleet key in {fleet_key_file()}."
    return (
        f"There is no fleet key in {fleet_key_file()}, so no other computer is heard, neither a vehicle nor a ground "
        "station. Make one with `uav-search key`, and copy it to each."
    )


def _middleware() -> str:
    return os.environ.get("RMW_IMPLEMENTATION") or _FAST_DDS


def _loopback() -> dict[str, str]:
    """Takes the place of ROS's own confinement to this machine, which always adds shared memory."""
    return _profile("loopback.xml") | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT", "ROS_LOCALHOST_ONLY": ""}


def _profile(name: str) -> dict[str, str]:
    return dict.fromkeys(PROFILE_VARIABLES, str(Path(__file__).with_name(name).resolve()))
