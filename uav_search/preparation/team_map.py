"""Finds what the command line names on the team's map, and keeps count of what was never used."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import TypeVar

import shapely

from uav_search.errors import InputError, unknown_name
from uav_search.formats.areas import read_map
from uav_search.formats.areas.features import Line, MapFile, Marker, Region, circle, clean_name
from uav_search.formats.areas.kinds import AREA_KINDS, LINEAR_KINDS
from uav_search.geo.coordinates import parse_position
from uav_search.preparation.request import Weight

MAX_LISTED = 100
MAX_NOTED = 8
EVERY_REGION = "*"
DEFAULT_SIDE_M = 50.0  # searched to each side of a line

Shape = Region | Line
F = TypeVar("F", bound=Region | Line | Marker)


class RegionNeededError(InputError):
    """The file has several regions and none was chosen."""


class TeamMap:
    def __init__(self, found: MapFile, notes: list[str]) -> None:
        self.found = found
        self._notes = notes
        self._used: set[int] = set()

    @property
    def shapes(self) -> list[Shape]:
        return [*self.found.regions, *self.found.lines]

    def unused(self, features: Iterable[F]) -> list[F]:
        return [feature for feature in features if id(feature) not in self._used]

    def use(self, features: Iterable[F]) -> list[F]:
        listed = list(features)
        self._used.update(map(id, listed))
        return listed

    def set_kind(self, text: str) -> None:
        """From `NAME=KIND`. An outline that is given a line's kind becomes that line."""
        name, _, word = text.rpartition("=")
        kinds = (*LINEAR_KINDS, *AREA_KINDS)
        kind = next((kind for kind in kinds if kind == word.strip().lower()), None)
        if not name or not (kind or word.strip().lower() == "segment"):
            raise InputError(f"cannot read {text!r}; write NAME=KIND, with one of {', '.join(kinds)} or segment")
        found, ids = self.found, set(map(id, self._some([*self.shapes, *self.found.markers], name, "feature")))
        found.lines = [replace(each, kind=kind or "line") if id(each) in ids else each for each in found.lines]
        found.markers = [replace(each, kind=kind or "marker") if id(each) in ids else each for each in found.markers]
        if kind and kind in LINEAR_KINDS:
            found.lines += [Line(each.name, each.rings, kind) for each in found.regions if id(each) in ids]
            found.regions = [each for each in found.regions if id(each) not in ids]
        found.regions = [replace(each, kind=kind) if id(each) in ids else each for each in found.regions]

    def to_search(self, names: Sequence[str], fences: Sequence[Region], *, may_propose: bool) -> list[Shape]:
        """With no names, what each file offers if that is clear. If `may_propose`, nothing is an answer too."""
        regions, lines = self.unused(self.found.regions), self.unused(self.found.lines)
        if EVERY_REGION in names:
            chosen: list[Shape] = [*([each for each in regions if not (may_propose and each.kind)] or regions)]
            chosen += [line for line in lines if line.width_m or not chosen]
            names = [name for name in names if name != EVERY_REGION]
        else:
            chosen = [] if names else self._evident(regions, lines, may_propose)
            chosen += [] if chosen or names or may_propose else fences
        offered: list[Shape] = [*(regions or fences), *lines]
        # A polygon goes before a line of the same name, which is then noted as not searched.
        chosen += [named(regions if matching(regions, name) else offered, name, "region") for name in names]
        if not (chosen or may_propose):
            raise InputError("the file holds no polygon or line to search; draw one in the mapping tool")
        return self.use({id(each): each for each in chosen}.values())

    def _evident(self, regions: list[Region], lines: list[Line], may_propose: bool) -> list[Shape]:
        if may_propose and not any(file.is_flight_plan for file in self.found.files):
            drawn = [each for each in regions if not each.kind]
            return [*drawn] if len(drawn) == 1 else []
        chosen: list[Shape] = []
        for file in self.found.files:
            # Numbering and --kind make new features of the same positions.
            own = {id(each.polygons) for each in file.regions} | {id(each.paths) for each in file.lines}
            its_regions = [each for each in regions if id(each.polygons) in own]
            its_lines = [each for each in lines if id(each.paths) in own]
            offered: list[Shape] = [*its_regions, *(its_lines if file.is_flight_plan or not its_regions else [])]
            if not its_regions and not file.is_flight_plan and regions:
                continue
            if len(offered) > 1 and not file.is_flight_plan:
                raise RegionNeededError(
                    f"the file holds {len(offered)} {'regions' if its_regions else 'lines'}; choose with --region "
                    "NAME, once for each, or --region '*' for all:" + _listing([*regions, *lines])
                )
            chosen += offered
        return chosen

    def searched_ground(self, shape: Shape, buffer_m: float) -> Region:
        if isinstance(shape, Region):
            return shape
        if shape.width_m:
            return shape.strip(shape.width_m / 2 + buffer_m, ends="flat")
        if not buffer_m:
            self._notes.append(f"{shape.name!r} is a line, searched {DEFAULT_SIDE_M:g} m to each side; see --buffer.")
        return shape.strip(buffer_m or DEFAULT_SIDE_M)

    def locate(self, text: str) -> Marker:
        """A marker, by its name, or a typed position."""
        markers = self.found.markers
        if matching(markers, text):
            return self.use([named(markers, text, "marker")])[0]
        try:
            return Marker(clean_name(text), *parse_position(text))
        except InputError as error:
            names = ", ".join(marker.name for marker in markers[:MAX_LISTED])
            raise InputError(f"{error}; or name one of the file's markers: {names}" if names else str(error)) from None

    def no_fly_zones(self, source: str, width_m: float) -> list[Region]:
        """Everything of that name, whatever its shape, or all that another file closes."""
        found = self.found
        regions, lines, markers = (
            self.use(matching(found.regions, source)),
            self.use(matching(found.lines, source)),
            self.use(matching(found.markers, source)),
        )
        if not (regions or lines or markers):
            other = self._other_file(source)
            # A plan with a fence says which of its shapes are closed; in other files they all are.
            if other.no_fly or other.fences:
                regions = other.no_fly
                self._note_left(source, [*other.regions, *other.lines, *other.fences])
            else:
                regions, lines, markers = other.regions, other.lines, other.markers
            if not (regions or lines or markers):
                raise InputError(f"{source} holds nothing to keep out of; draw the zone as a polygon, circle or line")
        strips = [line.strip((line.width_m or width_m) / 2, ends="square") for line in lines]
        zones = regions + strips
        # A marker inside a zone is its label.
        drawn = shapely.STRtree(
            [shapely.Polygon(rings[0]) for zone in zones for rings in zone.polygons if len(rings[0]) > 2]
        )
        alone = [
            at for at in markers if not len(drawn.query(shapely.Point(at.longitude_deg, at.latitude_deg), "within"))
        ]
        widened: list[Shape | Marker] = [*(line for line in lines if not line.width_m), *alone]
        if widened:
            self._notes.append(f"The air is closed {width_m / 2:g} m round {listed(widened)}; see --no-fly-width.")
        return zones + [circle(marker, width_m / 2) for marker in alone]

    def fences(self, source: str) -> tuple[list[Region], list[Region]]:
        """What to stay inside and what to keep out of: a region of this map, or another file's fence."""
        if matching(self.found.regions, source):
            return self.use([named(self.found.regions, source, "region")]), []
        others: list[Line | Marker] = [*self.found.lines, *self.found.markers]
        if matching(others, source):
            raise InputError(f"{source!r} encloses nothing; draw the fence as a polygon")
        other = self._other_file(source)
        if not other.fences and len(other.regions) != 1:
            raise InputError(f"{source} holds {len(other.regions)} polygons; give a file that holds only the fence")
        fences = other.fences or other.regions
        left = [each for each in other.regions if each.polygons is not fences[0].polygons]
        self._note_left(source, [*left, *other.lines, *other.markers])
        return fences, other.no_fly

    def polygons(self, source: str, kinds: Sequence[str | None]) -> list[Region]:
        """The regions of that name, or those of another file that are of these kinds."""
        if regions := matching(self.found.regions, source):
            return self.use(regions)
        other = self._other_file(source)
        if not (regions := [each for each in other.regions if each.kind in kinds]):
            raise InputError(f"{source} holds no such polygon; draw the ground as polygons")
        others = [each for each in other.regions if each.kind not in kinds]
        self._note_left(source, [*others, *other.lines, *other.markers])
        return regions

    def weight(self, text: str, ground: Sequence[Shape], side_m: float) -> Weight:
        """From `NAME=60%` or `NAME=3x`. A bare number could mean either. A line counts for `side_m` to each side."""
        name, _, amount = text.rpartition("=")
        amount = amount.strip().lower()
        try:
            number = float(amount[:-1])
        except ValueError:
            number = -1.0
        if not (name and amount.endswith(("%", "x")) and 0 <= number <= 1e6):
            raise InputError(
                f"cannot read {text!r}; write NAME=60% for the chance that the target is in the region, or NAME=3x to "
                "make its ground three times as likely"
            )
        is_share = amount.endswith("%")
        if matching(self.found.regions, name):
            shape: Shape = self.use([named(self.found.regions, name, "region")])[0]
        else:
            shapes = self.use(self._some([*self.shapes, *ground], name, "region"))
            lines = [path for each in shapes if isinstance(each, Line) for path in each.paths]
            shape = Line(clean_name(name), lines) if lines else named(shapes, name, "region")
        region = shape.strip(side_m) if isinstance(shape, Line) else shape
        return Weight(region, number / 100 if is_share else number, is_share)

    def note_what_is_left(self) -> None:
        if left := self.unused([*self.shapes, *self.found.markers]):
            self._notes.append(f"On the map, but not chosen to be searched or avoided: {listed(left)}.")
        if self.found.passed_over:
            self._notes.append(f"Not used: {_in_brief(self.found.passed_over)}.")

    def _some(self, features: Sequence[F], name: str, kind: str) -> list[F]:
        if not (matches := matching(features, name)):
            raise InputError(_unknown(kind, name, features))
        return matches

    def _other_file(self, source: str) -> MapFile:
        if not Path(source).exists():
            raise InputError(f"no such file, and {_unknown('region', source, self.shapes)}")
        other = read_map(Path(source))
        if other.passed_over:
            self._notes.append(f"Not used from {Path(source).name}: {_in_brief(other.passed_over)}.")
        return other

    def _note_left(self, source: str, features: Sequence[Shape | Marker]) -> None:
        if features:
            self._notes.append(f"Not used from {Path(source).name}: {listed(features)}.")


