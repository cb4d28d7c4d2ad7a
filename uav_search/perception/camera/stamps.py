"""Checks a camera's time stamps against the times at which its images arrive.

Some drivers stamp wrongly by an amount that is new at each start: usb_cam 0.8.1 is 0 to 1 s early. No fixed `delay_s`
mends that. The way from the lens to us takes the same time at every start, so the quickest recent arrival shows it.
"""

from collections import deque

from msgspec.structs import replace

from uav_search.events.sensing import CameraFrame
from uav_search.mission.sensor import CameraSettings

IMAGES = 30
LEAST_IMAGES = 5  # for a warning: the first may have waited in a queue
AGREEMENT_S = 0.015  # between the stamps and a measured latency
USUAL_AGE_S = 0.1  # of a stamp when its image arrives, from a camera on board
AGE_SPREAD_S = 0.15
OTHER_CLOCK_S = 10.0  # beyond this, perception refuses the frames and says why


class StampCheck:
    def __init__(self, camera: CameraSettings) -> None:
        self._camera = camera
        self._ages_s: deque[float] = deque(maxlen=IMAGES)

    def note(self, stamp_s: float, arrived_s: float) -> None:
        self._ages_s.append(arrived_s - stamp_s)

    def retimed(self, frame: CameraFrame) -> CameraFrame:
        """The frame at the likeliest time of its exposure."""
        early_s = self._early_s()
        if not early_s:
            return frame
        # Unless the latency was measured, the stamps may yet be right and the images slow. The error covers both.
        error_s = abs(early_s) / 2 if self._camera.latency_s is None else 0.0
        return replace(frame, time_s=frame.time_s + early_s, time_error_s=error_s)

    @property
    def doubt(self) -> str:
        """What the operator should be told, if anything."""
        if self._camera.latency_s is not None or len(self._ages_s) < LEAST_IMAGES or not self._early_s():
            return ""
        return (
            f"the camera's stamps are {min(self._ages_s):.2f} s old when its images arrive, so frames are timed by "
            "their arrival and finds have wider circles; measure sensor.camera.latency_s with uav-search calibrate"
        )

    def _early_s(self) -> float:
        camera = self._camera
        if not self._ages_s:
            return 0.0
        age_s = min(self._ages_s)
        if camera.latency_s is not None:
            early_s = age_s + camera.delay_s - camera.latency_s
            return early_s if abs(early_s) > AGREEMENT_S else 0.0
        early_s = age_s + min(camera.delay_s, 0.0) - USUAL_AGE_S
        return early_s if AGE_SPREAD_S < abs(early_s) < OTHER_CLOCK_S else 0.0
