"""Feeds perception from a camera's topics. The detector has a thread of its own and takes only the newest frame."""

import math
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import cv2
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from uav_search.errors import InputError, SettingError
from uav_search.events.core import Event
from uav_search.events.sensing import BadFrame, Box, CameraFrame, Intrinsics
from uav_search.events.vehicle import CameraPose, FlightStatus, Pose
from uav_search.formats.footage.messages import IMAGE, image_type, read_calibration, read_image, stamp_of
from uav_search.formats.footage.recorder import FrameRecorder
from uav_search.formats.ros.cdr import time_of
from uav_search.mission.sensor import CameraSettings
from uav_search.nodes.shell import Shell
from uav_search.perception.camera.examiner import Examiner
from uav_search.perception.camera.stamps import StampCheck
from uav_search.perception.core import Perception

KEPT_IMAGE_BYTES = 40_000_000  # for the thumbnails of a detector whose boxes come later than their image
KEPT_IMAGES = 60
MATCH_EVERY_S = 1.0
UNCALIBRATED_FRAMES = 10  # CameraInfo may start a little after the images


class _Newest:
    """A subscription that keeps only the newest message, and is reliable whenever its publishers are.

    Best effort matches any publisher, but loses most images of a megabyte or more, since one lost fragment is enough.
    """

    def __init__(self, shell: Shell, kind: type, topic: str, take: Callable[[Any], None], raw: bool = True) -> None:
        self._node = shell.node
        self._create = partial(shell.node.create_subscription, kind, topic, take, raw=raw)
        self._subscription = self._create(QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT))
        shell.every(MATCH_EVERY_S, self._match_publishers)

    def _match_publishers(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        reliable = publishers and all(p.qos_profile.reliability == ReliabilityPolicy.RELIABLE for p in publishers)
        wanted = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        if wanted != self._subscription.qos_profile.reliability:
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._create(QoSProfile(depth=1, reliability=wanted))


class CameraFeed:
    def __init__(
        self,
        shell: Shell,
        camera: CameraSettings,
        core: Perception,
        deliver: Callable[[Event], None],
        frames: Path | None = None,
    ) -> None:
        """`deliver` is called on the shell's thread. `frames` is the folder for those that are recorded."""
        cv2.setNumThreads(1)
        self._shell, self._camera, self._core, self._deliver = shell, camera, core, deliver
        self._examiner = Examiner(camera)
        self._image_type = image_type(camera.image_topic)
        self._stamps = StampCheck(camera)
        self._info: bytes | None = None
        self._images: deque[tuple[bytes, float]] = deque(maxlen=KEPT_IMAGES)
        self._offered_s = -math.inf
        self._uncalibrated_frames = 0
        self._warned: set[str] = set()
        self._recorder = FrameRecorder(frames, shell.mission, shell.vehicle) if frames and camera.record_mb else None
        self._airborne = False
        if self._recorder:
            shell.subscribe(Pose, self._take_pose)
            shell.subscribe(CameraPose, self._take_pose)
            shell.subscribe(FlightStatus, self._take_status)

        self._changed = threading.Condition()
        self._next: Callable[[], CameraFrame] | None = None
        self._closing = False
        self._done: deque[Event] = deque(maxlen=100)
        self._wake = shell.node.create_guard_condition(self._hand_over)

        # Messages stay as bytes until the detector's thread wants them, so a dropped frame costs next to nothing.
        take_image = self._keep_image if camera.detector == "boxes" else self._take_image
        _Newest(shell, Image if self._image_type == IMAGE else CompressedImage, camera.image_topic, take_image)
        _Newest(shell, CameraInfo, camera.info_topic, self._take_info)
        if camera.detector == "boxes":
            _Newest(shell, _boxes_type(), camera.boxes_topic, self._take_boxes, raw=False)
        self._thread = threading.Thread(target=self._work, name="detector", daemon=True)
        self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(2.0)

    def _take_info(self, data: bytes) -> None:
        self._info = data

    def _take_image(self, data: bytes) -> None:
        self._offer(partial(self._examine, data, self._note_arrival(data), self._core.camera_range_m()))

    def _keep_image(self, data: bytes) -> None:
        while self._images and sum(len(kept) for kept, _ in self._images) + len(data) > KEPT_IMAGE_BYTES:
            self._images.popleft()
        self._images.append((data, self._note_arrival(data)))

    def _note_arrival(self, data: bytes) -> float:
        arrived_s = self._shell.now().mission_s
        with suppress(InputError):  # examining it will say so
            self._stamps.note(stamp_of(data), arrived_s)
        return arrived_s

    def _take_pose(self, pose: Pose | CameraPose) -> None:
        assert self._recorder is not None
        self._recorder.add_pose(pose, self._shell.now().mission_s)

    def _take_status(self, status: FlightStatus) -> None:
        self._airborne = status.airborne

    def _take_boxes(self, message: Any) -> None:
        self._offer(partial(self._adopt, message, tuple(self._images)))

    def _offer(self, job: Callable[[], CameraFrame]) -> None:
        now = self._shell.now()
        interval_s = self._core.frame_interval_s(now)
        if interval_s == math.inf or abs(now.mission_s - self._offered_s) < interval_s:
            return
        self._offered_s = now.mission_s
        with self._changed:
            self._next = job
            self._changed.notify()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._next or self._closing)
                job, self._next = self._next, None
            if job is None or self._closing:
                break
            try:
                self._done.append(job())
            except InputError as error:
                self._done.append(BadFrame(str(error)))
            except Exception as error:  # whatever a model or a codec does with one frame, the next may be fine
                self._done.append(BadFrame(f"the detector failed: {error!r:.200}"))
            with self._changed:
                if not self._closing:
                    self._wake.trigger()
        if self._recorder:
            self._recorder.close()

    def _hand_over(self) -> None:
        while self._done:
            event = self._done.popleft()
            self._deliver(self._stamps.retimed(event) if isinstance(event, CameraFrame) else event)
        if self._uncalibrated_frames >= UNCALIBRATED_FRAMES:
            self._warn_once(
                "lens",
                f"no calibrated CameraInfo on {self._camera.info_topic}: finds are placed as if by an ideal lens of "
                f"{self._camera.horizontal_fov_deg:g} degrees; calibrate the camera, or check horizontal_fov_deg",
            )
        if doubt := self._stamps.doubt:
            self._warn_once("stamps", doubt)
        if self._recorder and self._recorder.trouble:
            self._warn_once("frames", f"no more frames are recorded: {self._recorder.trouble}; the search goes on")

    def _warn_once(self, subject: str, text: str) -> None:
        if subject not in self._warned:
            self._warned.add(subject)
            self._shell.complain(subject, text)

    def _examine(self, data: bytes, arrived_s: float, range_m: float) -> CameraFrame:
        image = read_image(data, self._image_type)
        self._record(data, arrived_s)
        return self._examiner.examine(stamp_of(data), image, self._calibration(), range_m)

    def _adopt(self, message: Any, kept: tuple[tuple[bytes, float], ...]) -> CameraFrame:
        stamp_s = time_of(message)
        boxes = [box for detection in message.detections if (box := _read_box(detection, self._camera))]
        image = None
        # A picture is never worth losing the detection for.
        with suppress(InputError, StopIteration):
            data, arrived_s = next(found for found in reversed(kept) if stamp_of(found[0]) == stamp_s)
            self._record(data, arrived_s)
            image = read_image(data, self._image_type) if boxes else None
        return self._examiner.adopt(stamp_s, boxes, self._calibration(), image)

    def _record(self, data: bytes, arrived_s: float) -> None:
        if self._recorder and self._airborne:
            self._recorder.add_image(data, arrived_s, self._info)

    def _calibration(self) -> Intrinsics | None:
        found = read_calibration(self._info, self._camera.image_topic)
        self._uncalibrated_frames += found is None
        return found


def _read_box(detection: Any, camera: CameraSettings) -> Box | None:
    wanted = {str(name).casefold() for name in camera.classes}
    hypotheses = [result.hypothesis for result in detection.results]
    scores = [guess.score for guess in hypotheses if not wanted or guess.class_id.casefold() in wanted]
    if not scores and (hypotheses or wanted):
        return None
    box = detection.bbox
    return Box(box.center.position.x, box.center.position.y, box.size_x, box.size_y, max(scores, default=1.0))


def _boxes_type() -> type:
    try:
        from vision_msgs.msg import Detection2DArray
    except ModuleNotFoundError:
        problem = '"boxes" needs the ROS package vision_msgs; install ros-$ROS_DISTRO-vision-msgs'
        raise SettingError("sensor.camera.detector", problem) from None
    return Detection2DArray
