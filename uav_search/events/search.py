"""Evidence about the targets, and what the planner makes of it."""

from enum import Enum

import numpy as np
from numpy.typing import NDArray

from uav_search.events.core import Event


class Observation(Event, frozen=True):
    """One look at one cell. A cell that was not looked at has no observation."""

    cell: int
    detected: bool
    time_s: float = 0.0
    vehicle: str = ""
    sequence: int | None = None  # with `vehicle`, names the look for good, across restarts; below 2**53
    coverage: float = 1.0  # the share of the cell that was in view


class Looks(Event, frozen=True):
    """Perception's answer to every `SlotClosed`. Empty when nothing was looked at, or the slot is a repeat."""

    time_s: float
    slot: int
    observations: tuple[Observation, ...]


class Intent(Event, frozen=True):
    """Where the planner means to look, published with each waypoint."""

    time_s: float
    cells: tuple[int, ...]  # the next cell first
    look_values: tuple[float, ...]  # per cell, in units of an average useful look: 0 worthless, 1 ordinary


class BeliefMap(Event, frozen=True):
    """The planner's map of where the targets are."""

    time_s: float
    probability: NDArray[np.float32]  # rows x cols, summing to 1


class Clue(Event, frozen=True):
    """A target was within about `radius_m` of here, `age_s` ago."""

    east_m: float
    north_m: float
    radius_m: float
    age_s: float = 0.0
    speed_mps: float = 0.0  # in an unknown direction
    drift_east_mps: float = 0.0
    drift_north_mps: float = 0.0
    order_id: str = ""  # set by the operator's console; a repeat is acknowledged but counted once
    drift_error_mps: float | None = None  # one standard deviation along each axis; None: a quarter of the drift


class SearchBegan(Event, frozen=True):
    """When the first sortie of this search was started. Only the incident log says so."""

    time_s: float


class Withdrawal(Event, frozen=True):
    """The operator takes back a clue or an effort. To correct one, withdraw it and give another."""

    withdrawn_id: str  # its `order_id`
    order_id: str = ""


class Effort(Event, frozen=True):
    """Ground that others searched, `age_s` ago: an area with its chance of detection, or a track with a sweep width."""

    name: str
    rings_m: tuple[tuple[tuple[float, float], ...], ...] = ()  # outlines and holes, by the even-odd rule
    p_detect: float = 0.0  # inside the rings
    tracks_m: tuple[tuple[tuple[float, float], ...], ...] = ()
    sweep_width_m: float = 0.0  # along the tracks
    age_s: float = 0.0
    order_id: str = ""


class FindStatus(Enum):
    UNCONFIRMED = "unconfirmed"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"


class Verdict(Event, frozen=True):
    """The operator's word on a find. It carries the place, because a vehicle may not know the find yet."""

    find_id: str
    status: FindStatus
    east_m: float
    north_m: float
    order_id: str = ""


class OrderAck(Event, frozen=True):
    """The planner's answer to an order from the operator."""

    time_s: float
    order_id: str
    accepted: bool
    reason: str = ""
