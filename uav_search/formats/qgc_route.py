"""Writes a route and its fence as a QGroundControl plan, for an autopilot to fly by itself."""

import json
from collections.abc import Sequence
from typing import Any

from uav_search.geo.rings import Point, Ring
from uav_search.mission.mission import Mission

# MAVLink's numbers.
NAV_WAYPOINT, NAV_LAND, NAV_TAKEOFF, DO_CHANGE_SPEED = 16, 21, 22, 178
FRAME_MISSION, FRAME_ABOVE_HOME = 2, 3
AUTOPILOT_PX4, TYPE_QUADROTOR = 12, 2
GROUND_SPEED, NO_CHANGE = 1, -1

MAX_ITEMS = 500  # what PX4's smaller boards store
OTHER_ITEMS = 3  # take-off, speed and landing

Waypoint = tuple[float, float, float]  # east, north and up in the map frame


def dump_route(mission: Mission, waypoints: Sequence[Waypoint], radii_m: Sequence[float]) -> str:
    """The waypoints start and end above the launch point. The autopilot starts each turn its radius before it.

    Heights are above home, so an error in the ground's elevation does not change the clearance. The route ends by
    landing, since the autopilot's Return flies straight through no-fly zones.
    """
    site = mission.site
    home_up_m = site.ground.up_m(*waypoints[0][:2])

    def wgs84(point: Point) -> list[float]:
        return [round(degrees, 8) for degrees in site.frame.to_wgs84(*point)]

    def navigate(command: int, waypoint: Waypoint, radius_m: float = 0.0) -> dict[str, Any]:
        height_m = round(waypoint[2] - home_up_m, 2)
        display = {"Altitude": height_m, "AltitudeMode": 1, "AMSLAltAboveTerrain": None}
        params = [0, radius_m, 0, None, *wgs84(waypoint[:2]), height_m]
        return {**display, "command": command, "frame": FRAME_ABOVE_HOME, "params": params}

    def polygon(ring: Ring, inclusion: bool) -> dict[str, Any]:
        return {"inclusion": inclusion, "polygon": [wgs84(corner) for corner in ring], "version": 1}

    speed_mps = mission.flight.speed_mps
    items = [
        navigate(NAV_TAKEOFF, waypoints[0]),
        {
            "command": DO_CHANGE_SPEED,
            "frame": FRAME_MISSION,
            "params": [GROUND_SPEED, speed_mps, NO_CHANGE, 0, 0, 0, 0],
        },
        *(
            navigate(NAV_WAYPOINT, point, round(radius_m, 1))
            for point, radius_m in zip(waypoints[1:], radii_m[1:], strict=True)
        ),
        navigate(NAV_LAND, (*waypoints[-1][:2], home_up_m)),
    ]
    plan = {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "uav-search",
        "mission": {
            "version": 2,
            "firmwareType": AUTOPILOT_PX4,
            "vehicleType": TYPE_QUADROTOR,
            "globalPlanAltitudeMode": 1,
            "cruiseSpeed": speed_mps,
            "hoverSpeed": speed_mps,
            "plannedHomePosition": [*wgs84(waypoints[0][:2]), round(site.frame.altitude_amsl_m + home_up_m, 2)],
            "items": [
                {"type": "SimpleItem", "autoContinue": True, "doJumpId": number, **item}
                for number, item in enumerate(items, start=1)
            ],
        },
        "geoFence": {
            "version": 2,
            "polygons": [polygon(site.fence, True), *(polygon(ring, False) for ring in site.no_fly)],
            "circles": [],
        },
        "rallyPoints": {"version": 2, "points": []},
    }
    return json.dumps(plan, indent=2) + "\n"
