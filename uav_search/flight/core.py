"""The flight state machine: the only core that talks to the autopilot.

`transitions.py` lists the changes of phase. `OffboardControl` decides who has the vehicle, and `Sortie` where it flies
while it is ours.
"""

import math
from typing import Any

from uav_search.events.autopilot import Charge, GimbalAttitude, Mode, Refusal, Report, Status
from uav_search.events.core import Core, Event, Health, Level, Notice, Now
from uav_search.events.fleet import Beacon, Control, PeerBeacon
from uav_search.events.paths import Path, PathProgress
from uav_search.events.sensing import Finds
from uav_search.events.vehicle import Battery, CameraPose, Command, Fix, FlightStatus, Phase, Pose, SlotClosed, Waypoint
from uav_search.flight.announcer import Announcer
from uav_search.flight.autopilot_return import AutopilotReturn
from uav_search.flight.beacon import Beacons
from uav_search.flight.node_watch import NodeWatch
from uav_search.flight.offboard import Change, OffboardControl, OffboardState, Outcome
from uav_search.flight.orders import Orders
from uav_search.flight.sortie import Sortie
from uav_search.flight.start_gate import StartGate, StartPolicy
from uav_search.flight.telemetry import Telemetry
from uav_search.flight.timing import Every
from uav_search.flight.transitions import FINAL, FLYING, ON_GROUND, Trigger, next_phase
from uav_search.mission.mission import Mission

__all__ = ["Flight", "StartPolicy"]

LEVELS = {Phase.HOLDING: Level.WARN, Phase.RELEASED: Level.WARN, Phase.FAILED: Level.ERROR}

START_PATIENCE_S = 90.0  # for a run that nobody attends
LINK_PATIENCE_S = 300.0
SHUTDOWN_S = 2.8
GATE_PERIOD_S = 0.5
AT_HOME_M = 10.0
HOVERING = "it hovers until you send resume or fly it home; on a low battery it lands where it is"


