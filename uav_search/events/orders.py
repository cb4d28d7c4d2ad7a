"""The operator's orders about what a vehicle does next."""

from enum import Enum

from uav_search.events.core import Event


class Task(Enum):
    STAY = "stay"  # hover over the place
    FOLLOW = "follow"  # keep over the find as it moves
    SEARCH = "search"  # go on with the search


class Assignment(Event, frozen=True):
    """Every planner hears and acknowledges it, and the named vehicle obeys. `SEARCH` needs no find or place."""

    vehicle: str
    task: Task
    find_id: str = ""
    east_m: float = 0.0  # of the find, which that vehicle may not know yet
    north_m: float = 0.0
    order_id: str = ""
