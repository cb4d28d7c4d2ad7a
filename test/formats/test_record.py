import json
import math
import os
import subprocess
import sys

import pytest
import yaml
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader
from rosbags.interfaces import QosDurability

from uav_search.errors import InputError
from uav_search.events.core import Level, Notice
from uav_search.events.fleet import Round
from uav_search.events.vehicle import Pose, SlotClosed
from uav_search.formats import run_folder
from uav_search.formats.logbook import RETRY_EVERY_S, Logbook
from uav_search.formats.record import read_record
from uav_search.formats.run_folder import Run, create_run_folder
from uav_search.mission.mission import Mission
from uav_search.mission.simulation import Fault, FaultKind, SimulationSettings

RUN = Run(vehicles=("uav1", "uav2"), started_unix_s=1e9, utc_offset_s=1e9)


def start(path, mission=None, run=RUN):
    mission, warnings = mission or Mission(), []
    folder = create_run_folder(path, mission, run)
    return folder, Logbook(folder, mission, run, warnings.append), warnings


def log_slots(logbook, slots):
    for slot in slots:
        logbook.add("uav1", SlotClosed(float(slot), slot, 0, 100.0), float(slot))
        logbook.flush()


def slots_in(folder):
    return [event.slot for _, _, event in read_record(folder.path).events() if isinstance(event, SlotClosed)]


def test_the_record_is_a_rosbag2_that_other_readers_open(tmp_path):
    folder, logbook, _ = start(tmp_path)
    logbook.add("uav2", Pose(5.0, (1.0, 2.0, 3.0), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0)), 5.0)
    logbook.close()
    with AnyReader([folder.bag]) as bag:
        messages = {c.topic: bag.deserialize(data, c.msgtype) for c, _, data in bag.messages()}
    assert messages["/uav2/odom"].pose.pose.position.y == 2.0
    assert messages["/fleet/area"].markers[0].ns == "fence"
    with (folder.bag / "record_0.mcap").open("rb") as file:
        assert make_reader(file).get_summary().statistics.message_count == 3


@pytest.mark.parametrize("tail", [b"", bytes(4096)], ids=["cut", "zeros"])
def test_after_a_power_cut_all_that_was_flushed_reads(tmp_path, tail):
    folder, logbook, _ = start(tmp_path)
    part = folder.bag / "record_0.mcap"
    sizes = []
    for slot in range(1, 6):
        log_slots(logbook, [slot])
        sizes.append(part.stat().st_size)
    whole = part.read_bytes()
    for size in range(0, len(whole), 37):
        part.write_bytes(whole[:size] + tail)
        slots = slots_in(folder)
        assert slots == list(range(1, len(slots) + 1))
        assert len(slots) >= sum(flushed <= size for flushed in sizes)


def test_a_restarted_recorder_keeps_the_counts_and_the_record(tmp_path):
    folder, logbook, _ = start(tmp_path)
    logbook.add("uav1", Round(1.0, 1, "uav2", "C", "D"), 1.0)
    log_slots(logbook, [1, 2])
    again = Logbook(folder, Mission(), RUN, print)
    log_slots(again, [3])
    again.close()
    assert slots_in(folder) == [1, 2, 3]
    assert json.loads(folder.summary_file.read_text())["rounds"]["CD"] == 1


