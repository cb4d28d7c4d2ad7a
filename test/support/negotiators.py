"""Negotiators on a simulated radio, fed with scripted looks in place of the other three cores."""

from collections import defaultdict

import msgspec

from uav_search.cooperation.negotiator import Negotiator
from uav_search.events.core import Now
from uav_search.events.fleet import Packet, Sensing, SharedLooks
from uav_search.events.search import Intent, Looks, Observation
from uav_search.events.vehicle import FlightStatus, Phase
from uav_search.mission.mission import Mission
from uav_search.mission.radio import RadioSettings
from uav_search.sim.radio import Radio

STEP_S = 0.5
STEPS_PER_SLOT = 7  # out of step with the rounds


def mission_of(*strategies, game=None, **sections):
    vehicles = [{"name": f"uav{index + 1}", "strategy": strategy} for index, strategy in enumerate(strategies)]
    return msgspec.convert({"vehicles": vehicles, "game": game or {"payoffs": "paper"}, **sections}, Mission)


class Vehicle:
    def __init__(self, mission, name, cell, clock_ahead_s=0.0):
        self.mission, self.name, self.cell, self.clock_ahead_s = mission, name, cell, clock_ahead_s
        self.core = Negotiator(mission, name)
        self.phase = Phase.SEARCHING
        self.worth = 1.0
        self.camera_works = True
        self.has_slots = True  # False for one that flies paths
        self.sensing = False
        self.looks = []
        self.events = defaultdict(list)

    def now(self, time_s):
        return Now(time_s + self.clock_ahead_s, time_s)

    def restart(self, time_s, state=None, elapsed_s=0.0):
        self.core = Negotiator(self.mission, self.name)
        if state is not None:
            self.core.restore(msgspec.msgpack.decode(msgspec.msgpack.encode(state)), elapsed_s, self.now(time_s))

    def shared(self):
        return [look for event in self.events[SharedLooks] for look in event.observations]


class Fleet:
    def __init__(self, mission, seed=1, **radio):
        self.radio = Radio(msgspec.convert(radio, RadioSettings), seed)
        self.vehicles = {name: Vehicle(mission, name, index) for index, name in enumerate(mission.names)}
        self.step = 0
        self.switches = []  # per step, who was sensing

    @property
    def time_s(self):
        return self.step * STEP_S

    def run(self, duration_s):
        for _ in range(round(duration_s / STEP_S)):
            self.step += 1
            for index, (label, vehicle) in enumerate(self.vehicles.items()):
                if vehicle.core is not None:
                    self._step(label, vehicle, (self.step + 2 * index) % STEPS_PER_SLOT == 0)
            while arrived := self.radio.deliver(self.time_s):
                for label, packet in arrived:
                    self.give(label, packet)
            self.switches.append({label for label, vehicle in self.vehicles.items() if vehicle.sensing})
        return self

    def give(self, label, event):
        vehicle = self.vehicles[label]
        if vehicle.core is not None:
            self._route(label, vehicle.core.handle(event, vehicle.now(self.time_s)))

    def health(self, label):
        return self.vehicles[label].core.health(self.vehicles[label].now(self.time_s))

    def _step(self, label, vehicle, slot_closes):
        now = vehicle.now(self.time_s)
        self.give(label, FlightStatus(now.mission_s, vehicle.phase, armed=vehicle.phase is not Phase.LANDED))
        if slot_closes and vehicle.has_slots and vehicle.phase is Phase.SEARCHING:
            look = Observation(vehicle.cell, self.step % 3 == 0, now.mission_s, vehicle.name, 10 * self.step)
            looks = (look,) if vehicle.sensing and vehicle.camera_works else ()
            vehicle.looks += looks
            self.give(label, Looks(now.mission_s, self.step, looks))
            self.give(label, Intent(now.mission_s, (vehicle.cell,), (vehicle.worth,)))
        self._route(label, vehicle.core.tick(now))

    def _route(self, label, events):
        vehicle = self.vehicles[label]
        for event in events:
            assert isinstance(event, Negotiator.produces)
            vehicle.events[type(event)].append(event)
            if isinstance(event, Sensing):
                vehicle.sensing = event.on
            elif isinstance(event, Packet):
                self.radio.send(label, event, self.time_s, dict.fromkeys(self.vehicles, (0.0, 0.0)))
                self.give(label, event)  # a ROS topic echoes
