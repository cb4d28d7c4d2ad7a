"""Finds people in a thermal image with a small trained network. docs/thermal-model.md is its model card."""

from pathlib import Path

import cv2
import numpy as np

from uav_search.events.sensing import Box
from uav_search.mission.detectors import WORKING_PX
from uav_search.perception.camera.images import Image, to_grey
from uav_search.perception.camera.runtime import open_session
from uav_search.perception.camera.tiles import Rows, detect_in_tiles

MODEL = Path(__file__).with_name("thermal.onnx")
STRIDE_PX = 4  # of the network's output
BLOCK_PX = 16  # its input's sides are multiples of this
TILE_PX = 1280
SMALLEST_PX, LARGEST_PX = 8.0, 20.0  # the targets that the network knows well; a frame with others is resized
ENLARGED_PX, MOST_ENLARGED = 9.0, 3.0
# A centre that falls between cells shares its heat among them, so a peak's score is its squared heat and half of its
# neighbours'. That, and the score that gets a confidence of one half, were chosen on the validation day.
_POOLING = np.array([[1, 1, 1], [1, 2, 1], [1, 1, 1]], np.float32) / 2
EVEN_SCORE, STEEPNESS = 0.59, 4
LEAST_CONFIDENCE = 0.01


class ThermalDetector:
    def __init__(self, min_confidence: float = 0.0, model: Path = MODEL) -> None:
        self._session = open_session(model)
        odds = max(min_confidence, LEAST_CONFIDENCE) / max(1 - min_confidence, 1e-9)
        self._least_score = EVEN_SCORE * odds ** (1 / STEEPNESS)

    def __call__(self, image: Image, target_px: float) -> list[Box]:
        grey = to_grey(image)
        # Clipped, so that a fire does not flatten all else.
        sample = np.clip(grey[::4, ::4], -100, 355)
        grey -= sample.mean()
        grey *= 1 / (sample.std() + 4)
        wanted_px = ENLARGED_PX if target_px < SMALLEST_PX else target_px
        wanted_px = WORKING_PX["thermal"] if target_px > LARGEST_PX else wanted_px
        scale = min(wanted_px / target_px, MOST_ENLARGED)
        return detect_in_tiles(self._detect, grey, scale, (TILE_PX, TILE_PX), target_px)

    def _detect(self, tile: Image) -> Rows:
        below, beside = (-side % BLOCK_PX for side in tile.shape)
        if below or beside:
            tile = cv2.copyMakeBorder(tile, 0, below, 0, beside, cv2.BORDER_REPLICATE)
        planes = self._session.run(None, {"frame": tile[None, None]})[0][0]
        heat = 1 / (1 + np.exp(-np.maximum(planes[0], -20)))
        scores = cv2.filter2D(heat * heat, -1, _POOLING, borderType=cv2.BORDER_CONSTANT)
        rows, cols = np.nonzero((heat >= cv2.dilate(heat, np.ones((3, 3), np.uint8))) & (scores >= self._least_score))
        boxes = planes[1:, rows, cols].T.astype(float)
        centres = (np.column_stack([cols, rows]) + 0.5 + boxes[:, :2]) * STRIDE_PX
        odds = (scores[rows, cols] / EVEN_SCORE) ** STEEPNESS
        return np.column_stack([centres, np.exp(np.minimum(boxes[:, 2:], 5)) * STRIDE_PX, odds / (1 + odds)])