@pytest.mark.parametrize("tail", [b"", bytes(100), b"\x06\xff\0\0"], ids=["cut", "zeros", "mid-record"])
def test_after_a_restart_the_bag_is_whole_to_other_readers_and_latched_topics_say_so(tmp_path, tail):
    folder, logbook, _ = start(tmp_path)
    log_slots(logbook, [1, 2])
    with (folder.bag / "record_0.mcap").open("ab") as file:
        file.write(tail)
    again = Logbook(folder, Mission(), RUN, print)
    again.add("uav1", Notice(7.0, Level.OK, "back"), 7.0)
    again.close()
    with AnyReader([folder.bag]) as bag:
        assert bag.message_count == len(list(bag.messages())) == 5
        assert (bag.start_time, bag.topics["/uav1/slot_closed"].msgcount) == (10**9, 2)
        durability = {c.topic: c.ext.offered_qos_profiles[0].durability for c in bag.connections}
    assert durability["/uav1/notices"] == durability["/fleet/area"] == QosDurability.TRANSIENT_LOCAL
    assert durability["/uav1/slot_closed"] == QosDurability.VOLATILE
    files = yaml.safe_load((folder.bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]["files"]
    assert [(file["message_count"], file["duration"]["nanoseconds"]) for file in files] == [(3, 10**9), (2, 0)]
    assert [torn.read_bytes() for torn in folder.bag.glob("*.torn")] == [tail] * any(tail)


def test_each_round_counts_once_with_the_first_vehicles_move_first(tmp_path):
    for vehicles, path in ((("uav1", "uav2"), tmp_path / "both"), (("uav2",), tmp_path / "second")):
        folder, logbook, _ = start(path, run=Run(vehicles=vehicles, started_unix_s=0.0))
        logbook.add("uav1", Round(1.0, 1, "uav2", "D", "C"), 1.0)
        logbook.add("uav2", Round(1.0, 1, "uav1", "C", "D"), 1.0)
        logbook.close()
        assert json.loads(folder.summary_file.read_text())["rounds"] == {"CC": 0, "CD": 0, "DC": 1, "DD": 0}


def test_a_full_disk_warns_once_and_recording_resumes(tmp_path):
    full = Fault(kind=FaultKind.DISK_FULL, at_s=3, duration_s=RETRY_EVERY_S + 2)
    folder, logbook, warnings = start(tmp_path, Mission(simulation=SimulationSettings(faults=(full,))))
    log_slots(logbook, range(1, 31))
    logbook.close()
    assert [warning.level for warning in warnings] == [Level.WARN, Level.OK]
    assert "No space left" in warnings[0].text
    assert slots_in(folder) == [1, 2, *range(23, 31)]
    assert json.loads(folder.summary_file.read_text())["vehicles"]["uav1"]["slots"] == 30


FULL_DISK = """
import sys
from contextlib import suppress
from pathlib import Path
from uav_search.events.vehicle import SlotClosed
from uav_search.formats.logbook import Logbook
from uav_search.formats.run_folder import Run, create_run_folder
from uav_search.mission.mission import Mission

disk, run = Path(sys.argv[1]), Run(vehicles=("uav1",), started_unix_s=0.0)
folder = create_run_folder(disk / "out", Mission(), run)
logbook = Logbook(folder, Mission(), run, lambda notice: print(notice.text, file=sys.stderr))
for slot in range(1, 61):
    if slot == 5:
        with suppress(OSError):
            (disk / "films").write_bytes(bytes(20_000_000))
    logbook.add("uav1", SlotClosed(slot, slot, 0, 100.0), slot)
    logbook.flush()
print(folder.summary_file.read_text())
assert len(list(folder.bag.glob("*.mcap"))) == 1
"""


def test_on_a_disk_that_really_fills_the_results_are_still_kept_up(tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"]).returncode:
        pytest.skip("needs the right to make a mount namespace")
    script = 'mount -t tmpfs -o size=12m tmpfs "$0" && exec "$@" "$0"'
    command = [*private, "sh", "-c", script, tmp_path, sys.executable, "-c", FULL_DISK]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert (finished.returncode, finished.stderr.count("No space left")) == (0, 1), finished.stderr
    assert json.loads(finished.stdout)["vehicles"]["uav1"]["slots"] == 60


def test_a_clock_that_is_set_back_does_not_silence_the_record(tmp_path):
    folder, logbook, _ = start(tmp_path)
    for time_s in (5000.0, 5000.1, 1000.0, 1000.1, 1001.0):
        logbook.add("uav1", Pose(time_s, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0)), time_s)
    logbook.close()
    assert [time_s for time_s, _, _ in read_record(folder.path).events()] == [5000, 1000, 1001]


def test_a_power_cut_while_resuming_in_place_leaves_what_was_learned(tmp_path, monkeypatch):
    def power_cut(*_):
        raise SystemExit

    folder = run_folder.RunFolder(tmp_path)
    folder.states.mkdir()
    for node in ("planner", "flight"):
        folder.state_file("uav1", node).write_bytes(b"learned")
    monkeypatch.setattr(os, "fsync", power_cut)
    with pytest.raises(SystemExit):
        create_run_folder(tmp_path, Mission(), RUN, {("uav1", "planner"): b"learned"})
    # Flight's state would tell the next flight that it has already flown.
    assert {file.name: file.read_bytes() for file in folder.states.iterdir()} == {"uav1-planner.state": b"learned"}


def test_reading_thins_or_skips_kinds(tmp_path):
    _, logbook, _ = start(tmp_path)
    log_slots(logbook, range(10))
    logbook.add("uav1", Notice(9.0, Level.OK, "hello"), 9.0)
    logbook.close()
    events = read_record(tmp_path).events({SlotClosed: 4.0, Notice: math.inf})
    assert [time_s for time_s, _, _ in events] == [0, 4, 8]


def test_a_folder_in_use_is_refused(tmp_path):
    start(tmp_path)
    with pytest.raises(InputError, match="another mission is writing"):
        start(tmp_path)


def test_a_folder_with_no_record_is_named(tmp_path):
    with pytest.raises(InputError, match="holds no record"):
        read_record(tmp_path)
