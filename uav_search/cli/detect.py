"""`uav-search detect`: a detector on images, videos, geotagged photographs or a recorded flight."""

import argparse
import json
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from uav_search.errors import InputError, MissionError, unknown_name
from uav_search.events.core import Event, Level, Notice
from uav_search.events.sensing import Box
from uav_search.events.sweeps import Sweep
from uav_search.exits import BAD_INPUT
from uav_search.formats.mission_file import load_mission
from uav_search.formats.progress import printable
from uav_search.formats.run_folder import DEFAULT_PARENT, Run, RunFolder, create_run_folder, unused_path
from uav_search.formats.settings_reader import read_value
from uav_search.mission.mission import Mission
from uav_search.mission.sensor import CameraSettings

if TYPE_CHECKING:
    from uav_search.formats.footage.shots import Footage
    from uav_search.perception.camera.images import Image

DETECTORS = ("colour", "thermal", "onnx")
DEFAULT_TARGET_PX = 16.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="images, videos or folders; or one bag, or a run's folder")
    add("--detector", metavar="NAME", help="colour, thermal or onnx (default: the mission's, or colour)")
    add("--model", type=Path, metavar="FILE", help="a YOLO, YOLOX or RT-DETR model in an ONNX file")
    add("--classes", metavar="A,B", help="the model's classes that count, by name or number (default: all)")
    add("--target-px", type=float, metavar="N", help="a target's size (default: from the height if known, else 16)")
    add("--min-confidence", type=float, metavar="C", help="from 0 to 1 (default: the mission's, or 0.5)")
    add("--json", action="store_true", help="print the boxes, a line for each image; draw them only with --out")
    add("--out", type=Path, metavar="DIR", help="the folder for the results (default: a new one in runs/)")
    add_flight_arguments(parser)


def add_flight_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--mission", type=Path, metavar="FILE", help="the mission that was flown; a run's folder has its own")
    add("--vehicle", metavar="NAME", help="whose camera it is (default: the first)")


def flown(path: Path, arguments: argparse.Namespace) -> tuple[Mission, Run]:
    """The mission of a bag or a run's folder, and a run of the one vehicle whose footage is wanted."""
    if RunFolder(path).run_file.is_file():
        run = RunFolder(path).read_run()
        mission = load_mission(arguments.mission, check=False) if arguments.mission else RunFolder(path).read_mission()
    elif arguments.mission:
        mission = load_mission(arguments.mission, check=False)
        run = Run(vehicles=tuple(mission.names), autopilot="external", started_unix_s=time.time())
    else:
        raise InputError(f"{path} is a bag, whose poses are in a mission's frame; give that mission with --mission")
    return mission, replace(run, vehicles=(mission.select(arguments.vehicle or run.vehicles[0])[0],))


def warn(text: str) -> None:
    print(printable(f"uav-search: {text}"), file=sys.stderr)


def run(arguments: argparse.Namespace) -> int:
    from uav_search.formats.footage import files, photographs, shots

    if arguments.target_px is not None and not 1 <= arguments.target_px <= 10_000:
        raise InputError("--target-px must be from 1 to 10,000")
    out = arguments.out or unused_path(DEFAULT_PARENT, time.strftime("%Y%m%d-%H%M%S"))
    if recordings := [path for path in arguments.files if shots.is_recording(path)]:
        from uav_search.formats.footage.bags import read_bag

        if len(arguments.files) > 1:
            raise InputError(f"{recordings[0]} is a recorded flight; give it alone")
        if recordings[0].resolve().is_relative_to(out.resolve()):
            raise InputError("the results would replace the flight's own; give another --out")
        mission, started = flown(recordings[0], arguments)
        camera = _chosen_camera(arguments, mission)
        mission = replace(mission, sensor=replace(mission.sensor, camera=camera))
        results = _Results(arguments, camera, out)
        results.add_flight(read_bag(recordings[0], camera, started.vehicles[0], warn), mission, started)
        return results.conclude()

    given = load_mission(arguments.mission, check=False) if arguments.mission else None
    camera = _chosen_camera(arguments, given)
    tags = {path: photographs.read_photograph(path) for path in files.media_files(arguments.files)}
    writes = arguments.out or not arguments.json
    results = _Results(arguments, camera, out if writes else None)
    mapped = {path: tag for path, tag in tags.items() if tag and writes}
    if mapped:
        mission = photographs.mission_of(list(mapped.values()), camera, given)
        vehicle = mission.select(arguments.vehicle)[0]
        started = Run(vehicles=(vehicle,), autopilot="external", started_unix_s=time.time())
        results.add_flight(photographs.as_footage(list(mapped.values()), mission, vehicle, warn), mission, started)
        if len(mapped) < len(tags):
            warn(f"{len(tags) - len(mapped)} files have no position, height and gimbal angles, so they make no finds")
    for path, tag in tags.items():
        if path not in mapped:
            tagged_px = tag and camera.target_size_m * tag.intrinsics.focal_px[0] / tag.range_m
            results.add_file(path, arguments.target_px or tagged_px or DEFAULT_TARGET_PX)
    return results.conclude()


