"""The perception node with a camera, on real rclpy."""

import math
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("cv2")

import cv2
from msgspec.structs import replace
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from support.filming import BARREL, camera_mission, orientation
from support.sensing import of_type

from uav_search.errors import InputError, SettingError
from uav_search.events.core import Health, Notice
from uav_search.events.search import Looks
from uav_search.events.sensing import Finds
from uav_search.events.vehicle import FlightStatus, Phase, Pose, SlotClosed
from uav_search.formats.footage.bags import read_bag
from uav_search.formats.footage.shots import Shot
from uav_search.formats.run_folder import Run, RunFolder
from uav_search.nodes.camera import CameraFeed
from uav_search.nodes.host import Host
from uav_search.nodes.network import simulation_environment
from uav_search.nodes.shell import Shell
from uav_search.perception.camera import examiner
from uav_search.perception.core import Perception
from uav_search.sim.camera import SimulatedCamera

pytestmark = pytest.mark.xdist_group("ports")

POSE = Pose(0.0, (105.0, 75.0, 30.0), (0.0, 0.0, 0.0), orientation(0.1, -0.15, 2.0))
CELL = 23
TARGET_M = (114.0, 68.0, 0.0)


class Rig:
    """The node, and a second one that plays flight and the camera's driver."""

    def __init__(self, stack, folder, lens=BARREL, **camera):
        self.mission = camera_mission(target_size_m=1.0, **camera)
        self.camera = self.mission.sensor.camera
        self.film = SimulatedCamera(self.camera, lens)
        run = Run(vehicles=("uav1",), autopilot="external", started_unix_s=time.time())
        for name in ("state", "logs"):
            (folder / name).mkdir()
        self.node = stack.enter_context(closing(Shell("perception", self.mission, "uav1", run)))
        core = Perception(self.mission, "uav1", with_camera=True)
        host = stack.enter_context(closing(Host(self.node, core, RunFolder(folder), run)))
        stack.enter_context(closing(CameraFeed(self.node, self.camera, core, host.handle, folder / "frames")))
        self.other = stack.enter_context(closing(Shell("driver", self.mission, "uav1", run)))
        self.other.advertise([Pose, SlotClosed, FlightStatus])
        for shell in (self.node, self.other):
            shell.every(0.02, lambda: None)  # so that each gives the other its turn
        self.qos = QoSProfile(depth=1)
        self.heard, self.publishers, self.slot = [], {}, 0
        for kind in (Looks, Finds, Notice, Health):
            self.other.subscribe(kind, self.heard.append)
        self.info = CameraInfo(width=320, height=256, distortion_model="plumb_bob", d=list(BARREL.distortion))
        self.info.k = [230.0, 0.0, 163.0, 0.0, 228.0, 124.0, 0.0, 0.0, 1.0]

    def send(self, topic, message):
        if topic not in self.publishers:
            self.publishers[topic] = self.other.node.create_publisher(type(message), topic, self.qos)
        self.publishers[topic].publish(message)

    def run(self, publish, until):
        """Ten times a second: CameraInfo, what `publish(header)` sends, and the pose. Once a second a slot closes."""
        deadline_s, step = time.monotonic() + 90, 0
        while not (result := until()):
            assert time.monotonic() < deadline_s, self.heard[-10:]
            self.other.publish(replace(POSE, time_s=time.time()))
            if self.info:
                self.send(self.camera.info_topic, self.info)
            publish(Header(stamp=Time(nanoseconds=time.time_ns()).to_msg()))
            if step % 10 == 0:
                self.slot += 1
                self.other.publish(SlotClosed(time.time(), self.slot, CELL, 100.0))
            step += 1
            for shell in (self.node, self.other):
                shell.spin_for(0.05)
        return result

    def find(self, publish, wanted=lambda find: True):
        def found():
            return [find for event in of_type(Finds, self.heard) for find in event.finds if wanted(find)]

        return self.run(publish, found)[-1]

    def notice(self, publish, words):
        return self.run(publish, lambda: [notice for notice in of_type(Notice, self.heard) if words in notice.text])

    def picture(self):
        return self.film.image(POSE, [TARGET_M])

    def send_raw(self, header, pixels, encoding, padding=0):
        rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
        image = Image(header=header, height=pixels.shape[0], width=pixels.shape[1], encoding=encoding)
        image.step, image.is_bigendian = rows.shape[1], int(pixels.dtype.byteorder == ">")
        image.data.frombytes(rows.tobytes())
        self.send(self.camera.image_topic, image)


@pytest.fixture
def rig(tmp_path, monkeypatch):
    for name, value in {**simulation_environment(), "ROS_DOMAIN_ID": "76"}.items():
        monkeypatch.setenv(name, value)
    with ExitStack() as stack:
        yield lambda **settings: Rig(stack, tmp_path, **settings)


def placed(find):
    """The first frames may come before CameraInfo, so tests wait for a find that is in the right place."""
    return math.dist((find.east_m, find.north_m), TARGET_M[:2]) < 0.3


