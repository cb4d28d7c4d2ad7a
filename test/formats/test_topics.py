import json
import math
import pathlib
import re
import struct
from contextlib import suppress
from importlib import import_module

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from uav_search.errors import InputError
from uav_search.events.core import Health, Level, Notice
from uav_search.events.display import AreaShown
from uav_search.events.fleet import (
    Beacon,
    Control,
    Packet,
    PeerBeacon,
    PeerIntent,
    Round,
    Sensing,
    SharedLooks,
    SharedSightings,
)
from uav_search.events.orders import Assignment, Task
from uav_search.events.paths import Path, PathProgress, PeerPath
from uav_search.events.pictures import SharedPicture
from uav_search.events.search import (
    BeliefMap,
    Clue,
    Effort,
    FindStatus,
    Intent,
    Looks,
    Observation,
    OrderAck,
    Verdict,
    Withdrawal,
)
from uav_search.events.sensing import Detection, Detections, Find, Finds, Sighting, Sightings
from uav_search.events.simulation import Mishap, MishapKind, TrueTargets
from uav_search.events.sweeps import Optics, SharedSweeps, Sweep
from uav_search.events.vehicle import Battery, CameraPose, Fix, FlightStatus, Phase, Pose, SlotClosed, Waypoint
from uav_search.formats.ros.cdr import deserialise, header, new, serialise
from uav_search.formats.ros.topics import TOPICS, source_of, topics_of
from uav_search.mission.area import AreaSettings
from uav_search.mission.mission import Mission
from uav_search.mission.sensor import CameraSettings, SensorSettings

MISSION = Mission(area=AreaSettings(rows=2, cols=3))
LOOK = Observation(4, True, 12.5, "uav1", 2**44, 0.75)
SIGHTING = Sighting("uav1", 7, 12.5, 40.0, 50.0, 1.5, 0.8)
FIND = Find("uav1-A", 40.0, 50.0, 47.4, 8.5, "32T MT 1 2", 4.0, 1.0, 2.0, 0.9, 2, ("uav1",), thumbnail_jpeg=b"\xff\0")
SWEEP = Sweep(12.5, "uav1", 8, Optics(0.8, square_m=40.0), ((0.0, 1.0, 2.0, 30.0, 1.0, 0.0, 0.0, 0.0),))
BEACON = Beacon(12.5, next(iter(Control)), (1.0, 2.0, 3.0), (4.0, 5.0, 6.0), (7.0, 8.0))
EVENTS = {
    type(event): event
    for event in [
        Pose(12.5, (1.0, 2.0, 3.0), (4.0, 5.0, 6.0), (0.0, 0.0, 0.0, 1.0)),
        Fix(12.5, 47.4, 8.5, 520.0),
        Battery(12.5, 0.75, 15.5),
        FlightStatus(12.5, Phase.SEARCHING, "<b>why</b>", True, True, 0.1, 3.0),
        SlotClosed(12.5, 3, 4, 100.0),
        Detections(12.5, (Detection(40.0, 50.0, 0.5, 2.0), Detection(1.0, 2.0))),
        Looks(12.5, 3, (LOOK,)),
        Sightings(12.5, (SIGHTING,)),
        Finds(12.5, (FIND,)),
        Waypoint(12.5, 45.0, 15.0),
        Intent(12.5, (4, 5), (1.0, 0.5)),
        BeliefMap(12.5, np.array([[0.5, 0.25, 0], [0, 0, 0.25]], dtype=np.float32)),
        OrderAck(12.5, "a", True),
        Sensing(12.5, True),
        Round(12.5, 2, "uav2", "C", None),
        SharedLooks(12.5, (LOOK,)),
        SharedSightings(12.5, (SIGHTING,)),
        PeerIntent(12.5, "uav2", (1, 2)),
        Packet(b"\0\x01\xff"),
        Health(12.5, "planner", Level.WARN, "slow", {"a": "1"}),
        Notice(12.5, Level.ERROR, "é"),
        Clue(1.0, 2.0, 30.0),
        Verdict("uav1-A", FindStatus.CONFIRMED, 1.0, 2.0),
        Assignment("uav1", Task.STAY, "uav1-A", 1.0, 2.0),
        Withdrawal("a", "b"),
        Effort("Team 1", tracks_m=(((0.0, 0.0), (9.0, 0.0)),), sweep_width_m=20.0),
        SWEEP,
        SharedSweeps(12.5, (SWEEP,)),
        Path(12.5, 1, ((1.0, 2.0),)),
        PathProgress(12.5, 1, 0, (0.0, 0.0), (1.0, 0.0), 600.0, 500.0),
        PeerPath(12.5, "uav2", ((1.0, 2.0),)),
        BEACON,
        SharedPicture(12.5, "uav2-A", 1.0, 2.0, b"\xff\0"),
        PeerBeacon(12.5, "uav2", BEACON),
        CameraPose(12.5, (1.0, 2.0, 3.0), (1.0, 0.0, 0.0, 0.0)),
        Mishap(12.5, MishapKind.CRASH, ("uav1",), (1.0, 2.0, 3.0), "uav1 crashed"),
        AreaShown(12.5),
        TrueTargets(12.5, ((1.0, 2.0),)),
    ]
}
READABLE = [topic for topic in TOPICS if topic.to_event]


