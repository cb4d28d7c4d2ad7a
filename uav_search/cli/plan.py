"""`uav-search plan`: from a search team's map to a mission file, a preview and, if wanted, a route."""

import argparse
import json
import math
import re
import string
from pathlib import Path
from typing import Any

from uav_search.belief.lost_person import COUNTRIES
from uav_search.errors import InputError
from uav_search.formats.areas import read_maps
from uav_search.formats.files import make_writable_folder, write_atomically
from uav_search.formats.mission_file import dump_mission
from uav_search.formats.qgc_route import dump_route
from uav_search.preparation.checked import naming
from uav_search.preparation.draft import draft_mission
from uav_search.preparation.options import build_request
from uav_search.preparation.route import Route, plan_routes
from uav_search.preparation.summary import as_text, describe_file, describe_plan
from uav_search.preparation.team_map import RegionNeededError

KNOTS = ("kn", "kt", "kts", "knots")
DEFAULT_OUT = Path("mission.yaml")


class _Once(argparse.Action):
    """Keeps the last value, as argparse does, and counts the option as repeated if it had another."""

    def __call__(self, parser: object, namespace: argparse.Namespace, values: Any, option: str | None = None) -> None:
        if getattr(namespace, self.dest) not in (self.default, values):
            namespace.repeated = [*namespace.repeated, option]
        setattr(namespace, self.dest, values)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Otherwise a southern position such as -33.86,151.21 is taken for an option.
    parser._negative_number_matcher = re.compile(r"-\d")
    parser.epilog = "A POSITION is a marker's name on the map, decimal degrees, degrees and minutes, MGRS or UTM."
    parser.register("action", None, _Once)
    parser.set_defaults(repeated=[])
    many: dict[str, Any] = {"action": "append", "default": []}
    files: dict[str, Any] = {"action": "extend", "default": [], "nargs": "+", "type": Path}

    add = parser.add_argument_group("the area").add_argument
    add("--area", **files, metavar="FILE", help="GeoJSON, KML, GPX, GeoPackage, shapefile, .plan, .poly")
    add("--region", **many, metavar="NAME", help="search this polygon or line; repeat for more, '*' for all")
    add("--buffer", type=number, default=0.0, metavar="M", help="also search this far outside it, or to each side")
    add("--kind", **many, metavar="NAME=KIND", help="what a feature is, such as Tarn=water; repeatable")
    add("--cell-size", type=number, metavar="M", help="default: from the camera and the height")
    add("--terrain", **files, metavar="RASTER", help="follow this elevation model: GeoTIFF, .hgt, DTED or ASCII grid")
    add("--sea", action="store_true", help="gaps in the elevation data are sea, at 0 m")
    add("--geoid-height", type=number, metavar="M", help="of sea level above the ellipsoid, to correct the model by")
    add("--ground-amsl", type=number, metavar="M", help="with no terrain, the flat ground's height above sea level")
    add("--cover", **many, metavar="FILE|NAME[=70%]", help="trees, as polygons or a raster; repeatable")
    add("--cover-class", **many, type=number, metavar="VALUE", help="means trees in a raster of classes; repeatable")

    add = parser.add_argument_group("the airspace").add_argument
    add("--fence", **many, metavar="FILE|NAME", help="stay inside this; default: round the area and launch points")
    add("--no-fly", **many, metavar="FILE|NAME", help="keep out of these polygons, lines and markers; repeatable")
    add("--no-fly-width", type=number, default=60.0, metavar="M", help="closed across a line or marker; default: 60")
    add("--no-fly-circle", **many, nargs=2, metavar=("POSITION", "RADIUS_M"), help="repeatable")
    add("--margin", type=number, metavar="M", help="keep this far from the fence and the zones")

    add = parser.add_argument_group("the fleet").add_argument
    add("--base", type=Path, metavar="MISSION", help="take the vehicles, camera and other settings from this file")
    add("--vehicles", type=int, metavar="N")
    add("--launch", **many, metavar="POSITION", help="once for each vehicle, in order")
    add("--height", type=number, metavar="M", help="of the lowest layer")
    add("--max-height", type=number, metavar="M", help="above the ground, for any vehicle; default: 120")
    add("--speed", type=number, metavar="M/S", help="in cruise; on slopes the vehicles slow down by themselves")
    add("--fov", type=number, metavar="DEG", help="the camera's horizontal field of view")
    add("--planner", metavar="NAME")

    add = parser.add_argument_group("what is known").add_argument
    add("--prior", **files, metavar="RASTER", help="a probability map, on any scale")
    add("--weight", **many, metavar="NAME=WEIGHT", help="such as Gully=60%% or Trail=3x; repeatable")
    add("--last-known", "--planning-point", "--datum", metavar="POSITION", help="with no --area, one is proposed")
    add("--radius", type=number, metavar="M", help="how far off the last known position may be")
    add("--age", type=duration_s, metavar="TIME", help="how old it is when the search starts, such as 90s, 45min or 2h")
    add("--target-speed", type=number, metavar="M/S", help="in an unknown direction; a subject's top speed")

    add = parser.add_argument_group("a person lost on land").add_argument
    add("--subject", metavar="KIND", help="hiker, dementia, or a child by age such as child-8")
    add("--country", type=str.lower, choices=COUNTRIES, metavar="KIND", help=", ".join(COUNTRIES))
    add("--rings", type=distance_m, nargs=4, metavar="DISTANCE", help="your own 25, 50, 75 and 95%%, such as 1.2km")
    add("--features", **files, metavar="FILE", help="trails, water and so on, such as an OpenStreetMap extract")

    add = parser.add_argument_group("something adrift", "A SPEED is in m/s, or in knots as 15kn.").add_argument
    add("--object", metavar="KIND", help="such as person, life-raft or kayak")
    add("--wind", type=speed_mps, nargs=2, metavar=("SPEED", "FROM_DEG"), help="clockwise from true north")
    add("--drift", "--current", type=speed_mps, nargs=2, metavar=("SPEED", "TOWARDS_DEG"), help="the water's motion")
    add("--drift-error", "--current-error", type=speed_mps, metavar="SPEED", help="one standard deviation, each way")
    add("--leeway", type=number, nargs=9, metavar="N", help="your own: slope, offset and error downwind, right, left")
    add("--forecast", type=Path, metavar="NETCDF", help="particles' tracks from a drift model such as OpenDrift")
    add("--shore", **many, metavar="FILE|NAME", help="polygons of land, which stop the drift; repeatable")

    add = parser.add_argument_group("output").add_argument
    add("--out", type=file_name, metavar="FILE", help=f"default: {DEFAULT_OUT}; the preview is the .png beside it")
    add("--export-route", type=file_name, metavar="FILE", help="also write each vehicle's route, as a .plan")
    add("--batteries", type=int, default=1, metavar="N", help="export routes for this many batteries each")
    add("--coordinates", type=str.lower, choices=("mgrs", "utm"), help="what the team is shown; default: mgrs")
    add("--json", action="store_true", help="print the result as JSON, and write only the files that are asked for")
    add("--force", action="store_true", help="replace files that exist")


