"""`uav-search plan`: from a search team's map to a mission file, a preview and, if wanted, a route."""

import argparse
import json
import math
import re
from pathlib import Path
from typing import Any

from uav_search.errors import InputError
from uav_search.formats.areas import read_maps
from uav_search.formats.files import make_writable_folder, write_atomically
from uav_search.formats.mission_file import dump_mission
from uav_search.formats.qgc_route import dump_route
from uav_search.preparation.draft import draft_mission
from uav_search.preparation.options import build_request
from uav_search.preparation.route import plan_route
from uav_search.preparation.summary import as_text, describe_file, describe_plan
from uav_search.preparation.team_map import RegionNeededError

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
    add("--area", **files, required=True, metavar="FILE", help="GeoJSON, KML, GPX, GeoPackage, shapefile, .plan, .poly")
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
    add("--speed", type=number, metavar="M/S", help="default: as fast as the terrain can be followed")
    add("--fov", type=number, metavar="DEG", help="the camera's horizontal field of view")
    add("--planner", metavar="NAME")

    add = parser.add_argument_group("what is known").add_argument
    add("--prior", **files, metavar="RASTER", help="a probability map, on any scale")
    add("--weight", **many, metavar="NAME=WEIGHT", help="such as Gully=60%% or Trail=3x; repeatable")
    add("--last-known", metavar="POSITION")
    add("--radius", type=number, metavar="M", help="how far off the last known position may be")
    add("--age", type=duration_s, metavar="TIME", help="how old it is when the search starts, such as 90s, 45min or 2h")
    add("--target-speed", type=number, metavar="M/S", help="in an unknown direction")
    add("--drift", type=number, nargs=2, metavar=("M/S", "TOWARDS_DEG"), help="clockwise from true north")

    add = parser.add_argument_group("output").add_argument
    add("--out", type=file_name, metavar="FILE", help=f"default: {DEFAULT_OUT}; the preview is the .png beside it")
    add("--export-route", type=file_name, metavar="FILE", help="also write one vehicle's route, as a .plan")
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
    route = plan_route(draft.mission) if "route" in paths else None

    contents = {}
    if "mission" in paths:
        from uav_search.preparation.preview import draw_preview

        notes = "".join(f"# {' '.join(note.split())}\n" for note in request.notes)
        contents[paths["mission"]] = (notes + dump_mission(draft.mission)).encode(errors="replace")
        contents[paths["preview"]] = draw_preview(draft, route)
    if route:
        contents[paths["route"]] = dump_route(draft.mission, route.waypoints).encode()
    _write(contents, arguments.force)

    files = {kind: str(path) for kind, path in paths.items()}
    facts = {**describe_plan(request, draft, route), **describe_file(found), "files": files}
    print(json.dumps(facts, indent=2) if arguments.json else as_text(facts))
    return 0


def number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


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
    inputs = [
        *arguments.area,
        *arguments.terrain,
        *arguments.prior,
        arguments.base,
        *arguments.fence,
        *arguments.no_fly,
    ]
    inputs += [text.rpartition("=")[0] or text for text in arguments.cover]
    taken = {Path(path).resolve() for path in inputs if path}
    for path in paths.values():
        if path.resolve() in taken or (path.exists() and not path.is_file()):
            raise InputError(f"{path} is an input, another output or not a plain file; write to another name")
        taken.add(path.resolve())
    return paths


def _write(contents: dict[Path, bytes], force: bool) -> None:
    """All of the files, or none if one has nowhere to go or would replace something different."""
    for path, content in contents.items():
        if not force and path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists; write to another name, or give --force to replace it")
    for path in contents:
        make_writable_folder(path.parent)
    for path, content in contents.items():
        write_atomically(path, content)
