"""Turns goals into setpoints: routed inside the airspace, on the vehicle's layer, and never far from the vehicle."""

import math
from collections.abc import Sequence

from uav_search.events.autopilot import Setpoint, Vector
from uav_search.flight.course import Course
from uav_search.flight.heading import Heading
from uav_search.flight.speed_limit import SpeedLimit
from uav_search.flight.trajectory import Trajectory
from uav_search.geo.rings import Point
from uav_search.mission.mission import Mission

CORNER_CUT_CELLS = 0.15  # how far from a cell's centre a turn may pass
# The setpoint slows down once it is half this far from the vehicle, and waits at this distance.
LEASH_M = 6.0
VERTICAL_LEASH_M = 3.0
HEIGHT_GAIN_HZ = 1.5
SMOOTHING_S = 0.5
ON_LAYER_M = 0.3  # for the setpoint
NEAR_LAYER_M = 2.0  # for the vehicle
STILL_MPS = 0.3


class Guidance:
    def __init__(self, mission: Mission, name: str) -> None:
        self._flight = flight = mission.flight
        airspace = mission.site.airspace(name)
        self._speed_limit = SpeedLimit(mission.site, name)
        self._surface_m = mission.site.surface.up_m
        self._layer_m = mission.site.layers_m[name]
        self._cell_cut_m = CORNER_CUT_CELLS * mission.area.cell_size_m
        self.trajectory = Trajectory(
            flight.speed_mps,
            flight.acceleration_mps2,
            self._cell_cut_m,
            airspace.is_clear,
            self._speed_limit.allowed_mps,
        )
        braking_m = flight.speed_mps**2 / (2 * flight.acceleration_mps2)
        self.course = Course(airspace, self.trajectory, braking_m)
        self._diversion = Course(airspace, self.trajectory, braking_m)
        self.heading = Heading(mission.sensor.camera)
        self.steers_nose = False  # once it has been given a path; a cell is looked at with any heading
        self.anchor((0.0, 0.0, 0.0), (0.0, 0.0, 0.0))

    def anchor(self, position_m: Vector, velocity_mps: Vector) -> None:
        """Start from the vehicle's own state, with no goal."""
        self.trajectory.reset(position_m[:2], velocity_mps[:2])
        self._up_m, self._up_mps = position_m[2], velocity_mps[2]
        self.course.set([])
        self._diversion.set([])
        self.falls_back = False  # it waits on its way for a peer to draw ahead
        self._braking = self.on_layer = False
        self.has_climbed = False  # it has been on its layer, and goes back there even in a hold
        self.course.no_route = False
        self.not_following_s = 0.0  # for how long the vehicle has been unable to reach its setpoint

    def follow_jump(self, position_m: Vector) -> None:
        """The estimate jumped and the vehicle did not: move the setpoint with it, stop, and plan again from there."""
        east_m, north_m = self.trajectory.position
        self.trajectory.shift(position_m[0] - east_m, position_m[1] - north_m)
        self._up_m = position_m[2]
        self.on_layer = False
        self._brake()

    def go_to(self, goal: Point, stop_first: bool) -> None:
        """Fly there once on the layer: after a stop, or else on from the present goal."""
        self.trajectory.corner_cut_m = self._cell_cut_m
        self.course.set([goal], appends=True)
        if stop_first:
            self._brake()

    def follow(self, goals: Sequence[Point], passed: int = 0, corner_cut_m: float | None = None) -> None:
        """Fly through those not yet passed, once on the layer, turning for the first at once."""
        self.trajectory.corner_cut_m = math.inf if corner_cut_m is None else corner_cut_m
        self.course.set(goals, passed)
        self.steers_nose = True

    @property
    def stop_m(self) -> Point:
        """Where the setpoint will come to rest."""
        return self.trajectory.braking_point if self._braking else self.trajectory.end

    @property
    def refuge(self) -> Point | None:
        return self._diversion.goals[0] if self._diversion.goals else None

    def divert(self, refuge: Point | None) -> None:
        """Leave the course and wait there, even in a hold. None takes the course up again."""
        if refuge != self.refuge:
            self._diversion.interrupt()
            self._diversion.set([refuge] if refuge else [])
            self.course.interrupt()
            self.course.appends = self._braking = False

    def is_within(self, distance_m: float) -> bool:
        """Whether the setpoint has no more than this to go."""
        path = self.trajectory
        return self.course.is_on_last_leg and math.dist(path.position, path.end) <= distance_m

    def step(self, step_s: float, position_m: Vector, velocity_mps: Vector, hold: bool) -> Setpoint:
        path, course = self.trajectory, self._diversion if self.refuge else self.course
        if self._braking and path.at_rest:
            path.reset(path.position)
            self._braking = False
        if hold and not self.refuge:
            self._brake()
        if course.goals and self.on_layer and not (course.routed or self._braking) and not course.route():
            self._brake()

        apart_m = math.hypot(path.position[0] - position_m[0], path.position[1] - position_m[1])
        above_m = self._up_m - position_m[2]
        pace = min(_slack(apart_m, LEASH_M), _slack(abs(above_m), VERTICAL_LEASH_M), self._speed_limit.pace(path))
        path.advance(step_s, 0.0 if self._braking or self.falls_back else pace)
        course.follow()
        up_mps2 = self._follow_layer(step_s, above_m, hold) if step_s > 0.0 else 0.0

        stuck = apart_m >= LEASH_M or (abs(above_m) > NEAR_LAYER_M and abs(velocity_mps[2]) < STILL_MPS)
        self.not_following_s = self.not_following_s + step_s if stuck else 0.0
        yaw_rad = self.heading.step(step_s, path) if self.steers_nose else None
        return Setpoint(
            (*path.position, self._up_m), (*path.velocity, self._up_mps), (*path.acceleration, up_mps2), yaw_rad
        )

    def _brake(self) -> None:
        """Stop on the present way, and find another from there."""
        self._braking = True
        self.course.interrupt()
        self._diversion.interrupt()

    def _layer(self) -> tuple[float, float]:
        """The layer's height and how fast it rises, smoothed along the track so that a crest is begun in time."""
        (east_m, north_m), (east_mps, north_mps) = self.trajectory.position, self.trajectory.velocity
        behind_m, here_m, ahead_m = (
            self._surface_m(east_m + east_mps * time_s, north_m + north_mps * time_s)
            for time_s in (-SMOOTHING_S, 0.0, SMOOTHING_S)
        )
        return (behind_m + 2 * here_m + ahead_m) / 4 + self._layer_m, (ahead_m - behind_m) / (2 * SMOOTHING_S)

    def _follow_layer(self, step_s: float, above_m: float, hold: bool) -> float:
        """Move the height on by one step, and return its acceleration."""
        flight = self._flight
        limit_mps2 = flight.acceleration_mps2
        layer_up_m, wanted_mps = self._layer()
        error_m = layer_up_m - wanted_mps * step_s - self._up_m
        if not self.on_layer:
            self.on_layer = abs(error_m) < ON_LAYER_M and abs(above_m) < NEAR_LAYER_M
            self.has_climbed |= self.on_layer
        if self.has_climbed or not hold:
            # Far from the layer, this is the speed from which half the acceleration would stop on it.
            closing_mps = min(math.sqrt(limit_mps2 * abs(error_m)), abs(error_m) * min(HEIGHT_GAIN_HZ, 0.5 / step_s))
            wanted_mps += math.copysign(closing_mps, error_m)
        wanted_mps = min(max(wanted_mps, -flight.descent_mps), flight.climb_mps)
        if wanted_mps * above_m > 0.0:
            wanted_mps *= _slack(abs(above_m), VERTICAL_LEASH_M)
        up_mps2 = min(max((wanted_mps - self._up_mps) / step_s, -limit_mps2), limit_mps2)
        self._up_m += (self._up_mps + up_mps2 * step_s / 2) * step_s
        self._up_mps += up_mps2 * step_s
        return up_mps2


def _slack(distance_m: float, leash_m: float) -> float:
    """1 up to half the leash, falling to 0 at its end."""
    return 1.0 if 2 * distance_m <= leash_m else max(2 - 2 * distance_m / leash_m, 0.0)
