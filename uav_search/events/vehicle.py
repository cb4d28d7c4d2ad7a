"""What flight tells the other cores, and what it is asked to do."""

from enum import Enum

from uav_search.events.core import Event


class Phase(Enum):
    CONNECTING = "connecting"
    WAITING = "waiting"  # on the ground, for preflight checks or for `start`
    STARTING = "starting"  # offboard and arming
    CLIMBING = "climbing"
    SEARCHING = "searching"
    HOLDING = "holding"  # paused, or waiting for a node or for telemetry
    RETURNING = "returning"
    LANDING = "landing"
    LANDED = "landed"  # final: down and disarmed after a flight
    RELEASED = "released"  # a pilot or a failsafe has the vehicle
    FAILED = "failed"  # final: it could not start, or its link never came back


class Command(Enum):
    START = "start"
    PAUSE = "pause"
    RESUME = "resume"
    RETURN = "return"
    LAND = "land"


class Pose(Event, frozen=True):
    """Published only while the estimate can be trusted, and not for a second after it jumps. Never bridge a gap."""

    time_s: float
    position_m: tuple[float, float, float]  # east, north, up
    velocity_mps: tuple[float, float, float]
    orientation: tuple[float, float, float, float]  # x, y, z, w: forward-left-up body to map


class CameraPose(Event, frozen=True):
    """Where a gimbal says that the camera points, stamped when it did. With none, nobody knows: never bridge a gap."""

    time_s: float
    position_m: tuple[float, float, float]  # of the lens
    orientation: tuple[float, float, float, float]  # x, y, z, w: the optical frame (z forward, x right, y down) to map


class Fix(Event, frozen=True):
    """The position again, once a second, for tools that want WGS84."""

    time_s: float
    latitude_deg: float
    longitude_deg: float
    altitude_amsl_m: float


class Battery(Event, frozen=True):
    time_s: float
    remaining: float  # 0 to 1
    voltage_v: float


class FlightStatus(Event, frozen=True):
    """Published on every change of phase, and once a second."""

    time_s: float
    phase: Phase
    reason: str = ""  # why it is in this phase, or what it waits for
    armed: bool = False
    airborne: bool = False
    link_age_s: float | None = None
    search_s: float = 0.0  # spent searching so far
    completed: bool = False  # the search ended by plan (time, battery or operator), not by a fault


class Waypoint(Event, frozen=True):
    """A request to fly there on the vehicle's own layer. Asking for the same place again after a slot is "stay"."""

    time_s: float
    east_m: float
    north_m: float


class SlotClosed(Event, frozen=True):
    """Flight wants the next waypoint. It repeats this, with the same `slot`, until one comes.

    Slot 0 closes at the top of the climb, with no look. Numbers rise, except when flight is restarted.
    """

    time_s: float
    slot: int
    cell: int  # the open cell being reached; after a refusal or a hold, the nearest one
    search_left_s: float  # by the mission's duration or the battery, whichever ends first
    refused: bool = False  # the last waypoint was not flown
