"""How far a vehicle that has lost its position can drift: PX4 levels it, and descends at its landing speed."""

from collections.abc import Sequence
from typing import NamedTuple

from uav_search.geo.rings import Point
from uav_search.mission.site import Site

DESCENT_MPS = 0.7  # the default of MPC_LAND_SPEED
COASTING_S = 3.5  # with only its drag for a brake, it runs on for about this long at the speed that it had
# It is never quite level. PX4 v1.17 SITL went up to 70 m in still air from 30 m up, where coasting explains 28.
STRAYING_MPS = 1.0


class Drift(NamedTuple):
    reach_m: float  # the farthest from any of the places
    share_without_room: float  # of the places, those nearer to the fence or a zone than their drift


def drift_from(site: Site, name: str, places: Sequence[Point]) -> Drift:
    """From the vehicle's layer at cruise speed, in a wind of `flight.headwind_mps` from any side."""
    from shapely import geometry

    from uav_search.geo.airspace import within_limits

    flight, limits = site.flight, within_limits(site.fence, site.no_fly, margin_m=0.0).boundary

    def reach_m(place: Point) -> float:
        height_m = site.surface.up_m(*place) + site.layers_m[name] - site.ground.up_m(*place)
        return flight.speed_mps * COASTING_S + (flight.headwind_mps + STRAYING_MPS) * height_m / DESCENT_MPS

    without_room = sum(limits.distance(geometry.Point(place)) < reach_m(place) for place in places)
    return Drift(max(map(reach_m, places)), without_room / len(places))