def test_a_colour_image_becomes_a_look_and_a_find(rig):
    rig = rig()
    find = rig.find(lambda header: rig.send_raw(header, rig.picture()[..., ::-1].copy(), "rgb8", padding=7), placed)
    blue, _, red = cv2.split(cv2.imdecode(np.frombuffer(find.thumbnail_jpeg, np.uint8), cv2.IMREAD_COLOR))
    assert np.count_nonzero((red > 160) & (blue < 80)) > 200

    def reliabilities():
        subscriptions = rig.other.node.get_subscriptions_info_by_topic("/uav1/camera/image_raw")
        return [subscription.qos_profile.reliability for subscription in subscriptions]

    # Large images rarely arrive whole otherwise.
    rig.run(lambda header: None, lambda: reliabilities() == [rig.qos.reliability])
    assert any(look.cell == CELL and look.detected for e in of_type(Looks, rig.heard) for look in e.observations)


def test_a_big_endian_16_bit_thermal_image_from_a_best_effort_driver(rig):
    rig = rig(detector="thermal")
    rig.qos = qos_profile_sensor_data
    assert rig.find(lambda header: rig.send_raw(header, rig.picture().astype(">u2"), "mono16", padding=4), placed)


def test_a_rectified_compressed_image_uses_the_projection_matrix(rig):
    rig = rig(lens=replace(BARREL, focal_px=(180.0, 180.0), distortion=()), image_topic="/cam/image_rect/compressed")
    rig.info.p = [180.0, 0.0, 163.0, 0.0, 0.0, 180.0, 124.0, 0.0, 0.0, 0.0, 1.0, 0.0]

    def publish(header):
        image = CompressedImage(header=header, format="jpeg")
        image.data.frombytes(cv2.imencode(".jpg", rig.picture())[1].tobytes())
        rig.send(rig.camera.image_topic, image)

    assert rig.find(publish, placed)


def test_boxes_from_a_detector_of_the_users(rig):
    messages = pytest.importorskip("vision_msgs.msg")
    rig = rig(detector="boxes", classes=("Person",))

    def box(name, pixel):
        detection = messages.Detection2D()
        detection.bbox.center.position.x, detection.bbox.center.position.y = map(float, pixel)
        detection.bbox.size_x = detection.bbox.size_y = 8.0
        guess = messages.ObjectHypothesis(class_id=name, score=0.9)
        detection.results = [messages.ObjectHypothesisWithPose(hypothesis=guess)]
        return detection

    boxes = [box("car", (30, 30)), box("person", rig.film.pixels(POSE, TARGET_M)[0])]
    earlier = []

    def publish(header):
        rig.send_raw(header, rig.picture(), "bgr8")
        if earlier:
            rig.send(rig.camera.boxes_topic, messages.Detection2DArray(header=earlier.pop(), detections=boxes))
        earlier.append(header)

    find = rig.find(publish, lambda find: placed(find) and find.thumbnail_jpeg)
    assert {other.id for event in of_type(Finds, rig.heard) for other in event.finds} == {find.id}


def test_boxes_without_vision_msgs_name_the_package(rig, monkeypatch):
    monkeypatch.setitem(sys.modules, "vision_msgs.msg", None)
    with pytest.raises(SettingError, match="vision-msgs"):
        rig(detector="boxes")


def test_a_stuck_detector_holds_up_nothing_and_then_takes_only_the_newest_frame(rig, monkeypatch):
    examined, release = [], threading.Event()

    def slow(image, target_px):
        examined.append(int(image[0, 0]))
        release.wait(120)
        return []

    monkeypatch.setitem(examiner.DETECTORS, "thermal", lambda _: slow)
    rig, sent = rig(detector="thermal"), []

    def publish(header):
        sent.append(len(sent) + 1)
        rig.send_raw(header, np.full((256, 320), sent[-1], np.uint16), "mono16")

    rig.run(publish, lambda: examined)
    rig.heard.clear()
    rig.notice(publish, "the camera is dead")
    assert len(examined) == 1
    assert len(of_type(Looks, rig.heard)) >= 1 <= len(of_type(Health, rig.heard))
    assert not any(looks.observations for looks in of_type(Looks, rig.heard))
    rig.node.spin_for(0.3)
    release.set()
    rig.run(lambda header: None, lambda: len(examined) > 1)
    rig.node.spin_for(0.3)
    assert examined[1:] == [examined[-1]]
    assert examined[1] > examined[0] + 1


def test_bad_images_and_a_missing_calibration_are_reported_and_the_node_carries_on(rig):
    rig = rig()
    rig.info = None
    assert rig.notice(lambda header: rig.send_raw(header, rig.picture(), "nv99"), "nv99")
    assert rig.notice(lambda header: rig.send_raw(header, rig.picture(), "bgr8"), "no calibrated CameraInfo")
    assert rig.find(lambda header: rig.send_raw(header, rig.picture(), "bgr8"))


def test_early_stamps_are_reported_and_frames_are_recorded_in_the_air(rig, tmp_path):
    rig = rig(record_mb=50)

    def publish(header):
        header.stamp.sec -= 1
        rig.other.publish(FlightStatus(time.time(), Phase.SEARCHING, airborne=True))
        rig.send_raw(header, rig.picture(), "bgr8")

    def recorded():
        with suppress(InputError):
            footage = list(read_bag(tmp_path / "frames" / "uav1-0.mcap", rig.camera, "uav1", lambda _: None))
            return [item for item in footage if isinstance(item, Shot) and item.load()[1]]

    assert rig.notice(publish, "timed by their arrival")
    rig.run(publish, (tmp_path / "frames" / "uav1-0.mcap").exists)
    shot = rig.run(publish, recorded)[-1]
    assert shot.arrived_s - shot.stamp_s >= 1
    assert (shot.load()[0].shape, shot.load()[1]) == ((256, 320, 3), BARREL)
