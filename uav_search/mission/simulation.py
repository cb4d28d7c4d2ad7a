"""Settings that apply in simulation only."""

from enum import Enum
from typing import Annotated, Literal

from msgspec import Meta

from uav_search.errors import SettingError
from uav_search.mission.base import Chance, NonNegative, Settings, Signed
from uav_search.mission.radio import RadioSettings
from uav_search.mission.targets import TargetSettings

WindSpeed = Annotated[float, Meta(ge=-30, le=30)]


class FaultKind(Enum):
    # In the autopilot or on its link.
    PILOT_TAKEOVER = "pilot-takeover"  # Position mode for the duration, then the pilot lands
    GROUND_STATION_HOLD = "ground-station-hold"  # Hold for the duration, then Return if that is clear, or else Land
    STICKS = "sticks"  # the pilot pushes the throttle for a moment, hovers for the duration, and lands
    RC_LOSS = "rc-loss"  # a transmitter that was on from the start is out of range
    FAILSAFE = "failsafe"  # one of the autopilot's own, with the action set for a lost transmitter
    STREAM_GAP = "stream-gap"
    TELEMETRY_GAP = "telemetry-gap"
    POSITION_LOST = "position-lost"
    ESTIMATOR_RESET = "estimator-reset"  # the local frame jumps by `amount` metres
    ALTITUDE_BIAS = "altitude-bias"  # from then on, the altitude reads `amount` metres too high
    AUTOPILOT_REBOOT = "autopilot-reboot"
    BATTERY_DROP = "battery-drop"  # loses `amount` of a full charge at once
    REFUSE_ARMING = "refuse-arming"
    REFUSE_MODE = "refuse-mode"
    # In the gimbal.
    GIMBAL_STUCK = "gimbal-stuck"
    GIMBAL_LAG = "gimbal-lag"  # its commands and its reports each take `amount` seconds
    GIMBAL_SILENT = "gimbal-silent"
    GIMBAL_TAKEOVER = "gimbal-takeover"  # a ground station points it ahead and to the right, and later lets go
    # On the companion computer.
    KILL_NODE = "kill-node"  # `node` stays down for the duration
    HANG_NODE = "hang-node"
    BAD_WAYPOINT = "bad-waypoint"
    INTERRUPT = "interrupt"  # SIGTERM to flight
    DISK_FULL = "disk-full"


class Fault(Settings, frozen=True, kw_only=True):
    kind: FaultKind
    at_s: NonNegative  # from the start of the run
    vehicle: str | None = None  # None: every vehicle
    duration_s: NonNegative = 3.0
    node: Literal["perception", "planner", "negotiator", "flight"] = "planner"
    amount: Signed | None = None

    def __post_init__(self) -> None:
        if self.amount is not None and self.amount <= 0 and self.kind is not FaultKind.ALTITUDE_BIAS:
            raise SettingError("amount", "must be above 0")

    def covers(self, elapsed_s: float) -> bool:
        return self.at_s <= elapsed_s < self.at_s + self.duration_s


class SimulationSettings(Settings, frozen=True, kw_only=True):
    speed: Annotated[float, Meta(ge=0.1, le=20)] = 1.0
    wind_east_mps: WindSpeed = 0.0
    wind_north_mps: WindSpeed = 0.0
    battery: Chance = 1.0  # at the start; it lasts `flight.endurance_s` when full
    targets: TargetSettings = TargetSettings()
    radio: RadioSettings = RadioSettings()
    faults: tuple[Fault, ...] = ()

    def faults_of(self, vehicle: str) -> list[Fault]:
        return sorted((fault for fault in self.faults if fault.vehicle in (None, vehicle)), key=lambda f: f.at_s)
