"""The operator's commands to a vehicle that is flying. Each gives whether it was accepted, and the answer to show."""

from uav_search.events.autopilot import Mode
from uav_search.events.core import Now
from uav_search.events.vehicle import Command
from uav_search.flight.sortie import Sortie
from uav_search.flight.telemetry import Telemetry
from uav_search.mission.mission import Mission

CRITICAL_CHARGE = 0.07  # PX4's default BAT_CRIT_THR


class Orders:
    def __init__(self, mission: Mission, name: str, telemetry: Telemetry, sortie: Sortie) -> None:
        self._telemetry = telemetry
        self._sortie = sortie
        layers_m = mission.site.layers_m
        self._below = [other for other, layer_m in layers_m.items() if layer_m < layers_m[name]]
        self._land_asked = False

    def obey(self, command: Command, now: Now) -> tuple[bool, str]:
        """Pause, resume, return or land, while the vehicle is ours."""
        sortie = self._sortie
        if command is Command.PAUSE:
            if sortie.battery_left_s(now) <= 0.0:
                return False, "the battery is needed for the way home"
            sortie.paused = True
            return True, "holding until resume, or until the battery is needed for the way home"
        if command is Command.RESUME:
            was_paused, sortie.paused = sortie.paused, False
            if not was_paused and sortie.gimbal and sortie.gimbal.take_back():
                return True, "taking the gimbal back"
            return was_paused, "carrying on" if was_paused else "the vehicle is not paused"
        sortie.end(f"the operator asked to {command.value}", by_plan=True)
        if command is Command.RETURN:
            self.forget()
            return True, "returning to the launch point"
        if self._below and not self._land_asked and not sortie.is_in_column(now):
            self._land_asked = True
            below = ", ".join(self._below)
            return True, f"landing at the launch point, as {below} may be below; send land again to descend here"
        sortie.landing_here = True
        return True, "landing here"

    def forget(self) -> None:
        """Drop a pause, or a landing away from home."""
        self._land_asked = self._sortie.paused = self._sortie.landing_here = False

    def why_not_take_back(self, now: Now) -> str:
        """What forbids a `resume` of a vehicle that someone else has. Asking for offboard cancels any failsafe."""
        telemetry = self._telemetry
        status, charge = telemetry.status, telemetry.charge
        if doubt := telemetry.doubt(now):
            return doubt
        if not (status and status.armed) or status.landed:
            return "the vehicle is not flying"
        if charge is None or charge.remaining <= telemetry.parameters.get("BAT_CRIT_THR", CRITICAL_CHARGE):
            return "the battery is critical or unknown, so the pilot or the failsafe keeps the vehicle"
        if status.failsafe and status.mode in (Mode.RETURN, Mode.LAND) and self._sortie.battery_left_s(now) <= 0.0:
            return "the battery is low and a failsafe is bringing the vehicle down"
        return ""
