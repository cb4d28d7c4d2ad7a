"""Reads `plan`'s options into a request. A refusal names the option."""

import math
import re
from argparse import Namespace
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from uav_search.errors import InputError
from uav_search.formats.areas import read_extract
from uav_search.formats.areas.features import UNNAMED, Line, MapFile, Marker, Region, circle
from uav_search.formats.mission_file import load_mission
from uav_search.formats.raster_files import is_raster
from uav_search.formats.rasters import METRES_PER_DEGREE
from uav_search.mission.area import AreaSettings, Place
from uav_search.mission.fleet_size import with_fleet_size
from uav_search.mission.mission import Mission
from uav_search.mission.prior import LastKnown, Leeway, PriorSettings
from uav_search.mission.sensor import CameraSettings
from uav_search.mission.site import launch_reach_m
from uav_search.mission.targets import TargetSettings
from uav_search.planning.registry import check_planner
from uav_search.preparation.checked import naming, with_values
from uav_search.preparation.elevation import ElevationSource
from uav_search.preparation.options_known import read_known
from uav_search.preparation.proposal import propose_area
from uav_search.preparation.request import Cover, Missing, Request
from uav_search.preparation.team_map import DEFAULT_SIDE_M, TeamMap, listed

MAX_BUFFER_M = 10_000
MAX_GEOID_M = 110
MAX_TITLE_LENGTH = 200


def build_request(options: Namespace, found: MapFile) -> Request:
    notes = [f"{option} is given more than once, and only the last is used." for option in options.repeated]
    team_map = TeamMap(found, notes)
    if not 0 <= options.buffer <= MAX_BUFFER_M:
        raise InputError(f"--buffer: give 0 to {MAX_BUFFER_M:,} m")
    if not 1 <= options.no_fly_width <= MAX_BUFFER_M:
        raise InputError(f"--no-fly-width: give 1 to {MAX_BUFFER_M:,} m")
    with naming("--kind"):
        for text in options.kind:
            team_map.set_kind(text)
    with naming("--no-fly"):
        zones = [zone for source in options.no_fly for zone in team_map.no_fly_zones(source, options.no_fly_width)]
    with naming("--no-fly-circle"):
        zones += [circle(team_map.locate(position), _radius_m(radius)) for position, radius in options.no_fly_circle]
    with naming("--fence"):
        drawn = [team_map.fences(source) for source in options.fence]
        fences = [fence for inside, _ in drawn for fence in inside]
        zones += [zone for _, outside in drawn for zone in outside]
    segments = [region for region in team_map.unused(found.regions) if _is_segment(region)]
    last_known, missing = read_known(options, team_map, notes)
    with naming("--shore"):
        shore = [region for source in options.shore for region in team_map.polygons(source, (None,))]
    segments = [region for region in segments if not any(region is land for land in shore)]
    if not (options.area or last_known or missing):
        raise InputError("give --area, or give --last-known or --forecast and an area is proposed")
    with naming(", ".join(map(str, options.area)) or "--region"):
        is_modelled = bool(options.subject or options.object or options.forecast)
        may_propose = is_modelled or bool(last_known and not team_map.unused(team_map.shapes) and not fences)
        chosen = team_map.to_search(options.region, fences, may_propose=may_propose)
        regions = [team_map.searched_ground(shape, options.buffer) for shape in chosen]
    with naming("--launch"):
        launches = [team_map.locate(text) for text in options.launch] or ([found.home] if found.home else [])
    with naming("--cover"):
        cover = [_cover(team_map, text) for text in options.cover]
    with_values(AreaSettings(), "--cell-size", cell_size_m=options.cell_size)
    with_values(AreaSettings(), "--ground-amsl", ground_amsl_m=options.ground_amsl)

    base = _fleet(_base(options, last_known, missing, notes), options.vehicles, len(launches))
    around = missing.subject.place if missing else last_known.place if last_known else None
    extracts = _extracts(options.features, regions, around, launch_reach_m(base.flight), notes)
    ground: list[Region | Line | Marker] = [
        *(each for each in found.regions if each.kind),
        *found.lines,
        *found.markers,
    ]
    with naming("--weight"):
        shapes = [each for each in extracts if not isinstance(each, Marker)]
        weights = [team_map.weight(text, shapes, DEFAULT_SIDE_M) for text in options.weight]
    if missing:
        # Ground that the team chose to search for a walker is no lake, whatever it is called.
        ground = [each for each in ground if each.kind != "water" or not any(each is shape for shape in chosen)]
        if lakes := [each for each in ground if each.kind == "water"]:
            notes.append(f"Taken as open water, where the subject cannot be: {listed(lakes)}; see --kind.")
    if options.cover_class and not any(isinstance(each.source, Path) for each in cover):
        raise InputError("--cover-class says what the values of a raster mean; give it with --cover too")
    if shore and not (last_known and last_known.drifts and not last_known.forecast):
        raise InputError("--shore stops what drifts from a datum; give --drift or --object too")
    team_map.use(each for each in ground if each.kind == "woods" or (missing and each.kind != "marker"))
    team_map.use(each for each in ground if each.kind == "water" and last_known and last_known.drifts)
    team_map.note_what_is_left()
    if options.features and not (missing or last_known):
        notes.append("The --features give only cover and the pages' map. With --subject they weight the prior too.")
    ground += extracts
    request = Request(
        base=base,
        regions=regions,
        fences=found.fences + fences,
        no_fly=found.no_fly + zones,
        launches=launches,
        cell_size_m=options.cell_size,
        camera=base.sensor.camera or CameraSettings(),
        buffer_m=options.buffer,
        ground_amsl_m=_flat_ground_amsl_m(options, found),
        terrain=_terrain(options),
        segments=[region for region in segments if not any(region is shape for shape in chosen)],
        landmarks=ground,
        ground=ground,
        cover=cover,
        cover_classes=options.cover_class,
        prior=options.prior,
        weights=weights,
        last_known=last_known,
        missing=missing,
        shore=shore,
        is_sea=options.sea,
        notes=notes,
    )
    if not regions:
        area, request.proposed_launch = propose_area(request)
        request.regions = [area]
    request.base = replace(base, name=", ".join(region.name for region in request.regions)[:MAX_TITLE_LENGTH])
    return request


