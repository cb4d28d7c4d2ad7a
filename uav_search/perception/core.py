"""Perception: the sensor's frames and the vehicle's pose in, sweeps, looks, sightings and finds out."""

import math
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from uav_search.belief.footprint import LOOKING_DOWN
from uav_search.belief.sensor import SensorModel, optics_of
from uav_search.events.core import Core, Event, Health, Level, Notice, Now
from uav_search.events.fleet import Sensing, SharedSightings
from uav_search.events.paths import Path
from uav_search.events.pictures import SharedPicture
from uav_search.events.search import Looks, Observation, Verdict
from uav_search.events.sensing import BadFrame, CameraFrame, Detection, Detections, Find, Finds, Sightings
from uav_search.events.sweeps import Optics, SharedSweeps, Sweep, View
from uav_search.events.vehicle import CameraPose, FlightStatus, Phase, Pose, SlotClosed
from uav_search.geo.coordinates import GridSystem, grid_reference
from uav_search.mission.mission import Mission
from uav_search.perception.alarms import SensorAlarms
from uav_search.perception.checks import MAX_ERROR_M, MAX_POINTS, ImageCheck, detection_problem, is_plausible
from uav_search.perception.coverage import CellCoverage
from uav_search.perception.false_alarms import FalseAlarms
from uav_search.perception.finds import FindList
from uav_search.perception.looks import LookBook
from uav_search.perception.poses import HISTORY_S
from uav_search.perception.sequence import SequenceNumbers
from uav_search.perception.sweeps import SweepWriter
from uav_search.perception.tracklets import GATE_SIGMAS, MAX_TRACKLETS, Tracker
from uav_search.perception.views import GIMBAL_LAG_S, Viewpoint, Viewpoints

if TYPE_CHECKING:
    from uav_search.perception.camera.projection import Projector

MAX_WAITING_FRAMES = 240
POSE_WAIT_S = 2.0
GUESS_ERROR = 0.5  # as a share of the height, for a detection from a gimbal that may point anywhere
SIGHTING_S = 2.0  # an object is reported when it has been followed for this long
SLOT_SIGHTING_S = 6.0  # or, where slots close, with the slot if that comes within this time
# A peer reports its own sightings at once. If every vehicle repeated each one, they would grow as the fleet squared.
FOLLOWED_EVERY_TICKS = 20
PROVING_INTERVAL_S = 1.0
SILENT_ROUNDS = 3  # a sensor that the negotiator switched off comes back on when it has been silent this long

# Once the search has begun, the sensor is heeded until the landing: the way home may pass over a target too.
_WATCHING = (Phase.SEARCHING, Phase.HOLDING, Phase.RETURNING, Phase.RELEASED)
# While it searches, a sensor that falls silent raises an alarm.
_SEARCHING = (Phase.SEARCHING, Phase.HOLDING)


