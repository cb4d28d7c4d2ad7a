"""Footage as a stream: poses and frames, in the order of their arrival."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from uav_search.events.sensing import Intrinsics
from uav_search.events.vehicle import CameraPose, Pose
from uav_search.formats.run_folder import RunFolder
from uav_search.perception.camera.images import Image


class Shot(NamedTuple):
    """A frame, not yet decoded."""

    name: str
    stamp_s: float
    arrived_s: float
    load: Callable[[], tuple[Image, Intrinsics | None]]  # raises InputError


Footage = Iterator[Pose | CameraPose | Shot]


def is_recording(path: Path) -> bool:
    """A bag's file or folder, or the folder of a run."""
    bag = path.suffix in (".mcap", ".db3") or (path / "metadata.yaml").is_file()
    return path.exists() and (bag or RunFolder(path).run_file.is_file())
