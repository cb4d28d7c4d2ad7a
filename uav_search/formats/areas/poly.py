"""An outline as text, one corner a line: Mission Planner's .poly and .fen, and Osmosis's .poly."""

from itertools import groupby

from uav_search.errors import InputError
from uav_search.formats.areas.features import MapFile
from uav_search.geo.coordinates import parse_position

MAX_LINES = 50_000


def read_poly(name: str, text: str, found: MapFile) -> bool:
    """False if the text is something else."""
    numbered = ((number, line.strip()) for number, line in enumerate(text.splitlines(), start=1))
    lines = [(number, line) for number, line in numbered if line.strip(",;\t") and not line.startswith("#")]
    if len(lines) < 3:
        return False
    if lines[-1][1] == "END":
        _read_osmosis([line for _, line in lines], found)
        return True
    corners = []
    for number, line in lines[: MAX_LINES + 1]:
        try:
            corners.append(parse_position(line)[::-1])
        except InputError as error:
            if not corners:
                return False
            raise InputError(f"line {number}: {error}") from None
    if len(corners) > MAX_LINES:
        raise InputError(f"has more than the limit of {MAX_LINES:,} corners; simplify the outline")
    # A fence file starts with the point to return to.
    if corners[0] != corners[1] == corners[-1]:
        found.markers.append(found.marker("return point", corners.pop(0)))
    found.add_feature(name, [[corners]], [], [])
    return True


def _read_osmosis(lines: list[str], found: MapFile) -> None:
    """A name, then rings with longitude first, each under a heading. `!` marks a hole in the ring before."""
    polygons: list[list[list[list[str]]]] = []
    for is_end, section in groupby(lines[1:], "END".__eq__):
        if not is_end:
            heading, *corners = section
            if not (heading.startswith("!") and polygons):
                polygons.append([])
            polygons[-1].append([corner.split() for corner in corners])
    found.add_feature(lines[0], polygons, [], [])
