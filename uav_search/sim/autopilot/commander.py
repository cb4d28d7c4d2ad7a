"""Arming, modes and failsafes, after PX4's commander.

The rule behind PX4's surprises: a failsafe does not change the *intended* mode, it only overrules it while its cause
lasts. So offboard comes back by itself when the setpoints do, and any accepted mode request ends a failsafe.
"""

import math
from collections.abc import Mapping

from uav_search.events.autopilot import Mode, Text

ORIGIN_AFTER_S = 1.0
READY_AFTER_S = 4.0  # for the estimator to settle after boot
SPOOL_UP_S = 1.0  # COM_SPOOLUP_TIME

# A problem is the name of PX4's event for the failed check; `links.mavlink.events.CHECKS` words it.
NO_POSITION = "check_modes_local_pos"
NO_SIGNAL = "check_modes_offboard_signal"
MODE_FAULT = "check_estimator_heading_not_stable"
MANUAL = (Mode.POSITION, Mode.ALTITUDE, Mode.OTHER)
OFFBOARD_IN_RCL_EXCEPT = 1 << 2
FAILSAFE_TEXT = "Failsafe activated"
STICKS_LOST = "Manual control lost"

# By the values of COM_OBL_RC_ACT, NAV_DLL_ACT or NAV_RCL_ACT, and GF_ACTION.
OFFBOARD_LOSS_ACTIONS = {3: Mode.RETURN, 4: Mode.LAND, 5: Mode.HOLD}
LINK_LOSS_ACTIONS = {1: Mode.HOLD, 2: Mode.RETURN, 3: Mode.LAND}
FENCE_ACTIONS = {2: Mode.HOLD, 3: Mode.RETURN, 5: Mode.LAND}
SEVERITY = (Mode.POSITION, Mode.ALTITUDE, Mode.HOLD, Mode.RETURN, Mode.LAND)


