"""Reads a camera's frames and the vehicle's poses from a rosbag2: the user's own, or a flight's recorded frames."""

import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import zstandard
from mcap.exceptions import McapError
from mcap.records import Channel, Message
from mcap.stream_reader import StreamReader
from rosbags.rosbag2 import Reader, ReaderError

from uav_search.errors import InputError
from uav_search.events.sensing import Intrinsics
from uav_search.events.vehicle import CameraPose, Pose
from uav_search.formats.footage.messages import image_type, read_calibration, read_image, stamp_of
from uav_search.formats.footage.recorder import full_topic
from uav_search.formats.footage.shots import Footage, Shot
from uav_search.formats.ros.topics import source_of
from uav_search.formats.run_folder import RunFolder
from uav_search.mission.sensor import CameraSettings
from uav_search.perception.camera.images import Image

_MAX_RECORD_BYTES = 400_000_000


def read_bag(path: Path, camera: CameraSettings, vehicle: str, warn: Callable[[str], None]) -> Footage:
    """In the order of their arrival. `path` is a bag's folder or file, or the folder of a run."""
    pose_topics = {source_of(kind).path(vehicle): source_of(kind) for kind in (Pose, CameraPose)}
    plain_topic = full_topic(camera.image_topic, vehicle).removesuffix("/compressed")
    image_topics = {plain_topic, f"{plain_topic}/compressed"}
    info, seen, shots = None, set(), 0
    for topic, arrived_s, data in _messages(path, vehicle, warn):
        seen.add(topic)
        if topic in pose_topics:
            with suppress(InputError):
                yield pose_topics[topic].decode(data)  # type: ignore[misc]
        elif topic == full_topic(camera.info_topic, vehicle):
            info = data
        elif topic in image_topics:
            image_topics = {topic}  # `ros2 bag record -a` holds each frame twice
            yield Shot(f"{vehicle}-{shots:06d}", stamp_of(data), arrived_s, partial(_load, data, topic, info))
            shots += 1
    for wanted in (plain_topic if not shots else "", source_of(Pose).path(vehicle)):
        if wanted and wanted not in seen:
            held = ", ".join(sorted(seen)[:12]) or "nothing"
            raise InputError(f"{path} has no {wanted}, but {held}; check sensor.camera.image_topic and --vehicle")


def _load(data: bytes, topic: str, info: bytes | None) -> tuple[Image, Intrinsics | None]:
    return read_image(data, image_type(topic)), read_calibration(info, topic)


def _messages(path: Path, vehicle: str, warn: Callable[[str], None]) -> Iterator[tuple[str, float, bytes]]:
    if RunFolder(path).run_file.is_file():
        parts = list(RunFolder(path).frames.glob(f"{vehicle}-*.mcap"))
        if not parts:
            raise InputError(f"{path} holds no frames of {vehicle}; set sensor.camera.record_mb before the flight")
    else:
        parts = [path] if path.suffix == ".mcap" else list(path.glob("*.mcap"))
    # Our own reading of MCAP needs no index, which a file lacks after a power cut.
    for part in sorted(parts, key=lambda part: (len(part.name), part.name)):
        yield from _mcap_messages(part, warn)
    if not parts:
        try:
            with Reader(path) as reader:
                for connection, time_ns, data in reader.messages():
                    yield connection.topic, time_ns / 1e9, bytes(data)
        except ReaderError as error:
            raise InputError(f"{path} cannot be read as a bag: {error}") from error


def _mcap_messages(part: Path, warn: Callable[[str], None]) -> Iterator[tuple[str, float, bytes]]:
    topics = {}
    with part.open("rb") as file:
        try:
            for entry in StreamReader(file, record_size_limit=_MAX_RECORD_BYTES).records:
                if isinstance(entry, Channel):
                    topics[entry.id] = entry.topic
                elif isinstance(entry, Message) and entry.channel_id in topics:
                    yield topics[entry.channel_id], entry.log_time / 1e9, entry.data
        except (McapError, struct.error, zstandard.ZstdError, ValueError, OverflowError, MemoryError):
            warn(f"{part} is cut short or damaged; what comes before that is used")
