"""Scores a fixed camera over level, open ground from the vehicle's poses alone. It imports nothing of the product."""

import math

import numpy as np


def remaining_by_poses(poses, camera, p_detect, east_m, north_m, weights):
    """The share of `weights`, at those points, that is left when each pass of the image finds with `p_detect`.

    A pass is new after 5 s out of view. `poses` has a list of them for each flight of each vehicle.
    """
    tilt = math.radians(camera.tilt_deg)
    # In the body, forward, left and up: out of the lens, to the image's right, and to its top.
    axes = np.array([(math.sin(tilt), 0, -math.cos(tilt)), (0, -1, 0), (math.cos(tilt), 0, math.sin(tilt))])
    half_width = math.tan(math.radians(camera.horizontal_fov_deg) / 2)
    half_height = half_width * camera.height_px / camera.width_px
    passes = np.zeros(len(weights))
    for flight in poses:
        seen_s = np.full(len(weights), -np.inf)
        for pose in flight:
            vector, scalar = np.array(pose.orientation[:3]), pose.orientation[3]
            turned = axes + 2 * np.cross(vector, np.cross(vector, axes) + scalar * axes)
            east, north, up = pose.position_m
            depth, right, top = turned[:, :2] @ [east_m - east, north_m - north] - turned[:, 2:] * up
            inside = (np.abs(right) <= half_width * depth) & (np.abs(top) <= half_height * depth)
            inside &= depth**2 + right**2 + top**2 <= (camera.max_range_m or math.inf) ** 2
            passes += inside & (pose.time_s - seen_s > 5)
            seen_s[inside] = pose.time_s
    return float(weights @ (1 - p_detect) ** passes / weights.sum())