class Commander:
    def __init__(self, parameters: Mapping[str, float]) -> None:
        self._parameters = parameters
        self.time_s = 0.0  # since boot
        self.armed = False
        self.landed = True
        self.intended = self.mode = Mode.HOLD
        self.failsafe = False
        self.texts: list[Text] = []  # for whoever carries them away
        # What the vehicle keeps up to date.
        self.setpoint_s = -math.inf
        self.ground_station_s = -math.inf
        self.sticks_s = -math.inf
        self.position_valid = True
        self.battery = 1.0
        self.arming_fault = self.mode_fault = False

        self._after_disarming = Mode.HOLD
        self._armed_s = self._disarm_s = math.inf
        self._alarms: set[str] = set()  # each is raised once
        self._action: Mode | None = None  # of the worst alarm since the last mode request
        self._action_s = 0.0  # until then it holds

    @property
    def spooled_up(self) -> bool:
        return self.time_s >= self._armed_s + SPOOL_UP_S

    @property
    def ground_station_connected(self) -> bool:
        return self.time_s - self.ground_station_s < self._parameters["COM_DL_LOSS_T"]

    @property
    def sticks(self) -> bool:
        return self.time_s - self.sticks_s < self._parameters["COM_RC_LOSS_T"]

    @property
    def action_without_sticks(self) -> Mode:
        return LINK_LOSS_ACTIONS.get(int(self._parameters["NAV_RCL_ACT"]), Mode.LAND)

    def arming_problem(self, mode: Mode | None = None) -> str | None:
        """Why it cannot arm in that mode, or in the current one."""
        mode = mode or self.intended
        if self.time_s < READY_AFTER_S:
            return NO_POSITION
        if self.arming_fault:
            return "check_estimator_mag_interference"
        if self.battery < self._parameters["BAT_CRIT_THR"]:
            return "check_battery_critical"
        if self._parameters["NAV_DLL_ACT"] and not self.ground_station_connected:
            return "check_rc_dl_no_dllink"
        if mode in (Mode.RETURN, Mode.LAND):
            return "check_modes_cannot_takeoff"
        return self._mode_problem(mode)

    def arm(self) -> str | None:
        """Returns the problem if it refuses, as `set_mode` does."""
        if self.armed:
            return None
        problem = self.arming_problem()
        if problem is None:
            self.armed, self._armed_s = True, self.time_s
            self._disarm_s = self.time_s + SPOOL_UP_S + self._parameters["COM_DISARM_PRFLT"]
            self.texts.append(Text("Armed by external command", warning=False))
        return problem

    def disarm(self, why: str) -> None:
        self.armed, self._armed_s, self._disarm_s = False, math.inf, math.inf
        self.intended, self._action = self._after_disarming, None
        self._alarms.clear()
        self.texts.append(Text(f"Disarmed by {why}", warning=False))
        self._choose_mode()

    def set_mode(self, mode: Mode, *, by_companion: bool = False) -> str | None:
        if by_companion and self.mode_fault:
            return MODE_FAULT
        if self.armed and (problem := self._mode_problem(mode)):
            return problem
        self.intended, self._action = mode, None
        if mode not in (Mode.RETURN, Mode.LAND, Mode.TAKEOFF):
            self._after_disarming = mode
        self._choose_mode()
        return None

    def took_off(self) -> None:
        self.landed, self._disarm_s = False, math.inf
        self.texts.append(Text("Takeoff detected", warning=False))

    def touched_down(self) -> None:
        self.landed = True
        if self.armed:
            self._disarm_s = self.time_s + self._parameters["COM_DISARM_LAND"]
            self.texts.append(Text("Landing detected", warning=False))

    def alarm(self, cause: str, action: Mode | None, *, hold_first: bool = True) -> None:
        """Start a failsafe that lasts until a mode is requested. Its cause does not start it again."""
        if cause in self._alarms or not self.armed:
            return
        self._alarms.add(cause)
        self.texts.append(Text(cause, warning=True))
        if action is None or (action is Mode.RETURN and self.intended in (Mode.RETURN, Mode.LAND)):
            return
        if self._action is None or SEVERITY.index(action) > SEVERITY.index(self._action):
            delayed = hold_first and self.mode not in (Mode.RETURN, Mode.LAND)
            self._action, self._action_s = action, self.time_s + delayed * self._parameters["COM_FAIL_ACT_T"]

    def all_clear(self, cause: str) -> None:
        """The cause has gone, so it can start a failsafe again."""
        self._alarms.discard(cause)

    def step(self, dt_s: float) -> None:
        self.time_s += dt_s
        if not self.armed:
            return
        if self.time_s >= self._disarm_s:
            self.disarm("landing")
            return
        parameters = self._parameters
        if self.battery < parameters["BAT_LOW_THR"]:
            self._check_battery()
        if parameters["NAV_DLL_ACT"] and not self.ground_station_connected:
            self.alarm("Connection to ground station lost", LINK_LOSS_ACTIONS.get(int(parameters["NAV_DLL_ACT"])))
        excepted = self.intended is Mode.OFFBOARD and int(parameters["COM_RCL_EXCEPT"]) & OFFBOARD_IN_RCL_EXCEPT
        if self.sticks:
            self.all_clear(STICKS_LOST)
        elif self.sticks_s >= self._armed_s and not excepted:
            self.alarm(STICKS_LOST, self.action_without_sticks)
        self._choose_mode()

    def _check_battery(self) -> None:
        policy = self._parameters["COM_LOW_BAT_ACT"]  # 0 warns, 2 lands, 3 returns and then lands
        self.alarm("Low battery level, return advised", None)
        if self.battery < self._parameters["BAT_CRIT_THR"]:
            self.alarm("Critical battery level", {2: Mode.LAND, 3: Mode.RETURN}.get(int(policy)))
        if self.battery < self._parameters["BAT_EMERGEN_THR"]:
            self.alarm("Emergency battery level", Mode.LAND if policy else None)

    def _mode_problem(self, mode: Mode) -> str | None:
        if mode is Mode.MISSION:
            return "check_modes_mission"
        if mode in MANUAL and not self.sticks:
            return "check_modes_manual_control"
        if not self.position_valid and mode not in (Mode.LAND, Mode.ALTITUDE, Mode.OTHER):
            return NO_POSITION
        if mode is Mode.OFFBOARD and self.time_s - self.setpoint_s > self._parameters["COM_OF_LOSS_T"]:
            return NO_SIGNAL
        return None

    def _choose_mode(self) -> None:
        action = self._failsafe_action() if self.armed else None
        if action is not None and not self.failsafe:
            self.texts.append(Text(FAILSAFE_TEXT, warning=True))
        self.mode, self.failsafe = action or self.intended, action is not None

    def _failsafe_action(self) -> Mode | None:
        action = self._action
        if action is not None and self.time_s < self._action_s:
            action = Mode.HOLD
        if fallback := self._fallback():
            action = fallback if action is None else max(action, fallback, key=SEVERITY.index)
        if action is None or self.position_valid or action is Mode.ALTITUDE:
            return action
        return Mode.LAND  # PX4's Descend, which MAVLink shows as Land

    def _fallback(self) -> Mode | None:
        """For an intended mode that cannot run."""
        problem = self._mode_problem(self.intended)
        if problem is None:
            return None if self.position_valid or self.intended is not Mode.LAND else Mode.LAND
        on_loss = int(self._parameters["COM_OBL_RC_ACT"])
        if self.intended is Mode.OFFBOARD and on_loss in OFFBOARD_LOSS_ACTIONS:
            return OFFBOARD_LOSS_ACTIONS[on_loss]
        if self.intended in (Mode.OFFBOARD, Mode.POSITION) and not self.position_valid:
            return Mode.ALTITUDE  # PX4 does not ask whether there is a pilot
        if self.intended is Mode.OFFBOARD and self.sticks:
            return Mode.POSITION if on_loss == 0 else Mode.ALTITUDE
        return self.action_without_sticks if self.intended in (Mode.OFFBOARD, *MANUAL) else Mode.RETURN
