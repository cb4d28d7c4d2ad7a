"""What a path planner and flight exchange, and what vehicles tell each other of their paths."""

from uav_search.events.core import Event

Corners = tuple[tuple[float, float], ...]  # east, north


class Path(Event, frozen=True):
    """A request to fly through these corners, from wherever the vehicle is. It replaces the last one."""

    time_s: float
    number: int
    corners_m: Corners


class PathProgress(Event, frozen=True):
    """Flight's word, once a second while it searches. With no path left, it holds until one comes."""

    time_s: float
    number: int | None  # of the path in hand; None before the first
    next_corner: int  # the index of the corner being flown to; the count of corners at the end
    position_m: tuple[float, float]
    velocity_mps: tuple[float, float]
    airborne_left_s: float  # until it must be above its launch point, by the battery
    search_left_s: float  # by the mission's duration
    wind_mps: tuple[float, float] = (0.0, 0.0)
    refused: bool = False  # the last path was not flown


class PeerPath(Event, frozen=True):
    """The ground a peer has still to fly over. Empty once it has stopped searching or fallen silent."""

    time_s: float
    vehicle: str
    corners_m: Corners
