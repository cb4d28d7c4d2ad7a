"""What `plan` says about a map file and the mission made from it."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from shapely import Polygon

from uav_search.belief.cover import Canopy
from uav_search.formats.areas.features import MapFile, Region
from uav_search.geo.coordinates import grid_reference
from uav_search.preparation.draft import Draft
from uav_search.preparation.request import Request
from uav_search.preparation.route import Route

WIDTH = 110


def describe_file(found: MapFile) -> dict[str, Any]:
    return {
        "regions": _regions(found.regions),
        "lines": [{"name": line.name, "kind": line.kind, "length_m": round(line.length_m, 1)} for line in found.lines],
        "markers": [vars(marker) for marker in found.markers],
    }


def describe_plan(request: Request, draft: Draft, route: Route | None) -> dict[str, Any]:
    mission, site = draft.mission, draft.mission.site
    cells = int(draft.cells.open.sum())
    launches = {name: site.frame.to_wgs84(*point) for name, point in site.launch_points.items()}
    return {
        "area_m2": round(draft.chart.area.area, 1),
        "cells": cells,
        "cell_size_m": mission.area.cell_size_m,
        "rows": mission.area.rows,
        "cols": mission.area.cols,
        "covered": round(draft.cells.cover(draft.chart.area), 4),
        "chosen": [region.name for region in request.regions],
        "fence_m2": round(Polygon(site.fence).area, 1),
        "no_fly": _regions(request.no_fly),
        "coordinates": mission.coordinates,
        "segments": [segment.name for segment in mission.area.segments],
        "under_cover": round(_under_cover(draft), 4),
        "launches": [
            {"vehicle": name, "latitude_deg": round(at[0], 7), "longitude_deg": round(at[1], 7)}
            | {system: grid_reference(*at, system) for system in ("mgrs", "utm")}
            for name, at in launches.items()
        ],
        "ground_amsl_m": mission.area.ground_amsl_m,
        "height_above_ground_m": [round(height_m, 1) for height_m in draft.heights_above_ground_m],
        "speed_mps": mission.flight.speed_mps,
        "sweep_s": round(cells * mission.slot_s / len(mission.vehicles)),
        "route": route
        and {
            "waypoints": len(route.waypoints),
            "cells": len(route.cells),
            "length_m": round(route.length_m),
            "duration_s": round(route.duration_s),
        },
        "notes": request.notes,
    }


def as_text(facts: dict[str, Any]) -> str:
    heights = heights_text(*facts["height_above_ground_m"])
    rows = [
        ("Area", f"{', '.join(facts['chosen'])}: {facts['area_m2']:,.0f} m², {facts['covered']:.0%} of it in cells"),
        ("Grid", f"{facts['cells']:,} cells of {facts['cell_size_m']:g} m, on {facts['rows']} x {facts['cols']}"),
        *[("Cover", f"{facts['under_cover']:.0%} of the cells are under trees")] * bool(facts["under_cover"]),
        *(("No-fly", _zone(zone)) for zone in facts["no_fly"]),
        (
            "Flight",
            f"{heights} at {facts['speed_mps']:g} m/s; one look at every cell takes the fleet at "
            f"least {_minutes(facts['sweep_s'])}",
        ),
        *(
            (
                "Launch",
                "{vehicle} at {latitude_deg:.6f}, {longitude_deg:.6f} ({0})".format(
                    launch[facts["coordinates"]], **launch
                ),
            )
            for launch in facts["launches"]
        ),
    ]
    if route := facts["route"]:
        rows.append(
            (
                "Route",
                f"{route['waypoints']} waypoints over {route['cells']:,} of the cells; "
                f"{route['length_m'] / 1000:.1f} km, about {_minutes(route['duration_s'])}",
            )
        )
    rows += [("Note", note) for note in facts["notes"]] + [("Wrote", path) for path in facts["files"].values()]
    return "\n".join(
        textwrap.fill(
            f"{label:8}{text}", WIDTH, subsequent_indent=" " * 8, break_long_words=False, break_on_hyphens=False
        )
        for label, text in rows
    )


def heights_text(low_m: float, high_m: float) -> str:
    return f"{low_m:.0f}{f' to {high_m:.0f}' if round(high_m) > round(low_m) else ''} m above the ground"


def _under_cover(draft: Draft) -> float:
    if not (cover := draft.mission.area.cover):
        return 0.0
    closure = Canopy(cover).closure(*np.meshgrid(*draft.cells.centres_m))
    return float((closure[draft.cells.searched] > 0).mean())


def _regions(regions: Sequence[Region]) -> list[dict[str, Any]]:
    return [{"name": each.name, "area_m2": round(each.area_m2, 1), "radius_m": each.radius_m} for each in regions]


def _zone(zone: dict[str, Any]) -> str:
    size = f"a circle of radius {zone['radius_m']:,.0f} m" if zone["radius_m"] else f"{zone['area_m2']:,.0f} m²"
    return f"{zone['name']}: {size}"


def _minutes(duration_s: float) -> str:
    return f"{math.ceil(duration_s / 60)} min" if duration_s < 3 * 3600 else f"{duration_s / 3600:,.0f} h"
