"""A whole mission in one process, on a simulated clock, with no ROS."""

from collections.abc import Callable

from uav_search.events.core import Event, Now
from uav_search.events.fleet import Packet
from uav_search.events.search import Clue, Verdict
from uav_search.events.simulation import Mishap
from uav_search.events.vehicle import Command, Phase, Pose
from uav_search.mission.mission import Mission
from uav_search.seeds import derive_seed
from uav_search.sim.companion import Companion
from uav_search.sim.radio import Radio
from uav_search.sim.referee import Referee, notice_of
from uav_search.sim.scene import Scene

STEPS_PER_S = 10

Observer = Callable[[str, Event, float], None]  # the vehicle ("" for the whole fleet), the event and the time


class Rehearsal:
    def __init__(
        self, mission: Mission, observe: Observer | None = None, sortie: int = 0, earlier_s: float = 0.0
    ) -> None:
        """`sortie` counts the earlier runs of this search, the first of which began `earlier_s` ago."""
        self.mission = mission
        self.now = Now(0.0, 0.0)
        self.scene = Scene(mission, mission.names, -earlier_s, sortie)
        self.radio = Radio(mission.simulation.radio, derive_seed(mission.seed, "radio"))
        self.vehicles = {name: Companion(mission, name, self._heard) for name in mission.names}
        self.mishaps: list[Mishap] = []
        self._referee = Referee(mission.site)
        self._observe = observe
        self._steps = 0
        self._frames: list[tuple[str, Event]] = []
        # Any battery is flat long before this.
        self._limit_s = 2 * mission.flight.endurance_s + 600

    @property
    def over(self) -> bool:
        """Every vehicle is down for good, or one never will be."""
        final = (Phase.LANDED, Phase.FAILED)
        return self.now.mission_s > self._limit_s or all(v.status.phase in final for v in self.vehicles.values())

    def run(self) -> None:
        while not self.over:
            self.step()

    def step(self) -> None:
        self._steps += 1
        time_s = self._steps / STEPS_PER_S
        now = self.now = Now(time_s, time_s)
        for vehicle in self.vehicles.values():
            vehicle.step(now, 1 / STEPS_PER_S)
        for mishap in self._referee.watch({name: self.true_pose(name) for name in self.vehicles}):
            self.mishaps.append(mishap)
            self._heard("", mishap)
            self._heard(mishap.vehicles[0], notice_of(mishap))
        frames, self._frames = self._frames, []
        for name, arrival in (*frames, *self.radio.deliver(time_s)):
            self.vehicles[name].receive(arrival, now)
        if self._observe and self._steps % STEPS_PER_S == 0:
            self._observe("", self.scene.truth(time_s), time_s)

    def command(self, name: str, command: Command) -> tuple[bool, str]:
        """The operator's service call."""
        vehicle = self.vehicles[name]
        if vehicle.flight is None:
            return False, "flight is not running"
        accepted, message, events = vehicle.flight.command(command, self.now)
        if accepted and command is Command.RESUME:
            vehicle.aircraft.hand_back()
        vehicle.publish(events, self.now)
        return accepted, message

    def true_pose(self, name: str) -> Pose:
        """Where the aircraft really is now, whatever its autopilot believes."""
        airframe = self.vehicles[name].aircraft.airframe
        return Pose(self.now.mission_s, airframe.position_m, airframe.velocity_mps, airframe.orientation)

    def order(self, order: Clue | Verdict) -> None:
        self._heard("", order)
        for vehicle in self.vehicles.values():
            vehicle.receive(order, self.now)

    def _heard(self, name: str, event: Event) -> None:
        if isinstance(event, Scene.consumes):
            gimbal = self.vehicles[name].aircraft.gimbal
            if frame := self.scene.handle(
                name, event, self.true_pose(name), gimbal.angles.orientation if gimbal else None
            ):
                self._frames.append((name, frame))
        elif isinstance(event, Packet):
            positions_m = {other: vehicle.aircraft.position_m for other, vehicle in self.vehicles.items()}
            self.radio.send(name, event, self.now.mission_s, positions_m)
        if self._observe:
            self._observe(name, event, self.now.mission_s)