class Perception(Core):
    name = "perception"
    consumes = (
        Pose,
        CameraPose,
        Detections,
        SlotClosed,
        Path,
        Sensing,
        SharedSweeps,
        SharedSightings,
        SharedPicture,
        Verdict,
        FlightStatus,
    )
    produces = (Sweep, Looks, Sightings, Finds, Notice)
    tick_s = 0.5

    def __init__(self, mission: Mission, vehicle_name: str, *, with_camera: bool = False) -> None:
        """`with_camera` is for a caller that will hand it `CameraFrame`s, and loads OpenCV."""
        camera = mission.sensor.camera if with_camera else None
        self._projector: Projector | None = None
        if camera:
            from uav_search.perception.camera import projection

            self._projector = projection.Projector(mission, camera)
        self._layer_m = mission.site.layers_m[vehicle_name]
        self._images = ImageCheck()
        self._vehicle = vehicle_name
        self._coordinates = mission.coordinates
        self._grid = mission.site.grid
        self._off_for_s = SILENT_ROUNDS * mission.game.round_s
        self._optics = optics_of(mission, vehicle_name)
        self._model = SensorModel(mission.site)
        self._false_alarms = FalseAlarms(mission, filmed=camera is not None)
        self._viewpoints = Viewpoints(mission.sensor.camera)
        self._wait_s = POSE_WAIT_S + GIMBAL_LAG_S * bool(mission.sensor.camera and mission.sensor.camera.gimbal)
        east_m, north_m = self._grid.centre(0)
        overhead = (0.0, east_m, north_m, mission.site.ground.up_m(east_m, north_m) + self._layer_m, *LOOKING_DOWN)
        self._reach_m = self._model.reach_m(self._optics, overhead)
        self._book = LookBook(self._grid, CellCoverage(self._grid, self._model, self._reach_m))
        self._sweeps = SweepWriter(vehicle_name, self._model, self._look)
        self._covered_s = -math.inf  # when a frame that proves misses last came
        self._tracker = Tracker(mission.sensor.position_error_m)
        self._finds = FindList(mission, self._false_alarms)
        self._posed_s = -math.inf
        self._ticks = 0
        self._sequence = SequenceNumbers()
        self._alarms = SensorAlarms(camera)
        self._waiting: deque[tuple[float, Detections | CameraFrame]] = deque()  # each with the time at which it came
        self._announced: set[str] = set()
        self._phase = Phase.CONNECTING
        self._begun = False
        self._slot: int | None = None
        self._off_from_s = self._off_until_s = -math.inf
        self._looks = 0

    def handle(self, event: Event, now: Now) -> list[Event]:
        if isinstance(event, (Pose, CameraPose)):
            self._viewpoints.add(event)
            self._posed_s = now.monotonic_s
            if self._waiting:
                return self._use_waiting(now)
        elif isinstance(event, (Detections, CameraFrame)):
            return self._receive(event, now)
        elif isinstance(event, SlotClosed):
            return self._close(event, now)
        elif isinstance(event, Path):
            self._slot = None
        elif isinstance(event, FlightStatus):
            self._phase = event.phase
            self._begun = event.phase is Phase.SEARCHING or (self._begun and event.phase in _WATCHING)
        elif isinstance(event, Sensing):
            self._switch(event)
        elif isinstance(event, SharedSweeps):
            for sweep in event.sweeps:
                self._finds.note_sweep(sweep, now.mission_s)
        elif isinstance(event, SharedSightings):
            peers = [
                seen for seen in event.sightings if seen.vehicle != self._vehicle and is_plausible(seen, self._grid)
            ]
            self._finds.add(peers, shared=True)
        elif isinstance(event, SharedPicture):
            self._finds.add_picture(event)
        elif isinstance(event, Verdict) and math.isfinite(event.east_m + event.north_m):
            self._finds.judge(event)
        elif isinstance(event, BadFrame):
            return self._alarms.refuse(now.mission_s, event.problem)
        return []

    def tick(self, now: Now) -> list[Event]:
        events = self._use_waiting(now) if self._waiting else []
        if self._tracker.due(now.mission_s, SLOT_SIGHTING_S if self._slot else SIGHTING_S):
            events += self._sight(now)
        for sweep in self._sweeps.take(now.mission_s, self._sequence.take):
            self._finds.note_sweep(sweep, now.mission_s)
            events.append(sweep)
        self._finds.review(now.mission_s)
        # Finds wait for the tick so that working out their coordinates never holds up the answer to a slot.
        self._ticks += 1
        if finds := self._finds.take_changed(followed_too=self._ticks % FOLLOWED_EVERY_TICKS == 0):
            events += [Finds(now.mission_s, tuple(finds)), *self._announce(finds, now)]
        # With flight dead there are no poses, and a detector that needs them is not to blame.
        expected = self._phase in _SEARCHING and self._begun and now.monotonic_s - self._posed_s < POSE_WAIT_S
        return events + self._alarms.check(now, self._is_on(now.mission_s) or not self._begun, expected)

    def health(self, now: Now) -> Health:
        on = self._is_on(now.mission_s)
        level, message = self._alarms.condition(now.mission_s, self._begun) or (
            Level.OK,
            "sensing" if on else "the sensor is off",
        )
        values = {"looks": str(self._looks), "finds": str(len(self._finds)), **self._alarms.counts()}
        return Health(now.mission_s, self.name, level, message, values)

    def state(self, now: Now) -> dict[str, Any]:
        return {
            "time_s": now.mission_s,
            "sequence": self._sequence.state(now.mission_s),
            "finds": self._finds.state(),
            "announced": sorted(self._announced),
        }

    def restore(self, state: dict[str, Any], elapsed_s: float, now: Now) -> None:
        self._sequence.restore(state["sequence"], elapsed_s, now.mission_s)
        self._finds.restore(state["finds"], now.mission_s - elapsed_s - state["time_s"])
        self._announced = set(state["announced"])

    def recall(self, events: Sequence[Event], now: Now) -> None:
        sweeps = [sweep for event in events if isinstance(event, SharedSweeps) for sweep in event.sweeps]
        sightings = [seen for event in events if isinstance(event, SharedSightings) for seen in event.sightings]
        finds = [find for event in events if isinstance(event, Finds) for find in event.finds]
        own = [entry.sequence for entries in (sweeps, sightings) for entry in entries if entry.vehicle == self._vehicle]
        if own:
            self._sequence.follow(max(own), now.mission_s)
        for sweep in sweeps:
            self._finds.note_sweep(sweep, None)
        self._finds.recall(finds, (seen for seen in sightings if is_plausible(seen, self._grid)))
        self._announced.update(find.id for find in finds if find.confident)
        for event in events:
            if isinstance(event, Verdict):
                self.handle(event, now)

    def frame_interval_s(self, now: Now) -> float:
        """How often an image is worth examining: always in the search, else just enough to prove the camera."""
        if not self._begun:
            return PROVING_INTERVAL_S
        return 0.0 if self._is_on(now.mission_s) else math.inf

    def camera_range_m(self) -> float:
        """How far the camera is from the ground it shows, which tells a detector how large a target is."""
        latest = self._viewpoints.at(self._viewpoints.latest_s) if self._begun else None
        return self._projector.range_m(latest.pose) if self._projector and latest else self._layer_m

    def _switch(self, sensing: Sensing) -> None:
        if sensing.on:
            self._off_until_s = min(self._off_until_s, sensing.time_s)
            return
        if sensing.time_s > self._off_until_s:
            self._off_from_s = sensing.time_s
        self._off_until_s = sensing.time_s + self._off_for_s

    def _is_on(self, time_s: float) -> bool:
        return not self._off_from_s < time_s < self._off_until_s

    def _receive(self, frame: Detections | CameraFrame, now: Now) -> list[Event]:
        if not abs(now.mission_s - frame.time_s) <= HISTORY_S:
            return self._alarms.mistimed(now.mission_s, now.mission_s - frame.time_s)
        if not (self._begun and self._is_on(frame.time_s)):
            self._alarms.heard(now)
            return []
        self._waiting.append((now.mission_s, frame))
        return self._use_waiting(now)

    def _use_waiting(self, now: Now) -> list[Event]:
        """Use each frame once the pose after it has come, or give it up."""
        events: list[Event] = []
        for _ in range(len(self._waiting)):
            came_s, frame = self._waiting.popleft()
            patient = 0 <= now.mission_s - came_s < self._wait_s and len(self._waiting) < MAX_WAITING_FRAMES
            if frame.time_s > self._viewpoints.latest_s and patient:
                self._waiting.append((came_s, frame))
            elif viewpoint := self._viewpoints.at(frame.time_s):
                events += self._use(frame, viewpoint, now)
            else:
                events += self._alarms.no_pose(now, came_s - frame.time_s)
        return events

    def _use(self, frame: Detections | CameraFrame, viewpoint: Viewpoint, now: Now) -> list[Event]:
        count = len(frame.points if isinstance(frame, Detections) else frame.boxes)
        if count > MAX_POINTS:
            problem = f"it has {count} detections, and the limit is {MAX_POINTS}; raise the detector's threshold"
            return self._alarms.refuse(now.mission_s, problem)
        if isinstance(frame, Detections):
            return self._take(frame.points, self._optics, viewpoint, now)

        pose = viewpoint.pose
        assert self._projector is not None
        if problem := self._images.problem(frame, pose):
            return self._alarms.refuse(now.mission_s, problem)
        points = self._projector.locate(frame, pose, self._viewpoints.turn_radps(pose))
        # Near the horizon a box says nothing useful about a place.
        points = [point for point in points if not detection_problem(point, pose, 2 * self._reach_m)]
        return self._take(points, self._projector.optics(self._optics, frame.intrinsics), viewpoint, now)

    def _take(self, points: Sequence[Detection], optics: Optics, viewpoint: Viewpoint, now: Now) -> list[Event]:
        pose, view = viewpoint.pose, viewpoint.view
        events: list[Event] = []
        problems = [detection_problem(point, pose, 2 * self._reach_m) for point in points]
        # Something was seen, who knows where: the frame's sound points count, but it proves no miss. Nor does a blur.
        clear = not (viewpoint.slewing or viewpoint.guessed or any(problems))
        if points or (clear and self._tracker):
            sound = [point for point, problem in zip(points, problems, strict=True) if not problem]
            if viewpoint.guessed:
                error_m = min(GUESS_ERROR * self._model.height_m(pose.position_m), MAX_ERROR_M)
                sound = [replace(point, error_m=error_m) for point in sound]
            chances_at = partial(self._model.chances_in, optics, view)
            self._tracker.add(sound, pose.time_s, math.hypot(*pose.velocity_mps), chances_at, proves_misses=clear)
            if len(self._tracker) > MAX_TRACKLETS:
                events += self._sight(now)
        # A sensor with no camera has its footprint only on its layer, which a pilot may leave.
        if clear and not (optics.square_m and self._phase is Phase.RELEASED):
            self._sweeps.add(optics, view, now.mission_s)
            self._covered_s = now.mission_s
        if any(problems):
            return events + self._alarms.refuse(now.mission_s, next(filter(None, problems)))
        if viewpoint.guessed:
            self._alarms.heard(now)
            return events + self._alarms.refuse(now.mission_s, "the gimbal is silent, so it clears no ground")
        self._alarms.used(now)
        return events

    def _look(self, optics: Optics, view: View) -> None:
        """Cells are worked out only for a planner that closes slots."""
        if self._slot is not None and self._phase in _SEARCHING:
            self._book.add_view(optics, view)

    def _close(self, closed: SlotClosed, now: Now) -> list[Event]:
        if closed.slot == self._slot:
            return [Looks(now.mission_s, closed.slot, ())]
        self._slot = closed.slot
        # Only a searching vehicle closes slots, and its status may not have come yet.
        self._phase, self._begun = Phase.SEARCHING, True
        sighted = self._sight(now)
        if closed.slot == 0:
            self._book.begin_at(closed.cell, closed.time_s)
            return [Looks(now.mission_s, 0, ()), *sighted]
        if skipped := self._sweeps.skipped:
            self._book.add_view(*skipped)
        stayed = not closed.refused and self._book.stayed(closed.cell)
        looks = self._book.close(closed.cell, closed.time_s, not closed.refused, now.mission_s - self._covered_s)
        if stayed and looks and self._optics.square_m:
            self._sweeps.renew()
        observations = tuple(
            Observation(cell, detected, time_s, self._vehicle, self._sequence.take(now.mission_s), coverage)
            for cell, detected, time_s, coverage in looks
        )
        self._looks += len(observations)
        return [Looks(now.mission_s, closed.slot, observations), *sighted]

    def _sight(self, now: Now) -> list[Event]:
        sightings, thumbnails = [], {}
        for tracklet in self._tracker.take():
            if self._slot is not None:
                self._book.add_hit(*tracklet.place_m, GATE_SIGMAS * tracklet.error_m + 1.0, tracklet.last_s)
            sighting = tracklet.sighting(self._vehicle, self._sequence.take(now.mission_s), self._false_alarms)
            sightings.append(sighting)
            thumbnails[sighting.sequence] = tracklet.thumbnail_jpeg
        if not sightings:
            return []
        self._finds.add(sightings, thumbnails)
        return [Sightings(now.mission_s, tuple(sightings))]

    def _announce(self, finds: list[Find], now: Now) -> list[Event]:
        """Each find is announced once, by the vehicles that saw it."""
        news = [f for f in finds if f.confident and self._vehicle in f.vehicles and f.id not in self._announced]
        self._announced.update(find.id for find in news)
        return [Notice(now.mission_s, Level.OK, _announcement(find, self._coordinates)) for find in news]


def _announcement(find: Find, system: GridSystem) -> str:
    reference = grid_reference(find.latitude_deg, find.longitude_deg, system)
    text = f"find {find.id} at {reference}, within {find.error_radius_m:.0f} m"
    return f"{text}; it may be {' or '.join(find.may_be)}, on the move" if find.may_be else text
