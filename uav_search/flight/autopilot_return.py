"""Where the autopilot's own Return would fly: up to its return altitude, level and straight home, and down."""

import math
from collections.abc import Mapping

from uav_search.events.autopilot import RALLY_POINTS, Vector
from uav_search.geo.rings import Point
from uav_search.mission.failsafe import GROUND_SHARE
from uav_search.mission.failsafe_room import stopping_m
from uav_search.mission.failsafe_settings import return_height_m
from uav_search.mission.site import HORIZONTAL_ERROR_M, VERTICAL_ERROR_M, Site

SAMPLE_M = 10.0
MOST_SAMPLES = 200


class AutopilotReturn:
    def __init__(self, site: Site, name: str, parameters: Mapping[str, float]) -> None:
        self._site = site
        self._airspace = site.airspace(name)
        self._parameters = parameters
        self._always = site.failsafes[name].returns
        self._stated_m = return_height_m(site, name)  # for a link that cannot read it
        layers_m, own_m = site.layers_m.values(), site.layers_m[name]
        gap_m = site.flight.separation_m + VERTICAL_ERROR_M
        # The heights above the shared surface that are this vehicle's alone.
        self._floor_m = max((layer_m + gap_m for layer_m in layers_m if layer_m < own_m), default=-math.inf)
        self._ceiling_m = min((layer_m - gap_m for layer_m in layers_m if layer_m > own_m), default=math.inf)
        self._clearance_m = GROUND_SHARE * min(layers_m)

    def is_clear(self, position_m: Vector, velocity_mps: Vector, home: Point) -> bool:
        """Whether it would stay inside the airspace, above the ground and out of the other layers."""
        site, parameters = self._site, self._parameters
        if parameters.get("RTL_TYPE", 0) != 0 or parameters.get(RALLY_POINTS):
            return False  # it may head for a place that is not known here
        here, speed_mps = position_m[:2], math.hypot(*velocity_mps[:2])
        if self._always and self._airspace.contains(here):
            return True
        stopping_s = stopping_m(speed_mps) / speed_mps if speed_mps else 0.0
        stop = here[0] + velocity_mps[0] * stopping_s, here[1] + velocity_mps[1] * stopping_s
        if max(math.dist(here, home), math.dist(stop, home)) <= HORIZONTAL_ERROR_M:
            return True
        if not (self._airspace.is_clear(here, home) and self._airspace.is_clear(stop, home)):
            return False
        up_m = max(position_m[2], site.ground.up_m(*home) + parameters.get("RTL_RETURN_ALT", self._stated_m))
        steps = min(int(math.dist(stop, home) / SAMPLE_M) + 1, MOST_SAMPLES)
        for step in range(steps + 1):
            point = stop[0] + (home[0] - stop[0]) * step / steps, stop[1] + (home[1] - stop[1]) * step / steps
            in_band = self._floor_m <= up_m - site.surface.up_m(*point) <= self._ceiling_m
            highest_m = max(site.flight.max_height_m, position_m[2] - site.ground.up_m(*here))
            if not (in_band and self._clearance_m <= up_m - site.ground.up_m(*point) <= highest_m):
                return False
        return True
