"""Where the sensor was and where it pointed, at the time of a frame."""

from typing import NamedTuple

from uav_search.belief.footprint import LOOKING_DOWN, MAX_SLEW_RADPS, Mount, angle_between_rad
from uav_search.events.sweeps import View
from uav_search.events.vehicle import CameraPose, Pose
from uav_search.mission.sensor import CameraSettings
from uav_search.perception.poses import PoseHistory

TURN_SPAN_S = 0.1
MAX_GIMBAL_GAP_S = 0.35  # a gimbal can turn away and back in little more


class Viewpoint(NamedTuple):
    pose: Pose  # of the lens and the optical frame, with the vehicle's velocity
    slewing: bool = False

    @property
    def view(self) -> View:
        return (self.pose.time_s, *self.pose.position_m, *self.pose.orientation)


class Viewpoints:
    """A steered gimbal counts only as it reports itself. Any other camera follows from the vehicle and its mount."""

    def __init__(self, camera: CameraSettings | None) -> None:
        self._mount = Mount(camera) if camera else None
        self._vehicle = PoseHistory[Pose]()
        self._gimbal = PoseHistory[CameraPose](MAX_GIMBAL_GAP_S) if camera and camera.gimbal else None

    def add(self, pose: Pose | CameraPose) -> None:
        if isinstance(pose, Pose):
            self._vehicle.add(pose)
        elif self._gimbal:
            self._gimbal.add(pose)

    @property
    def latest_s(self) -> float:
        return min(self._vehicle.latest_s, self._gimbal.latest_s) if self._gimbal else self._vehicle.latest_s

    def at(self, time_s: float) -> Viewpoint | None:
        """None if it is not known."""
        vehicle = self._vehicle.at(time_s)
        if vehicle is None:
            return None
        if self._gimbal:
            aimed = self._gimbal.at(time_s)
            if aimed is None:
                return None
            pose = Pose(time_s, aimed.position_m, vehicle.velocity_mps, aimed.orientation)
            before, after = self._gimbal.around(time_s)
            return Viewpoint(pose, bool(before and after and _turn_radps(before, after) > MAX_SLEW_RADPS))
        lens_m, orientation = vehicle.position_m, LOOKING_DOWN
        if self._mount:
            lens_m, orientation = self._mount.place(lens_m, vehicle.orientation)
        return Viewpoint(Pose(time_s, lens_m, vehicle.velocity_mps, orientation))

    def turn_radps(self, pose: Pose) -> float:
        """How fast the camera was turning as it came to that pose."""
        earlier = self.at(pose.time_s - TURN_SPAN_S)
        return _turn_radps(earlier.pose, pose) if earlier else 0.0


def _turn_radps(before: Pose | CameraPose, after: Pose | CameraPose) -> float:
    return angle_between_rad(before.orientation, after.orientation) / (after.time_s - before.time_s)
