"""Finds patches of a target's size whose colour does not belong on this ground.

Colours are compared by Mahalanobis distance, as in the RX detector (Reed and Yu, 1990), under the covariance of the
frame's own spots. Ground is no single Gaussian, though, so a spot is not compared with the mean:

    score = sqrt(novelty · isolation) · exp(BLUE_GAIN · blueness) / clutter^(1/4)

*Novelty* is the distance to the nearest few of the frame's other colours, which a field of poppies takes away.
*Isolation* is the distance to nearly all of a ring around the spot, which an edge or a roof lacks. *Clutter* is the
contrast of all else nearby. Plants, soil and wood lie between grey, green and brown, so blue and red count for more.
"""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uav_search.errors import InputError
from uav_search.events.sensing import Box
from uav_search.mission.detectors import WORKING_PX
from uav_search.perception.camera.images import Image

Array = NDArray[Any]

NOISE = (3.0, 1.0, 1.0)  # in L, a and b of 255: the least that ground is taken to vary
GROUND_SAMPLES = 4000
LIKE_SAMPLES = 3  # so many may share a target's colour, as its companions do
MAX_CANDIDATES, MAX_ISOLATED = 300, 60
BLUE_GAIN = 0.2
EVEN_SCORE = 4.4  # has a confidence of one half
_RING = np.exp(1j * np.arange(24) * np.pi / 12) * 1.3  # in target sizes
_RING_RANK = 3  # the nearest three colours may be a limb, a shadow or a neighbour


def detect_odd_colours(image: Image, target_px: float) -> list[Box]:
    if image.ndim == 2:
        raise InputError('it has no colour; use a colour image, or the detector "thermal"')
    # Whole steps, because OpenCV averages those several times faster.
    step = max(min(int(target_px / WORKING_PX["colour"]), min(image.shape[:2]) // 8), 1)
    if step > 1:
        image = cv2.resize(image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    size_px = min(max(target_px / step, 3.0), 2 * WORKING_PX["colour"])
    lab = cv2.cvtColor(image, cv2.COLOR_BGR2Lab).astype(np.float32)
    spots = cv2.GaussianBlur(lab, (0, 0), size_px / 10)
    contrast = spots - cv2.blur(lab, _square(3 * size_px))
    stride = max(round(math.sqrt(lab[..., 0].size / GROUND_SAMPLES)), 1)
    whitening = _whitening(contrast[::stride, ::stride].reshape(-1, 3))
    energy = cv2.transform(np.square(cv2.transform(contrast, whitening)), np.ones((1, 3), np.float32))

    rows, cols = np.nonzero((energy >= cv2.dilate(energy, np.ones(_square(size_px), np.uint8))) & (energy > 4))
    strongest = np.argsort(-energy[rows, cols], kind="stable")[:MAX_CANDIDATES]
    rows, cols = rows[strongest], cols[strongest]
    colours = spots[rows, cols] @ whitening.T
    ring_rows = np.clip(rows[:, None] + np.rint(size_px * _RING.imag).astype(int), 0, lab.shape[0] - 1)
    ring_cols = np.clip(cols[:, None] + np.rint(size_px * _RING.real).astype(int), 0, lab.shape[1] - 1)
    around = np.linalg.norm(spots[ring_rows, ring_cols] @ whitening.T - colours[:, None], axis=2)
    isolation = np.sort(around, axis=1)[:, _RING_RANK]
    best = np.argsort(-isolation, kind="stable")[:MAX_ISOLATED]
    rows, cols, colours, isolation = rows[best], cols[best], colours[best], isolation[best]

    ground = spots[::stride, ::stride] @ whitening.T
    novelty = _novelty(colours, ground, rows / stride, cols / stride, 2 * size_px / stride)
    _, redder, yellower = contrast[rows, cols].T
    blueness = (redder / 2 - yellower) / (np.hypot(redder, yellower) + 3)
    clutter = cv2.blur(np.minimum(energy, 20), _square(12 * size_px))[rows, cols] + 1
    odds = (np.sqrt(novelty * isolation) * np.exp(BLUE_GAIN * blueness) / clutter**0.25 / EVEN_SCORE) ** 3

    found = [
        (
            *(step * _extent(spots, whitening, rows[index], cols[index], size_px, isolation[index])),
            odds[index] / (1 + odds[index]),
        )
        for index in np.flatnonzero(odds > 0.02)
    ]
    return _one_a_person(np.reshape(found, (-1, 5)), target_px)


def _whitening(samples: Array) -> Array:
    """The matrix that makes distances Mahalanobis's. The oddest hundredth of the samples is not taken for ground."""
    floor = np.diag(np.square(NOISE))
    oddness = np.sum(samples @ np.linalg.inv(np.cov(samples.T) + floor) * samples, axis=1)
    covariance = np.cov(samples[oddness <= np.quantile(oddness, 0.99)].T) + floor
    return np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32)


def _novelty(colours: Array, ground: Array, rows: Array, cols: Array, own: float) -> Array:
    """Samples of the ground within `own` of a spot's row and column may be of the spot itself."""
    samples = ground.reshape(-1, 3)
    squares = np.square(samples).sum(axis=1) - 2 * colours @ samples.T
    near_rows, near_cols = (
        np.abs(np.arange(n) - at[:, None]) < own for n, at in zip(ground.shape, (rows, cols), strict=False)
    )
    squares[(near_rows[:, :, None] & near_cols[:, None, :]).reshape(squares.shape)] = 1e6
    nearest = np.partition(squares, LIKE_SAMPLES, axis=1)[:, LIKE_SAMPLES]
    return np.sqrt(np.maximum(nearest + np.square(colours).sum(axis=1), 0))


def _extent(spots: Array, whitening: Array, row: int, col: int, size_px: float, isolation: float) -> Array:
    """The centre, width and height of what has about the spot's colour near it."""
    reach_px = round(1.3 * size_px)
    top, left = max(row - reach_px, 0), max(col - reach_px, 0)
    patch = spots[top : row + reach_px + 1, left : col + reach_px + 1]
    distances = np.linalg.norm((patch - spots[row, col]) @ whitening.T, axis=2)
    moments = cv2.moments(np.maximum(1 - distances / (0.8 * isolation), 0).astype(np.float32))
    x, y, across, down = (moments[name] / moments["m00"] for name in ("m10", "m01", "mu20", "mu02"))
    return np.array([left + x + 0.5, top + y + 0.5, math.sqrt(16 * abs(across) + 1), math.sqrt(16 * abs(down) + 1)])


def _one_a_person(rows: Array, target_px: float) -> list[Box]:
    """A shirt and trousers are two spots. The stronger stands for both."""
    boxes: list[Box] = []
    for x_px, y_px, *rest in rows[np.argsort(-rows[:, 4], kind="stable")].tolist():
        if all(math.hypot(box.x_px + 0.5 - x_px, box.y_px + 0.5 - y_px) > 1.2 * target_px for box in boxes):
            boxes.append(Box(x_px - 0.5, y_px - 0.5, *rest))
    return boxes


def _square(side_px: float) -> tuple[int, int]:
    return round(side_px) | 1, round(side_px) | 1
