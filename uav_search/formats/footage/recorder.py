"""Records a flight's frames, and the poses that place them, as a bag in one MCAP file."""

import os
import shutil
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from mcap.writer import Writer

from uav_search.events.vehicle import CameraPose, Pose
from uav_search.formats.footage.messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, image_type, read_image, stamp_of
from uav_search.formats.ros.cdr import TYPES, full_name, header, new, serialise
from uav_search.formats.ros.topics import source_of
from uav_search.mission.mission import Mission
from uav_search.perception.camera.images import compress

SPARED_BYTES = 200_000_000  # of the disk, for the record and the finds
HEAD_START = 0.02  # the share of the budget that may be spent at once
TRANSIT_S = 120.0  # allowed for the climb and the ways out and home
KEPT_POSES = 400  # that wait for the next frame
POSES_AROUND_S = 2.0  # a frame: its stamp may be that wrong
_CLOSING_BYTES = 20_000  # the index, and the schemas

Message = tuple[str, str, float, bytes]  # its topic and type, when it arrived, and its bytes


def full_topic(topic: str, vehicle: str) -> str:
    return topic if topic.startswith("/") else f"/{vehicle}/{topic}"


class FrameRecorder:
    """Spreads `record_mb` evenly over the flight, by leaving frames out. It never raises for the disk.

    One thread may call `add_pose` while another calls the rest.
    """

    def __init__(self, folder: Path, mission: Mission, vehicle: str) -> None:
        assert mission.sensor.camera is not None
        self._camera = mission.sensor.camera
        self._folder, self._mission, self._vehicle = folder, mission, vehicle
        earlier = list(folder.glob(f"{vehicle}-*.mcap"))  # from before this node was restarted
        self._path = folder / f"{vehicle}-{len(earlier)}.mcap"
        self._budget_bytes = self._camera.record_mb * 1e6 - sum(path.stat().st_size for path in earlier)
        self._poses: deque[Message] = deque(maxlen=KEPT_POSES)
        self._writer: Writer | None = None
        self._channels: dict[str, int] = {}
        self._spent_bytes = _CLOSING_BYTES
        self._first_s: float | None = None
        self._last_s = -np.inf
        self.trouble = ""  # why it has stopped

    def add_pose(self, pose: Pose | CameraPose, arrived_s: float) -> None:
        topic = source_of(type(pose))
        data = topic.encode(pose, self._mission, self._vehicle)
        self._poses.append((topic.path(self._vehicle), topic.type_name, arrived_s, data))

    def add_image(self, data: bytes, arrived_s: float, info: bytes | None) -> None:
        """`data` is a message from the mission's image topic. Raises InputError if it cannot be decoded."""
        if self.trouble:
            return
        self._first_s = arrived_s if self._first_s is None else self._first_s
        messages = []
        share = HEAD_START + (arrived_s - self._first_s) / min(
            self._mission.duration_s + TRANSIT_S, self._mission.flight.endurance_s
        )
        if self._spent_bytes - _CLOSING_BYTES <= share * self._budget_bytes:
            topic = full_topic(self._camera.image_topic, self._vehicle)
            if image_type(topic) == IMAGE:
                topic, data = f"{topic}/compressed", _compressed(data)
            if info:
                messages.append((full_topic(self._camera.info_topic, self._vehicle), CAMERA_INFO, arrived_s, info))
            messages.append((topic, COMPRESSED_IMAGE, arrived_s, data))
        self._write([*self._take_poses(arrived_s, arrived_s if messages else self._last_s), *messages])
        if messages:
            self._last_s = arrived_s

    def close(self) -> None:
        if not self.trouble:
            self._write(self._take_poses(np.inf, self._last_s))
        self._finish()

    def _take_poses(self, until_s: float, frame_s: float) -> list[Message]:
        """Those that are near the last frame or the one at `frame_s`. Later ones wait for the next."""
        taken = []
        while self._poses and self._poses[0][2] <= min(until_s, frame_s + POSES_AROUND_S):
            pose = self._poses.popleft()
            if pose[2] <= self._last_s + POSES_AROUND_S or pose[2] >= frame_s - POSES_AROUND_S:
                taken.append(pose)
        return taken

    def _write(self, messages: list[Message]) -> None:
        if not messages:
            return
        try:
            self._folder.mkdir(exist_ok=True)
            size = _most_bytes(messages)
            if self._spent_bytes + size > self._budget_bytes:
                self.trouble = f"the {self._camera.record_mb:g} MB of sensor.camera.record_mb are used up"
            elif shutil.disk_usage(self._folder).free < SPARED_BYTES + size:
                self.trouble = f"the disk has under {SPARED_BYTES // 1_000_000} MB free"
            else:
                writer = self._writer or self._open()
                for topic, type_name, arrived_s, data in messages:
                    time_ns = max(round(arrived_s * 1e9), 0)
                    writer.add_message(self._channel(writer, topic, type_name), time_ns, data, time_ns)
                writer.flush()
                self._flushes += 1
                self._spent_bytes = self._file.tell() + _CLOSING_BYTES + 200 * self._flushes
        except OSError as error:
            self.trouble = f"{error.strerror} in {self._folder}"
        if self.trouble:
            self._finish()

    def _open(self) -> Writer:
        self._file, self._flushes = self._path.open("xb"), 0
        self._writer = Writer(self._file)
        self._writer.start(profile="ros2", library="uav_search")
        return self._writer

    def _channel(self, writer: Writer, topic: str, type_name: str) -> int:
        if topic not in self._channels:
            definition = TYPES.generate_msgdef(full_name(type_name), ros_version=2)[0]
            schema = writer.register_schema(full_name(type_name), "ros2msg", definition.encode())
            self._channels[topic] = writer.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})
        return self._channels[topic]

    def _finish(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            with suppress(OSError), self._file:
                writer.finish()
                self._file.flush()
                os.fsync(self._file.fileno())


def _compressed(data: bytes) -> bytes:
    kind, content = compress(read_image(data, IMAGE))
    stamp = header(stamp_of(data))
    return serialise(new(COMPRESSED_IMAGE, header=stamp, format=kind, data=np.frombuffer(content, np.uint8)))


def _most_bytes(messages: Iterable[Message]) -> int:
    """With MCAP's own records, if nothing can be compressed."""
    return 1000 + sum(round(1.01 * len(message[3])) + 64 for message in messages)
