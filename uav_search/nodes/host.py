"""Runs one core in a shell: its topics, ticks, health and saved state."""

import os
import signal
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from uav_search.errors import InputError, MissionError
from uav_search.events.core import HEALTH_EVERY_S, Core, Event, Health, Notice, Now
from uav_search.formats.files import write_atomically
from uav_search.formats.mission_file import blaming
from uav_search.formats.run_folder import Run, RunFolder
from uav_search.formats.saved_state import encode_state, restore_state
from uav_search.mission.simulation import FaultKind
from uav_search.nodes.shell import Shell
from uav_search.nodes.watchdog import Pulse

SAVE_EVERY_S = 2.0
SAVE_BYTES_PER_S = 100_000  # a large state is saved less often, to spare the flash card
SHORTEST_TICK_S = 0.01


class Host:
    def __init__(self, shell: Shell, core: Core, folder: RunFolder, run: Run) -> None:
        self._shell = shell
        self._core = core
        self._run = run
        self._state_file = folder.state_file(shell.vehicle, core.name)
        self._pulse = Pulse(folder, f"{shell.vehicle}/{core.name}", watcher="recorder")
        # A flash card can stall a write for seconds, and the setpoint stream must not wait for it.
        self._saver = ThreadPoolExecutor(1)
        self._saving: Future[None] | None = None
        self._save_due_s = 0.0
        shell.advertise({*core.produces, Health, Notice})
        self._restore(folder)
        for kind in core.consumes:
            shell.subscribe(kind, self.handle)
        shell.every(max(core.tick_s / run.speed, SHORTEST_TICK_S), self.tick)
        shell.every(HEALTH_EVERY_S, self._keep_house)
        if run.simulated and shell.mission.simulation.faults:
            self._checked_s = shell.now().mission_s - run.started_mission_s
            shell.every(0.1, self._suffer_faults)

    def handle(self, event: Event) -> None:
        self.emit(self._core.handle(event, self._shell.now()))

    def tick(self) -> None:
        self.emit(self._core.tick(self._shell.now()))

    def emit(self, events: Iterable[Event]) -> None:
        for event in events:
            self.put_out(event)

    def put_out(self, event: Event) -> None:
        self._shell.publish(event)

    def close(self) -> None:
        self._save()
        self._saver.shutdown()

    def _restore(self, folder: RunFolder) -> None:
        mission, now = self._shell.mission, self._shell.now()
        if self._state_file.exists():
            try:
                with blaming(self._state_file):
                    restore_state(self._state_file.read_bytes(), self._core, mission, now, self._unix_s(now))
            except InputError as error:
                # The core is now unusable, and would be again after every restart.
                self._state_file.replace(self._state_file.with_suffix(".damaged"))
                raise MissionError(f"{error}; {self._core.name} will start afresh") from error
        if self._core.name != "flight":
            # Flight has nothing to recall, and restarts sooner without these imports.
            from uav_search.formats.incident.opening import remind

            remind(self._core, self._shell.vehicle, folder, mission, self._run, now)

    def _unix_s(self, now: Now) -> float:
        return now.mission_s + self._run.utc_offset_s

    def _keep_house(self) -> None:
        now = self._shell.now()
        self._pulse.beat()
        self._shell.publish(self._core.health(now))
        if now.monotonic_s >= self._save_due_s and (self._saving is None or self._saving.done()):
            if self._saving and (error := self._saving.exception()):
                self._shell.complain("state", f"{self._core.name} cannot save its state ({error}); the flight goes on")
            self._save()

    def _save(self) -> None:
        now = self._shell.now()
        content = encode_state(self._core, self._shell.mission, now, self._unix_s(now))
        self._saving = self._saver.submit(write_atomically, self._state_file, content)
        self._save_due_s = now.monotonic_s + max(SAVE_EVERY_S - HEALTH_EVERY_S / 2, len(content) / SAVE_BYTES_PER_S)

    def _suffer_faults(self) -> None:
        before_s, self._checked_s = self._checked_s, self._shell.now().mission_s - self._run.started_mission_s
        for fault in self._shell.mission.simulation.faults_of(self._shell.vehicle):
            begins = before_s < fault.at_s <= self._checked_s
            if fault.kind is FaultKind.INTERRUPT and begins and self._core.name == "flight":
                os.kill(os.getpid(), signal.SIGTERM)
            elif fault.node == self._core.name and (begins or fault.covers(self._checked_s)):
                if fault.kind is FaultKind.KILL_NODE:
                    os.kill(os.getpid(), signal.SIGKILL)
                elif fault.kind is FaultKind.HANG_NODE:
                    time.sleep(max(0.0, fault.at_s + fault.duration_s - self._checked_s) / self._run.speed)
