"""The checks that gate a start, which `uav-search check` also prints. They change nothing on the autopilot."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from uav_search.events.autopilot import GimbalControl, Mode, ReadParameters, Request
from uav_search.events.core import Level, Now
from uav_search.flight.drift import Drift, drift_from
from uav_search.flight.energy import Energy
from uav_search.flight.parameter_checks import ESSENTIAL, OF_MODULES, PARAMETERS, parameter_problems
from uav_search.flight.telemetry import Telemetry
from uav_search.flight.timing import Every, waited_s
from uav_search.mission.failsafe_settings import confirmation_code, describe_failsafe, stated_settings
from uav_search.mission.mission import Mission
from uav_search.mission.site import LAUNCH_ERROR_M

PARAMETER_WAIT_S = 4.0
REREAD_S = 5.0  # so that a parameter corrected from the ground station is noticed
GROUND_TOLERANCE_M = 10.0
CELLS_SAMPLED = 40
NOTED_OFFSET_M = 0.5
GIMBAL_SILENT_S, GIMBAL_LATE_S = 2.0, 0.5
MEASURING_GIMBAL = 2  # MNT_MODE_OUT for MAVLink v2


class Finding(NamedTuple):
    check: str
    level: Level  # ERROR forbids a start
    text: str


Verdicts = Iterator[tuple[Level, str]]


class Preflight:
    def __init__(self, mission: Mission, name: str, telemetry: Telemetry) -> None:
        self._mission = mission
        self._name = name
        self._telemetry = telemetry
        self._site = mission.site
        self._launch = mission.site.launch_points[name]
        self._first_asked: Now | None = None
        self._retries, self._rereads = Every(1.0), Every(REREAD_S)

    def requests(self, now: Now) -> list[Request]:
        if self._telemetry.status is None or not self._retries.due(now.monotonic_s):
            return []
        self._first_asked = self._first_asked or now
        names = OF_MODULES + PARAMETERS if self._rereads.due(now.monotonic_s) else self._unread
        return [ReadParameters(names)] if names else []

    def findings(self, now: Now) -> list[Finding]:
        """Every check's result, or only the link's while nothing is heard."""
        checks = {"link": self._link(now)}
        if self._telemetry.has_heartbeat(now):
            checks |= {
                "system id": self._system_id(),
                "autopilot": self._readiness(),
                "position": self._position(now),
                "battery": self._battery(),
                "parameters": self._parameters(now),
                "height": self._height(),
                "failsafe": iter([(Level.OK, self._failsafe)]),
                "gimbal": self._gimbal(now),
                "drift": self._room_to_drift(),
            }
        return [Finding(check, *verdict) for check, verdicts in checks.items() for verdict in verdicts]

    def has_read(self, now: Now) -> bool:
        """Whether the parameters have come, or have had the time to."""
        asked = self._first_asked
        return not self._unread or (asked is not None and waited_s(asked, now) >= PARAMETER_WAIT_S)

    @property
    def _unread(self) -> tuple[str, ...]:
        return tuple(name for name in PARAMETERS if name not in self._telemetry.parameters)

    def _link(self, now: Now) -> Verdicts:
        telemetry = self._telemetry
        if telemetry.link_problems:
            yield from ((Level.ERROR, problem) for problem in telemetry.link_problems)
        elif not telemetry.has_heartbeat(now):
            yield Level.ERROR, "no heartbeat from the autopilot; check its power, the cable and the vehicle's address"
        else:
            yield Level.OK, "the autopilot is heard and its messages are understood"

    def _system_id(self) -> Verdicts:
        identity, wanted = self._telemetry.identity, self._mission.system_id(self._name)
        if identity is None:
            yield Level.ERROR, "the autopilot has not said who it is; wait, or check the link"
        elif identity.system_id != wanted:
            fix = "change MAV_SYS_ID, or the vehicle's system_id in the mission"
            yield Level.ERROR, f"the autopilot is system {identity.system_id}, not {wanted}; {fix}"
        else:
            yield Level.OK, str(wanted)

    def _readiness(self) -> Verdicts:
        status, warning = self._telemetry.status, self._telemetry.warning
        assert status
        if status.armed or status.landed is False:
            yield Level.ERROR, "the vehicle is armed or in the air; land and disarm it"
        elif status.ready_to_arm:
            yield Level.OK, "ready to arm"
        elif status.mode is Mode.HOLD:
            yield Level.ERROR, f"not ready to arm; {warning or 'wait for its estimator, or see the ground station'}"
        else:
            # Readiness is for the present mode, and many modes never are without sticks or setpoints.
            yield Level.WARN, f"not ready to arm in {status.mode.value} mode; select Hold to see if it would be"

    def _position(self, now: Now) -> Verdicts:
        telemetry, site = self._telemetry, self._site
        if doubt := telemetry.doubt(now):
            yield Level.ERROR, f"{doubt}; wait for a satellite fix under open sky"
            return
        east_m, north_m, _ = telemetry.estimate(now)[0]
        off_m = math.dist((east_m, north_m), self._launch)
        in_fleet, failsafe = len(site.vehicles) > 1, site.failsafes[self._name]
        inside = site.airspace(self._name).contains((east_m, north_m))
        if not inside or (off_m > LAUNCH_ERROR_M and (in_fleet or not failsafe.holds_from((east_m, north_m)))):
            latitude_deg, longitude_deg = site.frame.to_wgs84(east_m, north_m)
            where = f"{off_m:.1f} m from its launch point{'' if inside else ', outside its airspace'}"
            place = f"{{latitude_deg: {latitude_deg:.7f}, longitude_deg: {longitude_deg:.7f}}}"
            yield Level.ERROR, f"the vehicle stands {where}; move it, or set its launch to {place}"
            return
        yield Level.OK, f"{off_m:.1f} m from the launch point, inside the fence"

        high_m, ground_amsl_m = (
            telemetry.height_offset_m,
            site.frame.altitude_amsl_m + site.ground.up_m(east_m, north_m),
        )
        text = (
            f"the autopilot puts the ground at {ground_amsl_m + high_m:.1f} m above sea level, "
            f"the mission at {ground_amsl_m:.1f}"
        )
        # So much is more likely a wrong site or datum than a wrong altitude.
        if abs(high_m) > min(GROUND_TOLERANCE_M, min(site.layers_m.values()) / 2):
            yield Level.ERROR, f"{text}; correct {'area.terrain' if site.area.terrain else 'area.ground_amsl_m'}"
        elif abs(high_m) > NOTED_OFFSET_M:
            yield Level.OK, f"{text}; heights are measured from the ground that the vehicle stands on"

    def _height(self) -> Verdicts:
        highest_m, limit_m = self._site.failsafes[self._name].heights.highest_layer_m, self._site.flight.max_height_m
        if highest_m > limit_m + NOTED_OFFSET_M:
            fix = "fly lower, close the steepest ground with a zone, or raise flight.max_height_m if that is allowed"
            problem = f"it would fly up to {highest_m:.0f} m above the ground, over the limit of {limit_m:g} m"
            yield Level.ERROR, f"{problem}; {fix}"

    def _battery(self) -> Verdicts:
        charge, flight = self._telemetry.charge, self._mission.flight
        if charge is None:
            yield Level.ERROR, "the autopilot reports no battery charge; set up its power module"
            return
        height_m = self._layer_up_m(*self._launch) - self._site.ground.up_m(*self._launch)
        spare_s = Energy(flight).spare_s(charge.remaining, height_m / flight.climb_mps, height_m)
        if spare_s > 0.0:
            yield Level.OK, f"{charge.remaining:.0%}, about {spare_s / 60:.0f} min above the reserve"
        else:
            problem = f"{charge.remaining:.0%} is too little to climb and land with {flight.battery_reserve:.0%} left"
            yield Level.ERROR, f"{problem}; charge or change the battery, or correct flight.endurance_s"

    def _parameters(self, now: Now) -> Verdicts:
        values, unread = self._telemetry.parameters, self._unread
        if not self.has_read(now):
            yield Level.ERROR, "the autopilot's parameters are still being read; wait a moment"
            return
        if not values:
            yield self._without_parameters()
        elif missing := [name for name in ESSENTIAL if name not in values]:
            yield Level.ERROR, f"the autopilot has not given {', '.join(missing)}; wait, or check the link"
        else:
            yield Level.OK, " ".join(f"{name}={values[name]:g}" for name in ESSENTIAL if name.isupper())
            if unread:
                yield Level.WARN, f"the autopilot has not given {', '.join(unread)}; older firmware lacks some"
        yield from parameter_problems(self._mission, self._name, values)

    def _without_parameters(self) -> tuple[Level, str]:
        stated, code = " ".join(map(str, stated_settings(self._site, self._name))), confirmation_code(self._site)
        if self._mission.flight.failsafes_confirmed == code:
            return Level.WARN, f"this link gives none, so it is the operator's word that the autopilot has {stated}"
        return Level.ERROR, (
            "this link gives none, so the failsafe is unchecked; run `uav-search check --apply` over MAVLink on this "
            f"computer, which holds for a day, or set {stated} yourself, keep PX4's other defaults, store no rally "
            f"points, and write `failsafes_confirmed: {code}` under `flight` in the mission"
        )

    @cached_property
    def _failsafe(self) -> str:
        return describe_failsafe(self._site, self._name)

    def _gimbal(self, now: Now) -> Verdicts:
        camera, telemetry = self._mission.sensor.camera, self._telemetry
        if not (camera and camera.gimbal):
            return
        gimbal, fixed = telemetry.gimbal, "or remove sensor.camera.gimbal and fix it pointing down"
        if telemetry.parameters.get("MNT_MODE_OUT", MEASURING_GIMBAL) != MEASURING_GIMBAL:
            problem = "PX4 reports what it commanded, not where the gimbal points"
            yield Level.ERROR, f"{problem}; use a MAVLink gimbal with MNT_MODE_OUT {MEASURING_GIMBAL}, {fixed}"
        elif gimbal is None or waited_s(telemetry.gimbal_heard, now) > GIMBAL_SILENT_S:
            fix = "check its power, MNT_MODE_IN, and MAV_n_FORWARD on its port and ours"
            yield Level.ERROR, f"it does not report where it points; {fix}, {fixed}"
        elif gimbal.failed:
            yield Level.ERROR, f"it reports a fault; see the ground station, {fixed}"
        elif gimbal.age_s > GIMBAL_LATE_S:
            yield Level.WARN, f"its reports come {gimbal.age_s:.1f} s late; check its link for other traffic"
        elif gimbal.control is GimbalControl.OTHER:
            yield Level.WARN, "someone else steers it, and keeps it; release it in the ground station"
        else:
            yield Level.OK, "it reports where it points"

    def _room_to_drift(self) -> Verdicts:
        area, drift = self._site.area, self._drift
        text = (
            f"a vehicle that loses its position may drift {drift.reach_m:.0f} m as it descends, "
            f"in a wind of {self._mission.flight.headwind_mps:g} m/s (flight.headwind_mps)"
        )
        # A fence that nobody drew is only the outline of the cells, and says nothing of what lies beyond.
        if drift.share_without_room and (area.fence or area.no_fly or area.blocked):
            problem = f"from about {drift.share_without_room:.0%} of the area that could cross the fence or a zone"
            yield Level.WARN, f"{text}; {problem}; fly lower, widen area.margin_m, or keep a pilot ready"
        else:
            yield Level.OK, f"{text}; keep that much ground clear downwind"

    @cached_property
    def _drift(self) -> Drift:
        return drift_from(self._site, self._name, self._sampled_cells)

    @cached_property
    def _sampled_cells(self) -> list[tuple[float, float]]:
        grid, airspace = self._site.grid, self._site.airspace(self._name)
        cells = grid.open_mask.ravel().nonzero()[0]
        count = min(len(cells), CELLS_SAMPLED)
        # Steps of the golden ratio cannot fall in with the grid's columns.
        picks = range(count) if count == len(cells) else [int(i * 0.618034 % 1 * len(cells)) for i in range(count)]
        return [airspace.nearest_inside(grid.centre(int(cells[pick]))) for pick in picks]

    def _layer_up_m(self, east_m: float, north_m: float) -> float:
        return self._site.surface.up_m(east_m, north_m) + self._site.layers_m[self._name]