def _is_segment(region: Region) -> bool:
    return not region.kind or (region.kind != "building" and not region.name.startswith(UNNAMED))


def _extracts(
    paths: list[Path], regions: list[Region], around: Place | None, reach_m: float, notes: list[str]
) -> list[Region | Line | Marker]:
    """The features of known kinds, from within reach of the area and the target's last known place."""
    points = [region.vertices for region in regions]
    points += [np.array([[around.longitude_deg, around.latitude_deg]])] if around else []
    longitudes_deg, latitudes_deg = np.concatenate(points).T
    rim_deg = reach_m / METRES_PER_DEGREE
    across_deg = rim_deg / max(math.cos(math.radians(np.abs(latitudes_deg).max())), 0.01)
    west, east = longitudes_deg.min() - across_deg, longitudes_deg.max() + across_deg
    within = west, latitudes_deg.min() - rim_deg, east, latitudes_deg.max() + rim_deg
    features: list[Region | Line | Marker] = []
    for path in paths:
        found = read_extract(path, within)
        known: list[Region | Line | Marker] = [*(each for each in found.regions if each.kind), *found.lines]
        known += [marker for marker in found.markers if marker.kind == "building"]
        if left := len(found.regions) + len(found.lines) + len(found.markers) + len(found.passed_over) - len(known):
            notes.append(f"{left:,} features in {path.name} are of no kind that counts, and are not used.")
        notes += [f"{path.name} has no trail, water or other feature near the area."] * (not known)
        features += known
    return features


def _terrain(options: Namespace) -> ElevationSource | None:
    if options.terrain and options.ground_amsl is not None:
        raise InputError("--ground-amsl is for flat ground; leave it out, or leave out --terrain")
    if options.geoid_height is not None and not (options.terrain and abs(options.geoid_height) <= MAX_GEOID_M):
        raise InputError(f"--geoid-height corrects --terrain; give both, and -{MAX_GEOID_M} to {MAX_GEOID_M} m")
    return ElevationSource(options.terrain, options.sea, options.geoid_height) if options.terrain else None


def _flat_ground_amsl_m(options: Namespace, found: MapFile) -> float | None:
    # A plan's elevation is that of its own home position.
    known = [options.ground_amsl, None if options.launch else found.home_amsl_m, 0.0 if options.sea else None]
    return next((height_m for height_m in known if height_m is not None), None)


