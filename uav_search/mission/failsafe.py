"""What each vehicle's autopilot is to do by itself on this site: Return where that is clear, and otherwise Hold.

PX4's Return climbs to one height and flies straight home, whatever is in the way. So a vehicle is given Return only
if all of the area is in sight of its launch point, and its airspace is then cut down to what is. In Hold it stops on
its layer, and lands there when the battery runs low.
"""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from shapely import geometry
from shapely.geometry.base import BaseGeometry
from shapely.ops import unary_union
from shapely.prepared import prep

from uav_search.geo.airspace import reachable_part, within_limits
from uav_search.geo.rings import Point, Ring, edges, ring_around
from uav_search.geo.shapes import grown, lattice_inside, rings_of
from uav_search.mission.failsafe_room import Layer, StoppingRoom

if TYPE_CHECKING:
    from uav_search.mission.site import Site

TRACKING_M = 1.0  # between a vehicle and its setpoint
SAME_HEIGHT_M = 2.0
GROUND_SHARE = 0.5  # of its height, that a vehicle keeps above the ground in any failsafe
OFF_M = 2.0  # with TRACKING_M, as far as it may stand from its launch point
LINES_TRIED = 50
SLIVER_M = 0.005


class Failsafe:
    def __init__(self, site: "Site", name: str) -> None:
        self._site = site
        self._home = site.launch_points[name]
        self._layer_m = layer_m = site.layers_m[name]
        self._others = [other for other in site.layers_m if other != name]
        self.above = [other for other in self._others if site.layers_m[other] > layer_m]
        self.below = [other for other in self._others if site.layers_m[other] < layer_m]

    @property
    def returns(self) -> bool:
        return not self.objection

    @cached_property
    def objection(self) -> str:
        """Why Return is not safe and what would make it so; empty if it is safe."""
        site = self._site
        hidden = self._is_plainly_hidden()
        if hidden or not self._covers_the_area(self._in_sight):
            if self.above and not hidden and self._covers_the_area(self._without_columns(self._seen(()))):
                return (
                    f"a straight way home would pass where {' or '.join(self.above)} comes down; put the launch "
                    "points side by side, facing the area, and farther apart or farther from it"
                )
            return (
                "a straight way home would cross a no-fly zone or the fence; launch from where all of the area is "
                "in a straight line, or split the area"
            )
        heights = self._heights(self._in_sight)
        if heights.return_m > heights.highest_return_m:
            return (
                "a level way home would leave its layer over this ground; fly one vehicle, or widen "
                "flight.layer_spacing_m by the ground's rise"
            )
        over_m = heights.return_m - heights.lowest_ground_m
        if over_m > max(site.flight.max_height_m, heights.highest_layer_m + 1.0):
            return (
                f"a level way home would be up to {over_m:.0f} m above the ground; raise flight.max_height_m if "
                "that is allowed, or search the slope in bands"
            )
        return ""

    @cached_property
    def airspace(self) -> geometry.Polygon:
        """Where the vehicle's routes may turn."""
        return self._in_sight if self.returns else self._reachable

    @cached_property
    def heights(self) -> "Heights":
        return self._heights(self.airspace)

    @cached_property
    def room(self) -> StoppingRoom:
        """Stopping keeps it inside the limits, clear of the others, and in sight of home if it is to return."""
        site = self._site
        allowed = within_limits(site.fence, site.no_fly, min(TRACKING_M, site.area.margin_m))
        columns = {other: self._inner_column(other) for other in self._others}
        if self.returns:
            whole = allowed = reachable_part(allowed, self._home)
            # The vehicle stands a little off its launch point, and returns to where it stood.
            for home in filter(lambda point: whole.contains(geometry.Point(point)), ring_around(self._home, OFF_M, 6)):
                allowed = allowed.intersection(in_sight(whole, home))
            past_columns = reachable_part(whole, self._home, [columns[other] for other in self.above])
            allowed = allowed.intersection(in_sight(past_columns, self._home))
        rings = rings_of(reachable_part(allowed, self._home, columns.values()))
        if site.survey is None:
            return StoppingRoom(rings)
        layer_m, apart_m = self._layer_m, site.flight.separation_m
        below_m = min(
            [layer_m * (1 - GROUND_SHARE), *(layer_m - site.layers_m[other] - apart_m for other in self.below)]
        )
        above_m = min((site.layers_m[other] - layer_m - apart_m for other in self.above), default=math.inf)
        return StoppingRoom(rings, Layer(site.surface.up_m, below_m, above_m))

    def holds_from(self, stand: Point) -> bool:
        """Whether it is as safe for a lone vehicle that stands there, where PX4 will put its home."""
        ground = self._site.ground
        if abs(ground.up_m(*stand) - ground.up_m(*self._home)) > SAME_HEIGHT_M:
            return False
        return not self.returns or self.airspace.difference(in_sight(self.airspace, stand)).area < 1.0

    def _inner_column(self, other: str) -> Ring:
        """The column, less the part of it that allows for our own error."""
        launch, outline = self._site.launch_points[other], self._site.columns[other]
        return ring_around(launch, geometry.LinearRing(outline).distance(geometry.Point(launch)) - 2 * TRACKING_M, 12)

    @cached_property
    def _reachable(self) -> geometry.Polygon:
        return self._without_columns(self._site.fleet_airspace_shape)

    @cached_property
    def _in_sight(self) -> geometry.Polygon:
        """Only a vehicle of a higher layer comes down through this one."""
        return self._without_columns(self._seen(tuple(self.above)))

    def _is_plainly_hidden(self) -> bool:
        """A few straight lines settle most sites with many zones, whose shadows would take long to draw."""
        grid, shape = self._site.grid, prep(self._site.fleet_airspace_shape)
        cells = np.flatnonzero(grid.open_mask)
        centres = (grid.centre(int(cell)) for cell in cells[:: max(len(cells) // LINES_TRIED, 1)])
        return not all(shape.covers(geometry.LineString([self._home, at])) for at in centres if at != self._home)

    def _seen(self, past: tuple[str, ...]) -> BaseGeometry:
        site = self._site
        piece = reachable_part(site.fleet_airspace_shape, self._home, [site.columns[other] for other in past])
        return in_sight(piece, self._home)

    def _without_columns(self, shape: BaseGeometry) -> geometry.Polygon:
        return reachable_part(shape, self._home, [self._site.columns[other] for other in self._others])

    def _covers_the_area(self, shape: BaseGeometry) -> bool:
        grid = self._site.grid
        lost = lattice_inside(self._reachable, *grid.centres_m) & ~lattice_inside(shape, *grid.centres_m)
        # A cell under another vehicle's column is looked at from the column's edge.
        for other in self._others:
            column = geometry.Polygon(self._site.columns[other])
            if column.distance(shape) >= 0.01:
                lost |= lattice_inside(grown(column, 0.01), *grid.centres_m)
        return not (shape.is_empty or (lost & grid.open_mask).any())

    def _heights(self, shape: BaseGeometry) -> "Heights":
        return Heights(self._site, shape, self._home, self._layer_m)


class Heights:
    """Of one vehicle's flight over a shape, in metres above its launch point."""

    def __init__(self, site: "Site", shape: BaseGeometry, home: Point, layer_m: float) -> None:
        east_m, north_m = np.array([home]).T
        if site.survey:
            # Between posts, heights lie between those of the posts all round.
            rows, cols = lattice_inside(grown(shape, 1.5 * site.survey.spacing_m), *site.survey.posts_m).nonzero()
            east_m = np.append(east_m, site.survey.posts_m[0][cols])
            north_m = np.append(north_m, site.survey.posts_m[1][rows])
        home_m = site.ground.up_m(*home)
        self.ground_m = site.ground.up_at(east_m, north_m) - home_m
        self.layer_m = site.surface.up_at(east_m, north_m) + layer_m - home_m
        self.lowest_ground_m = float(self.ground_m.min())
        self.highest_layer_m = float((self.layer_m - self.ground_m).max())  # above the ground beneath
        # From the top of its layer, a level flight never sinks into the ground or a lower layer, wherever it starts.
        self.return_m = float(self.layer_m.max())
        next_m = min((other_m for other_m in site.layers_m.values() if other_m > layer_m), default=math.inf)
        spare_m = max(next_m - layer_m - site.layer_gap_needed_m + TRACKING_M, 0.0)
        self.highest_return_m = float(self.layer_m.min()) + spare_m
        self.at_home_m = float(self.layer_m[0])
        self.highest_at_home_m = self.at_home_m + spare_m


def in_sight(shape: BaseGeometry, home: Point) -> BaseGeometry:
    """The part of the shape from which the straight line to home stays inside it."""
    if shape.is_empty:
        return shape
    west_m, south_m, east_m, north_m = shape.bounds
    far_m = 2 * math.hypot(east_m - west_m, north_m - south_m)

    def beyond(point: Point) -> Point:
        scale = far_m / math.dist(point, home)
        return home[0] + (point[0] - home[0]) * scale, home[1] + (point[1] - home[1]) * scale

    # Whatever is hidden lies behind a side that has its back to home.
    shadows = [
        geometry.MultiPoint([a, b, beyond(b), beyond(((a[0] + b[0]) / 2, (a[1] + b[1]) / 2)), beyond(a)]).convex_hull
        for ring in rings_of(shape)
        for a, b in edges(ring)
        if (b[0] - a[0]) * (home[1] - a[1]) < (b[1] - a[1]) * (home[0] - a[0])
    ]
    return shape.difference(grown(unary_union(shadows), SLIVER_M)) if shadows else shape
