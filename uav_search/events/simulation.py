"""Ground truth, for display and scoring in simulation. No core consumes it."""

from enum import Enum

from uav_search.events.core import Event


class TrueTargets(Event, frozen=True):
    time_s: float
    positions_m: tuple[tuple[float, float], ...]  # east, north


class MishapKind(Enum):
    CRASH = "crash"
    COLLISION = "collision"
    ZONE_BREACH = "zone breach"
    FENCE_BREACH = "fence breach"


class Mishap(Event, frozen=True):
    """What a simulated aircraft really did, whatever its software believed. It comes once, as it begins."""

    time_s: float
    kind: MishapKind
    vehicles: tuple[str, ...]
    position_m: tuple[float, float, float]  # east, north, up
    text: str  # a whole sentence, which names the kind and the vehicles