def message_on(name, event=None):
    topic = next(topic for topic in TOPICS if topic.name == name)
    return deserialise(topic.encode(event or EVENTS[topic.event], MISSION, "uav1"), topic.type_name)


@pytest.mark.parametrize("topic", READABLE, ids=lambda topic: topic.name)
def test_an_event_survives_its_topic(topic):
    sent = EVENTS[topic.event]
    received = topic.decode(topic.encode(sent, MISSION, "uav1"))
    if topic.event is BeliefMap:
        np.testing.assert_array_equal(received.probability, sent.probability)
    else:
        assert received == sent


@pytest.mark.parametrize("topic", TOPICS, ids=lambda topic: topic.name)
def test_ros_itself_reads_every_message(topic):
    serialization = pytest.importorskip("rclpy.serialization")
    package, name = topic.type_name.split("/")
    if package == "tf2_msgs":
        pytest.importorskip(package, reason="needs a ROS 2 installation")
    ours = topic.encode(EVENTS[topic.event], MISSION, "uav1")
    message = serialization.deserialize_message(ours, getattr(import_module(f"{package}.msg"), name))
    assert serialise(deserialise(serialization.serialize_message(message), topic.type_name)) == ours


def test_odometry_gives_velocity_in_the_body_frame():
    facing_north = (0.0, 0.0, math.sqrt(0.5), math.sqrt(0.5))
    pose = Pose(1.0, (0.0, 0.0, 30.0), (1.0, 8.0, 0.0), facing_north)
    linear = message_on("odom", pose).twist.twist.linear
    assert (linear.x, linear.y) == pytest.approx((8.0, -1.0))


def test_the_belief_image_is_north_up_and_the_map_starts_in_the_south():
    assert message_on("belief").data.view("<f4").tolist() == [0, 0, 0.25, 0.5, 0.25, 0]
    assert message_on("belief_map").data.tolist() == [100, 50, 0, 0, 0, 50]


def cloud(data, step, *fields, **more):
    fields = [new("sensor_msgs/PointField", name=n, offset=o, datatype=d, count=1) for n, o, d in fields]
    shape = {"height": 1, "width": len(data) // step, "point_step": step, "row_step": len(data), "header": header(3.0)}
    return serialise(new("sensor_msgs/PointCloud2", **shape | more, fields=fields, data=np.frombuffer(data, np.uint8)))


def test_a_detector_may_lay_out_its_cloud_in_any_way():
    data = struct.pack(">d4xf", 20.5, 10.25)
    frame = source_of(Detections).decode(cloud(data, 16, ("y", 0, 8), ("x", 12, 7), is_bigendian=True))
    assert frame == Detections(3.0, (Detection(10.25, 20.5),))


def test_an_empty_cloud_is_a_look_that_saw_nothing():
    assert source_of(Detections).decode(cloud(b"", 1)) == Detections(3.0, ())


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (cloud(bytes(8), 8, ("x", 0, 7)), "no field named 'y'"),
        (cloud(bytes(8), 8, ("x", 0, 7), ("y", 6, 7)), "does not fit"),
        (cloud(bytes(8), 8, ("x", 0, 7), ("y", 4, 7), width=10**6), "limit"),
        (cloud(b"", 8, header=new("std_msgs/Header", frame_id="camera")), "give positions in 'map'"),
    ],
    ids=["field", "short", "huge", "frame"],
)
def test_a_bad_cloud_is_refused_with_the_cause(data, expected):
    with pytest.raises(InputError, match=expected):
        source_of(Detections).decode(data)


