"""Messages that only RViz and Foxglove read. No node depends on them."""

from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy as np

from uav_search.events.display import AreaShown
from uav_search.events.paths import Path
from uav_search.events.search import BeliefMap, FindStatus, Intent, Looks
from uav_search.events.sensing import Finds
from uav_search.formats.ros.cdr import header, new
from uav_search.formats.ros.clouds import make_cloud
from uav_search.formats.ros.standard import make_point, make_pose, on_layer
from uav_search.mission.mission import Mission

_SPHERE, _LINE_STRIP = 2, 4
_GREEN, _RED, _AMBER, _GREY = (0.1, 0.7, 0.2), (0.9, 0.1, 0.1), (1.0, 0.7, 0.0), (0.5, 0.5, 0.5)
_FIND_COLOURS = {FindStatus.UNCONFIRMED: _AMBER, FindStatus.CONFIRMED: _GREEN, FindStatus.REJECTED: _GREY}


def show_belief(belief: BeliefMap, mission: Mission, vehicle: str) -> Any:
    grid = mission.site.grid
    levels = np.rint(100 * belief.probability / max(float(belief.probability.max()), 1e-30))
    info = new(
        "nav_msgs/MapMetaData",
        resolution=grid.cell_size_m,
        width=grid.cols,
        height=grid.rows,
        origin=make_pose((0.0, 0.0, 0.0)),
    )
    data = np.where(grid.open_mask, levels, -1).astype(np.int8).ravel()
    return new("nav_msgs/OccupancyGrid", header=header(belief.time_s), info=info, data=data)


def show_intent(intent: Intent, mission: Mission, vehicle: str) -> Any:
    corners_m = tuple(mission.site.grid.centre(cell) for cell in intent.cells)
    return show_path(Path(intent.time_s, 0, corners_m), mission, vehicle)


def show_path(path: Path, mission: Mission, vehicle: str) -> Any:
    stamped = header(path.time_s)
    points_m = [on_layer(*corner_m, mission, vehicle) for corner_m in path.corners_m]
    poses = [new("geometry_msgs/PoseStamped", header=stamped, pose=make_pose(point_m)) for point_m in points_m]
    return new("nav_msgs/Path", header=stamped, poses=poses)


def show_looks(looks: Looks, mission: Mission, vehicle: str) -> Any:
    rows = [
        (*_on_ground(mission.site.grid.centre(look.cell), mission), look.cell, look.detected, look.coverage)
        for look in looks.observations
    ]
    return make_cloud(looks.time_s, ("x", "y", "z", "cell", "detected", "coverage"), rows)


def show_finds(finds: Finds, mission: Mission, vehicle: str) -> Any:
    markers = [
        _marker(
            finds.time_s,
            "finds",
            crc32(find.id.encode()) >> 1,
            _FIND_COLOURS[find.status],
            max(2 * find.error_radius_m, 2.0),
            type=_SPHERE,
            pose=make_pose(_on_ground((find.east_m, find.north_m), mission)),
        )
        for find in finds.finds
    ]
    return new("visualization_msgs/MarkerArray", markers=markers)


def show_area(shown: AreaShown, mission: Mission, vehicle: str) -> Any:
    rings = [("fence", _GREEN, mission.site.fence), *(("no_fly", _RED, ring) for ring in mission.site.no_fly)]
    markers = [
        _marker(
            shown.time_s,
            group,
            number,
            colour,
            1.0,
            type=_LINE_STRIP,
            pose=make_pose((0.0, 0.0, 0.0)),
            points=[make_point(_on_ground(point_m, mission)) for point_m in [*ring, ring[0]]],
        )
        for number, (group, colour, ring) in enumerate(rings)
    ]
    return new("visualization_msgs/MarkerArray", markers=markers)


def _marker(time_s: float, group: str, number: int, colour: Sequence[float], size_m: float, **shape: Any) -> Any:
    return new(
        "visualization_msgs/Marker",
        header=header(time_s),
        ns=group,
        id=number,
        scale=make_point((size_m, size_m, size_m), "geometry_msgs/Vector3"),
        color=new("std_msgs/ColorRGBA", r=colour[0], g=colour[1], b=colour[2], a=0.9),
        **shape,
    )


def _on_ground(point_m: Sequence[float], mission: Mission) -> tuple[float, float, float]:
    return point_m[0], point_m[1], mission.site.ground.up_m(point_m[0], point_m[1])
