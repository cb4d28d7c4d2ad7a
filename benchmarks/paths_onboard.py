"""The yardstick sortie on the real ROS graph, in real time: what it costs on board, and how it scores on PX4."""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.onboard import RELAY_PORT, cpu_s, four_nodes, pss_mb, started, timing_setpoints, vehicles_in, wait_until
from benchmarks.paths import MADE_UP, shares
from benchmarks.yardstick import DISC, Sortie
from uav_search.events.paths import Path as FlightPath
from uav_search.events.paths import PathProgress
from uav_search.events.vehicle import Command, FlightStatus, Phase, Pose
from uav_search.formats.mission_file import dump_mission
from uav_search.formats.record import read_record
from uav_search.nodes.commands import Commands
from uav_search.nodes.network import simulation_environment
from uav_search.nodes.shell import Shell
from uav_search.studies.sorties.flight import fly
from uav_search.studies.sorties.score import level_poses


def on_board(sortie, folder, duration_s):
    """From take-off, so that the planner's busiest minute counts."""
    vehicle = replace(sortie.mission.vehicles[0], address=f"udpin:127.0.0.1:{RELAY_PORT}")
    # With an external autopilot a camera needs real images, so a square of the same swath stands in for it.
    sensor = replace(sortie.mission.sensor, camera=None, footprint_m=sortie.swaths_m[0])
    mission, file, out = (
        replace(sortie.mission, vehicles=(vehicle,), sensor=sensor),
        folder / "mission.yaml",
        folder / "run",
    )
    file.write_text(dump_mission(mission))
    reported_s, planned_s = [], []
    with ExitStack() as stack:
        setpoints_s = stack.enter_context(timing_setpoints())
        stack.enter_context(started("-m", "uav_search.sim.autopilot", file))
        graph = stack.enter_context(started("-m", "uav_search", "run", file, "--autopilot", "external", "--out", out))
        shell = Shell("benchmark", mission, "uav1")
        stack.callback(shell.close)
        commands = Commands(shell)
        shell.subscribe(PathProgress, lambda progress: reported_s.append(progress.time_s))
        shell.subscribe(FlightPath, lambda _: planned_s.append(time.time()))
        wait_until(lambda: "operator's start" in vehicles_in(out)["uav1"]["reason"], shell.spin_for)
        stack.enter_context(started("-m", "uav_search.nodes", "world", out, "sim"))
        nodes = four_nodes(graph)
        first_s, first_cpu_s = time.time(), cpu_s(nodes)
        commands.send(Command.START, ["uav1"], lambda _: None)
        shell.spin(lambda: time.time() > first_s + duration_s)
        share, memory_mb = (cpu_s(nodes) - first_cpu_s) / (time.time() - first_s), pss_mb(nodes)
        gaps_ms = 1000 * np.diff([time_s for time_s in setpoints_s if time_s > reported_s[0]])
    print(f"first path: {planned_s[0] - reported_s[0]:.2f} s after flight's first report")
    print(f"four nodes over the first {duration_s:.0f} s: {share:.1%} of a core, {memory_mb:.0f} MB PSS")
    print(
        "gap between setpoints: median {:.0f}, p99 {:.0f}, worst {:.0f} ms".format(
            *np.percentile(gaps_ms, [50, 99, 100])
        )
    )


def on_px4(sortie, folder, px4_dir, link):
    file, out = folder / "mission.yaml", folder / "run"
    file.write_text(dump_mission(sortie.mission))
    options = "--autopilot", "sitl", "--px4-dir", px4_dir, "--link", link, "--start", "--out", out
    with started("-m", "uav_search", "run", file, *options) as graph:
        graph.wait()
    events = [event for _, _, event in read_record(out).events()]
    searching_s = [each.time_s for each in events if isinstance(each, FlightStatus) and each.phase is Phase.SEARCHING]
    poses = [each for each in events if isinstance(each, Pose) and searching_s[0] <= each.time_s <= searching_s[-1]]
    x, y, z, w = np.transpose([pose.orientation for pose in poses])
    time_s = np.array([pose.time_s for pose in poses]) - searching_s[0]
    yaw_rad = np.arctan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z))
    flights = {f"PX4 over {link}": [level_poses(time_s, np.array([pose.position_m for pose in poses]), yaw_rad)]}
    print(f"{vehicles_in(out)['uav1']['phase']}: {vehicles_in(out)['uav1']['reason']}")
    for name, flight in (flights | {"rehearsal": fly(sortie.mission)}).items():
        print(f"{name}: {shares(sortie.found(flight) / sortie.ceiling())} % of the ceiling at 5 / 10 / 20 min")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map", type=Path, metavar="NPY", help="default: a bell")
    parser.add_argument("--px4-dir", type=Path, help="fly the whole sortie on PX4 SITL instead")
    parser.add_argument("--link", choices=["mavlink", "dds"], default="mavlink")
    parser.add_argument("--out", type=Path, help="keep the run in this folder")
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    sortie = Sortie(np.load(arguments.map).astype(float) * DISC if arguments.map else MADE_UP["bell"])
    with tempfile.TemporaryDirectory() as name:
        (folder := arguments.out or Path(name)).mkdir(exist_ok=True)
        if arguments.px4_dir:
            on_px4(sortie, folder, arguments.px4_dir, arguments.link)
        else:
            os.environ.update(simulation_environment())
            on_board(sortie, folder, 40 if arguments.quick else 180)


if __name__ == "__main__":
    main()
