"""What `plan` says about a map file and the mission made from it."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from shapely import Polygon

from uav_search.belief.cover import Canopy
from uav_search.formats.areas.features import MapFile, Region
from uav_search.geo.coordinates import grid_reference
from uav_search.mission.failsafe_planning import failsafe_facts, failsafe_lines
from uav_search.mission.mission import Mission
from uav_search.planning.paths.advice import advise, sweeping
from uav_search.preparation.draft import Draft
from uav_search.preparation.ground import shapes_by_kind
from uav_search.preparation.prospects import prospects
from uav_search.preparation.request import Request
from uav_search.preparation.route import Route

WIDTH = 110


def describe_file(found: MapFile) -> dict[str, Any]:
    return {
        "regions": _regions(found.regions),
        "lines": [{"name": line.name, "kind": line.kind, "length_m": round(line.length_m, 1)} for line in found.lines],
        "markers": [vars(marker) for marker in found.markers],
    }


def describe_plan(request: Request, draft: Draft, routes: list[Route]) -> dict[str, Any]:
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
        "failsafes": failsafe_facts(mission),
        "target": _target(request, draft),
        "sweeping": _sweeping(mission),
        "route": _route(routes[0]) if routes else None,
        "routes": list(map(_route, routes)),
        "notes": request.notes,
    }


def as_text(facts: dict[str, Any]) -> str:
    heights = heights_text(*facts["height_above_ground_m"])
    rows = [
        ("Area", f"{', '.join(facts['chosen'])}: {facts['area_m2']:,.0f} m², {facts['covered']:.0%} of it in cells"),
        ("Grid", f"{facts['cells']:,} cells of {facts['cell_size_m']:g} m, on {facts['rows']} x {facts['cols']}"),
        *[("Cover", f"{facts['under_cover']:.0%} of the cells are under trees")] * bool(facts["under_cover"]),
        *(("No-fly", _zone(zone)) for zone in facts["no_fly"]),
        ("Flight", f"{heights} at {facts['speed_mps']:g} m/s"),
        *_sweeping_rows(facts["sweeping"]),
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
    if target := facts["target"]:
        rows += _target_rows(target)
    rows += [
        (
            "Route",
            f"{route['vehicle']}, battery {route['battery']}: {route['waypoints']} waypoints over {route['cells']:,} "
            f"of the cells; {route['length_m'] / 1000:.1f} km, about {_minutes(route['duration_s'])}",
        )
        for route in facts["routes"]
    ]
    rows += [("" if line.startswith(" ") else "Safety", line.strip()) for line in failsafe_lines(facts["failsafes"])]
    rows += [("Note", note) for note in facts["notes"]] + [("Wrote", path) for path in facts["files"].values()]
    return "\n".join(
        textwrap.fill(
            f"{label:8}{text}", WIDTH, subsequent_indent=" " * 8, break_long_words=False, break_on_hyphens=False
        )
        for label, text in rows
    )


def heights_text(low_m: float, high_m: float) -> str:
    return f"{low_m:.0f}{f' to {high_m:.0f}' if round(high_m) > round(low_m) else ''} m above the ground"


def _route(route: Route) -> dict[str, Any]:
    return {
        "vehicle": route.vehicle,
        "battery": route.battery,
        "waypoints": len(route.waypoints),
        "cells": len(route.cells),
        "length_m": round(route.length_m),
        "duration_s": round(route.duration_s),
    }


def _sweeping(mission: Mission) -> dict[str, dict[str, float]]:
    """By the first vehicle as planned and, with a camera, at its best when fixed and when on a gimbal."""
    options = {"planned": sweeping(mission)}
    if mission.sensor.camera:
        highest_m = mission.flight.max_height_m - float(np.ptp(list(mission.site.layers_m.values())))
        options |= {name: advise(mission, name == "gimbal", highest_m) for name in ("fixed", "gimbal")}
    return {name: {key: round(value, 2) for key, value in each._asdict().items()} for name, each in options.items()}


def _sweeping_rows(options: dict[str, dict[str, float]]) -> list[tuple[str, str]]:
    swept = "{swath_m:.0f} m wide, {battery_km2:.2f} km² a battery"
    best = "{0} sweeps most at --height {height_m:g} --speed {speed_mps:g}: " + swept
    cameras = {"fixed": "a fixed camera", "gimbal": "a gimbal"}
    advice = [("Advice", best.format(words, **options[name])) for name, words in cameras.items() if name in options]
    return [("Swath", swept.format(**options["planned"])), *advice]


def _target(request: Request, draft: Draft) -> dict[str, Any] | None:
    """For a target that the mission has a model of, or whose area was proposed."""
    mission, known, subject = draft.mission, request.last_known, draft.mission.prior.subject
    if not (subject or request.proposed_launch or (known and known.drifts)):
        return None
    likely = prospects(mission)
    near = shapes_by_kind(request, draft.chart.frame, draft.chart.search.bounds) if subject else {}
    counts = {
        kind: int(shapely.intersects(shapely.get_parts(shapes), draft.chart.search).sum())
        for kind, shapes in near.items()
    }
    east_mps, north_mps = known.mean_drift_mps if known else (0.0, 0.0)
    return {
        "subject": subject and {"name": subject.name, "rings_m": subject.rings_m, "walking": subject.walking},
        "features": {kind: count for kind, count in sorted(counts.items()) if count},
        "drift": {
            "speed_mps": round(math.hypot(east_mps, north_mps), 3),
            "towards_deg": round(math.degrees(math.atan2(east_mps, north_mps))) % 360,
            "shore": bool(mission.prior.footing or known.forecast),
        }
        if known and known.drifts
        else None,
        "outside": round(likely.outside, 4),
        "found_by_batteries": {str(batteries): round(share, 4) for batteries, share in likely.found.items()},
    }


def _target_rows(target: dict[str, Any]) -> list[tuple[str, str]]:
    rows = []
    if subject := target["subject"]:
        rings = _in_words(
            [f"{ring_m / 1000:.{int(ring_m < 10_000) + int(ring_m < 1000)}f}" for ring_m in subject["rings_m"]]
        )
        text = f"{subject['name']}: 25, 50, 75 and 95% are within {rings} km; {subject['walking']:.0%} still walking"
        counts = ", ".join(f"{kind} {count:,}" for kind, count in target["features"].items())
        rows += [("Subject", text), ("Ground", counts or "no trail, water or other feature is known; see --features")]
    if drift := target["drift"]:
        shore = "" if drift["shore"] else "; no shore is known nearby"
        rows.append(("Drift", f"{drift['speed_mps']:.2f} m/s towards {drift['towards_deg']:03}° on average{shore}"))
    found = target["found_by_batteries"]
    shares = _in_words([f"{share:.0%}" for share in found.values()])
    return [
        *rows,
        ("Chance", f"{target['outside']:.0%} that the target is outside the area"),
        ("Chance", f"about {shares} of a find with {_in_words(list(found))} batteries for each vehicle"),
    ]


def _in_words(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}"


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
