"""What the operator may tell a search: how each order is named, and which are refused or questioned."""

import math
from zlib import crc32

import msgspec

from uav_search.belief.clues import check_clue
from uav_search.belief.effort import check_effort
from uav_search.errors import InputError
from uav_search.events.orders import Assignment
from uav_search.events.search import Clue, Effort, Verdict, Withdrawal
from uav_search.mission.site import Site

Order = Clue | Withdrawal | Effort | Verdict  # these say something about the search, and the incident log keeps them
AnyOrder = Order | Assignment

# A clue takes most of the probability with it, so a mistyped one would make the area look cleared.
REFUSED_BEYOND_M = 2000.0


def order_id(order: AnyOrder) -> str:
    """Its own id. An order that has none is named by what it says."""
    return order.order_id or f"{type(order).__name__.lower()}-{crc32(msgspec.json.encode(order)):08x}"


def check_order(site: Site, order: AnyOrder) -> None:
    """Raise `InputError` for an order that must not be taken."""
    if isinstance(order, Clue | Verdict | Assignment) and not math.hypot(order.east_m, order.north_m) < 1e6:
        raise InputError("its place is not within 1,000 km of the area")
    if isinstance(order, Clue):
        check_clue(order)
        if site.beyond_reach_m(order) > REFUSED_BEYOND_M:
            raise InputError(f"{clue_doubt(site, order)}; if it is right, plan a mission there")
    elif isinstance(order, Effort):
        check_effort(order)


def clue_doubt(site: Site, clue: Clue) -> str:
    """Why the operator should check a clue. Empty if it may well be of a target in the area."""
    if site.beyond_reach_m(clue) <= site.grid.cell_size_m:
        return ""
    distance_m = site.distance_m((clue.east_m, clue.north_m))
    return f"it is {distance_m / 1000:,.1f} km from the area, too far for its radius and speed; check its position"
