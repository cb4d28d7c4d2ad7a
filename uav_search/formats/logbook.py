"""Everything a run leaves on disk, kept up to date as events arrive. A full disk never raises from here."""

import errno
import math
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from uav_search.events.core import Event, Health, Level, Notice
from uav_search.events.display import AreaShown
from uav_search.events.fleet import SharedLooks, SharedSightings
from uav_search.events.search import Verdict
from uav_search.events.sensing import Find, Finds
from uav_search.events.sweeps import SharedSweeps
from uav_search.formats.files import write_atomically
from uav_search.formats.finds import write_finds
from uav_search.formats.incident.log import IncidentLog, judged
from uav_search.formats.incident.opening import read_journal
from uav_search.formats.incident.results import write_results
from uav_search.formats.record import Record, RecordWriter
from uav_search.formats.run_folder import Run, RunFolder
from uav_search.formats.summary import Summary
from uav_search.mission.mission import Mission
from uav_search.mission.simulation import FaultKind

RETRY_EVERY_S = 10.0
# Held while recording and let go when the disk fills, so that the finds, the summary and the state still fit.
RESERVE_BYTES = 4_000_000
_RELAYED = (SharedLooks, SharedSightings, SharedSweeps)


class Logbook:
    def __init__(self, folder: RunFolder, mission: Mission, run: Run, warn: Callable[[Notice], None]) -> None:
        self.summary = Summary(mission, run.vehicles)
        self._folder = folder
        self._mission = mission
        self._run = run
        self._warn = warn
        self._has_all_looks = len(run.vehicles) == len(mission.vehicles)
        self.incident = IncidentLog(read_journal(folder), mission, run.utc_offset_s)
        self._gather_finds()
        self._results = _results_so_far(folder)
        self._record: RecordWriter | None = None
        self._trouble = ""
        self._failed_s = -math.inf
        self.time_s = run.started_mission_s
        faults = mission.simulation.faults if run.simulated else ()
        self._disk_faults = [fault for fault in faults if fault.kind is FaultKind.DISK_FULL]
        # A restarted recorder picks up the counts from what it had recorded.
        self.earlier_notices: set[tuple[str, Notice]] = set()
        for self.time_s, vehicle, event in Record(folder, mission, run.utc_offset_s).events():
            self.summary.add(vehicle, event)
            if isinstance(event, Notice):
                self.earlier_notices.add((vehicle, event))

    @property
    def finds(self) -> list[Find]:
        return judged(self._finds.finds, self._verdicts)

    def add(self, vehicle: str, event: Event, time_s: float) -> None:
        self.time_s = time_s
        self._count(vehicle, event)
        if 0.0 <= time_s - self._failed_s < RETRY_EVERY_S or (self._has_all_looks and type(event) in _RELAYED):
            return
        try:
            if self._record is None:
                self._require_space()
                self._hold_reserve()
                self._record = RecordWriter(self._folder, self._mission)
                self._record.write("", AreaShown(time_s), time_s)
            self._record.write(vehicle, event, time_s)
        except OSError as error:
            self._fail(error)

    def flush(self) -> None:
        """Make all that was added so far survive a power cut."""
        if self._record is None:
            with suppress(OSError):
                self._write_results()
            return
        try:
            self._require_space()
            self._record.flush()
            self._write_results()
        except OSError as error:
            self._fail(error)
        else:
            if self._trouble:
                self._trouble = ""
                self._warn(Notice(self.time_s, Level.OK, "recording again"))

    def close(self) -> None:
        try:
            self._folder.reserve_file.unlink(missing_ok=True)
            self._write_results()
            if self._record:
                self._record.close()
            self.conclude(self.time_s)
        except OSError as error:
            self._fail(error)

    def health(self, time_s: float) -> Health:
        return Health(time_s, "recorder", Level.WARN if self._trouble else Level.OK, self._trouble or "recording")

    def conclude(self, time_s: float) -> None:
        """Write the finds, the commander's files and the summary from the whole log. It can take seconds."""
        self.incident.journal.save(self._folder.incident_file)
        self._gather_finds()
        time_s = max(time_s, self.incident.last_s)
        self._results = write_results(self._folder.path, self.incident, time_s, self._run.simulated)
        self._write_results()

    def _gather_finds(self) -> None:
        self._finds = self.incident.fleet_finds()
        self._verdicts = [order for _, order in self.incident.orders() if isinstance(order, Verdict)]
        self._finds_changed = True

    def _count(self, vehicle: str, event: Event) -> None:
        self.summary.add(vehicle, event)
        if not self.incident.add(vehicle, event, self.time_s):
            return
        if isinstance(event, Finds):
            self._finds.add(vehicle, event.finds)
        elif isinstance(event, Verdict):
            self._verdicts.append(event)
        self._finds_changed |= isinstance(event, Finds | Verdict)

    def _write_results(self) -> None:
        finds, run = self.finds, self._run
        if self._finds_changed:
            name, system = self._mission.name, self._mission.coordinates
            write_finds(self._folder.path, finds, run.utc_offset_s, name, simulated=run.simulated, system=system)
            self._finds_changed = False
        summary = self.summary.as_json(sum(find.confident for find in finds)) | self._results
        write_atomically(self._folder.summary_file, msgspec.json.format(msgspec.json.encode(summary)) + b"\n")
        self.incident.journal.save(self._folder.incident_file)

    def _require_space(self) -> None:
        elapsed_s = self.time_s - self._run.started_mission_s
        if any(fault.covers(elapsed_s) for fault in self._disk_faults):
            raise _no_space()

    def _hold_reserve(self) -> None:
        if shutil.disk_usage(self._folder.path).free < 2 * RESERVE_BYTES:
            raise _no_space()
        with self._folder.reserve_file.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)

    def _fail(self, error: OSError) -> None:
        """Give up this file, whose end may be torn. The next try starts a new one."""
        record, self._record = self._record, None
        if record:
            with suppress(OSError):
                record.abandon()
        with suppress(OSError):
            self._folder.reserve_file.unlink()
        self._failed_s = self.time_s
        if not self._trouble:
            self._trouble = f"not recording: {error.strerror} in {self._folder.path}; the flight goes on"
            self._warn(Notice(self.time_s, Level.WARN, self._trouble))


def _results_so_far(folder: RunFolder) -> dict[str, Any]:
    """As the run began. They stand in the summary until it ends."""
    with suppress(OSError, ValueError):
        summary = msgspec.json.decode(folder.summary_file.read_bytes())
        return {key: summary[key] for key in ("search", "next_places") if key in summary}
    return {}


def _no_space() -> OSError:
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
