"""What the negotiator exchanges with its peers and with the other cores."""

from enum import IntEnum

from uav_search.events.core import Event
from uav_search.events.search import Observation
from uav_search.events.sensing import Sighting


class Packet(Event, frozen=True):
    """One broadcast on the radio. Every negotiator may hear it, the sender too. Nothing in it is trusted."""

    data: bytes


class Sensing(Event, frozen=True):
    """The sensor's switch, repeated every round."""

    time_s: float
    on: bool


class Round(Event, frozen=True):
    """A finished round against one peer."""

    time_s: float
    number: int
    peer: str
    own: str  # "C" or "D"
    other: str | None  # None: it never arrived
    rest: bool = False  # an agreed rest, which is no defection


class SharedLooks(Event, frozen=True):
    """Peers' looks, each delivered once, with `time_s` moved to this vehicle's clock."""

    time_s: float
    observations: tuple[Observation, ...]


class SharedSightings(Event, frozen=True):
    """Peers' sightings, each delivered once, with `time_s` moved to this vehicle's clock."""

    time_s: float
    sightings: tuple[Sighting, ...]


class PeerIntent(Event, frozen=True):
    """The cells a peer will look at next. Empty once it has stopped searching or fallen silent."""

    time_s: float
    vehicle: str
    cells: tuple[int, ...]


class Control(IntEnum):
    """How a vehicle in the air is being flown. The lower number has the right of way."""

    ADRIFT = 0  # it has no position, so the one given is its last
    RELEASED = 1  # by a pilot or the autopilot, which give way to nobody
    CLIMBING = 2
    HOLDING = 3
    RETURNING = 4
    SEARCHING = 5


class Beacon(Event, frozen=True):
    """Where this vehicle is, for its peers to keep clear. Flight sends it a few times a second in the air."""

    time_s: float  # of the position
    control: Control
    position_m: tuple[float, float, float]
    velocity_mps: tuple[float, float, float]
    stop_m: tuple[float, float]  # where it will come to rest, unless it is given more to fly


class PeerBeacon(Event, frozen=True):
    """A peer's latest beacon, with its `time_s` moved to this vehicle's clock. None: the peer is on the ground."""

    time_s: float
    vehicle: str
    beacon: Beacon | None
