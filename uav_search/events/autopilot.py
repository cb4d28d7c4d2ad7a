"""What flight and a link exchange. Links convert frames, so everything here is in the map frame."""

from enum import Enum

from uav_search.events.core import Event

Vector = tuple[float, float, float]  # east, north, up
RALLY_POINTS = "rally points"  # how many the autopilot stores, which is read as if it were a parameter


class Mode(Enum):
    OFFBOARD = "offboard"
    HOLD = "hold"
    RETURN = "return"
    LAND = "land"
    TAKEOFF = "takeoff"
    MISSION = "mission"
    POSITION = "position"
    ALTITUDE = "altitude"
    OTHER = "other"


class Report(Event, frozen=True):
    """From the autopilot to flight."""


class Request(Event, frozen=True):
    """From flight to the autopilot."""


class Status(Report, frozen=True):
    """One per heartbeat. It can lag the truth by a second."""

    armed: bool
    mode: Mode
    failsafe: bool
    ready_to_arm: bool
    landed: bool | None  # None until the autopilot has said


class Motion(Report, frozen=True):
    """A position estimate. None comes until the link knows the vehicle's origin."""

    autopilot_s: float  # since its boot
    position_m: Vector
    velocity_mps: Vector
    orientation: tuple[float, float, float, float]  # x, y, z, w: forward-left-up body to map
    valid: bool = True
    resets: int = 0  # rises with each estimator reset, move of the origin and reboot


class Charge(Report, frozen=True):
    remaining: float  # 0 to 1
    voltage_v: float


class Wind(Report, frozen=True):
    """The way the air moves, from autopilots that estimate it."""

    east_mps: float
    north_mps: float


class GimbalControl(Enum):
    """Who steers the gimbal. Over px4_msgs it is known only from the answers to our own requests."""

    NOBODY = "nobody"
    OURS = "ours"
    OTHER = "other"  # a ground station, the pilot's dial, or the autopilot itself in Return and Land


class GimbalAttitude(Report, frozen=True):
    """Where the gimbal says that it points, whoever steers it. Only the newest comes."""

    orientation: tuple[float, float, float, float]  # x, y, z, w: optical frame (z forward, x right, y down) to map
    age_s: float = 0.0  # how much later it came than its quickest reports do
    control: GimbalControl = GimbalControl.NOBODY
    failed: bool = False  # it reports a fault of its own


class Identity(Report, frozen=True):
    system_id: int
    token: str = ""  # what the autopilot offers as proof that it is a run's built-in one
    simulated: bool = False  # the autopilot itself shows that it is a simulator


class Parameter(Report, frozen=True):
    name: str
    value: float


class Text(Report, frozen=True):
    """The autopilot's own words, such as why it will not arm."""

    text: str
    warning: bool


class Refusal(Report, frozen=True):
    """A negative acknowledgement. Acceptance is not reported, because only `Status` proves a change."""

    request: str  # "arm" or "mode"
    reason: str


class LinkProblems(Report, frozen=True):
    """What is wrong with the link now, each with its fix; sent on every change. Any of them forbids a start."""

    problems: tuple[str, ...]


class FenceResult(Report, frozen=True):
    """The answer to `UploadFence`, after reading the fence back."""

    stored: bool
    reason: str = ""


class Setpoint(Request, frozen=True):
    position_m: Vector
    velocity_mps: Vector
    acceleration_mps2: Vector = (0.0, 0.0, 0.0)
    yaw_enu_rad: float | None = None  # None keeps the heading


class SetMode(Request, frozen=True):
    """Sent once; flight does the retrying."""

    mode: Mode


class Arm(Request, frozen=True):
    pass


class TakeGimbal(Request, frozen=True):
    """PX4 hands the gimbal to whoever asked last, so this takes it from an operator too."""


class PointGimbal(Request, frozen=True):
    """Level against the horizon, and turning with the vehicle. PX4 ignores it unless the gimbal is ours."""

    pitch_rad: float  # 0 is the horizon, and -pi/2 straight down with the image's top towards `yaw_rad`
    yaw_rad: float  # anticlockwise from the nose


class ReadParameters(Request, frozen=True):
    """Answered by a `Parameter` for each name that the link can read."""

    names: tuple[str, ...]


class SetParameter(Request, frozen=True):
    """Only `uav-search check --apply` sends it. Nothing answers, so read the parameter back."""

    name: str
    value: int | float  # an `int` for an integer parameter


class UploadFence(Request, frozen=True):
    """Rings of east and north, not closed."""

    inside: tuple[tuple[float, float], ...]
    outside: tuple[tuple[tuple[float, float], ...], ...]


class Announce(Request, frozen=True):
    """Status text for the ground station."""

    text: str