def named(features: Sequence[F], name: str, kind: str) -> F:
    matches = matching(features, name)
    matches = [each for each in matches if each.name.casefold() == clean_name(name).casefold()] or matches
    if len(matches) > 1:
        choices = ", ".join(repr(match.name) for match in matches[:MAX_LISTED])
        raise InputError(f"{len(matches)} {kind}s are named {name!r}; choose from {choices}")
    if not matches:
        raise InputError(_unknown(kind, name, features))
    return matches[0]


def matching(features: Sequence[F], name: str) -> list[F]:
    """By name in any case. A name without its number matches all that share it."""
    wanted = clean_name(name).casefold()
    names = (feature.name.casefold() for feature in features)
    return [
        each for each, its in zip(features, names, strict=True) if wanted and wanted in (its, its.rpartition(" #")[0])
    ]


def listed(features: Sequence[Shape | Marker]) -> str:
    return _in_brief([f"{'the line ' * isinstance(each, Line)}{each.name!r}" for each in features])


def _in_brief(words: Sequence[str]) -> str:
    return ", ".join(words[:MAX_NOTED]) + f" and {len(words) - MAX_NOTED:,} more" * (len(words) > MAX_NOTED)


def _unknown(kind: str, name: str, features: Sequence[F]) -> str:
    """A county's file has thousands of names, so only the nearest are offered."""
    return unknown_name(kind, name, get_close_matches(name, [each.name for each in features], MAX_LISTED, cutoff=0))


def _listing(shapes: Sequence[Shape]) -> str:
    shown = sorted(shapes, key=lambda each: (isinstance(each, Line), each.name.casefold()))[:MAX_LISTED]
    width = max(len(each.name) for each in shown)
    sizes = [
        f"{each.length_m:15,.0f} m long" if isinstance(each, Line) else f"{each.area_m2:15,.0f} m²" for each in shown
    ]
    lines = [f"{each.name:{width}}  {size}" for each, size in zip(shown, sizes, strict=True)]
    more = [f"and {len(shapes) - len(shown):,} more, which --json lists"] * (len(shapes) > len(shown))
    return "".join(f"\n  {line}" for line in lines + more)
