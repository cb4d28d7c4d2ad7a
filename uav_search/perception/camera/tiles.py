"""Runs a detector over a frame in overlapping tiles, and puts its boxes together again."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uav_search.events.sensing import Box
from uav_search.perception.camera.images import Image

# n x 5: centre x and y, width, height and score. The top left corner of the first pixel is at (0, 0).
Rows = NDArray[Any]

OVERLAP_TARGETS = 4.0  # a person who lies down is over two targets long, and must be whole in one tile
MAX_CANDIDATES = 3000
MAX_BOXES = 300


def detect_in_tiles(
    detect: Callable[[Image], Rows], image: Image, scale: float, tile_px: tuple[int, int], target_px: float
) -> list[Box]:
    """`detect` is given pieces of the image at `scale`, none wider or higher than `tile_px`."""
    size_px = np.array(image.shape[1::-1])
    width_px, height_px = np.maximum(np.rint(size_px * scale), 1).astype(int).tolist()
    if scale != 1:
        image = cv2.resize(
            image, (width_px, height_px), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        )
    overlap_px = min(max(OVERLAP_TARGETS * target_px * scale, 32), min(tile_px) / 2)
    found = []
    for (left, least_x, most_x), (top, least_y, most_y) in product(
        _spans(width_px, tile_px[0], overlap_px), _spans(height_px, tile_px[1], overlap_px)
    ):
        rows = np.add(detect(image[top : top + tile_px[1], left : left + tile_px[0]]), (left, top, 0, 0, 0))
        found.append(rows[((rows[:, :2] >= (least_x, least_y)) & (rows[:, :2] <= (most_x, most_y))).all(axis=1)])
    rows = np.vstack(found)
    rows[:, :4] *= np.tile(size_px / (width_px, height_px), 2)
    return merged(rows)


def merged(rows: Rows) -> list[Box]:
    """One box for each thing, the strongest first, by box voting (Gidaris and Komodakis, 2015).

    Boxes of about the strongest one's size, with their centres inside it, are of the same thing. Their mean, weighted
    by score, takes their place.
    """
    rows = rows[np.argsort(-rows[:, 4], kind="stable")[:MAX_CANDIDATES]]
    boxes: list[Box] = []
    while len(rows) and len(boxes) < MAX_BOXES:
        x, y, width, height, score = rows[0].tolist()
        same = _same_thing(rows, x, y, width, height)
        if np.count_nonzero(same) > 1:
            x, y, width, height = (rows[same, 4] @ rows[same, :4] / rows[same, 4].sum()).tolist()
            same |= _same_thing(rows, x, y, width, height)
        boxes.append(Box(x - 0.5, y - 0.5, width, height, score))
        rows = rows[~same]
    return boxes


def _same_thing(rows: Rows, x: float, y: float, width: float, height: float) -> Rows:
    least = x - width / 2, y - height / 2, width / 2, height / 2, 0
    most = x + width / 2, y + height / 2, 2 * width, 2 * height, 1
    return np.asarray(((rows >= least) & (rows <= most)).all(axis=1))


def _spans(length_px: int, tile_px: int, overlap_px: float) -> list[tuple[int, float, float]]:
    """Each tile's start, and the range of centres that it answers for. A box near a cut may be of half a thing."""
    count = max(math.ceil((length_px - overlap_px) / (tile_px - overlap_px)), 1)
    starts = np.rint(np.linspace(0, max(length_px - tile_px, 0), count)).astype(int).tolist()
    return [
        (
            start,
            start + overlap_px / 4 if index else 0,
            start + tile_px - overlap_px / 4 if index < count - 1 else length_px,
        )
        for index, start in enumerate(starts)
    ]
