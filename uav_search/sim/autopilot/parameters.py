"""The PX4 parameters of a simulated vehicle. An `int` is one of PX4's integer parameters."""

from uav_search.events.autopilot import RALLY_POINTS
from uav_search.links.checked import Checked
from uav_search.mission.failsafe_settings import stated_settings
from uav_search.mission.mission import Mission

# PX4 v1.17's defaults for a simulated multicopter.
DEFAULTS: dict[str, int | float] = {
    "BAT_CRIT_THR": 0.07,
    "BAT_EMERGEN_THR": 0.05,
    "BAT_LOW_THR": 0.15,
    "COM_ACT_FAIL_ACT": 0,
    "COM_DISARM_LAND": 2.0,
    "COM_DISARM_PRFLT": 10.0,
    "COM_DL_LOSS_T": 10,
    "COM_FAIL_ACT_T": 5.0,
    "COM_FLT_TIME_MAX": -1,
    "COM_FLTT_LOW_ACT": 0,
    "COM_IMB_PROP_ACT": 0,
    "COM_LOW_BAT_ACT": 3,
    "COM_OBL_RC_ACT": 0,
    "COM_OF_LOSS_T": 1.0,
    "COM_POS_LOW_ACT": 3,
    "COM_POS_LOW_EPH": -1.0,
    "COM_RC_IN_MODE": 1,
    "COM_RC_LOSS_T": 0.5,
    "COM_RC_OVERRIDE": 1,
    "COM_RCL_EXCEPT": 0,
    "COM_WIND_MAX_ACT": 0,
    "GF_ACTION": 2,
    "GF_MAX_HOR_DIST": 0.0,
    "GF_MAX_VER_DIST": 0.0,
    "MNT_MODE_OUT": 0,
    "MPC_ACC_HOR": 3.0,
    "MPC_JERK_AUTO": 4.0,
    "MPC_LAND_SPEED": 0.7,
    "MPC_XY_CRUISE": 5.0,
    "MPC_XY_VEL_MAX": 12.0,
    "MPC_Z_V_AUTO_DN": 1.5,
    "MPC_Z_VEL_MAX_DN": 1.5,
    "MPC_Z_VEL_MAX_UP": 3.0,
    "NAV_DLL_ACT": 0,
    "NAV_RCL_ACT": 2,
    "RTL_CONE_ANG": 45,
    "RTL_DESCEND_ALT": 10.0,
    "RTL_MIN_DIST": 10.0,
    "RTL_RETURN_ALT": 30.0,
    "RTL_TYPE": 0,
}


def mission_parameters(mission: Mission, name: str) -> dict[str, int | float]:
    """What an operator would set for this mission: its failsafe, and speed limits that fit."""
    flight, camera = mission.flight, mission.sensor.camera
    return {
        **{setting.name: setting.value for setting in stated_settings(mission.site, name)},
        "MPC_XY_VEL_MAX": max(DEFAULTS["MPC_XY_VEL_MAX"], float(flight.speed_mps)),
        "MPC_Z_VEL_MAX_UP": max(DEFAULTS["MPC_Z_VEL_MAX_UP"], float(flight.climb_mps)),
        "MPC_Z_VEL_MAX_DN": max(DEFAULTS["MPC_Z_VEL_MAX_DN"], float(flight.descent_mps)),
        **({"MNT_MODE_OUT": 2} if camera and camera.gimbal else {}),
    }


def link_timeouts(speed: float) -> dict[str, int | float]:
    """Stretched as PX4's simulator stretches them, so that they last as long in real time as on an aircraft."""
    scale = max(1.0, speed)
    return {"COM_OF_LOSS_T": scale, "COM_RC_LOSS_T": scale, "COM_DL_LOSS_T": round(10 * scale)}


def as_started(mission: Mission, name: str, speed: float) -> Checked:
    """What a check would read from a simulator that we started, and set, ourselves."""
    values = {**DEFAULTS, **mission_parameters(mission, name), **link_timeouts(speed), RALLY_POINTS: 0}
    return Checked(unix_s=0.0, simulated=True, values=values)
