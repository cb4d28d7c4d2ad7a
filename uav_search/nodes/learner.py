"""The planner and negotiator nodes."""

from uav_search.cores import make_core
from uav_search.formats.run_folder import Run, RunFolder
from uav_search.nodes.host import Host
from uav_search.nodes.shell import Shell
from uav_search.nodes.watchdog import CHECK_EVERY_S, Watchdog


def serve(shell: Shell, folder: RunFolder, run: Run) -> None:
    name = shell.name
    host = Host(shell, make_core(name, shell.mission, shell.vehicle), folder, run)
    if (name, shell.vehicle) == ("planner", run.vehicles[0]):
        watchdog = Watchdog(folder, name)
        # The restarted recorder finds the notice in the topic's history.
        shell.every(CHECK_EVERY_S, lambda: host.emit(notice for _, notice in watchdog.check(shell.now().mission_s)))
    shell.spin()
    host.close()
