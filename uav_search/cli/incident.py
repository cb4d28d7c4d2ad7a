"""`uav-search incident`: how a search stands over all its sorties, and what the commander adds to it between them."""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from shapely.geometry import LineString, Polygon

from uav_search.belief.orders import Order, check_order, order_id
from uav_search.belief.results import segment_results
from uav_search.errors import InputError, unknown_name
from uav_search.events.search import Clue, Effort, Withdrawal
from uav_search.formats.incident.log import IncidentLog
from uav_search.formats.incident.migration import MIGRATED_LOOKS
from uav_search.formats.incident.opening import merge_journals
from uav_search.formats.logbook import Logbook
from uav_search.formats.progress import printable
from uav_search.formats.run_folder import RunFolder, hold_folder
from uav_search.formats.summary import search_lines
from uav_search.formats.tracks import Track, read_tracks
from uav_search.geo.rings import Ring
from uav_search.mission.mission import Mission

# A leg that is faster or longer than these was driven, or not recorded, and so was not searched.
FASTEST_SEARCH_MPS = 5.0
LONGEST_LEG_M = 200.0
FIX_ERROR_M = 5.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the folder of the search's latest run")
    add("--merge", type=Path, nargs="+", action="extend", default=[], metavar="DIR", help="other aircraft's folders")
    add(
        "--searched",
        nargs=2,
        action="append",
        default=[],
        metavar=("SEGMENT", "POD"),
        help="others searched this segment, with this chance of detection, such as 0.6 or 60%%",
    )
    add(
        "--track",
        nargs=2,
        action="append",
        default=[],
        metavar=("FILE", "WIDTH_M"),
        help="a ground team's GPX, KML or CSV track, and the whole team's sweep width",
    )
    add("--by", default="", metavar="NAME", help="who searched. The same report from the same team counts once")
    add("--age", type=float, default=0.0, metavar="SECONDS", help="how long ago they searched (default: just now)")
    add("--withdraw", action="append", default=[], metavar="ID", help="take back a clue or a report, as listed")


def run(arguments: argparse.Namespace) -> int:
    folder = RunFolder(arguments.folder)
    started, mission = folder.read_run(), folder.read_mission()
    hold_folder(folder.path, "use its live map, or stop it first")
    logbook = Logbook(folder, mission, started, lambda notice: print(f"warning: {notice.text}"))
    log = logbook.incident
    # Everything is checked before anything is written.
    efforts = [*_segments(arguments, mission), *_tracks(arguments, mission)]
    for effort in efforts:
        check_order(mission.site, effort)
    merged = merge_journals(log.journal, map(RunFolder, arguments.merge))
    for name in arguments.withdraw:
        if name not in (standing := _standing(log)):
            raise InputError(unknown_name("clue or report", name, standing) if standing else "nothing to withdraw")

    # A simulation's time stands still between its runs.
    time_s = max(log.last_s, logbook.time_s if started.simulated else time.time() - started.utc_offset_s)
    for name in arguments.withdraw:
        log.add("", Withdrawal(name), time_s)
    for effort in efforts:
        name = order_id(replace(effort, age_s=0.0))
        while log.journal.get("effort", name) and name not in _standing(log):
            name += "+"  # given again after a withdrawal
        if not log.add("", replace(effort, order_id=name), time_s):
            print(printable(f"{effort.name} is in the log already; for another search of it, give another --by"))
    if arguments.merge:
        print(f"Merged {merged} new entries.")
    if log.journal.damaged_lines:
        print(f"warning: {log.journal.damaged_lines} damaged line(s) are lost, and the rest count")
    logbook.conclude(time_s)
    print(*map(printable, _state_of_the_search(folder, log, time_s)), sep="\n")
    return 0


def _segments(arguments: argparse.Namespace, mission: Mission) -> Iterator[Effort]:
    segments = {segment.name: segment for segment in mission.area.segments}
    for name, chance in arguments.searched:
        if name not in segments:
            none = "the mission names no segments; give `uav-search plan` a map with named polygons"
            raise InputError(f"--searched: {unknown_name('segment', name, segments) if segments else none}")
        p_detect = _number("--searched", chance.removesuffix("%")) / (100 if chance.endswith("%") else 1)
        rings_m = segments[name].rings(mission.site.frame)
        yield Effort(_by(name, arguments), rings_m, p_detect, age_s=arguments.age)


def _tracks(arguments: argparse.Namespace, mission: Mission) -> Iterator[Effort]:
    for file, width in arguments.track:
        width_m = _number("--track", width.removesuffix("m"))
        stretches = [(track.name, tuple(_walked(track, mission))) for track in read_tracks(file)]
        lines = [LineString(line) for _, own in stretches for line in own]
        if not any(map(Polygon(mission.site.fence).intersects, lines)):
            raise InputError(f"{file} has no track that was walked in the search area; check that it is the right file")
        for name, own in stretches:
            if own:
                yield Effort(_by(name, arguments), tracks_m=own, sweep_width_m=width_m, age_s=arguments.age)


def _walked(track: Track, mission: Mission) -> Iterator[Ring]:
    places = track.places_m(mission.site.frame)
    legs_m = np.abs(np.diff(places))
    breaks = np.zeros(len(legs_m), bool)  # a track with no times was drawn, and its legs may be long
    if track.times_s is not None:
        breaks = legs_m > np.minimum(FASTEST_SEARCH_MPS * np.diff(track.times_s) + FIX_ERROR_M, LONGEST_LEG_M)
    for stretch in np.split(places, np.flatnonzero(breaks) + 1):
        if len(stretch) > 1:
            line = LineString(np.column_stack([stretch.real, stretch.imag]).round(1))
            yield tuple((east_m, north_m) for east_m, north_m in line.simplify(1.0, preserve_topology=False).coords)


def _by(name: str, arguments: argparse.Namespace) -> str:
    return f"{name}, by {arguments.by}" if arguments.by else name


def _number(option: str, text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"{option}: {text!r} is not a number") from None


def _standing(log: IncidentLog) -> dict[str, Order]:
    return {
        order.order_id: order
        for order in log.standing_orders()
        if isinstance(order, Clue | Effort) and not order.order_id.startswith(MIGRATED_LOOKS)
    }


def _state_of_the_search(folder: RunFolder, log: IncidentLog, time_s: float) -> Iterator[str]:
    summary, mission = json.loads(folder.summary_file.read_bytes()), log.mission
    yield from search_lines(summary)
    segments = segment_results(log.belief(), mission, time_s)
    width = max(len("segment"), *(len(segment.name) for segment in segments))
    yield f"  {'segment':<{width}}  at the start  detection  remaining"
    for each in segments:
        yield f"  {each.name:<{width}}  {each.start_probability:12.1%}  {each.pod:9.1%}  {each.remaining:9.1%}"
    for name, order in _standing(log).items():
        if isinstance(order, Clue):
            place = mission.site.frame.describe(order.east_m, order.north_m)
            yield f"  {name}: a clue within {order.radius_m:g} m of {place}"
        elif isinstance(order, Effort):
            how = f"a sweep width of {order.sweep_width_m:g} m" if order.tracks_m else f"{order.p_detect:.0%}"
            yield f"  {name}: {order.name}, searched at {how}"
    yield f"Finds: {summary['finds']}. Results: {folder.path}"
