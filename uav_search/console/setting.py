"""What the page needs to know once: the ground, the fleet and the limits."""

import math
from typing import Any

from uav_search.console.ground import Ground
from uav_search.console.heat import data_address, describe_ramps
from uav_search.console.tiles import TileFile
from uav_search.formats.run_folder import Run
from uav_search.geo.frames import MapFrame
from uav_search.mission.mission import Mission
from uav_search.planning.registry import flies_paths

# Told apart with the common kinds of colour blindness, and dark enough for white text.
VEHICLE_COLOURS = ("#0b5cc4", "#00795c", "#8a2fb0", "#22303c", "#007c91", "#b5236d", "#5c6b00", "#5a4fcf")
STALE_S = 3.0  # three of flight's reports missed
_LAST_MERCATOR_DEG = 85.0


def describe_setting(
    mission: Mission,
    ground: Ground,
    run: Run,
    *,
    speed: float = 1.0,
    health_every_s: float = 1.0,
) -> dict[str, Any]:
    """Ages are in seconds of the clock that stamps the picture, and `speed` is mission time over that."""
    slowness = max(1.0, 1 / speed)
    return {
        "name": mission.name,
        "simulated": run.simulated,
        "utc_offset_s": run.utc_offset_s,
        "duration_s": mission.duration_s,
        "battery_reserve": mission.flight.battery_reserve,
        "stale_s": slowness * STALE_S,
        "health_stale_s": slowness * (STALE_S + health_every_s),
        "heat_stale_s": slowness
        * max(30.0 if run.simulated else 90.0, 3 * mission.slot_s, 3 * replay_heat_period_s(mission)),
        "takes_tasks": flies_paths(mission.planner),
        "verdict_effects": _verdict_effects(mission),
        "cell_size_m": mission.area.cell_size_m,
        "ramps": describe_ramps(),
        "ground": ground.describe(),
        "vehicles": [
            {"name": name, "launch": launch, "colour": colour}
            for (name, launch), colour in zip(mission.site.launch_points.items(), VEHICLE_COLOURS, strict=False)
        ],
        "mercator": _mercator(mission.site.frame, *ground.middle_m),
    }


def replay_heat_period_s(mission: Mission) -> float:
    """How often a replay shows new heat maps: about 60 times in a sortie, which bounds its size."""
    return min(mission.duration_s, mission.flight.endurance_s) / 60


def tiles_under(mission: Mission, ground: Ground, tiles: TileFile) -> list[tuple[tuple[float, ...], str]]:
    """The background of a debrief: each image's west, south, east and north edges, and its `data:` address."""
    fit = _mercator(mission.site.frame, *ground.middle_m)
    left, right = (fit["x"] + fit["x_per_m"] * east_m for east_m in (ground.west_m, ground.east_m))
    top, bottom = (fit["y"] + fit["y_per_m"] * north_m for north_m in (ground.north_m, ground.south_m))

    def corner_m(zoom: int, x: int, y: int) -> tuple[float, float]:
        return (x / 2**zoom - fit["x"]) / fit["x_per_m"], (y / 2**zoom - fit["y"]) / fit["y_per_m"]

    return [
        ((*corner_m(zoom, x, y + 1), *corner_m(zoom, x + 1, y)), data_address(*image))
        for (zoom, x, y), image in tiles.covering(left, top, right, bottom).items()
    ]


def _verdict_effects(mission: Mission) -> dict[str, str]:
    """What the fleet does next, for the question that comes before a verdict."""
    planner = mission.planner
    rejected = "The fleet stops checking it, and searches on."
    if flies_paths(planner):
        confirmed = "The fleet searches on for anyone else; a vehicle that is over this find stays there."
    elif planner.name not in ("adaptive", "sweep-and-hold"):
        confirmed = rejected = f"The planner {planner.name} flies on as before."
    elif planner.objective == "contact":
        confirmed = "The fleet goes on keeping it in sight."
    else:
        confirmed = "The fleet searches on for anyone else."
    return {
        "confirmed": f"It is saved as a real target. {confirmed} Nothing lands: use Return to end the search.",
        "rejected": f"It is saved as a false alarm. {rejected}",
    }


def _mercator(frame: MapFrame, east_m: float, north_m: float) -> dict[str, float]:
    """The linear map from east and north to the tiles' unit square that is exact at this point."""

    def unit_square(east_m: float, north_m: float) -> tuple[float, float]:
        latitude_deg, longitude_deg = frame.to_wgs84(east_m, north_m)
        return 0.5 + longitude_deg / 360, 0.5 - math.asinh(math.tan(math.radians(latitude_deg))) / math.tau

    if abs(frame.latitude_deg) > _LAST_MERCATOR_DEG:
        # No tiles reach the poles, so any square scale will do.
        return {"x_per_m": 1e-7, "x": 0.5, "y_per_m": -1e-7, "y": 0.5}
    x, y = unit_square(east_m, north_m)
    x_per_m = (unit_square(east_m + 1, north_m)[0] - x) % 1
    y_per_m = unit_square(east_m, north_m + 1)[1] - y
    return {"x_per_m": x_per_m, "x": x - x_per_m * east_m, "y_per_m": y_per_m, "y": y - y_per_m * north_m}
