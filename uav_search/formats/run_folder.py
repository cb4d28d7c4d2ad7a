"""The folder that one run of a mission writes, and where each thing is in it."""

import fcntl
import os
import shutil
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import msgspec

from uav_search.errors import InputError
from uav_search.formats.files import write_atomically
from uav_search.formats.mission_file import dump_mission, load_mission
from uav_search.mission.mission import Mission

DEFAULT_PARENT = Path("runs")
AUTOPILOTS = ("builtin", "sitl", "gazebo", "external")
# What belongs to the whole search, and what to one run. Whatever else is in the folder is the user's.
_SEARCH_OUTPUTS = (
    *("incident.jsonl", "state", "finds.geojson", "finds.gpx", "finds.kml", "thumbnails"),
    *("pod.tif", "coverage.geojson", "segments.csv"),
)
_RUN_OUTPUTS = ("record", "frames", "logs", "summary.json", "report.html")
_STARTING_FILES = ("run.json", "flown.yaml")

Learned = Mapping[tuple[str, str], bytes]  # saved states, by vehicle and node


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """How the mission was started. Every process of the run reads this."""

    version: Literal[1] = 1
    vehicles: tuple[str, ...]  # those that run on this machine
    autopilot: str = "builtin"
    link: str = "mavlink"
    start: bool = False  # arm without the operator, if the autopilot shows that it is a simulator
    speed: float = 1.0
    started_unix_s: float
    started_monotonic_s: float = 0.0
    utc_offset_s: float = 0.0  # add it to mission time for Unix time
    earlier_sorties: int = 0
    earlier_s: float = 0.0  # from the start of the search's first run to the start of this one

    @property
    def started_mission_s(self) -> float:
        return self.started_unix_s - self.utc_offset_s

    @property
    def own_clock(self) -> bool:
        """Mission time is the built-in simulation's: the monotonic clock at `speed`."""
        return self.autopilot == "builtin" and self.speed != 1

    @property
    def simulated(self) -> bool:
        return self.autopilot != "external"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def run_file(self) -> Path:
        return self.path / "run.json"

    @property
    def mission_file(self) -> Path:
        return self.path / "flown.yaml"

    @property
    def bag(self) -> Path:
        return self.path / "record"

    @property
    def frames(self) -> Path:
        return self.path / "frames"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def summary_file(self) -> Path:
        return self.path / "summary.json"

    @property
    def incident_file(self) -> Path:
        return self.path / "incident.jsonl"

    @property
    def holds_a_search(self) -> bool:
        return self.incident_file.is_file() or self.states.is_dir()

    @property
    def reserve_file(self) -> Path:
        return self.path / ".reserve"

    @property
    def states(self) -> Path:
        return self.path / "state"

    def state_file(self, vehicle: str, node: str) -> Path:
        return self.states / f"{vehicle}-{node}.state"

    def read_mission(self) -> Mission:
        return load_mission(self.mission_file, check=False)

    def read_run(self) -> Run:
        try:
            return msgspec.json.decode(self.run_file.read_bytes(), type=Run)
        except OSError as error:
            raise InputError(f"{self.run_file} cannot be read: {error.strerror}; give the folder of a run") from error
        except msgspec.DecodeError as error:
            raise InputError(f"{self.run_file} cannot be read: {error}") from error


def create_run_folder(
    path: Path | None, mission: Mission, run: Run, learned: Learned | None = None, incident: bytes = b""
) -> RunFolder:
    """Make the folder, and hold it until this process ends. An earlier run in it moves into `earlier/`.

    A run that carries on a search is given its `learned` states, even if none, and its `incident` log.
    """
    folder = RunFolder((path or unused_path(DEFAULT_PARENT, time.strftime("%Y%m%d-%H%M%S"))).resolve())
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        hold_folder(folder.path, "give another --out")
    except OSError as error:
        raise InputError(f"cannot write to {folder.path}: {error.strerror}; give another --out") from error
    # Copied, not moved: the unit resumes seconds after a landing, just as the battery is pulled.
    copied = () if learned is None else (*_SEARCH_OUTPUTS, *_STARTING_FILES)
    # A 0.1.0 run has only its record, so its log must be in place before the record moves.
    migrated = bool(copied) and folder.run_file.exists() and not folder.incident_file.exists()
    if migrated:
        write_atomically(folder.incident_file, incident)
    _set_aside(folder.path, (*_SEARCH_OUTPUTS[migrated:], *_STARTING_FILES, *_RUN_OUTPUTS), copied)
    folder.states.mkdir(exist_ok=True)
    resumed = {folder.state_file(*owner): content for owner, content in (learned or {}).items()}
    for stale in set(folder.states.iterdir()) - resumed.keys():
        stale.unlink()
    for file, content in resumed.items():
        write_atomically(file, content)
    write_atomically(folder.incident_file, incident)
    write_atomically(folder.mission_file, dump_mission(mission, defaults=True).encode())
    write_atomically(folder.run_file, msgspec.json.format(msgspec.json.encode(run)))
    return folder


def hold_folder(path: Path, advice: str) -> None:
    """Keep other processes' runs out of the folder until this one ends."""
    try:
        fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise InputError(f"another mission is writing to {path}; {advice}") from error


@contextmanager
def keeping_earlier(folder: Path) -> Iterator[Path]:
    """A place to write results. At the end they move into the folder, and what they replace into `earlier/`."""
    with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        yield Path(scratch)
        names = os.listdir(scratch)
        _set_aside(folder, names)
        for name in names:
            Path(scratch, name).rename(folder / name)


def _set_aside(folder: Path, names: Iterable[str], copied: Collection[str] = ()) -> None:
    aside = unused_path(folder / "earlier", "run")
    for name in names:
        if (output := folder / name).exists():
            aside.mkdir(parents=True, exist_ok=True)
            copy = shutil.copytree if output.is_dir() else shutil.copy2
            (copy if name in copied else os.rename)(output, aside / name)


def unused_path(parent: Path, name: str) -> Path:
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(parent / candidate for candidate in names if not (parent / candidate).exists())
