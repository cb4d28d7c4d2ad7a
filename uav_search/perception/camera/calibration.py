"""A camera's mounting and delay, from a flight over one marker.

A sighting stamped t is a ray r in the optical frame. With the lens at p and its nominal axes R, both at t - delay,

    r = (R C)' (m - p) / |m - p|

for a correction C to the mounting and the marker's place m. Gauss-Newton steps with Cauchy weights, which disarm false
detections, solve for C, the delay and m. The vehicle's position drifts, so m may wander as a random walk.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from uav_search.belief.footprint import LOOKING_DOWN, rotations, turn
from uav_search.belief.lattice import Floats
from uav_search.errors import InputError
from uav_search.events.vehicle import CameraPose
from uav_search.perception.poses import MAX_GAP_S

LEAST_SIGHTINGS = 30
MOST_SIGHTINGS = 600
MAX_DELAY_S = 1.5
LEAST_NOISE_RAD = math.radians(0.15)  # of the attitude
KNOT_S = 5.0
MOST_KNOTS = 60
DRIFT_M_PER_ROOT_S = 0.05  # of a satellite position
ADVICE = "cross the marker from four sides, at two speeds and two heights, with nothing like it in view"


class Calibration(NamedTuple):
    correction: Floats  # 3 x 3: the true optical axes, in the nominal optical frame
    delay_s: float  # from the exposure to the stamp
    angle_error_deg: float  # one standard deviation, about the worst axis
    delay_error_s: float
    scatter_deg: float  # of the sightings about the fit
    sightings: int  # that fit


def calibrate(views: Sequence[CameraPose], stamps_s: Floats, rays: Floats) -> Calibration:
    """`views` are where the camera was by its nominal mounting, in order. `rays` are unit vectors to the marker."""
    fit = _Fit(views, stamps_s, rays)
    some = slice(None, None, max(len(rays) // 100, 1))
    rough = _Fit(views, stamps_s[some], rays[some], drifting=False)
    starts = product(np.linspace(-1.2, 1.2, 7), np.arange(4) * math.pi / 2)
    ends = [rough.solve(rough.start(delay_s, roll_rad), steps=8) for delay_s, roll_rad in starts]
    best = min(ends, key=lambda unknowns: float(np.median(rough.misses_rad(unknowns))))
    unknowns = fit.solve(np.concatenate([best[:4], np.tile(best[4:], fit.knots)]), steps=25)

    misses_rad = fit.misses_rad(unknowns)
    scatter_deg = math.degrees(np.median(misses_rad))
    if not (scatter_deg < 2 and abs(unknowns[3]) < MAX_DELAY_S):
        raise InputError(f"the detections are not of one marker that stands still; {ADVICE}")
    covariance = np.linalg.inv(fit.normal_equations(unknowns)[0])
    return Calibration(
        cv2.Rodrigues(unknowns[:3])[0].astype(float),
        float(unknowns[3]),
        math.degrees(math.sqrt(np.linalg.eigvalsh(covariance[:3, :3])[-1])),
        math.sqrt(covariance[3, 3]),
        scatter_deg,
        int(np.count_nonzero(misses_rad < 4 * max(math.radians(scatter_deg), LEAST_NOISE_RAD))),
    )


def mounting_angles_deg(axes: Floats, near_yaw_deg: float) -> tuple[float, float, float]:
    """The tilt, yaw and roll that give those optical axes in the body. Of the two answers, that with the nearer yaw."""
    forward, left, up = axes[:, 2].tolist()
    tilt_rad, yaw_rad = math.atan2(math.hypot(forward, left), -up), math.atan2(left, forward)
    if math.cos(yaw_rad - math.radians(near_yaw_deg)) < 0:
        tilt_rad, yaw_rad = -tilt_rad, math.remainder(yaw_rad + math.pi, math.tau)
    rest = (rotations(turn(2, yaw_rad)) @ rotations(turn(1, -tilt_rad)) @ rotations(LOOKING_DOWN)).T @ axes
    return math.degrees(tilt_rad), math.degrees(yaw_rad), math.degrees(math.atan2(rest[1, 0], rest[0, 0]))


class _Fit:
    """The unknowns are the correction as a rotation vector, the delay, and the marker's place at each knot."""

    def __init__(self, views: Sequence[CameraPose], stamps_s: Floats, rays: Floats, drifting: bool = True) -> None:
        self._times_s = np.array([view.time_s for view in views])
        self._track = np.array([(*view.position_m, *view.orientation) for view in views]).reshape(-1, 7)
        # q and -q are one attitude, and only near ones can be blended.
        agreement = np.sum(self._track[1:, 3:] * self._track[:-1, 3:], axis=1)
        self._track[1:, 3:] *= np.cumprod(np.where(agreement < 0, -1, 1))[:, None]
        # A sighting is of use if the track is unbroken around it, whatever the delay proves to be.
        breaks = np.searchsorted(self._times_s[1:][np.diff(self._times_s) > MAX_GAP_S], self._times_s, side="right")
        ends = [np.interp(stamps_s + side * MAX_DELAY_S, self._times_s, breaks, -1, -2) for side in (-1, 1)]
        usable = np.flatnonzero((ends[0] == ends[1]) & (ends[0] >= 0))
        if drifting and len(usable) < LEAST_SIGHTINGS:
            raise InputError(f"the marker is seen in {len(usable)} frames, and {LEAST_SIGHTINGS} are needed; {ADVICE}")
        usable = usable[:: math.ceil(len(usable) / MOST_SIGHTINGS) or 1]
        self._stamps_s, self._rays = stamps_s[usable], rays[usable]

        span_s = float(np.ptp(self._stamps_s))
        self.knots = min(math.ceil(span_s / KNOT_S) + 1, MOST_KNOTS) if drifting else 1
        knots_s = np.linspace(self._stamps_s.min(), self._stamps_s.max(), self.knots)
        self._shares = np.column_stack([np.interp(self._stamps_s, knots_s, one) for one in np.eye(self.knots)])
        steps = np.kron(np.diff(np.eye(self.knots), axis=0), np.eye(3))
        self._prior = np.zeros((4 + 3 * self.knots,) * 2)
        self._prior[4:, 4:] = steps.T @ steps / (DRIFT_M_PER_ROOT_S**2 * max(span_s / self.knots, 1.0))

    def start(self, delay_s: float, roll_rad: float) -> Floats:
        """The marker is below the middle of the places from which it was seen."""
        east_m, north_m, up_m = np.median(self._at(delay_s)[:, :3], axis=0)
        ground_m = min(self._track[:, 2].min(), up_m - 20)
        return np.array([0, 0, roll_rad, delay_s, east_m, north_m, ground_m])

    def solve(self, unknowns: Floats, steps: int) -> Floats:
        for _ in range(steps):
            information, gradient = self.normal_equations(unknowns)
            step = np.linalg.solve(information, gradient)
            unknowns = unknowns - step / max(np.abs(step[:4]).max() / 0.4, np.abs(step[4:]).max() / 15, 1)
        return unknowns

    def misses_rad(self, unknowns: Floats) -> Floats:
        return np.linalg.norm(self._residuals(unknowns, np.zeros(7)), axis=1)

    def normal_equations(self, unknowns: Floats) -> tuple[Floats, Floats]:
        residuals = self._residuals(unknowns, np.zeros(7))
        # The delay's step spans several poses, so that their noise is not taken for motion.
        steps = np.diag([1e-4, 1e-4, 1e-4, 0.05, 1e-3, 1e-3, 1e-3])
        slopes = [(self._residuals(unknowns, h) - self._residuals(unknowns, -h)) / (2 * h.sum()) for h in steps]
        by_knot = np.einsum("nk,inr->nrki", self._shares, slopes[4:]).reshape(len(residuals), 3, -1)
        jacobian = np.concatenate([np.stack(slopes[:4], axis=-1), by_knot], axis=-1).reshape(residuals.size, -1)
        misses_rad = np.linalg.norm(residuals, axis=1)
        noise_rad = max(float(np.median(misses_rad)), LEAST_NOISE_RAD)
        weighted = jacobian.T * np.repeat(1 / (noise_rad**2 + misses_rad**2 / 6), 3)
        information = weighted @ jacobian + self._prior + 1e-6 * np.eye(len(unknowns))
        return information, weighted @ residuals.ravel() + self._prior @ unknowns

    def _residuals(self, unknowns: Floats, change: Floats) -> Floats:
        track = self._at(unknowns[3] + change[3])
        offsets_m = self._shares @ unknowns[4:].reshape(-1, 3) + change[4:] - track[:, :3]
        nominal = np.einsum("ni,nij->nj", offsets_m, rotations(track[:, 3:]))
        rays = nominal @ cv2.Rodrigues(unknowns[:3] + change[:3])[0]
        return rays / np.maximum(np.linalg.norm(rays, axis=1, keepdims=True), 1e-9) - self._rays

    def _at(self, delay_s: float) -> Floats:
        return np.column_stack([np.interp(self._stamps_s - delay_s, self._times_s, part) for part in self._track.T])
