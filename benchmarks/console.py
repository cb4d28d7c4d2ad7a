"""How far the live page is behind eight vehicles, and what a report of six sorties costs."""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import time
from bisect import bisect_right
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from msgspec.structs import replace

from uav_search.events.vehicle import Pose
from uav_search.formats.incident.journal import Journal
from uav_search.formats.incident.log import IncidentLog
from uav_search.formats.incident.opening import merge_journals, read_incident
from uav_search.formats.mission_file import dump_mission
from uav_search.formats.run_folder import RunFolder
from uav_search.formats.settings_reader import read_settings
from uav_search.mission.mission import Mission
from uav_search.nodes.network import simulation_environment
from uav_search.sim.rehearsal import Rehearsal

UAV_SEARCH = (sys.executable, "-m", "uav_search")
SORTIES = 6
SORTIE_EVERY_S = 1800.0
CLIMB_S = 60.0
SETTLING_S = 5.0  # for ROS discovery
# Notes, whenever the browser is about to paint, where the page has each vehicle.
SAMPLER = """() => {
  window.samples = [];
  const sample = () => {
    for (const [name, pose] of live.view.scene.section("pose")) samples.push([Date.now() / 1000, name, ...pose.point]);
    setTimeout(() => requestAnimationFrame(sample), 50);
  };
  sample();
}"""


def mission_of(side, duration_s, **more):
    settings = {
        "duration_s": duration_s,
        "area": {"rows": side, "cols": side},
        "vehicles": [{"name": f"uav{number}"} for number in range(1, 9)],
        "flight": {"endurance_s": 10_000},
    }
    return read_settings(Mission, settings | more, Path())


def lags_s(side, duration_s, folder):
    """Plays a rehearsal onto the real topics in real time, through `uav-search watch`, into Chromium."""
    from playwright.sync_api import sync_playwright

    from uav_search.nodes.shell import Shell

    mission, events = mission_of(side, 3600), []
    rehearsal = Rehearsal(mission, lambda *heard: heard[2] > CLIMB_S and events.append(heard))
    while rehearsal.now.mission_s < CLIMB_S + SETTLING_S + duration_s:
        rehearsal.step()
    (folder / "mission.yaml").write_text(dump_mission(mission))
    os.environ.update(simulation_environment(), XDG_STATE_HOME=str(folder))
    shell = Shell("fleet", mission)
    for vehicle, kind in {(vehicle, type(event)) for vehicle, event, _ in events}:
        shell.advertise([kind], vehicle)
    published = defaultdict(list)
    command = [*UAV_SEARCH, "watch", folder / "mission.yaml", "--real", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch, sync_playwright() as driver:
        try:
            flags = [
                "--disable-gpu",
                "--disable-background-networking",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ]
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(next(line for line in watch.stdout if "Live map" in line).split()[-1])
            page.wait_for_selector(".vehicle")
            page.evaluate(SAMPLER)
            start_s = time.time()
            for vehicle, event, time_s in events:
                time.sleep(max(0.0, start_s + time_s - CLIMB_S - time.time()))
                if isinstance(event, Pose):
                    published[vehicle, round(event.position_m[0], 1), round(event.position_m[1], 1)].append(time.time())
                shell.publish(event, vehicle)
            end_s = time.time()
            samples = page.evaluate("samples")
        finally:
            watch.terminate()
    shell.close()
    lags = []
    for shown_s, *key in samples:
        if start_s + SETTLING_S <= shown_s <= end_s:
            times_s = published[tuple(key)]
            lags.append(shown_s - times_s[bisect_right(times_s, shown_s + 0.001) - 1])
    assert {name for _, name, *_ in samples} == set(mission.names)
    return lags


def rehearse_sortie(folder, duration_s):
    """One battery over 9 km², after a walker whose clue makes the belief move."""
    clue = {"place": {"east_m": 1200, "north_m": 900}, "radius_m": 200, "age_s": 1800, "speed_mps": 0.3}
    mission = mission_of(100, duration_s, prior={"last_known": [clue]}, planner={"name": "survey", "objective": "find"})
    (folder / "mission.yaml").write_text(dump_mission(mission))
    command = [*UAV_SEARCH, "rehearse", folder / "mission.yaml", "--out", folder / "one"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder / "one"


def after_earlier_sorties(one):
    """A copy whose log also holds five earlier sorties: this one's sweeps, each time earlier and further east."""
    folder = RunFolder(shutil.copytree(one, one.with_name("sixth")))
    flown = read_incident(folder)
    log = IncidentLog(Journal(), flown.mission, folder.read_run().utc_offset_s)
    log.open(-(SORTIES - 1) * SORTIE_EVERY_S, simulated=True)
    for back in range(1, SORTIES):
        for sweep in flown.sweeps():
            views = tuple((view[0], (view[1] + 470 * back) % 3000, *view[2:]) for view in sweep.views)
            time_s, sequence = sweep.time_s - back * SORTIE_EVERY_S, sweep.sequence + back * 10**9
            log.add("", replace(sweep, time_s=time_s, sequence=sequence, views=views), time_s)
    merge_journals(log.journal, [folder])
    folder.incident_file.write_bytes(log.journal.content())
    return folder.path


def with_every_record(sixth):
    """A copy whose record is six sorties long, as a real fleet's `watch` keeps it."""
    joined = shutil.copytree(sixth, sixth.with_name("joined"))
    for number in range(1, SORTIES):
        shutil.copy(joined / "record/record_0.mcap", joined / f"record/record_{number}.mcap")
    return joined


def measure_report(folder, what):
    """The whole command, imports included."""
    before, started_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([*UAV_SEARCH, "report", folder], check=True, stdout=subprocess.DEVNULL)
    wall_s, after = time.perf_counter() - started_s, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    size_mb = (folder / "report.html").stat().st_size / 1e6
    print(f"report of {what}: {wall_s:.1f} s ({cpu_s:.1f} s of processor time), {size_mb:.2f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="shorter flights")
    parser.add_argument("--only", choices=["live", "report"])
    arguments = parser.parse_args()
    for side in () if arguments.only == "report" else (32, 100):
        with TemporaryDirectory() as folder:
            lags = lags_s(side, 10 if arguments.quick else 45, Path(folder))
        median_s, high_s, worst_s = np.percentile(lags, [50, 99, 100])
        print(
            f"live page, {side} x {side} cells: {median_s:.2f} s behind, 99th percentile {high_s:.2f} s, "
            f"worst {worst_s:.2f} s"
        )
    if arguments.only != "live":
        with TemporaryDirectory() as folder:
            one = rehearse_sortie(Path(folder), 60 if arguments.quick else 900)
            measure_report(one, "one sortie")
            measure_report(sixth := after_earlier_sorties(one), "the sixth sortie")
            measure_report(with_every_record(sixth), "six sorties in one record")


if __name__ == "__main__":
    main()
