"""The ground that each vehicle's sensor has in view. Many are worked out at once, since a replay has thousands."""

from collections import defaultdict
from typing import Any

import numpy as np

from uav_search.belief.footprint import Mount, Quaternion, Vector
from uav_search.belief.sensor import SensorModel, optics_of
from uav_search.events.vehicle import CameraPose, Pose
from uav_search.mission.mission import Mission

CAMERA_POSE_KEEPS_S = 2.0


class Footprints:
    def __init__(self, mission: Mission) -> None:
        camera = mission.sensor.camera
        self._model = SensorModel(mission.site)
        self._optics = {name: optics_of(mission, name) for name in mission.names}
        self._mount = camera and Mount(camera)
        self._steered = bool(camera and camera.gimbal)
        self._aims: dict[str, CameraPose] = {}
        self._asked: dict[str, list[tuple[dict[str, Any], Vector, Quaternion]]] = defaultdict(list)

    def aim(self, vehicle: str, aim: CameraPose) -> None:
        self._aims[vehicle] = aim

    def ask(self, vehicle: str, pose: Pose, shown: dict[str, Any]) -> None:
        """`fill` will add the footprint to `shown`, unless nobody knows where a gimbal points."""
        view = (
            self._mount.place(pose.position_m, pose.orientation) if self._mount else (pose.position_m, pose.orientation)
        )
        aim = self._aims.get(vehicle)
        if aim and abs(aim.time_s - pose.time_s) < CAMERA_POSE_KEEPS_S:
            self._asked[vehicle].append((shown, view[0], aim.orientation))
        elif not self._steered:
            self._asked[vehicle].append((shown, *view))

    def fill(self) -> None:
        """Each is four corners, in whole metres from the vehicle."""
        for vehicle, asked in self._asked.items():
            shown, lenses_m, orientations = zip(*asked, strict=True)
            corners_m = self._model.footprints(self._optics[vehicle], np.array(lenses_m), np.array(orientations))
            offsets_m = np.nan_to_num(corners_m - np.array([pose["point"] for pose in shown])[:, None])
            for pose, corners in zip(shown, np.rint(offsets_m).astype(int).tolist(), strict=True):
                pose["footprint"] = corners
        self._asked.clear()
