"""Reads `plan`'s options into a request. A refusal names the option."""

import math
import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from msgspec import json
from msgspec.structs import replace

from uav_search.errors import InputError, SettingError
from uav_search.formats.areas.features import MapFile, circle
from uav_search.formats.mission_file import load_mission
from uav_search.formats.raster_files import is_raster
from uav_search.formats.settings_reader import read_settings
from uav_search.mission.area import AreaSettings, Place
from uav_search.mission.base import Settings
from uav_search.mission.fleet_size import with_fleet_size
from uav_search.mission.mission import Mission
from uav_search.mission.prior import LastKnown, PriorSettings
from uav_search.mission.sensor import CameraSettings
from uav_search.mission.targets import TargetSettings
from uav_search.planning.registry import load_planner
from uav_search.preparation.elevation import ElevationSource
from uav_search.preparation.request import Cover, Request
from uav_search.preparation.team_map import DEFAULT_SIDE_M, TeamMap

MAX_BUFFER_M = 10_000
MAX_GEOID_M = 110
MAX_TITLE_LENGTH = 200

S = TypeVar("S", bound=Settings)


def build_request(options: Namespace, found: MapFile) -> Request:
    notes = [f"{option} is given more than once, and only the last is used." for option in options.repeated]
    team_map = TeamMap(found, notes)
    if not 0 <= options.buffer <= MAX_BUFFER_M:
        raise InputError(f"--buffer: give 0 to {MAX_BUFFER_M:,} m")
    if not 1 <= options.no_fly_width <= MAX_BUFFER_M:
        raise InputError(f"--no-fly-width: give 1 to {MAX_BUFFER_M:,} m")
    with _naming("--kind"):
        for text in options.kind:
            team_map.set_kind(text)
    with _naming("--no-fly"):
        zones = [zone for source in options.no_fly for zone in team_map.no_fly_zones(source, options.no_fly_width)]
    with _naming("--no-fly-circle"):
        zones += [circle(team_map.locate(position), _radius_m(radius)) for position, radius in options.no_fly_circle]
    with _naming("--fence"):
        drawn = [team_map.fences(source) for source in options.fence]
        fences = [fence for inside, _ in drawn for fence in inside]
        zones += [zone for _, outside in drawn for zone in outside]
    segments = [region for region in team_map.unused(found.regions) if not region.kind]
    with _naming(", ".join(map(str, options.area))):
        chosen = team_map.to_search(options.region, fences, may_propose=False)
        regions = [team_map.searched_ground(shape, options.buffer) for shape in chosen]
    with _naming("--launch"):
        launches = [team_map.locate(text) for text in options.launch] or ([found.home] if found.home else [])
    with _naming("--weight"):
        weights = [team_map.weight(text, [], DEFAULT_SIDE_M) for text in options.weight]
    with _naming("--cover"):
        cover = [_cover(team_map, text) for text in options.cover]
    _with(AreaSettings(), "--cell-size", cell_size_m=options.cell_size)
    _with(AreaSettings(), "--ground-amsl", ground_amsl_m=options.ground_amsl)

    last_known = _last_known(options, team_map)
    ground = [*(region for region in found.regions if region.kind), *found.lines, *found.markers]
    team_map.use(region for region in found.regions if region.kind == "woods")
    team_map.note_what_is_left()
    base = _fleet(_base(options, last_known, notes), options.vehicles, len(launches))
    return Request(
        base=replace(base, name=", ".join(region.name for region in regions)[:MAX_TITLE_LENGTH]),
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
        keep_speed=options.speed is not None,
        prior=options.prior,
        weights=weights,
        last_known=last_known,
        notes=notes,
    )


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
    source = Path(name) if is_raster(Path(name)) else team_map.covered(name)
    return Cover(name, source, float(percent) / 100 if percent else None)


def _base(options: Namespace, last_known: LastKnown | None, notes: list[str]) -> Mission:
    """The settings that the maps do not give. Unless a base file says otherwise: find one person, on one battery."""
    base = load_mission(options.base, check=False) if options.base else Mission()
    has_area = replace(base.area, margin_m=AreaSettings().margin_m) != AreaSettings()
    if has_area or base.prior != PriorSettings() or any(vehicle.launch for vehicle in base.vehicles):
        notes.append(f"The area, fence, no-fly zones, launch points and prior in {options.base.name} are not used.")
    if options.planner:
        with _naming("--planner"):
            load_planner(options.planner)
    if options.height is not None and any(vehicle.height_m for vehicle in base.vehicles):
        raise InputError(f"--height: {options.base} gives vehicles heights of their own; change them there")
    camera = base.sensor.camera
    if options.fov is not None:
        camera = _with(camera or CameraSettings(), "--fov", horizontal_fov_deg=options.fov)
    targets = base.simulation.targets
    if targets == TargetSettings():
        targets = _rehearsal_target(last_known)
    return replace(
        base,
        duration_s=base.flight.endurance_s if base.duration_s == Mission().duration_s else base.duration_s,
        coordinates=options.coordinates or base.coordinates,
        area=_with(AreaSettings(margin_m=base.area.margin_m), "--margin", margin_m=options.margin),
        flight=_with(_with(base.flight, "--height", height_m=options.height), "--speed", speed_mps=options.speed),
        planner=replace(base.planner, name=options.planner or base.planner.name, objective="find"),
        sensor=replace(base.sensor, camera=camera),
        simulation=replace(base.simulation, targets=targets),
    )


def _rehearsal_target(last_known: LastKnown | None) -> TargetSettings:
    if last_known and last_known.speed_mps:
        return TargetSettings(world="wander", speed_mps=last_known.speed_mps)
    return TargetSettings(world="still")


def _fleet(base: Mission, wanted: int | None, launches: int) -> Mission:
    count = max(len(base.vehicles), launches) if wanted is None else wanted
    with _naming("--vehicles"):
        base = with_fleet_size(
            replace(base, vehicles=tuple(replace(each, launch=None) for each in base.vehicles)), count
        )
    if launches > count:
        raise InputError(f"--launch is given {launches} times for {count} vehicles; give it once for each")
    return base


def _last_known(options: Namespace, team_map: TeamMap) -> LastKnown | None:
    if not options.last_known:
        if any(value is not None for value in (options.radius, options.age, options.target_speed, options.drift)):
            raise InputError("--radius, --age, --target-speed and --drift describe a position; give --last-known too")
        return None
    with _naming("--last-known"):
        marker = team_map.locate(options.last_known)
    known = LastKnown(place=Place(latitude_deg=marker.latitude_deg, longitude_deg=marker.longitude_deg))
    known = _with(_with(known, "--radius", radius_m=options.radius), "--age", age_s=options.age)
    known = _with(known, "--target-speed", speed_mps=options.target_speed)
    if options.drift:
        speed_mps, towards_rad = options.drift[0], math.radians(options.drift[1])
        east_mps, north_mps = (round(speed_mps * part(towards_rad), 4) for part in (math.sin, math.cos))
        known = _with(known, "--drift", drift_east_mps=east_mps, drift_north_mps=north_mps)
    return known


def _radius_m(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"the radius {text!r} is not a number of metres; put the position in quotes") from None


def _with(settings: S, option: str, **values: float | None) -> S:
    """The settings with the values that were given, held to the same limits as in a mission file."""
    given = {key: value for key, value in values.items() if value is not None}
    with _naming(option):
        read_settings(type(settings), json.decode(json.encode(settings)) | given, Path())
    return replace(settings, **given)


@contextmanager
def _naming(source: str) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise InputError(f"{source} {error.problem}") from None
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None
