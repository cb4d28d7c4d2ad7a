"""The surveys, corridor scans, fence and home position of a QGroundControl plan. Its positions have latitude first."""

from typing import Any

from uav_search.errors import InputError
from uav_search.formats.areas.features import MAX_RADIUS_M, Line, MapFile, circle

WAYPOINT_COMMANDS = (16, 17, 18, 19, 82)  # MAV_CMD_NAV_WAYPOINT, the loiters and the spline


def read_plan(document: Any, found: MapFile) -> None:
    mission = document.get("mission") or {}
    patterns = [(item.get("complexItemType"), item) for item in mission.get("items", [])]
    found.regions += [
        found.polygon("survey", _east_first(item["polygon"])) for kind, item in patterns if kind == "survey"
    ]
    found.lines += [_corridor(item, found) for kind, item in patterns if kind == "CorridorScan"]
    found.is_flight_plan = True
    others = {kind for kind, item in patterns if kind or item.get("command") in WAYPOINT_COMMANDS}
    found.passed_over += sorted(
        f"the plan's {kind or 'waypoints'!s:.40}" for kind in others - {"survey", "CorridorScan"}
    )
    if (document.get("rallyPoints") or {}).get("points"):
        found.passed_over.append("the plan's rally points")

    fence = document.get("geoFence") or {}
    # The first version of the format had one polygon, to stay inside.
    polygons = fence.get("polygons") or ([{"inclusion": True, **fence}] if fence.get("polygon") else [])
    for shape in [*polygons, *fence.get("circles", [])]:
        if not isinstance(shape["inclusion"], bool):
            raise InputError("has a fence shape whose `inclusion` is neither true nor false; save the plan again")
        name, shapes = ("fence", found.fences) if shape["inclusion"] else ("no-fly", found.no_fly)
        if "circle" in shape:
            centre = found.marker(name, shape["circle"]["center"][1::-1])
            shapes.append(circle(centre, float(shape["circle"]["radius"])))
        else:
            shapes.append(found.polygon(name, _east_first(shape["polygon"])))

    home = mission.get("plannedHomePosition")
    # A plan with no items has its home at 0, 0.
    if isinstance(home, list) and any(home[:2]):
        found.home = found.marker("home", home[1::-1])
        found.home_amsl_m = float(home[2]) if home[2:] and home[2] else None

    if not (found.regions or found.lines or found.fences or found.no_fly):
        held = "holds waypoints only, and no polygon"
        if any(kind == "StructureScan" for kind, _ in patterns):
            held = "holds a structure scan, whose polygon outlines a building to fly round and is no search area"
        raise InputError(
            f"{held}; in QGroundControl, add a Survey, a Corridor Scan or an inclusion fence over the area"
        )
    if not (found.regions or found.lines):  # then all that is inside the fence is searched
        found.regions = found.fences[:1]


def _corridor(item: Any, found: MapFile) -> Line:
    path, width_m = found.path("corridor", _east_first(item["polyline"])), float(item["CorridorWidth"])
    if len(path) < 2 or not 0 < width_m < MAX_RADIUS_M:
        raise InputError("has a Corridor Scan with no length or no width; draw it again")
    return Line("corridor", [path], width_m=width_m)


def _east_first(points: Any) -> list[Any]:
    return [point[1::-1] for point in points]
