"""What a path planner and flight exchange, and what vehicles tell each other of their paths."""

from uav_search.events.core import Event

MAX_CORNERS = 1000

Corners = tuple[tuple[float, float], ...]  # east, north


class Path(Event, frozen=True):
    """A request to fly through these corners, from wherever the vehicle is. It replaces the last one, with no stop.

    Leading corners that the vehicle passed in the last few seconds are skipped, so a plan may take time to make.
    """

    time_s: float
    number: int
    corners_m: Corners
    corner_cut_m: float | None = None  # how far from a corner its turn may pass; 0 is a stop, None as fast as can be
    stay: bool = False  # hover at the last corner for as long as no other path comes
    worth: float = 1.0  # of the ground just ahead, in units of this search's average: 0 worthless, 1 ordinary
    # For a gimbal: left and forward of straight down, about the track, taken in turn. Empty: straight down.
    stares_rad: tuple[tuple[float, float], ...] = ()
    dwell_s: float = 0.0  # on each stare, once the gimbal has settled
    watch_m: tuple[float, float] | None = None  # hold the camera on this point of the ground instead


class PathProgress(Event, frozen=True):
    """Flight's word from take-off to the end of the search: once a second, at each corner, and in answer to a path.

    With no path left the vehicle hovers, and goes home if none comes.
    """

    time_s: float
    number: int | None  # of the path in hand; None before the first, and after the vehicle was taken back
    next_corner: int  # the index of the corner being flown to, which rises as a turn begins; their count at the end
    position_m: tuple[float, float]
    velocity_mps: tuple[float, float]
    airborne_left_s: float  # until it must be above its launch point, by the battery
    search_left_s: float  # by the mission's duration
    wind_mps: tuple[float, float] | None = None  # None: the autopilot reports none
    refused: bool = False  # the last path was not flown
    gimbal: bool = False  # it is ours, and follows its commands


class PeerPath(Event, frozen=True):
    """The ground a peer has still to fly over, from where it is. Empty once it has stopped searching or is silent."""

    time_s: float
    vehicle: str
    corners_m: Corners