@pytest.mark.parametrize(
    ("text", "expected"),
    [('{"version": 2}', "version 2"), ('{"version": 1, "east_m": "x"}', "east_m"), ("[" * 10**5, ""), ("", "")],
    ids=["version", "type", "deep", "empty"],
)
def test_a_bad_payload_is_refused(text, expected):
    with pytest.raises(InputError, match=expected or None):
        source_of(Clue).decode(serialise(new("std_msgs/String", data=text)))


@given(st.sampled_from(READABLE), st.data())
def test_a_damaged_message_is_an_event_or_a_refusal(topic, data):
    damaged = bytearray(topic.encode(EVENTS[topic.event], MISSION, "uav1"))
    damaged[data.draw(st.integers(4, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    with suppress(InputError):
        assert isinstance(topic.decode(bytes(damaged[: data.draw(st.integers(4, len(damaged) * 2))])), topic.event)


def test_a_height_above_sea_level_is_not_passed_off_as_one_above_the_ellipsoid():
    (topic,) = topics_of(Fix)
    message = topic.to_message(Fix(1.0, 47.4, 8.5, altitude_amsl_m=519.4), Mission(), "uav1")
    assert (message.latitude, message.longitude, math.isnan(message.altitude)) == (47.4, 8.5, True)


def test_tf_places_the_vehicle_and_a_camera_that_looks_down_from_its_nose():
    mission = Mission(sensor=SensorSettings(camera=CameraSettings(offset_m=(0.5, 0.0, 0.0))))
    facing_north = Pose(1.0, (10.0, 20.0, 30.0), (0.0, 0.0, 0.0), (0.0, 0.0, math.sqrt(0.5), math.sqrt(0.5)))
    topic = next(topic for topic in topics_of(Pose) if topic.name == "/tf")
    body, camera = topic.to_message(facing_north, mission, "uav1").transforms
    assert [(placed.header.frame_id, placed.child_frame_id) for placed in (body, camera)] == [
        ("map", "uav1/base_link"),
        ("map", "uav1/camera_optical_frame"),
    ]
    lens, turn = camera.transform.translation, camera.transform.rotation
    # The image's right is east, and its z is down: half a turn about east.
    assert (lens.x, lens.y, lens.z, abs(turn.x)) == pytest.approx((10.0, 20.5, 30.0, 1.0))


def test_each_find_is_a_fix_of_its_own():
    topic = next(topic for topic in TOPICS if topic.name == "find_fixes")
    finds = Finds(1.0, (FIND, replace(FIND, id="uav1-B", status=FindStatus.REJECTED)))
    fixes = [message_on(topic.name, part) for part in topic.split(finds)]
    assert [(fix.header.frame_id, fix.status.status) for fix in fixes] == [("uav1-A", 0), ("uav1-B", -1)]
    assert (fixes[0].latitude, fixes[0].position_covariance[0]) == pytest.approx((47.4, 4.0**2 / 5.991), rel=1e-3)


def test_the_foxglove_layout_names_only_topics_that_exist():
    layout = json.loads((pathlib.Path(__file__).parents[2] / "config/foxglove.json").read_text())
    named = set(re.findall(r'"(/[\w/]+)', json.dumps(layout["configById"])))
    assert len(named) > 10
    assert named <= {topic.path(vehicle) for topic in TOPICS for vehicle in MISSION.names}