def run(arguments: argparse.Namespace) -> int:
    paths = _outputs(arguments)
    found = read_maps(arguments.area)
    try:
        request = build_request(arguments, found)
    except RegionNeededError:
        if arguments.json:
            print(json.dumps(describe_file(found), indent=2))
        raise
    draft = draft_mission(request)
    routes = []
    if arguments.export_route:
        with naming("--batteries"):
            routes = plan_routes(draft.mission, arguments.batteries)
        paths |= {f"route {_label(route)}": _beside(paths["route"], route) for route in routes[1:]}
        _require_new(paths, arguments)
    elif arguments.batteries != 1:
        raise InputError("--batteries counts the routes to export; give --export-route too")

    contents = {}
    if "mission" in paths:
        from uav_search.preparation.preview import draw_preview

        notes = "".join(f"# {' '.join(note.split())}\n" for note in request.notes)
        contents[paths["mission"]] = (notes + dump_mission(draft.mission)).encode(errors="replace")
        contents[paths["preview"]] = draw_preview(draft, routes)
    for route, path in zip(routes, (path for kind, path in paths.items() if kind.startswith("route")), strict=True):
        contents[path] = dump_route(draft.mission, route.waypoints, route.radii_m).encode()
    _write(contents, arguments.force)

    files = {kind: str(path) for kind, path in paths.items()}
    facts = {**describe_plan(request, draft, routes), **describe_file(found), "files": files}
    print(json.dumps(facts, indent=2) if arguments.json else as_text(facts))
    return 0


