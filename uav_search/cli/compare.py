"""`uav-search compare`: planners side by side, on built-in worlds, recorded tracks or a mission."""

import argparse
import dataclasses
import re
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from uav_search.cli.study_options import add_study_arguments, number, seeds_of, whole_number, workers_of
from uav_search.cooperation.registry import make_strategy
from uav_search.errors import InputError, unknown_name
from uav_search.formats.mission_file import blaming, load_mission
from uav_search.formats.run_folder import keeping_earlier
from uav_search.geo.grid import Grid
from uav_search.mission.fleet_size import with_fleet_size
from uav_search.mission.mission import MAX_VEHICLES, Mission
from uav_search.planning.registry import OBJECTIVES, PATH_PLANNERS, check_planner, make_planner, planner_names
from uav_search.studies.comparison.cases import NAMED_WORLDS, Case, mission_scenario, peaked_prior, world_cases
from uav_search.studies.comparison.report import write_report
from uav_search.studies.comparison.trials import BEST_CELL, compare
from uav_search.studies.episode import Scenario
from uav_search.studies.output import make_folder
from uav_search.studies.sorties.report import compare_flights

MAX_WORLDS = 200
CELL_SEEDS = 50
DEFAULT_GRID = "10x10"
DEFAULT_WORLDS = {"contact": ["group", "switching", "evader"], "find": ["still", "wander"]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("mission", nargs="?", type=Path, metavar="MISSION", help="compare on this mission; other options override it")
    add("--flights", action="store_true", help="rehearse the mission with each planner, and score the camera's track")
    add(
        "--planners",
        nargs="+",
        metavar="NAME",
        help=f"of {', '.join(planner_names())}, {BEST_CELL} (default: all); with --flights also survey",
    )
    add("--worlds", nargs="+", metavar="WORLD", help=f"of {', '.join(NAMED_WORLDS)}, or GPX, KML, KMZ or CSV tracks")
    add("--objective", choices=OBJECTIVES, help="stay in contact (default), or find soon")
    add("--grid", metavar="ROWSxCOLS", help=f"without a mission (default {DEFAULT_GRID})")
    add("--prior", action="store_true", help="without a mission: draw targets from a peaked map that planners know")
    add("--slots", type=whole_number(1, 1_000_000), metavar="N", help=f"flight time (default {Scenario.slots})")
    add("--p-detect", type=number(0, 1), metavar="P", help=f"a look (default {Scenario.p_detect})")
    add("--p-false-alarm", type=number(0, 1), metavar="P", help=f"a look (default {Scenario.p_false_alarm})")
    add = parser.add_argument_group("several vehicles, which negotiate over a simulated radio").add_argument
    add("--vehicles", type=whole_number(1, MAX_VEHICLES), metavar="N", help="how many (default 1)")
    add("--always-on", action="store_true", help="never rest a sensor")
    add("--loss", type=number(0, 1), metavar="P", help="the chance that a packet is lost (default 0)")
    add("--delay", type=number(0, 3600), metavar="S", help="a packet's delay in seconds (default 0)")
    add("--range", type=number(1, 1e7), metavar="M", help="the radio's range in metres (default: unlimited)")
    add_study_arguments(parser, seeds=f"{CELL_SEEDS}, or 1 with --flights", least_seeds=1, most_seeds=100_000)


def run(arguments: argparse.Namespace) -> int:
    if arguments.flights:
        return _compare_flights(arguments)
    arguments.seeds = arguments.seeds or CELL_SEEDS
    if arguments.seeds < 2:
        raise InputError("--seeds: an interval needs 2 or more")
    known = [*planner_names(), BEST_CELL]
    planners = _listed(arguments.planners or known)
    for name in planners:
        if name not in known:
            advice = "; a mission file goes before --planners" if Path(name).is_file() else ""
            advice = "; it needs a mission and --flights" if name in PATH_PLANNERS else advice
            raise InputError(unknown_name("planner", name, known) + advice)
    mission = load_mission(arguments.mission) if arguments.mission else Mission()
    if arguments.vehicles and arguments.mission:
        mission = with_fleet_size(mission, arguments.vehicles)
    scenario = _scenario(arguments, mission)
    if arguments.mission and not arguments.worlds:
        cases = [Case(mission.name, scenario)]
    else:
        cases = world_cases(scenario, _listed(arguments.worlds or DEFAULT_WORLDS[scenario.objective]))
    if len(cases) > MAX_WORLDS:
        raise InputError(
            f"--worlds: {len(cases):,} tracks and worlds are more than the limit of {MAX_WORLDS}; export fewer trips"
        )
    mission = _with_fleet_options(arguments, mission, scenario.vehicles)
    # What a worker would refuse is refused now, before anything is written.
    for name in set(planners) - {BEST_CELL}:
        make_planner(name, scenario.grid, p_detect=scenario.p_detect, p_false_alarm=scenario.p_false_alarm)
    folder = make_folder(arguments.out, "compare")
    results = compare(cases, planners, seeds_of(arguments), mission, workers_of(arguments))
    with keeping_earlier(folder) as scratch:
        tables = write_report(scratch, results, seeds_of(arguments))
    print(tables)
    print(f"The tables, the plot and every trial are in {folder}")
    return 0


def _compare_flights(arguments: argparse.Namespace) -> int:
    if not arguments.mission:
        raise InputError("--flights needs a mission file; `uav-search plan` makes one")
    for key in ("worlds", "objective", "grid", "prior", "slots", "p_detect", "p_false_alarm"):
        if getattr(arguments, key) is not None and getattr(arguments, key) is not False:
            raise InputError(f"--flights flies the mission as it is, to find; leave out --{key.replace('_', '-')}")
    planners = _listed(arguments.planners or list(PATH_PLANNERS))
    for name in planners:
        check_planner(name)
    mission = load_mission(arguments.mission)
    mission = with_fleet_size(mission, arguments.vehicles or len(mission.vehicles))
    with blaming(arguments.mission):
        for name in mission.names:
            make_strategy(mission.strategy(name))
    mission = _with_fleet_options(arguments, mission, len(mission.vehicles))
    arguments.seeds = arguments.seeds or 1
    folder = make_folder(arguments.out, "compare")
    with keeping_earlier(folder) as scratch:
        print(compare_flights(mission, planners, seeds_of(arguments), workers_of(arguments), scratch))
    print(f"The curves, the table and the plot are in {folder}")
    return 0


def _listed(words: list[str]) -> list[str]:
    """Names may be set apart by spaces or by commas."""
    names = (name.strip() for word in words for name in ([word] if Path(word).is_file() else word.split(",")))
    return list(dict.fromkeys(filter(None, names))) or words


def _scenario(arguments: argparse.Namespace, mission: Mission) -> Scenario:
    if arguments.mission:
        if arguments.grid or arguments.prior:
            raise InputError("a mission has its own area and prior; leave out --grid and --prior, or the mission")
        with blaming(arguments.mission):
            for name in mission.names:
                make_strategy(mission.strategy(name))
            scenario = mission_scenario(mission)
    else:
        size = re.fullmatch(r"(\d{1,9})(?:[xX](\d{1,9}))?", arguments.grid or DEFAULT_GRID)
        if not size:
            raise InputError(f"--grid {arguments.grid!r} is not a size; write rows and columns, such as 12x20")
        grid = Grid(int(size[1]), int(size[2] or size[1]))
        scenario = Scenario(grid, prior=peaked_prior(grid) if arguments.prior else None)
    keys = ("objective", "slots", "p_detect", "p_false_alarm", "vehicles")
    return dataclasses.replace(scenario, **_given({key: getattr(arguments, key) for key in keys}))


def _with_fleet_options(arguments: argparse.Namespace, mission: Mission, fleet_size: int) -> Mission:
    changes = _given({"loss": arguments.loss, "delay_s": arguments.delay, "range_m": arguments.range})
    if fleet_size == 1 and (changes or arguments.always_on):
        raise InputError("--always-on, --loss, --delay and --range are about several vehicles; add --vehicles 2")
    simulation = replace(mission.simulation, radio=replace(mission.simulation.radio, **changes))
    if not arguments.always_on:
        return replace(mission, simulation=simulation)
    game = replace(mission.game, strategy="always-cooperate", payoffs="paper", saving=None)
    vehicles = tuple(replace(vehicle, strategy=None) for vehicle in mission.vehicles)
    return replace(mission, simulation=simulation, game=game, vehicles=vehicles)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
