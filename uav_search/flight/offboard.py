"""Who has the vehicle. Every mode request, the arming request, and the leave to send a setpoint come from here.

PX4 takes a request for offboard as a pilot's, so it overrides any failsafe; and it leaves the failsafe for a lost
stream by itself as soon as setpoints come again. So offboard is requested only after `take`, and a stream that may
have been lost is never restarted.
"""

from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from uav_search.events.autopilot import Arm, Mode, Refusal, SetMode, Setpoint, Status
from uav_search.events.core import Event, Now
from uav_search.flight.telemetry import Telemetry
from uav_search.flight.timing import waited_s

ATTEMPTS = 6
RETRY_S = 1.25  # longer than a heartbeat, so that a retry does not cross the answer
LOSS_TIMEOUT_S = 1.0  # PX4's default COM_OF_LOSS_T
LOSS_SHARE = 0.9  # of the timeout, beyond which a gap counts as a lost stream
LONGEST_GAP_S = LOSS_SHARE * LOSS_TIMEOUT_S
DOUBT_LIMIT_S = 5.0


class OffboardState(Enum):
    RELEASED = auto()  # not ours, and nothing is sent
    REQUESTING = auto()  # offboard is requested
    ARMING = auto()
    ACTIVE = auto()
    HANDING_OVER = auto()  # one of the autopilot's own modes is requested


class Outcome(Enum):
    TAKEN = auto()
    GIVEN = auto()
    REFUSED = auto()  # a request was never confirmed
    LOST = auto()


class Change(NamedTuple):
    outcome: Outcome
    reason: str = ""


