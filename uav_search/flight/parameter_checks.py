"""What the autopilot's parameters mean for this mission."""

import math
from collections.abc import Iterator, Mapping

from uav_search.events.autopilot import RALLY_POINTS
from uav_search.events.core import Level
from uav_search.mission.failsafe_room import stopping_m
from uav_search.mission.failsafe_settings import (
    ACTIONS,
    MOST_THRESHOLD,
    Setting,
    critical_charge,
    failsafe_settings,
)
from uav_search.mission.mission import Mission

# Every PX4 has these, and no start is allowed until they are known.
ESSENTIAL = (
    *("COM_OF_LOSS_T", "COM_OBL_RC_ACT", "COM_RC_OVERRIDE", "NAV_RCL_ACT", "NAV_DLL_ACT", "GF_ACTION"),
    *("COM_LOW_BAT_ACT", "BAT_LOW_THR", "BAT_CRIT_THR", "BAT_EMERGEN_THR"),
    *("RTL_TYPE", "RTL_RETURN_ALT", RALLY_POINTS, "MPC_XY_VEL_MAX", "MPC_Z_VEL_MAX_UP", "MPC_Z_VEL_MAX_DN"),
)
PARAMETERS = (
    *ESSENTIAL,
    *(name for name in ACTIONS if name not in ESSENTIAL),
    *("COM_POS_LOW_EPH", "COM_ACT_FAIL_ACT", "COM_FLT_TIME_MAX", "COM_FAIL_ACT_T", "RTL_MIN_DIST"),
    *("MPC_LAND_SPEED", "MPC_Z_V_AUTO_DN", "MPC_ACC_HOR", "MPC_JERK_AUTO"),
)
OF_MODULES = ("MNT_MODE_OUT", "UXRCE_DDS_CFG", "UXRCE_DDS_PTCFG")  # which a board may be built without
RATES = {"MPC_XY_VEL_MAX": "speed_mps", "MPC_Z_VEL_MAX_UP": "climb_mps", "MPC_Z_VEL_MAX_DN": "descent_mps"}
CONTROL_LAG_S = 0.3


def wrong_settings(mission: Mission, name: str, values: Mapping[str, float]) -> list[Setting]:
    """Of those that were read."""
    settings = failsafe_settings(mission.site, name, values)
    return [setting for setting in settings if setting.name in values and not setting.accepts(values[setting.name])]


def parameter_problems(mission: Mission, name: str, values: Mapping[str, float]) -> Iterator[tuple[Level, str]]:
    """Each with its fix. A parameter that was not read raises none."""
    site, flight = mission.site, mission.flight
    for setting in wrong_settings(mission, name, values):
        fix = f"set it to {setting.value:g} to {setting.purpose} (`uav-search check --apply` does)"
        yield Level.ERROR, f"{setting.name}={values[setting.name]:g} is not safe here; {fix}"
    if site.failsafes[name].returns and values.get(RALLY_POINTS):
        problem = f"Return would go to the nearest of {values[RALLY_POINTS]:g} rally points, by a way that is unchecked"
        yield Level.ERROR, f"{problem}; remove them in the ground station"

    # The limits of the airframe are its builder's to set, so the mission gives way.
    for parameter, key in RATES.items():
        if (most_mps := values.get(parameter, math.inf)) < getattr(flight, key) - 0.01:
            problem = "the vehicle would lag behind its path and its layer"
            yield Level.ERROR, f"{problem}; set flight.{key} to {most_mps:g} ({parameter})"
    braking_mps2, jerk_mps3 = max(values.get("MPC_ACC_HOR", 3.0), 0.1), max(values.get("MPC_JERK_AUTO", 4.0), 0.1)
    speed_mps = flight.speed_mps
    needed_m = speed_mps * (CONTROL_LAG_S + braking_mps2 / (2 * jerk_mps3) + speed_mps / (2 * braking_mps2))
    if needed_m > stopping_m(speed_mps):
        problem = f"a failsafe would take {needed_m:.0f} m to stop, and there is room for {stopping_m(speed_mps):.0f}"
        yield Level.ERROR, f"{problem}; set MPC_ACC_HOR to 3 and MPC_JERK_AUTO to 4, as PX4 comes"

    if (needed := critical_charge(site, name, values)) > MOST_THRESHOLD:
        problem = f"no battery failsafe is safe: coming down takes {needed:.0%} of a charge"
        yield Level.ERROR, f"{problem}; fly lower, launch from lower ground, or correct flight.endurance_s"
    elif (critical := values.get("BAT_CRIT_THR", -1.0)) >= flight.battery_reserve:
        fix = f"raise flight.battery_reserve above {critical:.2f}"
        yield Level.WARN, f"the battery failsafe may act on the way home; {fix}"
