"""`uav-search watch`: the live map of a run on this machine, or of a real fleet."""

import argparse
import asyncio
import os
import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from zlib import crc32

from uav_search.cli.page_options import DEFAULT_HOST, DEFAULT_PORT, add_page_arguments, check_page_arguments
from uav_search.console.access import load_token
from uav_search.console.archive import Archive, open_ground_folder
from uav_search.console.listening import listen, offer_to_make_way
from uav_search.console.report import write_report
from uav_search.console.server import serving
from uav_search.console.station import GroundStation
from uav_search.console.tiles import TileFile, open_tiles
from uav_search.errors import InputError
from uav_search.formats.mission_file import load_mission
from uav_search.formats.run_folder import Run, RunFolder
from uav_search.mission.mission import Mission
from uav_search.nodes.local_runs import local_runs
from uav_search.signals import catch_stop_signals, stop_requested

LOOK_EVERY_S = 1.0
RECORDER_RESTART_S = 3.0  # a run whose recorder is gone for longer has ended
RUN_STOPS_S = 20.0
LINGER_S = 600.0  # after the last page has closed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("mission", nargs="?", type=Path, metavar="MISSION", help="the fleet's mission file (default: the run here)")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--run-folder", type=Path, metavar="DIR", help="watch this run on this machine, live or ended")
    source.add_argument("--real", action="store_true", help="watch the real fleet even if MISSION is simulated here")
    add("--out", type=Path, metavar="DIR", help="where to record a real fleet, or the search there to carry on")
    add_page_arguments(parser)
    # `run --watch` starts the first, which leaves its socket to the second when the run ends.
    add("--of-run", action="store_true", help=argparse.SUPPRESS)
    add("--linger-on", type=int, help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    catch_stop_signals()
    options = check_page_arguments(arguments)
    if (arguments.real or arguments.out) and (arguments.run_folder or not arguments.mission):
        raise InputError(f"{'--real' if arguments.real else '--out'} needs the mission file that the fleet flies")
    mission = load_mission(arguments.mission) if arguments.mission and not arguments.run_folder else None
    folder = RunFolder(arguments.run_folder.resolve()) if arguments.run_folder else None
    if not (folder or arguments.real or arguments.out):
        folder = _run_here(mission) if mission else _await_run_here()
    if not (folder or mission):
        return 0
    environment = dict(os.environ)
    watch = _Watch(arguments, mission, folder)
    with watch.listener:
        station = asyncio.run(watch.serve())
        if arguments.of_run and stop_requested.is_set() and station.asked_s is not None:
            _leave_page_up(watch, options, environment)
    if not stop_requested.is_set() and arguments.linger_on is None:
        # The middleware reads its settings once in a process.
        os.execve(sys.executable, sys.orig_argv, environment)
    return 0


class _Watch:
    def __init__(self, arguments: argparse.Namespace, mission: Mission | None, folder: RunFolder | None) -> None:
        self._arguments, self._mission = arguments, mission
        self._real = folder is None
        self._lingering = arguments.linger_on is not None
        self._host = DEFAULT_HOST if arguments.host is None else arguments.host
        self._tiles = open_tiles(arguments.tiles) if arguments.tiles else None
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "uav_search"
        if folder:
            folder.read_run()  # a wrong folder is named before anything else is done
        self._token = load_token(state / "console-token")
        if self._lingering:
            self.listener = socket.socket(fileno=arguments.linger_on)
            offer_to_make_way(self.listener, state)
        else:
            self.listener = listen(self._host, DEFAULT_PORT if arguments.port is None else arguments.port, state)
        if folder is None:
            assert mission
            name = f"{arguments.mission.stem}-{crc32(bytes(arguments.mission.resolve())):08x}"
            folder = open_ground_folder(arguments.out or state / "searches" / name, mission, bool(arguments.out))
        self._carried_tiles = self._tiles if isinstance(self._tiles, TileFile) else None
        self.archive = Archive(folder, self._carried_tiles)
        self._tls, self._fingerprint = None, ""
        if not (self.archive.run.simulated or ip_address(self.listener.getsockname()[0]).is_loopback):
            from uav_search.console.certificate import load_certificate

            self._tls, self._fingerprint = load_certificate(state / "console-certificate.pem")

    async def serve(self) -> GroundStation:
        """Until a stop is requested, or there is a later run to show."""
        deadline_s = time.monotonic() + RUN_STOPS_S
        while self._lingering and self._is_running() and time.monotonic() < deadline_s:
            await asyncio.sleep(0.1)
        async with AsyncExitStack() as stack:
            if self._real or self._arguments.of_run or (self._is_running() and not self._lingering):
                station = await stack.enter_async_context(self._on_the_graph())
            else:
                station = GroundStation(self.archive, None)
                await station.catch_up(self.archive.mission_s)
            await stack.enter_async_context(
                serving(station, self._token, self._host, self.listener, self._tiles, self._tls)
            )
            if self._arguments.cot:
                from uav_search.console.cot import send_cot

                stack.callback(asyncio.create_task(send_cot(station, self._arguments.cot)).cancel)
            self._introduce()
            started_s = running_s = time.monotonic()
            while not await asyncio.to_thread(stop_requested.wait, LOOK_EVERY_S):
                await self.archive.flush()
                if self._real:
                    continue
                if await asyncio.to_thread(self._is_running):
                    running_s = time.monotonic()
                elif not station.ended and time.monotonic() - running_s > RECORDER_RESTART_S:
                    station.end()
                idle = self._lingering and time.monotonic() - (station.asked_s or started_s) > LINGER_S
                if idle or await asyncio.to_thread(self._is_outdated, station):
                    break
        return station

    @asynccontextmanager
    async def _on_the_graph(self) -> AsyncIterator[GroundStation]:
        archive = self.archive
        # Imported here so that --help, and a run that has ended, need no ROS.
        from uav_search.nodes.watch import joined_fleet

        async with joined_fleet(archive, self._real) as station:
            if self._real:
                loop, alert = asyncio.get_running_loop(), station.picture.alert
                archive.start_recording(lambda said: loop.call_soon_threadsafe(alert, "disk", said.level, said.text))
            try:
                yield station
            finally:
                archive.close()
        if self._real and station.picture.flights:
            with suppress(InputError, OSError):
                print(f"Debrief: {write_report(archive.folder.path, self._carried_tiles)}")

    def _introduce(self) -> None:
        what = "the simulation" if self.archive.run.simulated else "the real fleet"
        host = socket.gethostname() if self._host in ("", "0.0.0.0", "::") else self._host
        address = f"{f'[{host}]' if ':' in host else host}:{self.listener.getsockname()[1]}"
        if self._real:
            print(f"Recording in {self.archive.folder.path}")
        if self._tls:
            print(f"A browser warns once of the page's certificate. Check that its SHA-256 is {self._fingerprint}")
        print(f"Live map of {what}: {'https' if self._tls else 'http'}://{address}/#token={self._token}", flush=True)

    def _is_running(self) -> bool:
        return self.archive.run in local_runs().values()

    def _is_outdated(self, station: GroundStation) -> bool:
        """A later run uses the same topics, and must not be drawn into this one's picture."""
        if self.archive.is_replaced or (station.ended and self._is_running()):
            return True
        runs = {} if self._arguments.run_folder else _runs_here(self._mission)
        return bool(runs) and self.archive.run not in runs.values()


def _leave_page_up(watch: _Watch, options: tuple[str, ...], environment: dict[str, str]) -> None:
    """The run's own processes all stop with it, so another takes over the socket. No request is refused meanwhile."""
    number, folder = watch.listener.fileno(), watch.archive.folder.path
    command = [sys.executable, "-m", "uav_search", "watch", f"--run-folder={folder}", f"--linger-on={number}", *options]
    quiet = subprocess.DEVNULL
    subprocess.Popen(
        command, env=environment, pass_fds=[number], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )
    with suppress(OSError):
        print(f"The live map stays up until {LINGER_S / 60:.0f} minutes after its last page is closed.", flush=True)


def _runs_here(mission: Mission | None) -> dict[RunFolder, Run]:
    """Any run, or the simulations of this mission's area."""
    return {
        folder: started
        for folder, started in local_runs().items()
        if mission is None or (started.simulated and folder.read_mission().site.fingerprint == mission.site.fingerprint)
    }


def _run_here(mission: Mission | None) -> RunFolder | None:
    folders = list(_runs_here(mission))
    if len(folders) > 1:
        paths = ", ".join(str(folder.path) for folder in folders)
        raise InputError(f"several runs are in progress; choose one of {paths} with --run-folder")
    return folders[0] if folders else None


def _await_run_here() -> RunFolder | None:
    if not (folder := _run_here(None)):
        print("Waiting for a run on this machine. For a real fleet, give its mission file.", flush=True)
    while not (folder or stop_requested.wait(LOOK_EVERY_S)):
        folder = _run_here(None)
    return folder
