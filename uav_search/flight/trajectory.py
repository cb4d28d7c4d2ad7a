"""Horizontal motion along a polyline, within limits on speed and acceleration.

The path is a list of pieces of constant acceleration: ramps and cruises on the legs, and a parabola at each corner.
Speeds are handled as braking distances, `v^2 / 2a`, in which every constraint is linear: changing speed takes the
difference of two of them, and a corner between unit directions u and w starts `|w - u|` times one before its point.
"""

import math
from collections.abc import Callable, Sequence

from uav_search.flight.pieces import (
    NEGLIGIBLE_M,
    Leg,
    Piece,
    distinct,
    heads_for,
    leg_between,
    legs_and_turns,
    state_at,
    turn_between,
)
from uav_search.geo.rings import Point

TURN_SAMPLES = 5


class Trajectory:
    """It always ends at rest, so whatever stops feeding it leaves the vehicle at a known point.

    Slowing down early never leaves the path: the same pieces are played at a lower pace.
    """

    def __init__(
        self,
        speed_mps: float,
        acceleration_mps2: float,
        corner_cut_m: float,
        is_clear: Callable[[Point, Point], bool],
        allowed_mps: Callable[[Point, Point, float], float] = lambda point, heading, wanted_mps: wanted_mps,
    ) -> None:
        """Turns keep to `allowed_mps`, because there is no acceleration to spare for slowing down in one."""
        self._allowed_mps = allowed_mps
        self._limit_mps2 = acceleration_mps2
        self._cruise_m = speed_mps**2 / (2 * acceleration_mps2)
        self.corner_cut_m = corner_cut_m  # how far from a point its turn may pass
        self._is_clear = is_clear
        self.reset((0.0, 0.0))

    def reset(self, position: Point, velocity: Point = (0.0, 0.0)) -> None:
        """Start again from this state, braking in a straight line."""
        self.position = self.end = position
        self.velocity = velocity
        self.acceleration = (0.0, 0.0)
        self._pieces: list[Piece] = []
        self._elapsed_s = 0.0  # in the first piece
        self._pace = 1.0
        self._target = 0
        braking_m = self._braking_m(velocity)
        if braking_m > NEGLIGIBLE_M:
            leg = leg_between((0.0, 0.0), velocity)
            self.end = leg.along(position, braking_m)
            self._add_ramp(position, leg, braking_m, 0.0)
        self._last_leg_pieces = self._approach_pieces = len(self._pieces)

    @property
    def at_rest(self) -> bool:
        return not self._pieces or self._pace == 0.0

    @property
    def on_last_leg(self) -> bool:
        """Or turning onto it."""
        return len(self._pieces) <= self._approach_pieces

    @property
    def braking_point(self) -> Point:
        """Where braking in a straight line would end."""
        braking_m = self._braking_m(self.velocity)
        if braking_m <= NEGLIGIBLE_M:
            return self.position
        return leg_between((0.0, 0.0), self.velocity).along(self.position, braking_m)

    @property
    def points_passed(self) -> int:
        """How many of the points last given it has reached, or begun to turn at."""
        return self._pieces[0].target if self._pieces else self._target + 1

    def preview(self, step_s: float, count: int) -> list[tuple[Point, Point]]:
        """The position and the velocity now and after each step, at full pace. It stops short at the end."""
        states = []
        time_s = self._elapsed_s
        for piece in self._pieces:
            while time_s < piece.duration_s:
                states.append(state_at(piece, time_s))
                if len(states) > count:
                    return states
                time_s += step_s
            time_s -= piece.duration_s
        return [*states, (self.end, (0.0, 0.0))]

    def shift(self, east_m: float, north_m: float) -> None:
        """Move the whole path, to follow a jump of the position estimate."""
        self._pieces = [p._replace(east_m=p.east_m + east_m, north_m=p.north_m + north_m) for p in self._pieces]
        self.position = self.position[0] + east_m, self.position[1] + north_m
        self.end = self.end[0] + east_m, self.end[1] + north_m

    def extend(self, points: Sequence[Point]) -> None:
        """Go on from `end` through these points, rounding `end` as far as there is still room to."""
        start, start_m = self._reopen(max(len(self._pieces) - self._last_leg_pieces, 0))
        self._pieces = [piece._replace(target=0) for piece in self._pieces]
        self._plan(start, start_m, [self.end, *points], first_target=-1)

    def redirect(self, points: Sequence[Point], same_leg: bool) -> bool:
        """Fly through these points instead, with no stop. False, with nothing changed, if there is no room to turn.

        `same_leg` says that the first point is the one already being flown to. A turn onto that leg is then finished.
        """
        if same_leg and self._pieces and self._keep_leg(points):
            return True
        position, velocity = self.position, self.velocity
        braking_m = self._braking_m(velocity)
        pivot = position if braking_m <= NEGLIGIBLE_M else self._pivot(braking_m, points)
        if pivot is None:
            return False
        self._pieces, self._elapsed_s, self._pace = [], 0.0, 1.0
        self._plan(position, braking_m, [pivot, *points], first_target=-1)
        return True

    def _keep_leg(self, points: Sequence[Point]) -> bool:
        first = self._pieces[0]
        turning = abs(first.east_mps * first.north_mps2 - first.north_mps * first.east_mps2) > NEGLIGIBLE_M
        start, velocity = state_at(first, first.duration_s if turning else self._elapsed_s)
        start_m = self._braking_m(velocity)
        if start_m > NEGLIGIBLE_M and not (
            heads_for(start, velocity, points[0]) and self._can_fly(start, start_m, points)
        ):
            return False
        self._pieces = [first._replace(target=0)] if turning else []
        self._elapsed_s *= turning
        self._plan(start, start_m, points, first_target=0)
        return True

    def _pivot(self, braking_m: float, points: Sequence[Point]) -> Point | None:
        """The point straight ahead at which to turn for the first of these: as near as the speed allows."""
        ahead = leg_between((0.0, 0.0), self.velocity)
        turn = 0.0
        for _ in range(4):
            pivot = ahead.along(self.position, turn * braking_m)
            if math.dist(pivot, points[0]) > NEGLIGIBLE_M:
                turn = turn_between(ahead, leg_between(pivot, points[0]))
        # From the second, any turn can be slowed for. The third stops, and needs no room to the side.
        for share in (1.02 * turn + 0.01, max(turn, 1.0), 1.0):
            pivot = ahead.along(self.position, share * braking_m)
            clear = self._is_clear(self.position, pivot) and self._is_clear(pivot, points[0])
            if clear and self._can_fly(self.position, braking_m, [pivot, *points]):
                return pivot
        return None

    def _can_fly(self, start: Point, start_m: float, points: Sequence[Point]) -> bool:
        """Whether the first leg is long enough to slow down for what follows."""
        path = distinct(start, points)[0]
        legs, turns = legs_and_turns(path)
        if not legs:
            return start_m <= NEGLIGIBLE_M
        exit_m = self._corner_speeds(path, legs, turns, start_m)[1]
        return legs[0].length_m - turns[1] * exit_m >= start_m - exit_m - 10 * NEGLIGIBLE_M

    def _plan(self, start: Point, start_m: float, points: Sequence[Point], first_target: int) -> None:
        path, indices = distinct(start, points)
        legs, turns = legs_and_turns(path)
        speeds_m = self._corner_speeds(path, legs, turns, start_m) if legs else []
        self._last_leg_pieces = self._approach_pieces = 0
        for index, leg in enumerate(legs):
            self._target = max(indices[index] + first_target, 0)
            entry_m, exit_m = speeds_m[index : index + 2]
            after_m, before_m = turns[index] * entry_m, turns[index + 1] * exit_m
            before_turn = len(self._pieces)
            if after_m > NEGLIGIBLE_M:
                self._pieces.append(self._corner(path[index], legs[index - 1], leg, after_m, entry_m))
            before_straight = len(self._pieces)
            self._add_straight(leg.along(path[index], after_m), leg, leg.length_m - after_m - before_m, entry_m, exit_m)
            self._last_leg_pieces = len(self._pieces) - before_straight
            self._approach_pieces = len(self._pieces) - before_turn
        self.end, self._target = path[-1], len(points) - 1 + first_target

    def advance(self, step_s: float, wanted_pace: float) -> None:
        """Move on in time. A pace of 1 is as planned, and 0 is a stop on the path."""
        pieces, pace = self._pieces, self._pace
        pace_rate = 0.0
        if pieces and pace != wanted_pace and step_s > 0.0:
            # The step may run on into the next pieces, so the change must suit each of them.
            paces, into_s, left_s = [], self._elapsed_s, step_s
            for piece in pieces:
                paces.append(self._next_pace(piece, into_s, step_s, wanted_pace))
                into_s, left_s = 0.0, left_s - (piece.duration_s - into_s)
                if left_s <= 0.0:
                    break
            self._pace = min(paces, key=lambda other: abs(other - pace))
            pace_rate = (self._pace - pace) / step_s
        elapsed_s = self._elapsed_s + step_s * (pace + self._pace) / 2
        while pieces and elapsed_s >= pieces[0].duration_s:
            elapsed_s -= pieces.pop(0).duration_s
        if not pieces:
            self.position, self.velocity, self.acceleration = self.end, (0.0, 0.0), (0.0, 0.0)
            self._elapsed_s, self._pace = 0.0, 1.0
            return
        self._elapsed_s, pace = elapsed_s, self._pace
        self.position, (east_mps, north_mps) = state_at(pieces[0], elapsed_s)
        self.velocity = east_mps * pace, north_mps * pace
        self.acceleration = (
            pieces[0].east_mps2 * pace * pace + east_mps * pace_rate,
            pieces[0].north_mps2 * pace * pace + north_mps * pace_rate,
        )

    def _next_pace(self, piece: Piece, into_s: float, step_s: float, wanted: float) -> float:
        """At pace r the acceleration is `a r^2 + v r'`; this takes the largest r' that keeps it within the limit."""
        pace = self._pace
        east_mps, north_mps = state_at(piece, into_s)[1]
        speed_squared = east_mps**2 + north_mps**2
        if speed_squared < NEGLIGIBLE_M:
            return wanted
        east_mps2, north_mps2 = piece.east_mps2 * pace**2, piece.north_mps2 * pace**2
        along = east_mps2 * east_mps + north_mps2 * north_mps
        spare = max(self._limit_mps2**2 - east_mps2**2 - north_mps2**2, 0.0)
        root = math.sqrt(along**2 + speed_squared * spare)
        if wanted < pace:
            return max(wanted, pace - step_s * (root + along) / speed_squared)
        return min(wanted, pace + step_s * (root - along) / speed_squared)

    def _reopen(self, kept: int) -> tuple[Point, float]:
        """Drop all but the first pieces, and give the position and speed from which to plan again."""
        pieces = self._pieces
        if kept == len(pieces):
            return self.end, 0.0
        position, velocity = state_at(pieces[kept], 0.0 if kept else self._elapsed_s)
        del pieces[kept:]
        if not kept:
            self._elapsed_s = 0.0
        return position, self._braking_m(velocity)

    def _corner_speeds(self, path: list[Point], legs: list[Leg], turns: list[float], start_m: float) -> list[float]:
        """The speed at each point of the path, as a braking distance."""
        speeds_m = [start_m, *[self._cruise_m] * (len(legs) - 1), 0.0]
        needs_m = [min(turn * self._cruise_m, 4 * self.corner_cut_m / turn) if turn else 0.0 for turn in turns]
        # Two turns share a short leg in proportion to their needs. Half of the last is kept for an extension.
        shares = [min(leg.length_m / (sum(needs_m[i : i + 2]) or 1.0), 1.0) for i, leg in enumerate(legs)]
        room_m = [0.0] * len(path)  # set aside on both legs for each corner
        for index in range(1, len(legs)):
            if turns[index] > NEGLIGIBLE_M:
                most_m = needs_m[index] * min(shares[index - 1 : index + 1])
                if index == len(legs) - 1:
                    most_m = min(most_m, legs[index].length_m / 2)
                most_m = self._slow_room_m(path[index], legs[index - 1], legs[index], most_m)
                room_m[index] = self._clear_room_m(path[index], legs[index - 1], legs[index], most_m)
                speeds_m[index] = room_m[index] / turns[index]
        straights_m = [leg.length_m - room_m[index] - room_m[index + 1] for index, leg in enumerate(legs)]
        for index in range(len(legs) - 1, 0, -1):
            speeds_m[index] = min(speeds_m[index], speeds_m[index + 1] + straights_m[index])
        if len(legs) > 1:
            # The first leg is already being flown, so its corner gets exactly the room that is left.
            length_m, turn = legs[0].length_m, turns[1]
            speeds_m[1] = min(speeds_m[1], (length_m + start_m) / (turn + 1))
            if turn > 1:
                speeds_m[1] = min(speeds_m[1], max(length_m - start_m, 0.0) / (turn - 1))
        for index in range(2, len(legs)):
            speeds_m[index] = min(speeds_m[index], speeds_m[index - 1] + straights_m[index - 1])
        return [max(speed_m, 0.0) for speed_m in speeds_m]

    def _slow_room_m(self, corner: Point, before: Leg, after: Leg, room_m: float) -> float:
        """Shrink a turn, which slows it, until its speed is allowed all the way round."""
        while room_m > NEGLIGIBLE_M:
            turn, share = self._corner(corner, before, after, room_m, room_m / turn_between(before, after)), 1.0
            for step in range(TURN_SAMPLES):
                position, (east_mps, north_mps) = state_at(turn, turn.duration_s * step / TURN_SAMPLES)
                if (speed_mps := math.hypot(east_mps, north_mps)) > NEGLIGIBLE_M:
                    heading = east_mps / speed_mps, north_mps / speed_mps
                    share = min(share, self._allowed_mps(position, heading, speed_mps) / speed_mps)
            if share > 0.99:
                break
            room_m *= min(share**2, 0.85)
        return room_m

    def _clear_room_m(self, corner: Point, before: Leg, after: Leg, most_m: float) -> float:
        """How far before the corner a turn may start. The parabola lies between the legs and the two chords tried."""
        for room_m in (most_m, most_m * 0.6, most_m * 0.35, most_m * 0.15):
            apex = after.along(before.along(corner, -room_m / 4), room_m / 4)
            if self._is_clear(before.along(corner, -room_m), apex) and self._is_clear(
                apex, after.along(corner, room_m)
            ):
                return room_m
        return 0.0

    def _corner(self, corner: Point, before: Leg, after: Leg, room_m: float, speed_m: float) -> Piece:
        speed_mps = self._speed_mps(speed_m)
        duration_s = 2 * room_m / speed_mps
        gain = speed_mps / duration_s
        velocity = before.along((0.0, 0.0), speed_mps)
        acceleration = (after.east - before.east) * gain, (after.north - before.north) * gain
        return Piece(duration_s, *before.along(corner, -room_m), *velocity, *acceleration, self._target)

    def _add_straight(self, start: Point, leg: Leg, length_m: float, entry_m: float, exit_m: float) -> None:
        peak_m = max(min(self._cruise_m, (length_m + entry_m + exit_m) / 2), entry_m, exit_m)
        cruise_m = length_m - (peak_m - entry_m) - (peak_m - exit_m)
        self._add_ramp(start, leg, entry_m, peak_m)
        if cruise_m > NEGLIGIBLE_M:
            speed_mps = self._speed_mps(peak_m)
            position, velocity = leg.along(start, peak_m - entry_m), leg.along((0.0, 0.0), speed_mps)
            self._pieces.append(Piece(cruise_m / speed_mps, *position, *velocity, 0.0, 0.0, self._target))
        self._add_ramp(leg.along(start, length_m - (peak_m - exit_m)), leg, peak_m, exit_m)

    def _add_ramp(self, start: Point, leg: Leg, from_m: float, to_m: float) -> None:
        if abs(to_m - from_m) > NEGLIGIBLE_M:
            from_mps, to_mps = self._speed_mps(from_m), self._speed_mps(to_m)
            rate_mps2 = math.copysign(self._limit_mps2, to_mps - from_mps)
            velocity, acceleration = leg.along((0.0, 0.0), from_mps), leg.along((0.0, 0.0), rate_mps2)
            self._pieces.append(Piece((to_mps - from_mps) / rate_mps2, *start, *velocity, *acceleration, self._target))

    def _speed_mps(self, braking_m: float) -> float:
        return math.sqrt(2 * self._limit_mps2 * braking_m)

    def _braking_m(self, velocity: Point) -> float:
        return math.hypot(*velocity) ** 2 / (2 * self._limit_mps2)
