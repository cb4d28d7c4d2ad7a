"""The PX4 parameters that give a vehicle its failsafe. `plan` states them, preflight demands them, simulators get them.

PX4 takes the most severe action of all the failsafes that are active, and Return is more severe than Hold. So where
Return is not clear, no failsafe at all may ask for it (`Failsafe::checkStateAndMode` in PX4 v1.17).
"""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from uav_search.mission.site import Site

UNREAD: Mapping[str, float] = MappingProxyType({})
# Each parameter's values that hold or only warn, that return, and that land. The rest stop the motors, or hand the
# height to a throttle that may be at the bottom.
ACTIONS = {
    "COM_OBL_RC_ACT": ("lost setpoints", (5,), (3,), (4,)),
    "NAV_RCL_ACT": ("a lost transmitter", (1,), (2,), (3,)),
    "NAV_DLL_ACT": ("a lost ground station", (1, 0), (2,), (3,)),
    "COM_FLTT_LOW_ACT": ("little flight time left", (1, 0), (3,), ()),
    "COM_WIND_MAX_ACT": ("strong wind", (2, 1, 0), (3,), (5,)),
    "COM_POS_LOW_ACT": ("a poor position", (2, 1, 0), (3,), (5,)),
    "COM_IMB_PROP_ACT": ("a damaged propeller", (0, -1), (1,), (2,)),
}
ALWAYS_SET = ("COM_OBL_RC_ACT", "NAV_RCL_ACT")
SLOW_BELOW_M = 10.0  # MPC_LAND_ALT1; PX4 counts it from home, so in a valley the whole descent is slow
BRAKE_AND_TOUCH_S = 5.0
DESCENT_MARGIN = 1.25
LEAST_EMERGENCY, LEAST_CRITICAL, LEAST_LOW, MOST_THRESHOLD = 0.05, 0.07, 0.15, 0.5  # PX4's defaults, and its limit
CONE_M = 10.0  # the default RTL_MIN_DIST, within which Return does not climb all the way


class Setting(NamedTuple):
    name: str
    value: int | float  # an `int` for PX4's integer parameters
    accepts: Callable[[float], bool]
    purpose: str
    default_fits: bool = False  # PX4's own default is accepted, so it is worth stating only once it has been changed

    def __str__(self) -> str:
        return f"{self.name}={self.value:g}"


def failsafe_settings(site: Site, name: str, values: Mapping[str, float] = UNREAD) -> list[Setting]:
    """`values` are the autopilot's own, as far as they are known; some settings depend on others."""
    return [*_actions(site, name, values), *_way_home(site, name), *_battery(site, name, values)]


def stated_settings(site: Site, name: str) -> list[Setting]:
    """Those that an aircraft with PX4's defaults needs."""
    return [setting for setting in failsafe_settings(site, name) if not setting.default_fits]


def confirmation_code(site: Site) -> str:
    """What the operator's word must quote. It changes with the settings, so an old word does not cover a new site."""
    stated = [(name, *map(str, stated_settings(site, name))) for name in site.launch_points]
    return "fs-" + hashlib.sha256(repr(stated).encode()).hexdigest()[:6]


def describe_failsafe(site: Site, name: str) -> str:
    failsafe = site.failsafes[name]
    if failsafe.returns:
        return f"Return, straight home at {return_height_m(site, name):g} m or more above the launch point"
    return (
        f"Hold, and land on the spot at {landing_charge(site, name):.0%} of the battery unless someone takes over. "
        f"Return is not safe: {failsafe.objection}"
    )


def landing_charge(site: Site, name: str, values: Mapping[str, float] = UNREAD) -> float:
    """The charge at which a vehicle must start down, to land from the worst place before the battery is empty."""
    failsafe = site.failsafes[name]
    heights = failsafe.heights
    top_m = heights.layer_m
    if failsafe.returns:
        asked = _way_home(site, name)[0]
        set_m = values.get(asked.name, asked.value)
        top_m = np.maximum(top_m, set_m if asked.accepts(set_m) else asked.value)
    slow_mps = max(values.get("MPC_LAND_SPEED", 0.7), 0.1)
    fast_mps = max(min(values.get("MPC_Z_V_AUTO_DN", 1.5), values.get("MPC_Z_VEL_MAX_DN", 1.5)), 0.1)
    slow_m = np.minimum(top_m, SLOW_BELOW_M).clip(heights.ground_m) - heights.ground_m
    descent_s = float((slow_m / slow_mps + (top_m - heights.ground_m - slow_m) / fast_mps).max())
    needed_s = DESCENT_MARGIN * descent_s + values.get("COM_FAIL_ACT_T", 5.0) + BRAKE_AND_TOUCH_S
    least = LEAST_EMERGENCY if failsafe.returns else LEAST_CRITICAL
    return max(math.ceil(100 * needed_s / site.flight.endurance_s) / 100, least)


