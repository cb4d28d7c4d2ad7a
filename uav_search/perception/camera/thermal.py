"""Finds people in a thermal image with a small trained network. docs/thermal-model.md is its model card."""

import math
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
# The logit that gets a confidence of one half, and the logits' gain. Chosen on the validation day.
EVEN_LOGIT, LOGIT_GAIN = 0.25, 2.0
LEAST_CONFIDENCE = 0.01


class ThermalDetector:
    def __init__(self, min_confidence: float = 0.0, model: Path = MODEL) -> None:
        self._session = open_session(model)
        odds = max(min_confidence, LEAST_CONFIDENCE) / max(1 - min_confidence, 1e-9)
        self._least_logit = EVEN_LOGIT + math.log(odds) / LOGIT_GAIN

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
        logits = planes[0]
        rows, cols = np.nonzero(
            (logits >= cv2.dilate(logits, np.ones((3, 3), np.uint8))) & (logits > self._least_logit)
        )
        peaks = planes[:, rows, cols].T.astype(float)
        centres = (np.column_stack([cols, rows]) + 0.5 + peaks[:, 1:3]) * STRIDE_PX
        confidences = 1 / (1 + np.exp(-LOGIT_GAIN * (peaks[:, 0] - EVEN_LOGIT)))
        return np.column_stack([centres, np.exp(np.minimum(peaks[:, 3:], 5)) * STRIDE_PX, confidences])
