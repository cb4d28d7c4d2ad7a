"""`uav-search rehearse`: the whole mission in one process, as fast as it will go."""

import argparse
import sys
import time
from functools import partial

from uav_search.cli.sortie import add_mission_arguments, chosen_mission, conclude, open_run_folder
from uav_search.cores import LEARNING_NODES
from uav_search.events.core import Event, Notice
from uav_search.formats.files import write_atomically
from uav_search.formats.incident.opening import remind
from uav_search.formats.logbook import Logbook
from uav_search.formats.progress import Progress
from uav_search.formats.run_folder import Run
from uav_search.formats.saved_state import encode_state, restore_state
from uav_search.signals import catch_stop_signals, stop_requested
from uav_search.sim.rehearsal import Rehearsal

FLUSH_EVERY_S = 1.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_mission_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    catch_stop_signals()
    mission = chosen_mission(arguments, simulated=True)
    progress = Progress(sys.stdout)

    def observe(vehicle: str, event: Event, time_s: float) -> None:
        logbook.add(vehicle, event, time_s)
        if type(event) is Notice:
            progress.notice(vehicle, event)

    started_s = time.time()
    started = Run(
        vehicles=tuple(mission.names), autopilot="rehearsal", started_unix_s=started_s, utc_offset_s=started_s
    )
    folder = open_run_folder(arguments, mission, started)
    started = folder.read_run()
    rehearsal = Rehearsal(mission, observe, started.earlier_sorties, started.earlier_s)
    logbook = Logbook(folder, mission, started, partial(progress.notice, "recorder"))
    for name, vehicle in rehearsal.vehicles.items():
        for node in LEARNING_NODES:
            if (file := folder.state_file(name, node)).exists():
                restore_state(file.read_bytes(), vehicle.cores[node], mission, rehearsal.now, started.started_unix_s)
            remind(vehicle.cores[node], name, folder, mission, started, rehearsal.now)

    flush_due_s = time.monotonic() + FLUSH_EVERY_S
    while not (rehearsal.over or stop_requested.is_set()):
        rehearsal.step()
        monotonic_s = time.monotonic()
        if progress.due(monotonic_s):
            progress.show(logbook.summary.progress_lines(), monotonic_s)
        if monotonic_s >= flush_due_s:
            flush_due_s = monotonic_s + FLUSH_EVERY_S
            logbook.flush()
    logbook.close()
    progress.clear()

    ended_unix_s = started.utc_offset_s + rehearsal.now.mission_s
    for name, vehicle in rehearsal.vehicles.items():
        for node in vehicle.cores.keys() & LEARNING_NODES:
            content = encode_state(vehicle.cores[node], mission, rehearsal.now, ended_unix_s)
            write_atomically(folder.state_file(name, node), content)
    print(f"Rehearsed {rehearsal.now.mission_s:.0f} s of flight in {time.time() - started_s:.1f} s.")
    return conclude(folder)
