"""Where the sensor was and where it pointed, at the time of a frame."""

from typing import NamedTuple

from msgspec.structs import replace

from uav_search.belief.footprint import LOOKING_DOWN, MAX_SLEW_RADPS, Mount, angle_between_rad
from uav_search.events.sweeps import View
from uav_search.events.vehicle import CameraPose, Pose
from uav_search.mission.sensor import CameraSettings
from uav_search.perception.poses import PoseHistory

TURN_SPAN_S = 0.1
MAX_GIMBAL_GAP_S = 0.35  # a gimbal can turn away and back in little more
GIMBAL_LAG_S = 3.5  # a gimbal whose reports are later than this has fallen silent


class Viewpoint(NamedTuple):
    pose: Pose  # of the lens and the optical frame, with the vehicle's velocity
    slewing: bool = False
    guessed: bool = False  # the gimbal is silent, and is taken to point where flight then tells it to: straight down

    @property
    def view(self) -> View:
        return (self.pose.time_s, *self.pose.position_m, *self.pose.orientation)


class Viewpoints:
    """A steered gimbal counts only as it reports itself. Any other camera follows from the vehicle and its mount."""

    def __init__(self, camera: CameraSettings | None) -> None:
        if camera and camera.gimbal:
            camera = replace(camera, tilt_deg=0.0, yaw_deg=0.0, roll_deg=0.0)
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
        """Frames up to this time have nothing more to wait for."""
        vehicle_s = self._vehicle.latest_s
        return min(vehicle_s, max(self._gimbal.latest_s, vehicle_s - GIMBAL_LAG_S)) if self._gimbal else vehicle_s

    def at(self, time_s: float) -> Viewpoint | None:
        """None if it is not known."""
        vehicle = self._vehicle.at(time_s)
        if vehicle is None:
            return None
        if self._gimbal and time_s <= self._gimbal.latest_s:
            aimed = self._gimbal.at(time_s)
            if aimed is None:
                return None
            pose = Pose(time_s, aimed.position_m, vehicle.velocity_mps, aimed.orientation)
            before, after = self._gimbal.around(time_s)
            return Viewpoint(pose, bool(before and after and _turn_radps(before, after) > MAX_SLEW_RADPS))
        lens_m, orientation = vehicle.position_m, LOOKING_DOWN
        if self._mount:
            lens_m, orientation = self._mount.place(lens_m, vehicle.orientation)
        return Viewpoint(Pose(time_s, lens_m, vehicle.velocity_mps, orientation), guessed=self._gimbal is not None)

    def turn_radps(self, pose: Pose) -> float:
        """How fast the camera was turning as it came to that pose."""
        earlier = self.at(pose.time_s - TURN_SPAN_S)
        return _turn_radps(earlier.pose, pose) if earlier else 0.0


def _turn_radps(before: Pose | CameraPose, after: Pose | CameraPose) -> float:
    return angle_between_rad(before.orientation, after.orientation) / (after.time_s - before.time_s)