def critical_charge(site: Site, name: str, values: Mapping[str, float] = UNREAD) -> float:
    """The charge at which the battery failsafe first acts: before the landing, if it is to try a Return."""
    lead = LEAST_CRITICAL - LEAST_EMERGENCY if site.failsafes[name].returns else 0.0
    return round(landing_charge(site, name, values) + lead, 2)


def _actions(site: Site, name: str, values: Mapping[str, float]) -> Iterator[Setting]:
    failsafe = site.failsafes[name]
    for parameter, (cause, hold, back, land) in ACTIONS.items():
        if parameter == "COM_POS_LOW_ACT" and values.get("COM_POS_LOW_EPH", -1) <= 0:
            continue
        # Only the lowest vehicle has no layer to land through.
        allowed = (*(back if failsafe.returns else ()), *hold, *(() if failsafe.below else land))
        purpose = f"{'return' if failsafe.returns else 'stay on the layer'} on {cause}"
        yield Setting(parameter, allowed[0], allowed.__contains__, purpose, parameter not in ALWAYS_SET)
    # A failed motor is reason enough to land, wherever that is.
    motors = (0, 1, 2, 3) if failsafe.returns else (0, 1, 2)
    yield Setting("COM_ACT_FAIL_ACT", 2, motors.__contains__, "land on a failed motor", True)
    fences = (2,) if site.flight.upload_fence else (2, 1, 0)
    yield Setting("GF_ACTION", 2, fences.__contains__, "stop at a fence, since Return and Land may go deeper", True)
    if not failsafe.returns:
        yield Setting("COM_FLT_TIME_MAX", -1, lambda limit_s: limit_s <= 0, "have no time limit, which returns", True)
    yield Setting("COM_RC_OVERRIDE", 3, lambda bits: bits == 3, "let the sticks take over")
    yield Setting("COM_OF_LOSS_T", 1.0, lambda wait_s: wait_s >= 0.5, "ride out a link's delays", True)
    if values.get("UXRCE_DDS_CFG"):
        purpose = "keep the autopilot's DDS topics off the network, from its next boot"
        yield Setting("UXRCE_DDS_PTCFG", 1, lambda scope: scope in (1, 2), purpose)


def return_height_m(site: Site, name: str) -> float:
    """A vehicle that holds can still be sent home by its pilot, over the ground if no layer is above it."""
    failsafe = site.failsafes[name]
    heights = failsafe.heights
    return round(heights.return_m if failsafe.returns or not failsafe.above else heights.at_home_m, 1)


def _way_home(site: Site, name: str) -> list[Setting]:
    failsafe, height_m = site.failsafes[name], return_height_m(site, name)
    heights = failsafe.heights
    if not failsafe.returns:
        low_m, high_m = (0.0, heights.highest_at_home_m) if failsafe.above else (height_m, math.inf)
    else:
        low_m = height_m
        high_m = max(min(heights.highest_return_m, heights.lowest_ground_m + site.flight.max_height_m), height_m)
    purpose = "return below the next layer" if failsafe.above else "return above the highest ground"
    settings = [Setting("RTL_RETURN_ALT", height_m, lambda up_m: low_m - 0.5 <= up_m <= high_m + 0.05, purpose)]
    if failsafe.returns:
        settings += [
            Setting("RTL_TYPE", 0, lambda kind: kind == 0, "return to the launch point", True),
            Setting("RTL_MIN_DIST", CONE_M, lambda near_m: near_m <= CONE_M, "climb before it returns", True),
        ]
    return settings


def _battery(site: Site, name: str, values: Mapping[str, float]) -> Iterator[Setting]:
    returns = site.failsafes[name].returns
    action = 3 if returns else 2
    purpose = "return and then land on a low battery" if returns else "land on a low battery, and never return"
    yield Setting("COM_LOW_BAT_ACT", action, lambda value: value == action, purpose)
    landing, critical = landing_charge(site, name, values), critical_charge(site, name, values)
    yield _threshold("BAT_LOW_THR", critical, LEAST_LOW, "warn before the battery failsafe acts")
    yield _threshold("BAT_CRIT_THR", critical, LEAST_CRITICAL, "act while the battery can still bring it down")
    if returns:
        yield _threshold("BAT_EMERGEN_THR", landing, LEAST_EMERGENCY, "land before the battery is empty")


def _threshold(name: str, needed: float, default: float, purpose: str) -> Setting:
    needed = min(needed, MOST_THRESHOLD)
    return Setting(name, max(needed, default), lambda charge: charge >= needed - 0.001, purpose, needed <= default)
