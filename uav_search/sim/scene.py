"""The targets, and what each vehicle's simulated sensor sees of them. Rehearsal and flight share it."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from uav_search.belief.footprint import Quaternion, rotations
from uav_search.events.core import Event
from uav_search.events.fleet import Sensing
from uav_search.events.sensing import Detection, Detections
from uav_search.events.simulation import TrueTargets
from uav_search.events.vehicle import CameraPose, Pose, Waypoint
from uav_search.mission.mission import Mission
from uav_search.perception.views import Viewpoints
from uav_search.sim.sensor import SimulatedSensor
from uav_search.sim.targets import Targets

GIMBAL_PERIOD_S = 0.1  # several frames to a stare
CLOCK_STEP_S = 1.0  # a pose this much older than the last frame means that the clock was set back


class _Payload:
    """One vehicle's sensor. It looks from where the aircraft is, and places things from where it is believed to be."""

    def __init__(self, mission: Mission, name: str, sortie: int) -> None:
        camera = mission.sensor.camera
        self.sensor = SimulatedSensor(mission, name, sortie)
        self.on = True
        self._ground = mission.site.ground
        self._has_camera, self._steered = camera is not None, bool(camera and camera.gimbal)
        self._period_s = GIMBAL_PERIOD_S if self._steered else self.sensor.period_s
        self._believed, self._true = Viewpoints(camera), Viewpoints(camera)
        self._framed_s = -math.inf

    def note(self, report: Pose | CameraPose, truth: Pose | None, true_camera: Quaternion | None) -> None:
        self._believed.add(report)
        if truth is None:
            return
        self._true.add(truth)
        if true_camera:
            self._true.add(CameraPose(truth.time_s, truth.position_m, true_camera))

    def frame_due_s(self, report_s: float) -> float | None:
        """The time of the next frame, if one is due. With a gimbal it waits to hear where that points."""
        time_s = self._believed.latest_s if self._steered else report_s
        # A little early, so that jitter in the poses does not halve the frame rate.
        if time_s == -math.inf or -CLOCK_STEP_S < time_s - self._framed_s < 0.9 * self._period_s:
            return None
        self._framed_s = time_s
        return time_s

    def frame(self, time_s: float, targets_m: Sequence[tuple[float, float]]) -> Detections:
        believed = self._believed.at(time_s)
        true = self._true.at(time_s)
        if true is None or true.guessed:
            true = believed
        if believed is None or true is None or true.slewing:
            return Detections(time_s, ())
        frame = self.sensor.frame(true.view, targets_m)
        if true is believed or not frame.points:
            return frame
        return Detections(time_s, tuple(self._as_seen(point, true.pose, believed.pose) for point in frame.points))

    def _as_seen(self, point: Detection, true: Pose, believed: Pose) -> Detection:
        """Where the same pixel falls from the believed pose, on ground as high as the real place."""
        up_m = self._ground.up_m(point.east_m, point.north_m)
        ray_m = np.subtract((point.east_m, point.north_m, up_m), true.position_m)
        if self._has_camera:
            ray_m = rotations(believed.orientation) @ rotations(true.orientation).T @ ray_m
            ray_m *= (believed.position_m[2] - up_m) / max(-ray_m[2], 1.0)
        east_m, north_m, _ = (believed.position_m + ray_m).tolist()
        return replace(point, east_m=east_m, north_m=north_m)


class Scene:
    consumes = (Pose, CameraPose, Sensing, Waypoint)

    def __init__(self, mission: Mission, vehicles: Sequence[str], started_s: float = 0.0, sortie: int = 0) -> None:
        """The targets start to move at `started_s`. Each `sortie` of a mission has its own luck."""
        self._targets = Targets(mission)
        self._started_s = started_s
        self._payloads = {name: _Payload(mission, name, sortie) for name in vehicles}

    def handle(
        self, vehicle: str, event: Event, truth: Pose | None = None, true_camera: Quaternion | None = None
    ) -> Detections | None:
        """A frame, when a pose arrives and one is due.

        `truth` is the aircraft's real pose just now, and `true_camera` the real orientation of a gimbal's optical
        frame. Without them the reports are taken to be right.
        """
        payload = self._payloads[vehicle]
        if isinstance(event, (Pose, CameraPose)):
            payload.note(event, truth, true_camera)
            if (time_s := payload.frame_due_s(event.time_s)) is not None:
                self._targets.note_vehicle(vehicle, *event.position_m[:2])
                if payload.on:
                    return payload.frame(time_s, self._positions_m(time_s))
        elif isinstance(event, Sensing):
            payload.on = event.on
        elif isinstance(event, Waypoint):
            payload.sensor.aim(event)
        return None

    def truth(self, time_s: float) -> TrueTargets:
        return TrueTargets(time_s, tuple(self._positions_m(time_s)))

    def _positions_m(self, time_s: float) -> Sequence[tuple[float, float]]:
        return self._targets.positions_m(max(0.0, time_s - self._started_s))
