"""What goes into perception, and the finds that come out."""

from msgspec import Struct

from uav_search.events.core import Event
from uav_search.events.search import FindStatus

CONFIDENT = 0.5  # an object seen in a single glimpse stays below this


class Detection(Struct, frozen=True):
    east_m: float
    north_m: float
    confidence: float = 1.0
    error_m: float | None = None  # one standard deviation; None takes the mission's
    thumbnail_jpeg: bytes = b""  # from the camera only: the detections topic does not carry it


class Detections(Event, frozen=True):
    """One sensor frame, already on the ground. An empty one means "looked, and saw nothing"."""

    time_s: float
    points: tuple[Detection, ...]


class Intrinsics(Struct, frozen=True):
    """A pinhole camera with OpenCV's distortion coefficients. Pixel (0, 0) is the middle of the top left one."""

    width_px: int
    height_px: int
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    distortion: tuple[float, ...] = ()
    fisheye: bool = False


class Box(Struct, frozen=True):
    x_px: float  # its centre
    y_px: float
    width_px: float
    height_px: float
    confidence: float
    thumbnail_jpeg: bytes = b""


class CameraFrame(Event, frozen=True):
    """One examined image, not yet on the ground. It never leaves the perception node."""

    time_s: float  # of the exposure
    intrinsics: Intrinsics
    boxes: tuple[Box, ...]
    blank: bool = False
    fingerprint: int | None = None  # equal for equal images
    time_error_s: float = 0.0  # one standard deviation, beyond the usual, when the stamp is in doubt


class BadFrame(Event, frozen=True):
    """An image that could not be examined. It never leaves the perception node."""

    problem: str


class Sighting(Struct, frozen=True):
    """One object seen during one look. Small, because it crosses the radio."""

    vehicle: str
    sequence: int
    time_s: float
    east_m: float
    north_m: float
    error_m: float  # one standard deviation
    confidence: float  # the chance, on this sighting alone, that it is of a target
    moving: bool | None = None  # None: it could not be told
    target_share: float = 1.0  # the chance that it is a target and no decoy, if something is there at all

    @property
    def presence(self) -> float:
        """The chance that something is there, be it a target or a decoy."""
        return min(self.confidence / self.target_share, 1.0) if self.target_share > 0 else 0.0


class Sightings(Event, frozen=True):
    """This vehicle's new sightings, for the negotiator to share."""

    time_s: float
    sightings: tuple[Sighting, ...]


class Find(Struct, frozen=True):
    id: str
    east_m: float
    north_m: float
    latitude_deg: float
    longitude_deg: float
    mgrs: str
    error_radius_m: float  # holds the place where it was last seen 95 times in 100
    first_seen_s: float
    last_seen_s: float
    confidence: float  # the chance that it is a target
    sightings: int
    vehicles: tuple[str, ...]
    status: FindStatus = FindStatus.UNCONFIRMED
    thumbnail_jpeg: bytes = b""
    moving: bool = False
    # Where it was lost from view before it turned up elsewhere, the latest first. That may have been someone else.
    earlier_mgrs: tuple[str, ...] = ()
    steady: bool = False  # something is probably there, though it may be a decoy such as a warm rock
    may_be: tuple[str, ...] = ()  # the ids of the finds, just before and after, that may be the same person on the move

    @property
    def confident(self) -> bool:
        """Worth the operator's attention: confirmed, or unconfirmed and more than a one-off."""
        if self.status is FindStatus.UNCONFIRMED:
            return self.steady or self.confidence >= CONFIDENT
        return self.status is FindStatus.CONFIRMED


class Finds(Event, frozen=True):
    """The finds that are new or have changed. Each replaces any earlier one with its id."""

    time_s: float
    finds: tuple[Find, ...]