class OffboardControl:
    def __init__(self, telemetry: Telemetry) -> None:
        self._telemetry = telemetry
        self.state = OffboardState.RELEASED
        self.worst_gap_s = 0.0  # between setpoints
        self._request: SetMode | Arm | None = None
        self._attempts = 0
        self._asked_at = Now(0.0, 0.0)
        self._refusal = self._old_warning = ""
        self._arm = False
        self._found: Status | None = None  # when offboard was first requested
        self._reboots = 0
        self._sent_s = self._trusted_s = 0.0  # monotonic
        self._silent_from_s: float | None = None  # autopilot time; set while the stream is suspended

    @property
    def streaming(self) -> bool:
        return self.state is not OffboardState.RELEASED and self._silent_from_s is None

    def take(self, now: Now, arm: bool) -> None:
        self._arm, self._found, self._reboots = arm, self._telemetry.status, self._telemetry.reboots
        self._sent_s = self._trusted_s = now.monotonic_s
        self._silent_from_s = None
        self._ask(OffboardState.REQUESTING, SetMode(Mode.OFFBOARD))

    def give(self, mode: Mode) -> None:
        self._ask(OffboardState.HANDING_OVER, SetMode(mode))

    def let_go(self) -> None:
        self._ask(OffboardState.RELEASED, None)

    def note_refusal(self, refusal: Refusal) -> None:
        self._refusal = refusal.reason

    def observe(self, status: Status) -> Change | None:
        """Judge every status as it comes: a failsafe may show in only one."""
        if self.state is OffboardState.RELEASED:
            return None
        offboard = status.mode is Mode.OFFBOARD and not status.failsafe
        if self.state is OffboardState.REQUESTING:
            return self._observe_taking(status, offboard)
        if self.state is OffboardState.HANDING_OVER and self._request == SetMode(status.mode):
            return self._end(Outcome.GIVEN)
        if self.state is OffboardState.ACTIVE and not status.armed:
            return self._end(Outcome.LOST, "the vehicle was disarmed")
        if not offboard:
            return self._end(Outcome.LOST, _taken_by(status))
        if self.state is OffboardState.ARMING and status.armed:
            return self._hold()
        return None

    def step(self, now: Now) -> Change | None:
        """Run the watchdogs. It comes before anything is sent."""
        if self.state is OffboardState.RELEASED:
            return None
        telemetry, time_s = self._telemetry, now.monotonic_s
        timeout_s = telemetry.parameters.get("COM_OF_LOSS_T", LOSS_TIMEOUT_S)
        # A simulation that runs fast stretches the parameter to keep the same time on the wall clock.
        longest_s = min(LOSS_SHARE * timeout_s, LONGEST_GAP_S)
        gap_s = time_s - self._sent_s
        self.worst_gap_s = max(self.worst_gap_s, gap_s)
        if gap_s > longest_s:
            return self._end(Outcome.LOST, f"setpoints stopped for {gap_s:.1f} s, so the autopilot's failsafe acts")
        if telemetry.reboots != self._reboots:
            return self._end(Outcome.LOST, "the autopilot rebooted")

        # A link that is silent may be down both ways. Only the autopilot's clock can tell afterwards for how long.
        if time_s - telemetry.motion_heard.monotonic_s > longest_s:
            self._silent_from_s = telemetry.autopilot_s
        elif self._silent_from_s is not None:
            silent_s, self._silent_from_s = telemetry.autopilot_s - self._silent_from_s, None
            if silent_s > LOSS_SHARE * timeout_s:
                return self._end(Outcome.LOST, f"the link was silent for {silent_s:.1f} s, so the failsafe acts")

        doubt = telemetry.doubt(now)
        if not doubt:
            self._trusted_s = time_s
        elif time_s - self._trusted_s > DOUBT_LIMIT_S:
            return self._end(Outcome.LOST, f"{doubt}, so the autopilot's failsafe acts")
        if self._attempts == ATTEMPTS and waited_s(self._asked_at, now) > RETRY_S:
            return self._end(Outcome.REFUSED, self._refused())
        return None

    def send(self, setpoint: Setpoint, now: Now) -> list[Event]:
        """The setpoint if it may go, and an unconfirmed request if it is due. Called on every tick until `RELEASED`."""
        self._sent_s = now.monotonic_s
        if not self.streaming:
            return []
        if offset_m := self._telemetry.height_offset_m:
            east_m, north_m, up_m = setpoint.position_m
            setpoint = replace(setpoint, position_m=(east_m, north_m, up_m + offset_m))
        if self._request is None or self._attempts == ATTEMPTS:
            return [setpoint]
        # Without a newer status, a retry might land on a pilot who has taken over meanwhile.
        heard_since = self._telemetry.status_heard.monotonic_s > self._asked_at.monotonic_s
        if self._attempts and not (heard_since and waited_s(self._asked_at, now) > RETRY_S):
            return [setpoint]
        self._attempts += 1
        self._asked_at = now
        return [setpoint, self._request]

    def _observe_taking(self, status: Status, offboard: bool) -> Change | None:
        found = self._found
        assert found, "nothing is requested before the first status"
        if status.armed != found.armed:
            return self._end(Outcome.LOST, f"someone else {'armed' if status.armed else 'disarmed'} the vehicle")
        if offboard and self._arm:
            self._ask(OffboardState.ARMING, Arm())
        elif offboard:
            return self._hold()
        elif status.mode not in (found.mode, Mode.OFFBOARD) or status.failsafe > found.failsafe:
            return self._end(Outcome.LOST, _taken_by(status))
        return None

    def _ask(self, state: OffboardState, request: SetMode | Arm | None) -> None:
        self.state, self._request, self._attempts, self._refusal = state, request, 0, ""
        self._old_warning = self._telemetry.warning

    def _hold(self) -> Change:
        self._ask(OffboardState.ACTIVE, None)
        return Change(Outcome.TAKEN)

    def _end(self, outcome: Outcome, reason: str = "") -> Change:
        self.let_go()
        return Change(outcome, reason)

    def _refused(self) -> str:
        what = f"{self._request.mode.value} mode" if isinstance(self._request, SetMode) else "arming"
        reason, warning = self._refusal or "no answer", self._telemetry.warning
        said = f" ({warning})" if warning != self._old_warning and reason not in warning else ""
        return f"the autopilot refused {what} {ATTEMPTS} times: {reason}{said}"


def _taken_by(status: Status) -> str:
    who = "a failsafe" if status.failsafe else "a pilot or a ground station"
    unflown = status.failsafe and status.mode in (Mode.ALTITUDE, Mode.OTHER)
    return f"{who} took the vehicle ({status.mode.value} mode{', which drifts unless a pilot flies it' * unflown})"
