"""Checks the headings in photographs' tags against the way that the ground moves between them.

A gimbal's heading can be far out: some DJI aircraft fly a lane backwards and tag its photographs as if they had turned.
Matched features give the step from one photograph to the next in the first one's own axes. The step between their
satellite positions gives it in the map's. The angle between the two is the heading's error.
"""

import cmath
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np

from uav_search.belief.footprint import rotations
from uav_search.events.sensing import Intrinsics
from uav_search.events.vehicle import CameraPose
from uav_search.perception.camera.images import Image, to_colour
from uav_search.perception.camera.lens import Lens, resized

WORKING_WIDTH_PX = 800
LEAST_MATCHES = 15
LEAST_STEP_M = 6.0  # a metre of error in a position then turns the step by under 10 degrees
TRUSTED_WITHIN_RAD = math.radians(20)


class Overlook(NamedTuple):
    """A photograph's features, each at its offset east and north from the camera as its tags have it."""

    place_m: complex
    height_m: float
    offsets_m: Any
    descriptors: Any


def overlook(image: Image, intrinsics: Intrinsics, view: CameraPose, height_m: float) -> Overlook:
    size_px = WORKING_WIDTH_PX, round(WORKING_WIDTH_PX * intrinsics.height_px / intrinsics.width_px)
    small = to_colour(cv2.resize(image, size_px, interpolation=cv2.INTER_AREA))
    points, descriptors = cv2.ORB.create(1500, nlevels=3).detectAndCompute(small, None)
    place_m = complex(*view.position_m[:2])
    if len(points) < LEAST_MATCHES:
        return Overlook(place_m, height_m, None, None)
    rays = Lens(resized(intrinsics, *size_px)).rays([point.pt for point in points]) @ rotations(view.orientation).T
    downward = rays[:, 2] < -0.3
    return Overlook(place_m, height_m, height_m * rays[downward, :2] / -rays[downward, 2:], descriptors[downward])


def heading_corrections_rad(photographs: Iterable[Overlook]) -> list[float]:
    """How far to turn each anticlockwise: 0 where the tag is near enough, or nothing can be told."""
    turns: list[list[complex]] = []
    before = None
    for photograph in photographs:
        turns.append([])
        if before and (pair := _turns(before, photograph)):
            turns[-2].append(pair[0])
            turns[-1].append(pair[1])
        before = photograph
    return [_correction_rad(estimates) for estimates in turns]


def _correction_rad(estimates: list[complex]) -> float:
    if not estimates or any(abs(cmath.phase(estimate)) < TRUSTED_WITHIN_RAD for estimate in estimates):
        return 0.0
    mean = sum(estimates)
    # A tag that is the wrong way round is otherwise better than this estimate.
    return math.pi if abs(cmath.phase(-mean)) < TRUSTED_WITHIN_RAD else cmath.phase(mean)


def _turns(first: Overlook, second: Overlook) -> tuple[complex, complex] | None:
    step_m = second.place_m - first.place_m
    if abs(step_m) < LEAST_STEP_M or any(each.offsets_m is None or not len(each.offsets_m) for each in (first, second)):
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(first.descriptors, second.descriptors)
    if len(matches) < LEAST_MATCHES:
        return None
    ours, theirs = np.array([(match.queryIdx, match.trainIdx) for match in matches]).T
    similarity, fitting = cv2.estimateAffinePartial2D(
        second.offsets_m[theirs], first.offsets_m[ours], ransacReprojThreshold=first.height_m / 50, maxIters=5000
    )
    if similarity is None or fitting.sum() < LEAST_MATCHES:
        return None
    rotation, seen_step_m = complex(*similarity[:, 0]), complex(*similarity[:, 2])
    if not (0.5 < abs(rotation) < 2 and 0.5 < abs(seen_step_m) / abs(step_m) < 2):
        return None
    turn = step_m / seen_step_m
    return turn / abs(turn), turn * rotation / abs(turn * rotation)
