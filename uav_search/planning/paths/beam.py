"""Beam search: many paths grow a step at a time, and the best that differ from each other are kept.

Of the paths that reach one place on one heading only the best goes on, as in dynamic programming. Paths that end near
many better ones are marked down, so that the beam spreads over the map instead of crowding onto the best ground.
"""

import math

import numpy as np
from numpy.typing import NDArray

from uav_search.belief.lattice import Floats
from uav_search.planning.paths.problem import Problem
from uav_search.planning.paths.raster import Points

TURNS_RAD = np.radians([0, 8, -8, 22, -22, 45, -45, 70, -70, 90, -90])
NEIGHBOURHOOD_STEPS = 3.0
CROWDING = 1.0  # in steps over ordinary ground, for each better path in the neighbourhood
TURNING_ROOM_STEPS = 4.0  # of battery, which a path should keep for turning home
LAST_SHARE = 0.2  # of the horizon
_SHORTLIST = 5  # times the width


def grow(problem: Problem, stem: Points, width: int, rng: np.random.Generator) -> Points:
    """The best path found that begins with `stem`. The work is `width` paths a step."""
    known = problem.steps(stem)
    if len(known.worth) < len(stem) - 1:
        return stem[: len(known.worth) + 1]
    step_m = problem.costs.step_m
    cruise_s = step_m / problem.costs.speed_mps
    by_battery = problem.battery_s < problem.search_s
    home_matters = problem.battery_s < 3 * problem.horizon_s + problem.costs.home_s(stem[-1:])[0]
    heading = known.directions[-1] if len(stem) > 1 else problem.heading
    directions = np.array([heading]) if heading else np.exp(1j * math.tau * (np.arange(12) + rng.random()) / 12)
    directions = directions.astype(np.complex64)
    count = len(directions)
    # Single precision is three times as quick, and exact to a centimetre within 100 km.
    ends = np.full(count, stem[-1], np.complex64)
    worth, time_s, drain_s = (np.full(count, values[-1:].sum()) for values in known[2:5])
    middles, headings = (np.tile(values.astype(np.complex64), (count, 1)) for values in known[:2])
    turns_rad = (TURNS_RAD * np.where(np.abs(TURNS_RAD) < 1.5, rng.uniform(0.8, 1.2), 1)).astype(np.float32)
    rotations = np.exp(1j * turns_rad).astype(np.complex64)
    shift = complex(*rng.random(2)) * NEIGHBOURHOOD_STEPS
    owed_s = np.zeros(count)
    best_worth, best = -math.inf, headings[0]

    while len(ends):
        onward = directions[:, None] * rotations
        starts, centres = ends[:, None], problem.middles(ends[:, None], onward, step_m)
        reach_m = problem.near_m + step_m / 2 + abs(problem.strip.aim_m)
        paths, steps = np.nonzero(np.abs(middles[:, :-1] - starts) < reach_m)
        shares = problem.shared(centres[paths], middles[paths, steps, None], headings[paths, steps, None])
        slots = paths[:, None] * len(rotations) + np.arange(len(rotations))
        passes = np.bincount(slots.ravel(), shares.ravel(), onward.size).reshape(onward.shape)
        step_s, step_drain_s = problem.spend(starts + onward * (step_m / 2), onward, step_m, turns_rad)
        new_ends, new_s, new_drain_s = (
            starts + onward * step_m,
            time_s[:, None] + step_s,
            drain_s[:, None] + step_drain_s,
        )
        over_ground = problem.over_ground(new_ends, new_s)
        new_worth = worth[:, None] + problem.gain(centres, over_ground, passes, turns_rad, new_s, step_s)

        # Time that a path has saved will be spent over ordinary ground. But what it saved by going downwind or uphill
        # it must pay back to stay over good ground, until the end is near.
        new_owed_s = owed_s[:, None] + problem.costs.owed_s(
            starts + onward * (step_m / 2), np.angle(onward), by_battery
        )
        due = min((1 - time_s.mean() / problem.horizon_s) / LAST_SHARE, 1.0)
        rank = new_worth - ((new_drain_s if by_battery else new_s) + due * new_owed_s) / cruise_s
        if home_matters:
            slack_s = problem.battery_s - new_drain_s - problem.costs.home_s(over_ground)
            rank -= np.maximum(TURNING_ROOM_STEPS - slack_s / cruise_s, 0) * 2
            new_worth[slack_s < 0] = rank[slack_s < 0] = -math.inf
        path, turn = divmod(int(new_worth.argmax()), len(rotations))
        if new_worth[path, turn] > best_worth:
            best_worth, best = new_worth[path, turn], np.append(headings[path], onward[path, turn])
        rank[new_s >= problem.horizon_s] = -math.inf

        kept = _select(rank.ravel(), new_ends.ravel() / step_m + shift, onward.ravel(), width)
        ends, directions, worth, time_s, drain_s = (
            values.ravel()[kept] for values in (new_ends, onward, new_worth, new_s, new_drain_s)
        )
        owed_s = new_owed_s.ravel()[kept]
        parents = kept // len(rotations)
        middles = np.column_stack([middles[parents], centres.ravel()[kept]])
        headings = np.column_stack([headings[parents], directions])
    return np.r_[stem, stem[-1] + np.cumsum(best[len(stem) - 1 :].astype(complex)) * step_m]


def _select(rank: Floats, places: Points, directions: Points, width: int) -> NDArray[np.intp]:
    """The indices of the paths that go on. `places` are in steps."""
    order = np.argsort(-rank, kind="stable")[: _SHORTLIST * width]
    order = order[rank[order] > -math.inf]
    octants = np.rint(np.angle(directions[order]) * (4 / math.pi)).astype(np.int64) % 8
    order = order[np.sort(np.unique(_squares(places[order]) * 8 + octants, return_index=True)[1])]
    neighbourhoods = _squares(places[order] / NEIGHBOURHOOD_STEPS)
    grouped = np.argsort(neighbourhoods, kind="stable")
    better = np.empty(len(order))
    better[grouped] = np.arange(len(order)) - np.searchsorted(neighbourhoods[grouped], neighbourhoods[grouped])
    return order[np.argsort(CROWDING * better - rank[order], kind="stable")[:width]]


def _squares(places: Points) -> NDArray[np.int64]:
    return np.floor(places.real).astype(np.int64) * 2**20 + np.floor(places.imag).astype(np.int64)
