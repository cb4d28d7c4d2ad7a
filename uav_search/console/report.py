"""The debrief of a recorded mission, as one HTML file. All but its replay is plain HTML."""

from collections import Counter
from collections.abc import Callable, Collection
from itertools import accumulate
from pathlib import Path
from typing import Any

from uav_search.console.assessment import assess
from uav_search.console.figures import ROUND_COLOURS, Chart, MapFigure, round_strip
from uav_search.console.finds import FindList
from uav_search.console.ground import Ground
from uav_search.console.heat import data_address
from uav_search.console.outcome import describe_outcome
from uav_search.console.page import report_page
from uav_search.console.picture import LogLine
from uav_search.console.replay import Replay
from uav_search.console.setting import describe_setting, tiles_under
from uav_search.console.tiles import TileFile
from uav_search.errors import InputError
from uav_search.events.core import Health
from uav_search.formats.files import write_atomically
from uav_search.formats.incident.log import IncidentLog
from uav_search.formats.incident.opening import read_journal
from uav_search.formats.record import Record, read_record
from uav_search.formats.ros.topics import source_of

THUMBNAILS_BYTES = 2_500_000  # about 600 of them
PRINT_PIXELS = 250_000
LISTED_PROBLEMS = 15


def write_report(folder: Path | str, tiles: TileFile | None = None, warn: Callable[[str], object] = print) -> Path:
    """Write `report.html` into a run's folder. A damaged record never replaces a fuller report."""
    record = read_record(folder)
    path = record.folder.path / "report.html"
    content = describe_flight(record, tiles)
    page = report_page(content).encode(errors="replace")
    if record.torn:
        damaged = f"{min(record.torn)} is damaged or cut short"
        if not content["vehicles"]:
            raise InputError(f"{damaged}, and no flight can be read from it; copy it from the vehicle again")
        if path.is_file() and _is_fuller(path.read_bytes(), page):
            raise InputError(f"{damaged}, and {path} holds more than is left of it; to replace that, move it away")
        warn(f"warning: {damaged}, so the debrief may lack part of the flight")
    write_atomically(path, page)
    return path


def describe_flight(record: Record, tiles: TileFile | None = None, intact: Collection[Path] = ()) -> dict[str, Any]:
    """What `static/report.html` shows. `intact` are files of the record that are still being written."""
    mission, run = record.mission, record.folder.read_run()
    incident = IncidentLog(read_journal(record.folder), mission, run.utc_offset_s)
    replay, ground = Replay(record, run, incident), Ground(mission)
    picture, sorties = replay.picture, incident.sorties()
    setting = describe_setting(mission, ground, run, health_every_s=source_of(Health).record_every_s or 1)
    return {
        "mission": mission,
        "run": run,
        "setting": setting,
        "colours": {vehicle["name"]: vehicle["colour"] for vehicle in setting["vehicles"]},
        "outcome": describe_outcome(mission, picture, run.vehicles, len(sorties)),
        "sorties": sorties,
        "advice": picture.advice,
        "links": picture.finds.links,
        "damaged": sorted(path.name for path in record.torn if path not in intact)
        + [record.folder.incident_file.name] * bool(incident.journal.damaged_lines),
        "finds": picture.finds.ranked,
        "thumbnails": _best_thumbnails(picture.finds),
        "problems": _problems(picture.log),
        "log": sorted(picture.log, key=lambda line: line.at),
        "ground": ground,
        "figure": MapFigure(ground),
        "heat": assess(replay.belief, mission, picture.mission_s, PRINT_PIXELS, advise=False).heat,
        "tracks": picture.tracks,
        "clues": list(picture.clues.listed.values()),
        "tiles": tiles_under(mission, ground, tiles) if tiles else [],
        "credit": tiles.description["credit"] if tiles else "",
        "chart": Chart(replay.end_s),
        "progress": replay.progress,
        "vehicles": replay.tally.vehicles(),
        "round_colours": ROUND_COLOURS,
        "pairs": [
            (pair, Counter(kind for _, kind in rounds), round_strip(rounds, replay.end_s))
            for pair, rounds in replay.tally.rounds().items()
        ],
        "replay": replay.packed(setting=setting),
    }


def _is_fuller(old: bytes, new: bytes) -> bool:
    """By their replays, since a background map or a warning adds to a page's size and not to its flight."""
    old_size, new_size = (len(page.rpartition(b'id="content"')[2].partition(b"</")[0]) for page in (old, new))
    return old_size > new_size


def _problems(log: list[LogLine]) -> list[tuple[LogLine, int]]:
    """Each warning and error at its first time, with how often it came. Errors are the last to be left out."""
    lines = [line for line in log if line.is_fault]
    counts = Counter((line.vehicle, line.text) for line in lines)
    firsts = {(line.vehicle, line.text): line for line in reversed(lines)}
    worst = sorted(firsts.values(), key=lambda line: (-line.level, line.at))[:LISTED_PROBLEMS]
    return [(line, counts[line.vehicle, line.text]) for line in sorted(worst, key=lambda line: line.at)]


def _best_thumbnails(finds: FindList) -> dict[str, str]:
    images = {find.id: finds.finds[find.id].thumbnail_jpeg for find in finds.ranked}
    totals = accumulate(map(len, images.values()))
    return {
        name: data_address(image, "image/jpeg")
        for (name, image), total in zip(images.items(), totals, strict=True)
        if image and total <= THUMBNAILS_BYTES
    }
