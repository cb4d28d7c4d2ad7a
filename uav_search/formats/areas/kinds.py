"""Tells what kind of ground a feature is, from its OpenStreetMap tags or else from its name."""

import re
from collections.abc import Mapping

from uav_search.mission.area import LandmarkKind

LINEAR_KINDS: tuple[LandmarkKind, ...] = ("line", "trail", "road", "stream", "cliff")
AREA_KINDS: tuple[LandmarkKind, ...] = ("water", "woods", "building")

# For values of these keys. `fclass` is where Geofabrik's shapefiles put them.
_KEYS = ("kind", "highway", "waterway", "natural", "landuse", "power", "barrier", "fclass", "feature_type")
_VALUES: dict[LandmarkKind, str] = {
    "trail": "trail path footway track bridleway cycleway steps",
    "road": "road motorway trunk primary secondary tertiary unclassified residential service living_street",
    "stream": "stream river canal ditch drain drainage wadi",
    "water": "water reservoir riverbank",
    "woods": "woods wood forest woodland",
    "building": "building structure",
    "cliff": "cliff",
    "line": "line minor_line linear fence wall hedge",
}
_KIND_OF_VALUE = {value: kind for kind, values in _VALUES.items() for value in values.split()}
# The last such word in a name decides: Bear Creek Trail is a trail.
_LINE_WORDS: dict[LandmarkKind, str] = {
    "trail": "trail path footpath track bridleway tr",
    "road": "road rd lane street highway hwy",
    "stream": "stream creek river brook burn beck wash drainage canal ditch",
    "cliff": "cliff cliffs crag crags",
}
# Segments are named after what is in them, such as Lake shore or North woods, so few names are proof.
_WATER_NAME = re.compile(r"(.* )?(lake|pond|reservoir|tarn)|(loch|lough) \w+")


def tagged_kind(tags: Mapping[str, object]) -> LandmarkKind | None:
    if isinstance(building := tags.get("building"), str) and building != "no":
        return "building"
    for key in _KEYS:
        value = tags.get(key)
        # A residential road is a road, and residential land is not.
        if (kind := _KIND_OF_VALUE.get(str(value).lower())) and not (key == "landuse" and kind == "road"):
            return kind
    if isinstance(tags.get("highway"), str):
        return "road"
    return "line" if isinstance(tags.get("railway"), str) else None


def line_kind(name: str) -> LandmarkKind:
    words = reversed(re.findall(r"\w+", name.lower()))
    return next((kind for word in words for kind, known in _LINE_WORDS.items() if word in known.split()), "line")


def polygon_kind(name: str) -> LandmarkKind | None:
    return "water" if _WATER_NAME.fullmatch(name.lower()) else None


def loop_kind(name: str) -> LandmarkKind | None:
    """Of a line that comes back to its start, which is a segment's outline unless it is a way."""
    return kind if (kind := line_kind(name)) in ("trail", "road") else polygon_kind(name)