def _cover(team_map: TeamMap, text: str) -> Cover:
    """From `SOURCE` or `SOURCE=70%`."""
    parts = re.fullmatch(r"(.*?)(?: *= *(\d+(?:\.\d*)?) *%)?", text, re.DOTALL)
    name, percent = parts.groups() if parts else (text, None)
    if percent and float(percent) > 100:
        raise InputError(f"{percent}% is more than all of the ground; give the share that the trees hide from above")
    source = Path(name) if is_raster(Path(name)) else team_map.polygons(name, (None, "woods"))
    return Cover(name, source, float(percent) / 100 if percent else None)


def _base(options: Namespace, last_known: LastKnown | None, missing: Missing | None, notes: list[str]) -> Mission:
    """The settings that the maps do not give. Unless a base file says otherwise: find one person, on one battery."""
    base = load_mission(options.base, check=False) if options.base else Mission()
    has_area = replace(base.area, margin_m=AreaSettings().margin_m) != AreaSettings()
    if has_area or base.prior != PriorSettings() or any(vehicle.launch for vehicle in base.vehicles):
        notes.append(f"The area, fence, no-fly zones, launch points and prior in {options.base.name} are not used.")
    if options.planner:
        with naming("--planner"):
            check_planner(options.planner)
    if options.height is not None and any(vehicle.height_m for vehicle in base.vehicles):
        raise InputError(f"--height: {options.base} gives vehicles heights of their own; change them there")
    camera = base.sensor.camera
    if options.fov is not None:
        camera = with_values(camera or CameraSettings(), "--fov", horizontal_fov_deg=options.fov)
    targets = base.simulation.targets
    if targets == TargetSettings():
        targets = _rehearsal_target(last_known, missing)
    if last_known and last_known.leeway:
        base = _in_the_wind(base, last_known.leeway)
    flight = with_values(
        with_values(base.flight, "--height", height_m=options.height), "--speed", speed_mps=options.speed
    )
    return replace(
        base,
        duration_s=base.flight.endurance_s if base.duration_s == Mission().duration_s else base.duration_s,
        coordinates=options.coordinates or base.coordinates,
        area=with_values(AreaSettings(margin_m=base.area.margin_m), "--margin", margin_m=options.margin),
        flight=with_values(flight, "--max-height", max_height_m=options.max_height),
        planner=replace(base.planner, name=options.planner or base.planner.name, objective="find"),
        sensor=replace(base.sensor, camera=camera),
        simulation=replace(base.simulation, targets=targets),
    )


def _rehearsal_target(last_known: LastKnown | None, missing: Missing | None) -> TargetSettings:
    if last_known and last_known.drifts:
        return TargetSettings(world="drift", follow_prior=True)
    if last_known and last_known.speed_mps:
        return TargetSettings(world="wander", speed_mps=last_known.speed_mps, follow_prior=True)
    return TargetSettings(world="still", follow_prior=bool(missing))


def _in_the_wind(base: Mission, leeway: Leeway) -> Mission:
    """The vehicles fly in the wind that drives the object."""
    wind_mps = math.hypot(leeway.wind_east_mps, leeway.wind_north_mps)
    if wind_mps >= base.flight.top_airspeed_mps:
        raise InputError(
            f"--wind: {wind_mps:.1f} m/s is no less than the aircraft's top airspeed, so it could not come back; if it "
            "is faster than that, give flight.top_airspeed_mps in --base"
        )
    flight = with_values(base.flight, "--wind", headwind_mps=max(base.flight.headwind_mps, round(wind_mps, 1)))
    simulation = base.simulation
    if not (simulation.wind_east_mps or simulation.wind_north_mps):
        simulation = with_values(
            simulation, "--wind", wind_east_mps=leeway.wind_east_mps, wind_north_mps=leeway.wind_north_mps
        )
    return replace(base, flight=flight, simulation=simulation)


def _fleet(base: Mission, wanted: int | None, launches: int) -> Mission:
    count = max(len(base.vehicles), launches) if wanted is None else wanted
    with naming("--vehicles"):
        base = with_fleet_size(
            replace(base, vehicles=tuple(replace(each, launch=None) for each in base.vehicles)), count
        )
    if launches > count:
        raise InputError(f"--launch is given {launches} times for {count} vehicles; give it once for each")
    return base


def _radius_m(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"the radius {text!r} is not a number of metres; put the position in quotes") from None