def number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def speed_mps(text: str) -> float:
    return _measure(text, {"": 1.0, "m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, **dict.fromkeys(KNOTS, 1852 / 3600)})


def distance_m(text: str) -> float:
    return _measure(text, {"m": 1.0, "km": 1000.0, "mi": 1609.344})


def _measure(text: str, units: dict[str, float]) -> float:
    digits = text.lower().rstrip(string.ascii_lowercase + "/")
    if (unit := text.lower().removeprefix(digits)) not in units:
        raise argparse.ArgumentTypeError(f"cannot read {text!r}; end it with {', '.join(filter(None, units))}")
    return number(digits) * units[unit]


def file_name(text: str) -> Path:
    """`Path` drops the slash that says a folder is meant."""
    if text.endswith("/"):
        raise argparse.ArgumentTypeError(f"{text} is a folder; name a file in it")
    return Path(text)


def duration_s(text: str) -> float:
    """With its unit, since a bare number would be hours to one person and minutes to another."""
    parts = re.fullmatch(r"(?:([\d.]+) ?h)? ?(?:([\d.]+) ?m(?:in)?)? ?(?:([\d.]+) ?s)?", text.strip().lower())
    if not parts or not any(parts.groups()):
        raise argparse.ArgumentTypeError(f"cannot read {text!r}; write it like 90s, 45min, 2h or 1h30min")
    return sum(float(part or 0) * unit_s for part, unit_s in zip(parts.groups(), (3600, 60, 1), strict=True))


def _outputs(arguments: argparse.Namespace) -> dict[str, Path]:
    paths = {}
    if out := arguments.out or (None if arguments.json else DEFAULT_OUT):
        if out.is_dir():
            raise InputError(f"--out: {out} is a folder; name a file, such as {out / DEFAULT_OUT}")
        paths = {"mission": out, "preview": out.with_suffix(".png")}
    if arguments.export_route:
        paths["route"] = arguments.export_route
    _require_new(paths, arguments)
    return paths


def _label(route: Route) -> str:
    return route.vehicle + f"-{route.battery}" * (route.battery > 1)


def _beside(first: Path, route: Route) -> Path:
    return first.with_name(f"{first.stem}-{_label(route)}{first.suffix}")


def _require_new(paths: dict[str, Path], arguments: argparse.Namespace) -> None:
    inputs = [
        *arguments.area,
        *arguments.terrain,
        *arguments.prior,
        arguments.base,
        *arguments.fence,
        *arguments.no_fly,
    ]
    inputs += [*arguments.features, *arguments.shore, arguments.forecast]
    inputs += [text.rpartition("=")[0] or text for text in arguments.cover]
    taken = {Path(path).resolve() for path in inputs if path}
    for path in paths.values():
        if path.resolve() in taken or (path.exists() and not path.is_file()):
            raise InputError(f"{path} is an input, another output or not a plain file; write to another name")
        taken.add(path.resolve())


def _write(contents: dict[Path, bytes], force: bool) -> None:
    """All of the files, or none if one has nowhere to go or would replace something different."""
    for path, content in contents.items():
        if not force and path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists; write to another name, or give --force to replace it")
    for path in contents:
        make_writable_folder(path.parent)
    for path, content in contents.items():
        write_atomically(path, content)
