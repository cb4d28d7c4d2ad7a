"""The parameters that `uav-search check` last read over MAVLink, kept for the px4_msgs link, which can read none."""

import os
import time
from pathlib import Path
from typing import Literal

import msgspec

from uav_search.mission.mission import Mission

VALID_S = 24 * 3600.0


class Checked(msgspec.Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    unix_s: float
    simulated: bool  # a simulator's parameters say nothing of an aircraft's
    values: dict[str, float]


def checked_file(mission: Mission, name: str) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    return Path(state, "uav_search", f"checked-{name}-{mission.system_id(name)}.json")


def save_checked(mission: Mission, name: str, checked: Checked) -> None:
    file = checked_file(mission, name)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(msgspec.json.encode(checked))


def load_checked(mission: Mission, name: str) -> Checked | None:
    """None if there is no recent record that can be read; preflight then asks for one."""
    try:
        checked = msgspec.json.decode(checked_file(mission, name).read_bytes(), type=Checked)
    except (OSError, msgspec.MsgspecError):
        return None
    return checked if abs(time.time() - checked.unix_s) < VALID_S else None
