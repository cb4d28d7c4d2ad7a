"""What `run`, `rehearse` and the launch file share: their options, the checks before, and the words after."""

import argparse
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from uav_search.belief.orders import clue_doubt
from uav_search.cli.resume import LATEST, carry_over, earlier_run
from uav_search.cooperation.registry import strategy_names
from uav_search.errors import InputError, SettingError, unknown_name
from uav_search.exits import FAILED
from uav_search.formats.incident.journal import Journal
from uav_search.formats.incident.log import IncidentLog, last_unix_s
from uav_search.formats.logbook import Logbook
from uav_search.formats.mission_file import DEFAULT_MISSION, blaming, load_mission
from uav_search.formats.progress import printable
from uav_search.formats.run_folder import Run, RunFolder, create_run_folder
from uav_search.formats.settings_reader import read_value
from uav_search.formats.summary import closing_lines
from uav_search.mission.base import blaming_key
from uav_search.mission.fleet_size import with_fleet_size
from uav_search.mission.mission import Mission
from uav_search.mission.site_checks import check_site
from uav_search.planning.registry import check_planner
from uav_search.sim.targets import world_options

BATTERY_SWAP_S = 120.0  # the least time between two simulated sorties


def add_mission_arguments(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    add = parser.add_argument
    return [
        add("mission", nargs="?", type=Path, metavar="MISSION", help="the mission file (default: the papers' mission)"),
        add("--planner", metavar="NAME", help="adaptive, c-exp3, lawnmower or another, in place of the mission's"),
        add("--vehicles", type=int, metavar="N", help="keep the first N vehicles, or add simulated ones"),
        add("--seed", type=int, help="in place of the mission's"),
        add("--duration", type=float, metavar="SECONDS", help="of search, in mission time"),
        add("--out", type=Path, metavar="DIR", help="the folder for the results (default: a new one in runs/)"),
        add(
            "--resume",
            nargs="?",
            const=LATEST,
            metavar="DIR",
            help="carry on an earlier run's search; without DIR, the run in --out or the latest in runs/",
        ),
    ]


def chosen_mission(arguments: argparse.Namespace, simulated: bool) -> Mission:
    """The mission file with the options applied, checked as far as is possible before anything starts."""
    mission = load_mission(arguments.mission)
    changes: dict[str, Any] = {}
    if arguments.seed is not None:
        changes["seed"] = read_value(Mission, "seed", arguments.seed, "--seed")
    if arguments.duration is not None:
        changes["duration_s"] = read_value(Mission, "duration_s", arguments.duration, "--duration")
    if arguments.planner is not None:
        check_planner(arguments.planner)
        changes["planner"] = replace(mission.planner, name=arguments.planner)
    if changes:
        mission = replace(mission, **changes)
    if arguments.vehicles not in (None, len(mission.vehicles)):
        if not simulated and arguments.vehicles > len(mission.vehicles):
            raise InputError("--vehicles cannot add real vehicles; list them in the mission file")
        mission = with_fleet_size(mission, arguments.vehicles)
        check_site(mission.site)
    with blaming(arguments.mission or DEFAULT_MISSION):
        _check_names(mission)
        if simulated:
            world_options(mission)
    return mission


def open_run_folder(arguments: argparse.Namespace, mission: Mission, run: Run) -> RunFolder:
    """The folder's `run.json` has the last word on the clock: a simulation carries on from where its log ends."""
    journal, learned = carry_over(earlier_run(arguments), mission, run) if arguments.resume else (Journal(), None)
    if run.simulated and (ahead_s := last_unix_s(journal) + BATTERY_SWAP_S - run.started_unix_s) > 0:
        run = replace(run, started_unix_s=run.started_unix_s + ahead_s, utc_offset_s=run.utc_offset_s + ahead_s)
    log = IncidentLog(journal, mission, run.utc_offset_s)
    log.open(run.started_mission_s, run.simulated)
    earlier_s = round(max(run.started_mission_s - log.began_s, 0.0), 3)
    run = replace(run, earlier_sorties=len(log.sorties()), earlier_s=earlier_s)
    for index, clue in enumerate(mission.site.clues):
        if doubt := clue_doubt(mission.site, clue):
            print(f"warning: prior.last_known[{index}]: {doubt}")
    folder = create_run_folder(arguments.out, mission, run, learned, journal.content())
    # However early the run is interrupted, there is a summary.
    Logbook(folder, mission, run, print).close()
    return folder


def conclude(folder: RunFolder) -> int:
    """Write the debrief, print the summary, and give the exit status."""
    from uav_search.console.report import write_report

    summary = json.loads(folder.summary_file.read_bytes())
    try:
        debrief = f"Debrief: {write_report(folder.path)}"
    except (InputError, OSError) as error:
        debrief = f"No debrief: {error}"
    # A terminal that has gone changes neither the results nor the status.
    with suppress(OSError):
        print(*map(printable, closing_lines(summary)), debrief, f"Results: {folder.path}", sep="\n", flush=True)
    return 0 if summary["outcome"] == "done" else FAILED


def _check_names(mission: Mission) -> None:
    with blaming_key("planner.name"):
        check_planner(mission.planner.name)
    strategies = {f"vehicles[{index}].strategy": vehicle.strategy for index, vehicle in enumerate(mission.vehicles)}
    for key, name in {"game.strategy": mission.game.strategy, **strategies}.items():
        if name not in (None, *strategy_names()):
            raise SettingError(key, unknown_name("strategy", name, strategy_names()))
