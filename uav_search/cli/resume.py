"""`--resume`: what a new run takes over from an earlier one, and what it says about the differences."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from uav_search.belief.clues import mission_clues
from uav_search.cores import LEARNING_NODES, make_core
from uav_search.errors import InputError
from uav_search.events.core import Now
from uav_search.formats.incident.journal import Journal
from uav_search.formats.incident.log import IncidentLog, last_opening
from uav_search.formats.incident.opening import read_journal
from uav_search.formats.progress import printable
from uav_search.formats.run_folder import DEFAULT_PARENT, Learned, Run, RunFolder
from uav_search.formats.saved_state import restore_state
from uav_search.mission.mission import Mission

LATEST = "latest"
LONGEST_VALUE = 40  # characters; a longer one is said to have changed, and not shown


def earlier_run(arguments: argparse.Namespace) -> RunFolder:
    if arguments.resume != LATEST:
        return RunFolder(Path(arguments.resume))
    if arguments.out and RunFolder(arguments.out).holds_a_search:
        return RunFolder(arguments.out)
    if files := [*DEFAULT_PARENT.glob("*/incident.jsonl"), *DEFAULT_PARENT.glob("*/state/*.state")]:
        latest = max(files, key=lambda file: file.stat().st_mtime)
        return RunFolder(DEFAULT_PARENT / latest.relative_to(DEFAULT_PARENT).parts[0])
    raise InputError(f"there is no earlier run in {arguments.out or DEFAULT_PARENT}; give --resume its folder")


def carry_over(earlier: RunFolder, mission: Mission, run: Run) -> tuple[Journal, Learned]:
    """The earlier run's incident log, and those of its saved states that still fit. Its files are only read."""
    if not earlier.holds_a_search:
        raise InputError(f"{earlier.path} holds no search to resume; give the folder that `run` or `rehearse` wrote")
    journal = read_journal(earlier)
    opening = last_opening(journal)
    was_simulated = opening.simulated if opening else earlier.run_file.exists() and earlier.read_run().simulated
    if was_simulated and not run.simulated:
        raise InputError(
            f"{earlier.path} is a simulation, whose looks and finds are made up; give --resume the folder of a real "
            "flight, or leave it out"
        )
    sorties = len(IncidentLog(journal, mission, 0.0).sorties())
    lines = [f"Resuming the search in {earlier.path}, after {sorties} sortie{'s' * (sorties != 1)}."]
    if journal.damaged_lines:
        lines.append(
            f"  {earlier.incident_file} is damaged: {journal.damaged_lines} line(s) are lost, and the rest count"
        )
    if opening:
        lines += [f"  {change}" for change in _changes(opening.mission, mission)]
    learned = {}
    for vehicle in run.vehicles:
        for node in LEARNING_NODES:
            if (file := earlier.state_file(vehicle, node)).is_file():
                try:
                    content = file.read_bytes()
                    restore_state(content, make_core(node, mission, vehicle), mission, Now(0.0, 0.0), time.time())
                    learned[vehicle, node] = content
                except (InputError, OSError) as error:
                    lines.append(f"  {file.name} {error}, so that node starts from the incident log")
    print(*map(printable, lines), sep="\n")
    return journal, learned


def _changes(before: dict[str, Any], mission: Mission) -> Iterator[str]:
    after = msgspec.json.decode(msgspec.json.encode(mission))
    clues_before, clues_after = (each.get("prior", {}).pop("last_known", []) for each in (before, after))
    for index, (clue, known) in enumerate(zip(mission_clues(mission), clues_after, strict=True)):
        if known not in clues_before:
            yield f"new clue: prior.last_known[{index}], at {mission.site.frame.describe(clue.east_m, clue.north_m)}"
    if gone := sum(known not in clues_after for known in clues_before):
        yield f"withdrawn: {gone} clue{'s' * (gone > 1)} no longer in the mission"
    for each in (before, after):
        each.get("simulation", {}).pop("speed", None)
    yield from _differences("", before, after)


def _differences(key: str, before: Any, after: Any) -> Iterator[str]:
    if before == after:
        return
    if all(isinstance(value, dict | None) for value in (before, after)):
        before, after = before or {}, after or {}
        for name in {**before, **after}:
            yield from _differences(f"{key}.{name}".lstrip("."), before.get(name), after.get(name))
    elif key == "vehicles" and before and after:
        yield f"changed: vehicles, now {', '.join(vehicle['name'] for vehicle in after)}"
    else:
        old, new = ("the default" if value is None else str(value) for value in (before, after))
        yield f"changed: {key}" + f", from {old} to {new}" * (max(len(old), len(new)) <= LONGEST_VALUE)
