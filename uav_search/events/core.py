"""The shape shared by perception, planner, negotiator and flight: events and the time in, events out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

from msgspec import Struct

HEALTH_EVERY_S = 1.0


class Event(Struct, frozen=True):
    """Anything that passes between cores, or between flight and its link."""


class Now(NamedTuple):
    mission_s: float  # the ROS clock: stamps looks and times rounds; its zero is arbitrary
    monotonic_s: float  # for watchdogs


class Level(IntEnum):
    """The values of `diagnostic_msgs/DiagnosticStatus`."""

    OK = 0
    WARN = 1
    ERROR = 2


class Health(Event, frozen=True):
    """A core's condition. It goes out every second, so it is also the core's sign of life."""

    time_s: float
    node: str
    level: Level
    message: str
    values: dict[str, str] = {}


class Notice(Event, frozen=True):
    """Something happened that the operator should read. It is logged, shown and kept in the timeline."""

    time_s: float
    level: Level
    text: str


class Core(ABC):
    """Logic with no clock, socket, file or global random state, built as `SomeCore(mission, vehicle_name)`.

    A ROS shell and the rehearsal both wire it up from `consumes` and `produces` alone.
    """

    name: ClassVar[str]
    consumes: ClassVar[tuple[type[Event], ...]]
    produces: ClassVar[tuple[type[Event], ...]]
    tick_s: ClassVar[float]  # how often `tick` wants to run, in mission time; it may run less often

    @abstractmethod
    def handle(self, event: Event, now: Now) -> list[Event]: ...

    def tick(self, now: Now) -> list[Event]:
        return []

    @abstractmethod
    def health(self, now: Now) -> Health:
        """Asked once a second by whatever runs the core."""

    def state(self, now: Now) -> dict[str, Any]:
        """What must outlive the process, as dicts, lists, strings, bytes and numbers within 64 bits."""
        return {}

    def recall(self, events: Sequence[Event], now: Now) -> None:
        """Take what the incident log holds, oldest first, with ages counted from `now`. It follows any `restore`."""

    def restore(self, state: dict[str, Any], elapsed_s: float, now: Now) -> None:
        """Carry on, in a new core, from a `state` taken `elapsed_s` ago. The mission clock may have a new zero."""
