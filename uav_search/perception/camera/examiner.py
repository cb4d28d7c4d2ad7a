"""The slow half of the camera chain: from an image to boxes with thumbnails. It needs no pose."""

import math
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from uav_search.errors import InputError
from uav_search.events.sensing import Box, CameraFrame, Intrinsics
from uav_search.mission.sensor import CameraSettings
from uav_search.perception.camera import images
from uav_search.perception.camera.colour import detect_odd_colours
from uav_search.perception.camera.images import Image
from uav_search.perception.camera.lens import nominal_intrinsics, resized

MAX_THUMBNAILS = 20  # a frame

Detector = Callable[[Image, float], list[Box]]  # takes an image, and a target's expected size in pixels


def _load_model(camera: CameraSettings) -> Detector:
    from uav_search.perception.camera.model import ModelDetector

    return ModelDetector(camera)


def _load_thermal(camera: CameraSettings) -> Detector:
    from uav_search.perception.camera.thermal import ThermalDetector

    return ThermalDetector(camera.min_confidence)


DETECTORS: dict[str, Callable[[CameraSettings], Detector]] = {
    "colour": lambda _: detect_odd_colours,
    "thermal": _load_thermal,
    "onnx": _load_model,
}


class Examiner:
    """Its methods raise InputError for a frame that cannot be used. Their `stamp_s` is the image's."""

    def __init__(self, camera: CameraSettings) -> None:
        self._camera = camera
        self._detect = DETECTORS[camera.detector](camera) if camera.detector in DETECTORS else None

    def find(self, image: Image, target_px: float) -> list[Box]:
        """The boxes that are confident enough, the best first."""
        assert self._detect is not None
        return self._confident(self._detect(image, target_px))

    def examine(
        self,
        stamp_s: float,
        image: Image,
        calibration: Intrinsics | None,
        range_m: float,
        target_px: float | None = None,
    ) -> CameraFrame:
        """Run the mission's detector on ground that is about `range_m` away, which tells it a target's size."""
        height_px, width_px = image.shape[:2]
        if calibration is None:
            intrinsics = nominal_intrinsics(self._camera, width_px, height_px)
        else:
            intrinsics = resized(calibration, width_px, height_px)
        boxes = self.find(image, target_px or self._camera.target_size_m * intrinsics.focal_px[0] / range_m)
        frame = self._frame(stamp_s, intrinsics, boxes, image)
        return replace(frame, blank=images.is_blank(image), fingerprint=images.fingerprint(image))

    def adopt(
        self, stamp_s: float, boxes: Iterable[Box], calibration: Intrinsics | None, image: Image | None
    ) -> CameraFrame:
        """Take the boxes of the user's own detector. `image` is only for thumbnails."""
        camera = self._camera
        intrinsics = calibration or nominal_intrinsics(camera, camera.width_px, camera.height_px)
        boxes = list(boxes)
        for box in boxes:
            if not (math.isfinite(box.width_px + box.height_px) and 0 <= box.confidence <= 1):
                raise InputError("a box's size is not finite or its score is not from 0 to 1; check the detector")
            if not (-1 <= box.x_px <= intrinsics.width_px and -1 <= box.y_px <= intrinsics.height_px):
                raise InputError(
                    f"a box at ({box.x_px:.4g}, {box.y_px:.4g}) is outside the {intrinsics.width_px} x "
                    f"{intrinsics.height_px} image; give boxes in the pixels that CameraInfo describes"
                )
            if 0 < max(box.width_px, box.height_px) <= 1 and max(box.x_px, box.y_px) <= 1:
                raise InputError("a box is in fractions of the image; give boxes in pixels")
        fits = image is not None and image.shape[:2] == (intrinsics.height_px, intrinsics.width_px)
        return self._frame(stamp_s, intrinsics, self._confident(boxes), image if fits else None)

    def _confident(self, boxes: Iterable[Box]) -> list[Box]:
        kept = [box for box in boxes if box.confidence >= self._camera.min_confidence]
        return sorted(kept, key=lambda box: -box.confidence)

    def _frame(self, stamp_s: float, intrinsics: Intrinsics, boxes: list[Box], image: Image | None) -> CameraFrame:
        if image is not None:
            for index, box in enumerate(boxes[:MAX_THUMBNAILS]):
                boxes[index] = replace(box, thumbnail_jpeg=images.thumbnail(image, box))
        return CameraFrame(stamp_s - self._camera.delay_s, intrinsics, tuple(boxes))