def _chosen_camera(arguments: argparse.Namespace, mission: Mission | None) -> CameraSettings:
    camera = (mission and mission.sensor.camera) or CameraSettings()
    name = arguments.detector or ("onnx" if arguments.model else camera.detector)
    if name not in DETECTORS:
        raise InputError(f"--detector: {unknown_name('detector', name, DETECTORS)}")
    model = str(arguments.model) if arguments.model else camera.model if name == "onnx" else None
    if (name == "onnx") != bool(model) or (arguments.classes and not model):
        raise InputError("--detector onnx, --model and --classes go together, and with no other detector")
    changes: dict[str, Any] = {"detector": name, "model": model}
    if arguments.classes or model != camera.model:
        words = [word.strip() for word in (arguments.classes or "").split(",") if word.strip()]
        changes["classes"] = tuple(int(word) if word.isdecimal() else word for word in words)
    if arguments.min_confidence is not None:
        least = read_value(CameraSettings, "min_confidence", arguments.min_confidence, "--min-confidence")
        changes["min_confidence"] = least
    return replace(camera, **changes)


class _Results:
    """Prints and draws each image's boxes as they come. With no `out`, nothing is written."""

    def __init__(self, arguments: argparse.Namespace, camera: CameraSettings, out: Path | None) -> None:
        from uav_search.formats.footage.files import Album
        from uav_search.perception.camera.examiner import Examiner

        self._examiner = Examiner(camera)
        self._json, self._target_px, self._out = arguments.json, arguments.target_px, out
        self._album = Album(out / "boxes") if out else None
        self._images = self._boxes = self._unread = 0
        self._finds: int | None = None

    def add_file(self, path: Path, target_px: float) -> None:
        from uav_search.formats.footage.files import Video, is_video, read_image_file

        def examined(video: Video) -> Iterator[tuple["Image", Sequence[Box]]]:
            for index, image in enumerate(video):
                yield image, self._print(str(path), self._examiner.find(image, target_px), frame=index)

        try:
            if not is_video(path):
                image = read_image_file(path)
                boxes = self._print(str(path), self._examiner.find(image, target_px))
                if self._album:
                    self._album.add(path.stem, image, boxes)
            elif self._album:
                self._album.add_video(path.stem, examined(video := Video(path)), video.frames_per_s)
            else:
                for _ in examined(Video(path)):
                    pass
        except InputError as error:
            self._leave_out(f"{path} is left out: {error}")

    def add_flight(self, footage: "Footage", mission: Mission, started: Run) -> None:
        from uav_search.formats.footage.replay import replay
        from uav_search.formats.footage.shots import Shot
        from uav_search.formats.logbook import Logbook

        # What is wrong with a bag mostly shows at its start, before a folder is made for nothing.
        first = next(footage)
        footage = chain([first], footage)
        first_s = first.arrived_s if isinstance(first, Shot) else first.time_s
        started = replace(started, started_unix_s=first_s + started.utc_offset_s)
        folder = create_run_folder(self._out, mission, started)
        logbook = Logbook(folder, mission, started, lambda notice: warn(notice.text))
        logbook.incident.open(first_s, started.simulated)
        [vehicle], swept = started.vehicles, []

        def record(event: Event, time_s: float) -> None:
            logbook.add(vehicle, event, time_s)
            if isinstance(event, Sweep):
                swept.append(event.sequence)
            elif isinstance(event, Notice) and event.level is not Level.OK:
                warn(event.text)

        try:
            for name, image, boxes in replay(footage, mission, vehicle, record, self._leave_out, self._target_px):
                if self._print(name, boxes) and self._album:
                    self._album.add(Path(name).stem, image, boxes)
        finally:
            logbook.close()
        if not swept:
            raise MissionError("no frame could be placed on the ground, so nothing was searched")
        self._finds = json.loads(folder.summary_file.read_bytes())["finds"]

    def conclude(self) -> int:
        if self._out and self._images:
            finds = "" if self._finds is None else f", and {self._finds} confident finds"
            words = f"{self._boxes} boxes in {self._images} images{finds}.\nResults: {self._out}"
            print(words, file=sys.stderr if self._json else sys.stdout)
        return BAD_INPUT if self._unread else 0

    def _leave_out(self, text: str) -> None:
        self._unread += 1
        warn(text)

    def _print(self, name: str, boxes: Sequence[Box], **place: int) -> Sequence[Box]:
        self._images += 1
        self._boxes += len(boxes)
        if self._json:
            sizes = ("x_px", "y_px", "width_px", "height_px")
            rows = [
                {
                    **{key: round(getattr(box, key), 2) for key in sizes},
                    "confidence": round(box.confidence, 6),
                }
                for box in boxes
            ]
            print(json.dumps({"file": name, **place, "boxes": rows}), flush=True)
        elif boxes:
            where, best = f"{name}, frame {place['frame']}" if place else name, boxes[0]
            print(
                printable(where),
                f"{len(boxes)}, the best {best.confidence:.2f} at ({best.x_px:.0f}, {best.y_px:.0f})",
                sep=": ",
            )
        return boxes
