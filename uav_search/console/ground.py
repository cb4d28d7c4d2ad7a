"""What ties a map to the ground: limits, the team's names and trails, contours and the coordinate grid.

The live map and the debrief's figures draw the same features, and `static/map.css` styles both by their kind.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from pyproj import Proj
from shapely.geometry import LineString, Polygon, box

from uav_search.geo.coordinates import to_mgrs
from uav_search.geo.rings import Point
from uav_search.mission.mission import Mission

MARGIN = 0.06  # of the longer side, round the fence
MOST_GRID_LINES = 10
MOST_CONTOURS = 14
MOST_LABELS = 300
POINTER_ERROR_M = 2.0
_LETTER, _LINE = 1 / 100, 1 / 45  # a label's room, as shares of the longer side
_UNSEEN = 1 / 3000  # of the longer side: less than a pixel
_POWERS = [(east, north) for east in range(4) for north in range(4 - east)]

Line = list[Point]


class Feature(Struct):
    kind: str
    lines: list[Line]
    label: str = ""
    label_at: Point = (0.0, 0.0)
    crowded: bool = False  # its label would cover another, until the map is enlarged


class Ground:
    def __init__(self, mission: Mission) -> None:
        self._mission, self._site, self._frame = mission, mission.site, mission.site.frame
        fence = np.array(self._site.fence)
        margin_m = MARGIN * np.ptp(fence, axis=0).max()
        self.west_m, self.south_m = (fence.min(axis=0) - margin_m).tolist()
        self.east_m, self.north_m = (fence.max(axis=0) + margin_m).tolist()
        self.side_m = max(self.east_m - self.west_m, self.north_m - self.south_m)
        self.middle_m = (self.west_m + self.east_m) / 2, (self.south_m + self.north_m) / 2
        self._box = box(self.west_m, self.south_m, self.east_m, self.north_m)
        self.zone = to_mgrs(*self._frame.to_wgs84(*self.middle_m)).split()[0]
        # UTM stops short of the poles.
        self._utm = self.zone[0].isdigit() and Proj(
            proj="utm", zone=int(self.zone[:-1]), south=self.zone[-1] < "N", ellps="WGS84"
        )
        self.grid_m = _round_step(self.side_m / MOST_GRID_LINES) if self._utm else 0.0
        survey = self._site.survey
        rise_m = float(np.nanmax(survey.posts_up_m) - np.nanmin(survey.posts_up_m)) if survey else 0.0
        self.contour_m = _round_step(max(rise_m / MOST_CONTOURS, 1.0)) if rise_m else 0.0

    @cached_property
    def features(self) -> list[Feature]:
        """The lowest first. Of two labels in one place, the upper feature's is kept."""
        features = [*self._contours(), *self._grid(), *self._landmarks(), *self._areas()]
        taken: list[tuple[float, float, float]] = []
        for count, feature in enumerate(feature for feature in reversed(features) if feature.label):
            (east_m, north_m), reach_m = feature.label_at, len(feature.label) * _LETTER * self.side_m / 2
            if count >= MOST_LABELS:
                feature.label = ""
            elif any(abs(east_m - e) < reach_m + r and abs(north_m - n) < _LINE * self.side_m for e, n, r in taken):
                feature.crowded = True
            else:
                taken.append((east_m, north_m, reach_m))
        return features

    def describe(self) -> dict[str, Any]:
        return {
            "bounds": [(self.west_m, self.south_m), (self.east_m, self.north_m)],
            "features": self.features,
            "note": self.note,
            "positions": self._positions(),
        }

    @property
    def note(self) -> str:
        grid = f"{self._mission.coordinates.upper()} grid of {self.grid_m:g} m, zone {self.zone}" * bool(self.grid_m)
        return "; ".join(filter(None, (grid, f"contours every {self.contour_m:g} m" * bool(self.contour_m))))

    def _areas(self) -> Iterator[Feature]:
        area = self._mission.area
        for segment in area.segments:
            yield self._area(
                "segment", segment.name, [self._thinned((*ring, ring[0]))[:-1] for ring in segment.rings(self._frame)]
            )
        yield self._area("fence", "", [self._site.fence])
        names = [zone.name for zone in area.no_fly]
        for index, ring in enumerate(self._site.no_fly):
            yield self._area("no-fly", names[index] if index < len(names) else "", [ring])

    def _area(self, kind: str, name: str, rings: Sequence[Sequence[Point]]) -> Feature:
        feature = Feature(kind, [_rounded((*ring, ring[0])) for ring in rings])
        if name and not (seen := Polygon(rings[0]).buffer(0) & self._box).is_empty:
            feature.label, feature.label_at = name, seen.representative_point().coords[0]
        return feature

    def _landmarks(self) -> Iterator[Feature]:
        for landmark in self._mission.area.landmarks:
            points = landmark.on_map(self._frame)
            if len(points) == 1:
                yield Feature("marker", [], landmark.name, points[0])
            elif lines := self._clipped([points]):
                yield Feature(landmark.kind, [self._thinned(points)], landmark.name, _halfway(lines))

    def _contours(self) -> Iterator[Feature]:
        survey, step_m, zero_m = self._site.survey, self.contour_m, self._frame.altitude_amsl_m
        if survey and step_m:
            from contourpy import contour_generator

            heights_m = np.ma.masked_invalid(survey.posts_up_m + zero_m)
            tracer = contour_generator(*survey.posts_m, heights_m, line_type="Separate")
            for height_m in _multiples(heights_m.min(), heights_m.max(), step_m):
                if lines := self._clipped(tracer.lines(height_m)):
                    yield Feature("contour", lines, f"{height_m:g}", _halfway(lines))

    def _grid(self) -> Iterator[Feature]:
        if not self._utm:
            return
        east_m, north_m = self._box.exterior.xy
        corners = np.array(self._utm(*self._frame.projection(east_m, north_m, inverse=True)))
        for axis in (0, 1):
            for value_m in _multiples(corners[axis].min(), corners[axis].max(), self.grid_m):
                ends = np.linspace(corners.min(axis=1), corners.max(axis=1), 9)
                ends[:, axis] = value_m
                line = np.transpose(self._frame.projection(*self._utm(ends[:, 0], ends[:, 1], inverse=True)))
                for piece in self._clipped([line]):
                    inset_m = self.side_m * (_LINE / 2, 4.5 * _LETTER)[axis]
                    digits = f"{value_m % 1e5:05.0f}" if self._mission.coordinates == "mgrs" else f"{value_m:.0f}"
                    place = LineString(piece).interpolate(inset_m).coords[0]
                    # A number that the map's edge cut short would be misread.
                    fits = min(place[0] - self.west_m, self.east_m - place[0]) > 4 * _LETTER * self.side_m
                    yield Feature("grid", [piece], digits * fits, place)

    def _thinned(self, points: Any) -> Line:
        return _rounded(LineString(points).simplify(self.side_m * _UNSEEN).coords)

    def _clipped(self, lines: Iterable[Any]) -> list[Line]:
        shapes = (LineString(line).simplify(self.side_m * _UNSEEN) & self._box for line in lines if len(line) > 1)
        pieces = (piece for shape in shapes for piece in getattr(shape, "geoms", [shape]))
        return [_rounded(piece.coords) for piece in pieces if piece.length]

    def _positions(self) -> dict[str, Any] | None:
        """Cubics from east and north to WGS84 and UTM, so that a page on disk can name the place under the pointer."""
        x, y = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-1, 1, 9)] * 2))
        east_m, north_m = self.middle_m[0] + self.side_m * x, self.middle_m[1] + self.side_m * y
        longitudes_deg, latitudes_deg = self._frame.projection(east_m, north_m, inverse=True)
        values = [latitudes_deg, np.unwrap(longitudes_deg, period=360)]
        names = [to_mgrs(*position).split() for position in zip(latitudes_deg, longitudes_deg, strict=True)]
        squares: dict[str, str] = {}
        # Across the edge of a zone, the page gives degrees alone.
        if self._utm and all(name[0] == self.zone for name in names):
            values += self._utm(longitudes_deg, latitudes_deg)
            squares = {f"{e // 1e5:.0f} {n // 1e5:.0f}": name[1] for e, n, name in zip(*values[2:], names, strict=True)}
        terms = np.transpose([x**east * y**north for east, north in _POWERS])
        weights: NDArray[np.float64] = np.linalg.lstsq(terms, np.transpose(values), rcond=None)[0]
        if np.abs(terms @ weights[:, :2] - np.transpose(values[:2])).max() > POINTER_ERROR_M / 111_000:
            return None
        return {
            "middle": self.middle_m,
            "reach_m": self.side_m,
            "powers": _POWERS,
            "weights": weights.T.tolist(),
            "system": self._mission.coordinates,
            "zone": self.zone,
            "squares": squares,
        }


def _round_step(least: float) -> float:
    decade = 10.0 ** math.floor(math.log10(least))
    return next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least)


def _multiples(low: float, high: float, step: float) -> list[float]:
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _halfway(lines: list[Line]) -> Point:
    return max(map(LineString, lines), key=lambda line: line.length).interpolate(0.5, normalized=True).coords[0]


def _rounded(points: Iterable[Sequence[float]]) -> Line:
    return [(round(point[0], 1), round(point[1], 1)) for point in points]
