"""A short flight over one marker, with a camera that is not quite where the mission says."""

import math

import msgspec
import numpy as np
from msgspec.structs import replace

from support.filming import BARREL, orientation
from uav_search.belief.footprint import Mount, angle_between_rad, product
from uav_search.events.vehicle import Pose
from uav_search.formats.footage.recorder import FrameRecorder
from uav_search.formats.mission_file import dump_mission
from uav_search.formats.ros.cdr import header, new, serialise
from uav_search.formats.run_folder import Run, RunFolder
from uav_search.sim.camera import SimulatedCamera

MARKER_M = (150.0, 120.0, 0.0)
START_S = 1_800_000_000.0
LOOP_S = 60.0


def true_pose(time_s, phase=0.0):
    """A rosette through the marker, quick and slow, from 22 to 38 m, nose first and leaning as a multirotor must."""

    def place(t):
        angle = math.tau * t / LOOP_S + 0.35 * math.sin(0.37 * t + phase)
        reach_m = 25 * math.sin(2 * angle)
        return np.array(
            [*(MARKER_M[:2] + reach_m * np.array([math.cos(angle), math.sin(angle)])), 30 + 8 * math.sin(t / 9)]
        )

    before, here, after = (place(time_s - START_S + step) for step in (-0.05, 0, 0.05))
    velocity, acceleration = (after - before) / 0.1, (after - 2 * here + before) / 0.05**2
    yaw = math.atan2(velocity[1], velocity[0])
    east, north, _ = (acceleration + 0.2 * velocity) / 9.81
    forward, left = east * math.cos(yaw) + north * math.sin(yaw), north * math.cos(yaw) - east * math.sin(yaw)
    return Pose(
        time_s, tuple(here.tolist()), tuple(velocity.tolist()), orientation(-math.atan(left), math.atan(forward), yaw)
    )


def reported_poses(duration_s, random, phase=0.0, rate_hz=20):
    """With a position that is 1.5 m out and drifts, and an attitude that wanders by 0.2 degrees."""
    offset_m, wobble = random.normal(0, 1.5, 3), np.zeros(3)
    for step in range(round(duration_s * rate_hz)):
        pose = true_pose(START_S + step / rate_hz, phase)
        offset_m += random.normal(0, 0.04 / math.sqrt(rate_hz), 3)
        wobble += -wobble / rate_hz + random.normal(0, math.radians(0.2) * math.sqrt(2 / rate_hz), 3)
        turned = product(pose.orientation, orientation(*wobble))
        yield replace(pose, position_m=tuple((pose.position_m + offset_m).tolist()), orientation=turned)


def image_message(image, stamp_s):
    height_px, width_px = image.shape[:2]
    encoding = "bgr8" if image.ndim == 3 else "mono16"
    pixels = image.reshape(-1).view(np.uint8)
    fields = {"height": height_px, "width": width_px, "encoding": encoding, "step": image[0].nbytes, "data": pixels}
    return serialise(new("sensor_msgs/Image", header=header(stamp_s), **fields))


def info_message():
    matrix = np.array([230.0, 0.0, 163.0, 0.0, 228.0, 124.0, 0.0, 0.0, 1.0])
    fields = {
        "width": 320,
        "height": 256,
        "distortion_model": "plumb_bob",
        "d": np.array(BARREL.distortion),
        "k": matrix,
    }
    return serialise(new("sensor_msgs/CameraInfo", **fields))


def record_flight(path, mission, true_camera, *, latency_s=0.12, duration_s=60.0, every=7, seed=0):
    """Writes a run's folder with recorded frames. `true_camera.delay_s` is from the exposure to the stamp."""
    random, folder = np.random.default_rng(seed), RunFolder(path)
    path.mkdir()
    folder.mission_file.write_text(dump_mission(mission))
    folder.run_file.write_bytes(
        msgspec.json.encode(Run(vehicles=("uav1",), autopilot="external", started_unix_s=START_S))
    )
    film, recorder = SimulatedCamera(true_camera, BARREL, seed), FrameRecorder(folder.frames, mission, "uav1")
    phase, info = random.uniform(0, math.tau), info_message()
    for step, pose in enumerate(reported_poses(duration_s, random, phase)):
        recorder.add_pose(pose, pose.time_s)
        if step % every == 0:
            exposed_s = pose.time_s - latency_s - random.exponential(0.01)
            # Now and then something else is taken for the marker.
            things_m = [MARKER_M] if random.random() > 0.05 else [(*random.normal(MARKER_M[:2], 10), 0.0)]
            image = film.image(true_pose(exposed_s, phase), things_m)
            recorder.add_image(image_message(image, exposed_s + true_camera.delay_s), pose.time_s, info)
    recorder.close()
    return recorder


def degrees_between(camera, other):
    level = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0)
    return math.degrees(angle_between_rad(Mount(camera).place(*level)[1], Mount(other).place(*level)[1]))
