"""The record of a mission: a rosbag2 in MCAP, beside the mission it flew."""

import math
import os
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mcap.records import Channel, Message
from mcap.writer import Writer

from uav_search.errors import InputError
from uav_search.events.core import Event, Health
from uav_search.formats.bag import (
    QOS_KEY,
    TORN,
    Contents,
    finish_part,
    offered_qos,
    parts_of,
    read_entries,
    write_metadata,
)
from uav_search.formats.ros.cdr import TYPES, full_name
from uav_search.formats.ros.topics import TOPICS, Topic, topics_of
from uav_search.formats.run_folder import RunFolder
from uav_search.mission.mission import Mission


class RecordWriter:
    """Adds one file to the folder's bag. After a power cut the file reads up to the last `flush`."""

    def __init__(self, folder: RunFolder, mission: Mission) -> None:
        self._mission = mission
        self._bag = folder.bag
        self._bag.mkdir(exist_ok=True)
        self._earlier = [finish_part(part) for part in parts_of(self._bag)]
        self._contents = Contents(f"record_{len(self._earlier)}.mcap")
        self._file = (self._bag / self._contents.name).open("xb")
        self._writer = Writer(self._file)
        self._writer.start(profile="ros2", library="uav_search")
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._kept_s: dict[Hashable, float] = {}
        self._described = -1

    def write(self, vehicle: str, event: Event, time_s: float) -> None:
        for topic in topics_of(type(event)):
            if topic.record_every_s is None:
                continue
            if topic.record_every_s:
                # Each node's health counts apart, and a change of level is never skipped.
                key = (
                    vehicle,
                    topic.name,
                    topic.event,
                    *((event.node, event.level) if isinstance(event, Health) else ()),
                )
                if _too_soon(self._kept_s, key, time_s, topic.record_every_s):
                    continue
            path, time_ns = topic.path(vehicle), round(time_s * 1e9)
            channel = self._channels.get(path) or self._open(topic, path)
            for part in topic.split(event):
                self._writer.add_message(channel, time_ns, topic.encode(part, self._mission, vehicle), time_ns)
                self._contents.count(path, time_ns)

    def flush(self) -> None:
        self._writer.flush()
        os.fsync(self._file.fileno())
        if self._described != len(self._channels):
            self._describe()

    def close(self) -> None:
        with self._file:
            self._writer.finish()
            self._file.flush()
            os.fsync(self._file.fileno())
        self._describe()

    def abandon(self) -> None:
        self._file.close()

    def _open(self, topic: Topic, path: str) -> int:
        type_name = full_name(topic.type_name)
        if type_name not in self._schemas:
            definition = TYPES.generate_msgdef(type_name, ros_version=2)[0]
            self._schemas[type_name] = self._writer.register_schema(type_name, "ros2msg", definition.encode())
        qos = offered_qos(topic.qos)
        self._contents.topics[path] = type_name, qos
        self._channels[path] = self._writer.register_channel(path, "cdr", self._schemas[type_name], {QOS_KEY: qos})
        return self._channels[path]

    def _describe(self) -> None:
        write_metadata(self._bag, [*self._earlier, self._contents])
        self._described = len(self._channels)


@dataclass(frozen=True)
class Record:
    folder: RunFolder
    mission: Mission
    utc_offset_s: float  # add it to mission time for Unix time
    torn: set[Path] = field(default_factory=set)  # the files that `events` could not read to their end

    def events(self, every_s: Mapping[type[Event], float] | None = None) -> Iterator[tuple[float, str, Event]]:
        """When each event was recorded, its vehicle ("" for the whole fleet), and the event, in order.

        `every_s` thins a kind of event before it is decoded; infinity leaves it out.
        """
        periods_s = every_s or {}
        readable = {
            topic.path(vehicle): ("" if topic.fleet_wide else vehicle, topic, periods_s.get(topic.event, 0.0))
            for topic in TOPICS
            for vehicle in self.mission.names
            if topic.to_event and periods_s.get(topic.event) != math.inf
        }
        for part in parts_of(self.folder.bag):
            channels: dict[int, tuple[str, Topic, float]] = {}
            kept_s: dict[Hashable, float] = {}
            for entry in self._entries(part):
                if isinstance(entry, Message) and entry.channel_id in channels:
                    vehicle, topic, period_s = channels[entry.channel_id]
                    time_s = entry.log_time / 1e9
                    if not _too_soon(kept_s, entry.channel_id, time_s, period_s):
                        yield time_s, vehicle, topic.decode(entry.data)
                elif isinstance(entry, Channel) and entry.topic in readable:
                    channels[entry.id] = readable[entry.topic]

    def _entries(self, part: Path) -> Iterator[object]:
        with part.open("rb") as file:
            try:
                yield from read_entries(file)
            except TORN:
                self.torn.add(part)


def read_record(path: Path | str) -> Record:
    folder = RunFolder(Path(path))
    if not parts_of(folder.bag):
        raise InputError(f"{path} holds no record; give the folder that `run` or `rehearse` wrote")
    return Record(folder, folder.read_mission(), folder.read_run().utc_offset_s)


def _too_soon(kept_s: dict[Hashable, float], key: Hashable, time_s: float, period_s: float) -> bool:
    """Thins a stream, noting in `kept_s` what passes. A clock that is set back does not silence it."""
    if 0.0 <= time_s - kept_s.get(key, -math.inf) < 0.95 * period_s:
        return True
    kept_s[key] = time_s
    return False
