"""Settings for the sensor, and for the camera if there is one."""

import math
from typing import Annotated, Literal

from msgspec import Meta

from uav_search.errors import SettingError
from uav_search.mission.base import Chance, FilePath, NonNegative, Settings

Angle = Annotated[float, Meta(ge=-180, le=180)]
Lever = Annotated[float, Meta(ge=-5, le=5)]
Pixels = Annotated[int, Meta(ge=16, le=8192)]
Topic = Annotated[str, Meta(pattern=r"\A/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*\Z", max_length=200)]


class GimbalSettings(Settings, frozen=True, kw_only=True):
    """A gimbal that the vehicle steers."""

    max_rate_dps: Annotated[float, Meta(ge=5, le=720)] = 90.0


class CameraSettings(Settings, frozen=True, kw_only=True):
    """With no angles given, the camera looks straight down and the top of its image is towards the nose."""

    # "boxes" takes vision_msgs/Detection2DArray from a detector of the user's; the others take images.
    detector: Literal["colour", "thermal", "onnx", "boxes"] = "colour"
    model: FilePath | None = None  # a YOLO, YOLOX or RT-DETR model in an ONNX file, for the "onnx" detector
    classes: tuple[int | str, ...] = ()  # class ids or names that count, for "onnx" and "boxes"; none given: all
    min_confidence: Chance = 0.5  # weaker detections are ignored
    target_size_m: Annotated[float, Meta(ge=0.1, le=30)] = 0.8  # across, seen from above; for the built-in detectors

    # A topic that does not start with "/" is under the vehicle's namespace.
    image_topic: Topic = "camera/image_raw"  # CompressedImage if it ends in "/compressed", else Image
    info_topic: Topic = "camera/camera_info"
    boxes_topic: Topic = "camera/detections"
    delay_s: Annotated[float, Meta(ge=-2, le=2)] = 0.0  # from the exposure to the image's time stamp
    # From the exposure to the image's arrival, as `uav-search calibrate` measures it. It mends wrong stamps.
    latency_s: Annotated[float, Meta(ge=0, le=5)] | None = None
    record_mb: Annotated[float, Meta(ge=0, le=1_000_000)] = 0.0  # of disk, for one flight's frames; 0: none are kept

    # For planning, and in flight while there is no calibrated CameraInfo.
    horizontal_fov_deg: Annotated[float, Meta(ge=1, le=160)] = 80.0
    width_px: Pixels = 640
    height_px: Pixels = 480
    # Ground farther from the camera does not count as seen. None: as far as the detector has pixels enough.
    max_range_m: Annotated[float, Meta(ge=1, le=5000)] | None = None

    tilt_deg: Annotated[float, Meta(ge=-75, le=75)] = 0.0  # from straight down, towards the top of the image
    yaw_deg: Angle = 0.0  # the top of the image, anticlockwise from the nose as seen from above
    roll_deg: Angle = 0.0  # about the lens's axis, clockwise as seen from behind the camera
    offset_m: tuple[Lever, Lever, Lever] = (0.0, 0.0, 0.0)  # forward, left and up from the autopilot
    stabilised: bool = False  # a gimbal takes out the vehicle's roll and pitch, and follows its heading
    gimbal: GimbalSettings | None = None
    pointing_error_deg: Annotated[float, Meta(ge=0, le=20)] = 1.5  # one standard deviation: attitude and mounting

    def __post_init__(self) -> None:
        if self.detector == "onnx" and self.model is None:
            problem = 'the "onnx" detector needs one; give the path of a YOLO, YOLOX or RT-DETR model in an ONNX file'
            raise SettingError("model", problem)
        if self.detector != "onnx" and self.model is not None:
            raise SettingError("model", f'the "{self.detector}" detector takes no model; set detector to "onnx"')
        if self.detector == "onnx" and any(isinstance(name, int) and name < 0 for name in self.classes):
            raise SettingError("classes", "an ONNX model's classes are numbered from 0; in COCO, a person is 0")

    @property
    def focal_px(self) -> float:
        return self.width_px / 2 / math.tan(math.radians(self.horizontal_fov_deg) / 2)

    def footprint_m(self, height_m: float) -> tuple[float, float]:
        """The ground under the image's width and under its height, looking straight down on flat ground."""
        return height_m * self.width_px / self.focal_px, height_m * self.height_px / self.focal_px


class SensorSettings(Settings, frozen=True, kw_only=True):
    p_detect: Chance = 0.85  # for one pass over open ground, at a range at which the detector works well
    p_false_alarm: Chance = 0.005  # per look at a whole cell that holds none
    # Of false alarms, the share that show on every pass, such as a warm rock. None: 0.5 with a real camera, else 0.
    decoy_share: Chance | None = None
    position_error_m: NonNegative = 1.5  # one standard deviation, east and north; with a camera, the vehicle's own
    # The side of the square of ground, centred under the vehicle, that a frame on the detections topic covers.
    # None: just enough to see all of a cell by the time its slot closes. A camera works out its own.
    footprint_m: Annotated[float, Meta(ge=1, le=5000)] | None = None
    camera: CameraSettings | None = None  # None: detections arrive already on the ground

    def __post_init__(self) -> None:
        if self.p_detect <= self.p_false_alarm:
            problem = f"it must be above p_false_alarm ({self.p_false_alarm:g}), or a detection would mean nothing"
            raise SettingError("p_detect", problem)
