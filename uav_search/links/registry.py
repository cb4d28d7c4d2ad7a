"""Opens a link by its kind."""

from typing import Any

from uav_search.errors import InputError, unknown_name
from uav_search.links.address import parse_address, require_private
from uav_search.links.checked import Checked, load_checked
from uav_search.links.link import Link
from uav_search.mission.mission import Mission

LINK_KINDS = ("mavlink", "dds")


def check_address(address: str, signed: bool = False) -> None:
    """Raise `InputError` unless this is a MAVLink address that is closed to strangers. Nothing is opened."""
    require_private(parse_address(address), signed)


def open_link(
    kind: str,
    mission: Mission,
    name: str,
    address: str,
    *,
    speed: float = 1.0,
    token: str = "",
    node: Any = None,
    checked: Checked | None = None,
) -> Link:
    """Connect to a vehicle's autopilot, which need not be running yet.

    With a `token` the link talks only to the built-in autopilot that proves it has the same one. DDS needs the rclpy
    `node` and no `address`, and gives the parameters in `checked`, or else those of the last check over MAVLink.
    `speed` is how fast the autopilot's clock runs.
    """
    if kind == "mavlink":
        from uav_search.links.mavlink.link import open_mavlink

        return open_mavlink(mission, name, parse_address(address), speed, token)
    if kind == "dds":
        from uav_search.links.dds.link import open_dds

        return open_dds(mission, name, node, speed, checked or load_checked(mission, name))
    raise InputError(unknown_name("link", kind, LINK_KINDS))
