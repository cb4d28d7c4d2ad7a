"""What `plan` changes in a mission so that its failsafes have room, and what it says of them."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from uav_search.errors import SettingError
from uav_search.mission.area import Place
from uav_search.mission.failsafe_settings import (
    MOST_THRESHOLD,
    critical_charge,
    describe_failsafe,
    stated_settings,
)
from uav_search.mission.mission import Mission
from uav_search.mission.site_checks import check_site

RESERVE_ABOVE_FAILSAFE = 0.03


def with_room_for_failsafes(mission: Mission, wider_fence: tuple[Place, ...], notes: list[str]) -> Mission:
    """`wider_fence`, if there is one, is taken where it lets more vehicles return by themselves."""
    if wider_fence and _returning(mission) < len(mission.names):
        wider = replace(mission, area=replace(mission.area, fence=wider_fence))
        if _can_be_flown(wider) and _returning(wider) > _returning(mission):
            mission = wider
            notes.append("The fence takes in the straight ways home, for Return. --fence sets another.")
    needed = max(critical_charge(mission.site, name) for name in mission.names)
    if needed > MOST_THRESHOLD:
        notes.append(
            f"No battery failsafe is safe, so preflight will refuse the start: coming down takes {needed:.0%} of a "
            "charge. Fly lower, launch from lower ground, or correct flight.endurance_s."
        )
    elif needed >= mission.flight.battery_reserve:
        reserve = round(needed + RESERVE_ABOVE_FAILSAFE, 2)
        notes.append(
            f"The battery reserve is {reserve:.0%}, not {mission.flight.battery_reserve:.0%}, to stay above the "
            f"{needed:.0%} at which the autopilot's failsafe must act here."
        )
        mission = replace(mission, flight=replace(mission.flight, battery_reserve=reserve))
    return mission


def failsafe_facts(mission: Mission) -> dict[str, dict[str, Any]]:
    """By vehicle, for `plan --json`."""
    site = mission.site
    return {
        name: {
            "action": "return" if site.failsafes[name].returns else "hold",
            "description": describe_failsafe(site, name),
            "parameters": {setting.name: setting.value for setting in stated_settings(site, name)},
        }
        for name in mission.names
    }


def failsafe_lines(facts: dict[str, dict[str, Any]]) -> Iterator[str]:
    for name, failsafe in facts.items():
        yield f"Failsafe of {name}: {failsafe['description']}."
        yield "  " + " ".join(f"{parameter}={value:g}" for parameter, value in failsafe["parameters"].items())
    yield "Preflight needs these settings; `uav-search check --apply` writes them."


def _returning(mission: Mission) -> int:
    return sum(failsafe.returns for failsafe in mission.site.failsafes.values())


def _can_be_flown(mission: Mission) -> bool:
    try:
        check_site(mission.site)
    except SettingError:  # the elevation model may not reach that far
        return False
    return True
