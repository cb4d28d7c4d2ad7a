"""The run's folder behind the live page: what a restart reads, where late orders are saved, and the exports.

A run on this machine has a recorder. For a real fleet, `watch` is the recorder of a folder of its own.
"""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from uav_search.console.page import report_page
from uav_search.console.report import describe_flight, write_report
from uav_search.console.tiles import TileFile
from uav_search.errors import InputError
from uav_search.events.core import Event, Notice
from uav_search.formats.incident.journal import Journal
from uav_search.formats.incident.log import IncidentLog
from uav_search.formats.incident.opening import read_journal
from uav_search.formats.logbook import Logbook
from uav_search.formats.mission_file import dump_mission
from uav_search.formats.record import Record
from uav_search.formats.run_folder import Run, RunFolder, create_run_folder, hold_folder
from uav_search.mission.mission import Mission

DEBRIEF = "report.html"
EXPORTS = ("finds.gpx", "finds.kml", "finds.geojson", "coverage.geojson", "pod.tif", "segments.csv")
SAME_SEARCH_S = 12 * 3600.0


class Archive:
    def __init__(
        self, folder: RunFolder, tiles: TileFile | None = None, unix_s: Callable[[], float] = time.time
    ) -> None:
        self.folder = folder
        self.run = folder.read_run()
        self.mission = folder.read_mission()
        self._tiles = tiles
        self._unix_s = unix_s
        self._logbook: Logbook | None = None
        self._unwritten: deque[tuple[str, Event, float]] = deque()
        self._writing = threading.Lock()

    @property
    def mission_s(self) -> float:
        """Now, for a run in real time."""
        return self._unix_s() - self.run.utc_offset_s

    @property
    def record(self) -> Record:
        return Record(self.folder, self.mission, self.run.utc_offset_s)

    @property
    def is_replaced(self) -> bool:
        """A later run has taken the folder, or it has gone."""
        try:
            return self.folder.read_run() != self.run
        except InputError:
            return True

    def start_recording(self, warn: Callable[[Notice], Any]) -> None:
        """`warn` may be called on any thread."""
        self._logbook = Logbook(self.folder, self.mission, self.run, warn)

    def add(self, vehicle: str, event: Event) -> None:
        if self._logbook and vehicle in ("", *self.mission.names):
            self._unwritten.append((vehicle, event, self.mission_s))

    async def flush(self) -> None:
        """On a thread, so that a slow disk holds up neither the page nor a command."""
        await asyncio.to_thread(self._write, Logbook.flush)

    def close(self) -> None:
        self._write(Logbook.close)
        self._logbook = None

    def _write(self, finish: Callable[[Logbook], None]) -> None:
        with self._writing:
            if logbook := self._logbook:
                for _ in range(len(self._unwritten)):
                    logbook.add(*self._unwritten.popleft())
                finish(logbook)

    def amend(self, order: Event) -> None:
        """Add an order to a run that has ended, and write its results again."""
        with self._writing:
            if self.is_replaced:
                raise InputError(f"{self.folder.path} now holds another run, so nothing was saved")
            troubles: list[Notice] = []
            logbook = Logbook(self.folder, self.mission, self.run, troubles.append)
            # A simulation's clock may have run ahead of this machine's.
            logbook.add("", order, max(logbook.time_s, self.mission_s))
            logbook.close()
            if troubles:
                raise InputError(f"{self.folder.path} cannot be written to, so nothing was saved")
            write_report(self.folder.path, self._tiles, warn=lambda _: None)

    def files(self) -> list[str]:
        return [DEBRIEF, *(name for name in EXPORTS if self._logbook or (self.folder.path / name).is_file())]

    def read(self, name: str) -> bytes:
        """One of `files`. The debrief is made afresh, since the run may not have written it yet."""
        # A recording of our own has no end at which its results would be written.
        self._write(Logbook.flush if name == DEBRIEF else lambda logbook: logbook.conclude(self.mission_s))
        if name != DEBRIEF:
            return (self.folder.path / name).read_bytes()
        newest = max(self.folder.bag.glob("*.mcap"), key=os.path.getmtime, default=None)
        growing = [newest] if newest and self._logbook else []
        return report_page(describe_flight(self.record, self._tiles, growing)).encode(errors="replace")


def open_ground_folder(path: Path, mission: Mission, whatever_its_age: bool) -> RunFolder:
    """The folder in which `watch` records a real fleet. It carries on a search that is recent, or is asked for."""
    folder = RunFolder(path.resolve())
    if folder.run_file.is_file() and folder.read_run().simulated:
        raise InputError(f"{path} holds a simulation, whose looks and finds are made up; give another --out")
    written_s = max(map(os.path.getmtime, folder.bag.glob("*.mcap")), default=None)
    same_search = written_s is not None and (whatever_its_age or abs(time.time() - written_s) < SAME_SEARCH_S)
    whole_fleet = same_search and folder.read_run().vehicles == tuple(mission.names)
    if whole_fleet and folder.mission_file.read_text("utf-8") == dump_mission(mission, defaults=True):
        hold_folder(folder.path, "give another --out")
        return folder
    run = Run(vehicles=tuple(mission.names), autopilot="external", started_unix_s=time.time())
    journal = read_journal(folder) if same_search else Journal()
    IncidentLog(journal, mission, run.utc_offset_s).open(run.started_mission_s, simulated=False)
    return create_run_folder(path, mission, run, {} if same_search else None, journal.content())
