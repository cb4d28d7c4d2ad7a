"""What rosbag2 needs round the record's MCAP files: their proper endings, and `metadata.yaml`."""

import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import yaml
import zstandard
from mcap.data_stream import RecordBuilder
from mcap.exceptions import McapError
from mcap.records import Channel, DataEnd, Footer, Message, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC

from uav_search.formats.files import write_atomically
from uav_search.formats.ros.topics import Qos

# After a power cut a file stops, or turns to zeros, mid-record. A bad card can make a length absurd.
TORN = (McapError, struct.error, zstandard.ZstdError, ValueError, OverflowError, MemoryError)
QOS_KEY = "offered_qos_profiles"
_HUMBLE_BAG_VERSION = 5  # later releases read it too
_MAX_RECORD_BYTES = 64_000_000


@dataclass
class Contents:
    """Of one file."""

    name: str
    topics: dict[str, tuple[str, str]] = field(default_factory=dict)  # type and QoS, by path
    counts: Counter[str] = field(default_factory=Counter)
    span_ns: tuple[int, ...] = ()

    def count(self, path: str, time_ns: int) -> None:
        self.counts[path] += 1
        self.span_ns = min((time_ns, *self.span_ns)), max((time_ns, *self.span_ns))


def parts_of(bag: Path) -> list[Path]:
    return sorted(bag.glob("record_*.mcap"), key=lambda path: (len(path.name), path.name))


def read_entries(file: BinaryIO) -> Iterator[object]:
    """Raises one of `TORN` where the file is damaged or cut short."""
    return StreamReader(file, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES).records


def offered_qos(qos: Qos) -> str:
    """In rmw's numbers. Playback offers the same, so a latched topic stays latched."""
    unset = {name: {"sec": 0, "nsec": 0} for name in ("deadline", "lifespan", "liveliness_lease_duration")}
    policies = {"history": 1, "depth": qos.depth, "reliability": 1, "durability": 1 if qos.latched else 2}
    return yaml.safe_dump([{**policies, **unset, "liveliness": 1, "avoid_ros_namespace_conventions": False}])


def finish_part(part: Path) -> Contents:
    """End a file whose writer died, since some readers refuse one that is cut short. The torn end stays beside it."""
    contents, types, paths = Contents(part.name), {}, {}
    whole_bytes, ended = 0, False
    with part.open("r+b") as file:
        with suppress(*TORN):
            for entry in read_entries(file):
                ended = ended or isinstance(entry, DataEnd)
                whole_bytes = whole_bytes if ended else file.tell()
                if isinstance(entry, Schema):
                    types[entry.id] = entry.name
                elif isinstance(entry, Channel) and entry.schema_id in types:
                    paths[entry.id] = entry.topic
                    contents.topics[entry.topic] = types[entry.schema_id], entry.metadata.get(QOS_KEY, "")
                elif isinstance(entry, Message) and entry.channel_id in paths:
                    contents.count(paths[entry.channel_id], entry.log_time)
            return contents
        if contents.counts:
            file.seek(whole_bytes)
            if (rest := file.read()).strip(b"\0"):
                write_atomically(part.with_suffix(".torn"), rest)
            ending = RecordBuilder()
            DataEnd(0).write(ending)
            Footer(0, 0, 0).write(ending)
            file.seek(whole_bytes)
            file.write(ending.end() + MCAP0_MAGIC)
            file.truncate()
    return contents


def write_metadata(bag: Path, files: Sequence[Contents]) -> None:
    files = [file for file in files if file.counts]
    topics = {path: topic for file in files for path, topic in file.topics.items()}
    information = {
        "version": _HUMBLE_BAG_VERSION,
        "storage_identifier": "mcap",
        "relative_file_paths": [file.name for file in files],
        **_extent(files),
        "topics_with_message_count": [
            {
                "topic_metadata": {"name": path, "type": type_name, "serialization_format": "cdr", QOS_KEY: qos},
                "message_count": sum(file.counts[path] for file in files),
            }
            for path, (type_name, qos) in topics.items()
        ],
        "compression_format": "",
        "compression_mode": "",
        "files": [{"path": file.name, **_extent([file])} for file in files],
    }
    text = yaml.dump({"rosbag2_bagfile_information": information}, Dumper=yaml.CSafeDumper)
    write_atomically(bag / "metadata.yaml", text.encode())


def _extent(files: Sequence[Contents]) -> dict[str, Any]:
    times_ns = [time_ns for file in files for time_ns in file.span_ns] or [0]
    return {
        "starting_time": {"nanoseconds_since_epoch": min(times_ns)},
        "duration": {"nanoseconds": max(times_ns) - min(times_ns)},
        "message_count": sum(file.counts.total() for file in files),
    }