class Flight(Core):
    name = "flight"
    consumes = (Waypoint, Path, PeerBeacon, Health, Finds)
    produces = (Pose, CameraPose, Fix, Battery, FlightStatus, SlotClosed, PathProgress, Beacon, Notice)
    tick_s = 0.05

    def __init__(self, mission: Mission, vehicle_name: str, start: StartPolicy = StartPolicy()) -> None:  # noqa: B008
        self._frame = mission.site.frame
        self._policy = start
        self._unattended = start.unattended  # then nobody would end a wait on the ground
        self._telemetry = telemetry = Telemetry(mission)
        self._nodes = NodeWatch()
        self._announcer = Announcer()
        self._beacons = Beacons(telemetry) if len(mission.vehicles) > 1 else None
        self._offboard = OffboardControl(telemetry)
        self._gate = StartGate(mission, vehicle_name, telemetry, self._nodes)
        self._sortie = Sortie(mission, vehicle_name, telemetry, self._nodes)
        self._return = AutopilotReturn(mission.site, vehicle_name, telemetry.parameters)
        self._orders = Orders(mission, vehicle_name, telemetry, self._sortie)
        self.phase, self.reason = Phase.CONNECTING, ""
        self._phase_since: Now | None = None
        self._flown = False
        self._completed = self._said_hovering = False
        self._shutdown_s: float | None = None  # monotonic
        self._statuses, self._gate_turn = Every(1.0), Every(GATE_PERIOD_S)
        self._out: list[Event] = []

    @property
    def finished(self) -> bool:
        """After `shutdown`: whether the process may exit."""
        return self._shutdown_s is not None and self._offboard.state is OffboardState.RELEASED

    def handle(self, event: Event, now: Now) -> list[Event]:
        if isinstance(event, Report):
            self._out += self._telemetry.take(event, now)
            if isinstance(event, Status):
                self._observe(event, now)
            elif isinstance(event, GimbalAttitude) and self._sortie.gimbal:
                self._out += self._sortie.gimbal.take(event, now)
            elif isinstance(event, Refusal):
                self._offboard.note_refusal(event)
                self._notify(now, Level.WARN, f"the autopilot refused the {event.request} request: {event.reason}")
            elif isinstance(event, Charge) and event is self._telemetry.charge and self.phase in FLYING:
                self._sortie.energy.measure(event.remaining, now.mission_s)
        elif isinstance(event, Path) or (isinstance(event, Waypoint) and self.phase in FLYING):
            self._out += self._sortie.offer(event, now)
        elif isinstance(event, PeerBeacon):
            self._sortie.give_way.traffic.hear(event)
        elif isinstance(event, Health):
            self._nodes.hear(event, now)
        elif isinstance(event, Finds):
            self._announcer.take(event)
        return self._flush()

    def tick(self, now: Now) -> list[Event]:
        self._apply(self._offboard.step(now), now)
        if self._shutdown_s is not None:
            if not self.finished and now.monotonic_s - self._shutdown_s > SHUTDOWN_S:
                self._offboard.let_go()
                self._release(now, "shut down with the last command unconfirmed, so the autopilot's failsafe acts")
        elif self.phase in ON_GROUND:
            self._wait(now)
        elif (self._telemetry.link_age_s(now) or 0.0) > LINK_PATIENCE_S:
            self._fire(Trigger.LINK_GONE, now, "the link to the autopilot never came back")
        self._fly(now)
        if self._beacons and self.phase in FLYING:
            self._out += self._beacons.step(now, self._sortie.control, self._sortie.stop_m)
        elif self._beacons:
            self._out += self._beacons.step(now, Control.RELEASED, None)
        if self._shutdown_s is None:
            self._out += self._announcer.step(now)
        if self._statuses.due(now.mission_s):
            self._out.append(self._status(now))
        return self._flush()

    def command(self, command: Command, now: Now) -> tuple[bool, str, list[Event]]:
        """Whether the operator's command was accepted, the answer to show, and what it sets off."""
        self._apply(self._offboard.step(now), now)
        accepted, answer = self._obey(command, now)
        verdict = "accepted" if accepted else "refused"
        self._notify(now, Level.OK if accepted else Level.WARN, f"{command.value} {verdict}: {answer}")
        return accepted, answer, self._flush()

    def shutdown(self, now: Now) -> list[Event]:
        """Leave the vehicle in a safe mode of the autopilot's, if it is ours. Tick on until `finished`."""
        if self._shutdown_s is None:
            self._shutdown_s = now.monotonic_s
            self._apply(self._offboard.step(now), now)
            if self._offboard.state is OffboardState.REQUESTING or not self._offboard.streaming:
                self._let_go(now, "shut down")
            elif self._offboard.state is not OffboardState.HANDING_OVER:
                self._hand_back(now, "shut down")
            self._fly(now)
        return self._flush()

    def health(self, now: Now) -> Health:
        problems = self._telemetry.link_problems
        gimbal = self._sortie.gimbal.problem if self._sortie.gimbal and self.phase in FLYING else ""
        level = max(LEVELS.get(self.phase, Level.OK), Level.WARN if problems or gimbal else Level.OK)
        values = {
            "phase": self.phase.value,
            "slots": str(self._sortie.slots.next_slot),
            "search_left_s": f"{self._sortie.search_left_s:.0f}",
            "worst_setpoint_gap_ms": f"{1000 * self._offboard.worst_gap_s:.0f}",
        }
        if problems:
            values["link"] = "; ".join(problems)
        if gimbal:
            values["gimbal"] = gimbal
        return Health(now.mission_s, self.name, level, _describe(self.phase, self.reason), values)

    def state(self, now: Now) -> dict[str, Any]:
        return {
            "unattended": self._unattended,
            "flown": self._flown,
            "completed": self._completed,
            "announced": sorted(self._announcer.known),
            "height_offset_m": self._telemetry.height_offset_m,
            "sortie": self._sortie.state(),
        }

    def note_restart(self) -> None:
        """An earlier process may have flown, so only the operator can start this one."""
        self._policy = StartPolicy()

    def restore(self, state: dict[str, Any], elapsed_s: float, now: Now) -> None:
        """Only for a process restarted within a run. The first status shows what became of the vehicle."""
        self.note_restart()
        self._unattended = state["unattended"]
        self._flown, self._completed = state["flown"], state["completed"]
        self._announcer.known = set(state["announced"])
        self._telemetry.height_offset_m = state.get("height_offset_m", 0.0)
        self._sortie.restore(state["sortie"])

    # What the autopilot does.

    def _observe(self, status: Status, now: Now) -> None:
        self._apply(self._offboard.observe(status), now)
        if self._offboard.state is not OffboardState.RELEASED or self.phase in FINAL:
            return
        if status.armed or status.landed is False:
            restarted = self._flown
            self._flown |= status.landed is False
            if self.phase in ON_GROUND:
                self._release(now, "flight was restarted in the air" if restarted else "someone else armed the vehicle")
            elif self.phase is Phase.LANDING and status.mode is not Mode.LAND and not status.landed:
                self._release(now, f"the landing was taken over ({status.mode.value} mode)")
            is_hovering = self.phase is Phase.RELEASED and status.mode is Mode.HOLD and status.landed is False
            if is_hovering and not self._said_hovering:
                self._said_hovering = True
                self._notify(now, Level.WARN, HOVERING)
        elif self._flown:
            reason = self._sortie.ending if self.phase is Phase.LANDING else self.reason
            self._fire(Trigger.TOUCHED_DOWN, now, "; ".join(filter(None, (reason, self._whereabouts()))))
        else:
            self._fire(Trigger.STANDS_READY, now)

    def _whereabouts(self) -> str:
        """Where to look for a vehicle that is not at its launch point."""
        motion = self._telemetry.motion
        if motion is None or (away_m := math.dist(motion.position_m[:2], self._sortie.home)) <= AT_HOME_M:
            return ""
        known = "it is" if self._telemetry.valid else "its last known position is"
        return f"{known} {away_m:.0f} m from its launch point, at {self._frame.describe(*motion.position_m[:2])}"

    def _apply(self, change: Change | None, now: Now) -> None:
        if change is None:
            return
        if change.outcome is Outcome.TAKEN:
            self._flown = True
            self._sortie.begin(now)
            self._fire(self._sortie.activity, now, self._sortie.reason)
        elif change.outcome is Outcome.GIVEN:
            if self.phase is not Phase.LANDING:
                self._notify(now, Level.OK, "the autopilot has confirmed the mode")
        elif self.phase is Phase.STARTING and not self._flown:
            self._abandon_start(now, change.reason)
        else:
            self._release(now, change.reason)

    # What we do.

    def _wait(self, now: Now) -> None:
        if not self._gate_turn.due(now.monotonic_s):
            return
        self._out += self._gate.requests(now)
        self.reason = self._gate.obstacle(now)
        if not self.reason and self.phase is Phase.WAITING:
            if self._policy.allows(self._telemetry.identity):
                self._start(now)
                return
            unproven = "the autopilot has not shown that it is this run's simulator, so only the operator can start it"
            self.reason = unproven if self._policy.unattended else "ready for the operator's start"
        self._phase_since = self._phase_since or now
        if self._unattended and now.monotonic_s - self._phase_since.monotonic_s > START_PATIENCE_S:
            self._fire(Trigger.GIVE_UP, now, f"not started in {START_PATIENCE_S:.0f} s: {self.reason}")

    def _start(self, now: Now) -> None:
        for level, text in self._gate.remarks(now):
            self._notify(now, level, f"preflight: {text}")
        self._sortie.set_home(now)
        self._offboard.take(now, arm=True)
        self._fire(Trigger.START, now)

    def _abandon_start(self, now: Now, reason: str) -> None:
        """An operator can try again; a run that nobody attends is over."""
        if self._unattended:
            self._fire(Trigger.GIVE_UP, now, reason)
        else:
            self._notify(now, Level.ERROR, f"could not start: {reason}")
            self._fire(Trigger.STANDS_READY, now, reason)

    def _fly(self, now: Now) -> None:
        offboard, sortie = self._offboard, self._sortie
        if offboard.state is OffboardState.RELEASED:
            return
        if offboard.state is OffboardState.ACTIVE:
            setpoint, events = sortie.step(now)
            if sortie.activity is Trigger.LAND:
                self._land(now)
            elif sortie.helpless:
                self._hand_back(now, sortie.helpless)
            elif next_phase(self.phase, sortie.activity) is not self.phase or sortie.reason != self.reason:
                self._fire(sortie.activity, now, sortie.reason)
        else:
            setpoint, events = (
                sortie.stand_still(now) if offboard.state is OffboardState.HANDING_OVER else sortie.shadow(now),
                [],
            )
        self._out += offboard.send(setpoint, now) + events

    def _land(self, now: Now) -> None:
        """The autopilot's Land finds the ground, and carries on if this computer fails."""
        self._completed = self._sortie.by_plan
        self._offboard.give(Mode.LAND)
        self._fire(Trigger.LAND, now, self._sortie.ending)

    def _hand_back(self, now: Now, why: str) -> None:
        """Leave the vehicle to the autopilot: Return where its straight leg is clear, and Hold where it is not."""
        telemetry, status = self._telemetry, self._telemetry.status
        if self._offboard.state is OffboardState.ARMING or (status and status.landed) or self._sortie.is_lifting_off:
            mode = Mode.LAND
        elif not telemetry.doubt(now) and self._return.is_clear(*telemetry.estimate(now), self._sortie.home):
            mode = Mode.RETURN
        else:
            mode = Mode.HOLD
        self._offboard.give(mode)
        self._release(now, f"{why}; asking the autopilot for {mode.value} mode")

    def _let_go(self, now: Now, why: str) -> None:
        if self._offboard.state is not OffboardState.RELEASED:
            self._offboard.let_go()
            self._release(now, why)

    def _release(self, now: Now, reason: str) -> None:
        self._policy, self._completed = StartPolicy(), False
        self._said_hovering = False
        self._orders.forget()
        self._fire(Trigger.RELEASE, now, reason)

    # What the operator asks.

    def _obey(self, command: Command, now: Now) -> tuple[bool, str]:
        if self._shutdown_s is not None:
            return False, "the flight node is shutting down"
        if self.phase in ON_GROUND and command is Command.START:
            return self._obey_start(now)
        taking_back = self.phase is Phase.STARTING and self._flown
        if (self.phase in FLYING or taking_back) and command is not Command.START:
            return self._orders.obey(command, now)
        if self.phase is Phase.STARTING and command in (Command.RETURN, Command.LAND):
            return self._cancel_start(now)
        if self.phase is Phase.LANDING and command in (Command.RETURN, Command.LAND):
            return True, "already landing"
        if self.phase is Phase.RELEASED:
            if command is Command.RESUME:
                return self._take_back(now)
            return False, f"the vehicle is not ours: {self.reason}; use the ground station, or resume first"
        return False, f"not possible in the phase {_describe(self.phase, self.reason)}"

    def _obey_start(self, now: Now) -> tuple[bool, str]:
        if obstacle := self._gate.obstacle(now):
            return False, obstacle
        self._policy, self._unattended = StartPolicy(), False
        self._start(now)
        return True, "starting"

    def _cancel_start(self, now: Now) -> tuple[bool, str]:
        if self._offboard.state is OffboardState.ARMING:
            self._hand_back(now, "the operator cancelled the start")
        else:
            self._let_go(now, "the operator cancelled the start")
        return True, "the start is cancelled"

    def _take_back(self, now: Now) -> tuple[bool, str]:
        if self._offboard.state is not OffboardState.RELEASED:
            return False, "the vehicle is being handed to the autopilot; try again in a moment"
        if objection := self._orders.why_not_take_back(now):
            return False, objection
        self._offboard.take(now, arm=False)
        self._fire(Trigger.TAKE_BACK, now, "taking the vehicle back")
        return True, "taking the vehicle back; it first climbs or descends to its layer where it is"

    # What the others hear.

    def _fire(self, trigger: Trigger, now: Now, reason: str = "") -> None:
        """The only place where the phase changes."""
        phase = next_phase(self.phase, trigger)
        if phase is None:
            return
        self.phase, self.reason, self._phase_since = phase, reason, now
        self._statuses.restart(now.mission_s)
        self._out.append(self._status(now))
        self._notify(now, LEVELS.get(phase, Level.OK), _describe(phase, reason))

    def _status(self, now: Now) -> FlightStatus:
        status = self._telemetry.status
        return FlightStatus(
            now.mission_s,
            self.phase,
            self.reason,
            armed=bool(status and status.armed),
            airborne=bool(status and status.landed is False),
            link_age_s=self._telemetry.link_age_s(now),
            search_s=self._sortie.search_s,
            completed=self._completed,
        )

    def _notify(self, now: Now, level: Level, text: str) -> None:
        self._out.append(Notice(now.mission_s, level, text))

    def _flush(self) -> list[Event]:
        events, self._out = self._out, []
        return events


def _describe(phase: Phase, reason: str) -> str:
    return f"{phase.value}: {reason}" if reason else phase.value
