"""Setting up a camera: how well `calibrate` does in simulation, and where real photographs put things."""

import argparse
import contextlib
import io
import math
import sys
import tempfile
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import yaml
from msgspec.structs import replace

from uav_search.belief.footprint import Mount
from uav_search.cli import main as uav_search
from uav_search.events.sensing import Box, CameraFrame
from uav_search.formats.footage.photographs import as_footage, mission_of, read_photograph
from uav_search.mission.sensor import CameraSettings
from uav_search.perception.camera.projection import Projector
from uav_search.perception.finds import RADIUS_SIGMAS

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support.filming import camera_mission
from support.marker_flight import degrees_between, record_flight

SHRINK = 4


def calibration(flights):
    errors = []
    for seed in range(100, 100 + flights):
        random = np.random.default_rng(seed)
        mission = camera_mission(target_size_m=1.0, tilt_deg=float(random.choice((0, 15, 30))), record_mb=1000)
        camera, (tilt_deg, yaw_deg, roll_deg) = mission.sensor.camera, random.normal(0, 5, 3).tolist()
        latency_s = random.uniform(0.05, 0.3)
        delay_s = -random.uniform(0, 1) if seed % 2 else random.uniform(0, latency_s)
        truth = replace(
            camera, tilt_deg=camera.tilt_deg + tilt_deg, yaw_deg=yaw_deg, roll_deg=roll_deg, delay_s=delay_s
        )
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as printed:
            record_flight(Path(folder, "run"), mission, truth, latency_s=latency_s, duration_s=120, seed=seed)
            refused = uav_search(["calibrate", str(Path(folder, "run"))])
        if not refused:
            found = CameraSettings(**yaml.safe_load(printed.getvalue())["sensor"]["camera"])
            errors.append(
                (
                    degrees_between(found, truth),
                    1000 * abs(found.delay_s - delay_s),
                    1000 * abs(found.latency_s - latency_s),
                )
            )
    print(f"calibrate answered for {len(errors)} of {flights} flights")
    for name, values in zip(("mounting, degrees", "delay, ms", "latency, ms"), np.transpose(errors), strict=True):
        print(f"  error in {name}: median {np.median(values):.2f}, worst {values.max():.2f}")


def photographs(folder):
    """Features are matched between every two photographs by SIFT, which shares nothing with the heading's check."""
    tags = [read_photograph(path) for path in sorted(folder.glob("*.JPG"))]
    mission = mission_of(tags, CameraSettings(), None)
    projector, mount = Projector(mission, mission.sensor.camera), Mount(mission.sensor.camera)
    poses = list(as_footage(tags, mission, "uav1", print))[::2]
    sift, views = cv2.SIFT.create(1200), []
    for tag, pose in zip(tags, poses, strict=True):
        points, descriptors = sift.detectAndCompute(cv2.imread(str(tag.path), cv2.IMREAD_REDUCED_GRAYSCALE_4), None)
        pixels = np.array([point.pt for point in points], np.float32)
        boxes = tuple(Box(x, y, 1, 1, 1.0) for x, y in ((pixels + 0.5) * SHRINK - 0.5).tolist())
        lens_m, orientation = mount.place(pose.position_m, pose.orientation)
        seen = projector.locate(
            CameraFrame(0.0, tag.intrinsics, boxes), replace(pose, position_m=lens_m, orientation=orientation)
        )
        views.append(
            (pose.position_m, pixels, descriptors, [(d.east_m, d.north_m, RADIUS_SIGMAS * d.error_m) for d in seen])
        )

    features = {}  # by photograph and point: all the points that are the same thing
    for (one, first), (other, second) in combinations(enumerate(views), 2):
        if math.dist(first[0], second[0]) < 45:
            pairs = cv2.BFMatcher().knnMatch(first[2], second[2], 2)
            clear = np.array([(m.queryIdx, m.trainIdx) for m, rival in pairs if m.distance < 0.7 * rival.distance])
            if len(clear) >= 20:
                fits = cv2.findFundamentalMat(first[1][clear[:, 0]], second[1][clear[:, 1]], cv2.FM_RANSAC, 1.5)[1]
                for ours, theirs in clear[fits.ravel() > 0].tolist():
                    joined = features.get((one, ours), {(one, ours)}) | features.get((other, theirs), {(other, theirs)})
                    features |= dict.fromkeys(joined, frozenset(joined))
    misses = []
    for feature in set(features.values()):
        if len(feature) >= 3 and len({photograph for photograph, _ in feature}) == len(feature):
            places = np.array([views[photograph][3][point] for photograph, point in feature])
            others_m = (places[:, :2].sum(axis=0) - places[:, :2]) / (len(places) - 1)
            misses += zip(np.linalg.norm(places[:, :2] - others_m, axis=1), places[:, 2], strict=True)
    miss_m, radius_m = np.transpose(misses)
    print(
        f"{len(misses)} sightings of features seen in 3 or more photographs: {np.mean(miss_m <= radius_m):.1%} within "
        f"their radius of the others' mean; median miss {np.median(miss_m):.1f} m, 95th percentile "
        f"{np.quantile(miss_m, 0.95):.1f} m, median radius {np.median(radius_m):.1f} m"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--flights", type=int, default=20)
    parser.add_argument("--beach", type=Path, help="the images folder of the Brighton Beach photographs")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    if arguments.beach:
        photographs(arguments.beach)
    if arguments.flights:
        calibration(2 if arguments.quick else arguments.flights)


if __name__ == "__main__":
    main()
