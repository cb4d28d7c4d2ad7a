"""Runs a user's detection model, exported to ONNX."""

import os

import cv2
import numpy as np

from uav_search.errors import InputError, SettingError, unknown_name
from uav_search.events.sensing import Box
from uav_search.mission.detectors import WORKING_PX
from uav_search.mission.sensor import CameraSettings
from uav_search.perception.camera.images import Image, to_colour
from uav_search.perception.camera.layouts import Outputs, class_names, literal, recognise
from uav_search.perception.camera.runtime import open_session
from uav_search.perception.camera.tiles import Rows, detect_in_tiles

DEFAULT_SIDE_PX = 640  # for a model that takes any size and declares none
MAX_SIDE_PX = 4096
PADDING_GREY = 114  # as in training
_KEY = "sensor.camera.model"
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_SIZES_INPUT = "orig_target_sizes"  # RT-DETR scales its boxes to it
_ADVICE = "export a YOLO, YOLOX or RT-DETR detector with its own exporter's format=onnx, and keep the file's metadata"


class ModelDetector:
    def __init__(self, camera: CameraSettings) -> None:
        if not os.path.isfile(camera.model or ""):
            raise SettingError(_KEY, f"there is no file {camera.model}; give its path from the mission file's folder")
        self._min_confidence = camera.min_confidence
        try:
            self._session = open_session(str(camera.model))
            metadata = self._session.get_modelmeta().custom_metadata_map
            self._read_input(literal(metadata, "imgsz") or (DEFAULT_SIDE_PX, DEFAULT_SIDE_PX))
            shades = cv2.resize(np.random.default_rng(0).integers(0, 256, (24, 24), np.uint8), self._size_px)
            self.layout = recognise(self._run(to_colour(shades), bgr_bytes=False), metadata, self._size_px)
            names = class_names(metadata)
        except Exception as error:  # onnxruntime's errors have no base class of their own
            raise SettingError(_KEY, f"cannot use {camera.model}: {error}; {_ADVICE}") from error
        self._classes = [self._class_number(wanted, names) for wanted in camera.classes]

    def __call__(self, image: Image, target_px: float) -> list[Box]:
        whole = min(self._size_px[0] / image.shape[1], self._size_px[1] / image.shape[0])
        scale = max(whole, min(WORKING_PX["onnx"] / target_px, 1.0))
        return detect_in_tiles(self._detect, to_colour(image), scale, self._size_px, target_px)

    def _detect(self, tile: Image) -> Rows:
        spare_x, spare_y = self._size_px[0] - tile.shape[1], self._size_px[1] - tile.shape[0]
        left, top = spare_x // 2, spare_y // 2
        canvas = cv2.copyMakeBorder(
            tile, top, spare_y - top, left, spare_x - left, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3
        )
        outputs = self._run(canvas, self.layout.bgr_bytes)
        return self.layout.read(outputs, self._classes, self._min_confidence) - (left, top, 0, 0, 0)

    def _read_input(self, declared_px: tuple[int, int]) -> None:
        """`declared_px` is the height and width that the model was exported for."""
        self._input, *others = self._session.get_inputs()
        shape, self._takes_sizes = self._input.shape, bool(others)
        if (
            [other.name for other in others] not in ([], [_SIZES_INPUT])
            or len(shape) != 4
            or shape[1] not in (1, 3)
            or self._input.type not in _INPUT_TYPES
        ):
            inputs = " and ".join(f"{each.type} {each.shape}" for each in self._session.get_inputs())
            raise InputError(f"it takes {inputs}, not one image of floats, 1 x 3 x height x width")
        self._batch, _, height_px, width_px = (
            side if isinstance(side, int) else default
            for side, default in zip(shape, (1, 3, *declared_px), strict=True)
        )
        if not 16 <= min(width_px, height_px) <= max(width_px, height_px) <= MAX_SIDE_PX:
            raise InputError(
                f"it takes {width_px} x {height_px} pixels, and the limits are 16 and {MAX_SIDE_PX} a side"
            )
        self._size_px = width_px, height_px

    def _class_number(self, wanted: int | str, names: list[str]) -> int:
        key, count = "sensor.camera.classes", self.layout.classes
        if isinstance(wanted, int):
            if count and wanted >= count:
                raise SettingError(key, f"the model's classes are numbered 0 to {count - 1}")
            return wanted
        folded = [name.casefold() for name in names]
        if wanted.casefold() not in folded:
            unnamed = "the model does not name its classes; give their numbers. In COCO, a person is 0"
            raise SettingError(key, unknown_name("class", wanted, names) if names else unnamed)
        return folded.index(wanted.casefold())

    def _run(self, canvas: Image, bgr_bytes: bool) -> Outputs:
        if self._input.shape[1] == 1:
            planes = [cv2.cvtColor(canvas, cv2.COLOR_BGR2GRAY)]
        else:
            planes = list(cv2.split(canvas))[:: 1 if bgr_bytes else -1]
        batch = np.array([planes] * self._batch, dtype=_INPUT_TYPES[self._input.type])
        if not bgr_bytes:
            batch /= 255
        feed = {self._input.name: batch}
        if self._takes_sizes:
            feed[_SIZES_INPUT] = np.array([self._size_px] * self._batch, np.int64)
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, self._session.run(names, feed), strict=True))
