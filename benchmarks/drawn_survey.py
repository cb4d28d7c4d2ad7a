"""The best single rectangle of lanes by the independent score, with 10% side lap and a stop at each corner.

It is searched for by evolution, with none of the planners' code, and flown by ideal kinematics.
"""

from itertools import pairwise

import numpy as np

from uav_search.mission.travel import Travel
from uav_search.studies.sorties.score import level_poses

SIDE_LAP = 0.1
ISLANDS, POPULATION, GENERATIONS, FINALISTS = 30, 100, 16, 6
STEPS = np.array([200, 200, 0.3, 200, 0])
POSES_PER_S = 2


def best_survey(mission, weights, cell_m, corner, swath_m, score, wind_mps=None):
    """The poses that `score` likes best. A rectangle is a first corner, a bearing, a length and a side."""
    site, rng = mission.site, np.random.default_rng(0)
    prior = np.pad(weights, 1)
    start = complex(*site.launch_points[mission.names[0]])
    spacing_m, travel = (1 - SIDE_LAP) * swath_m, Travel(site, corner_cut_m=0.0)

    def density(points):
        places = (points - corner) / cell_m + 1 + 1j
        rows, cols = places.imag.clip(0, len(prior) - 1), places.real.clip(0, prior.shape[1] - 1)
        return prior[rows.astype(int), cols.astype(int)]

    def corners(rectangles, count):
        east, north, bearing, length, side = rectangles.T[..., None]
        ends = np.arange(count)
        shape = np.abs(length) * ((ends + 1) // 2 % 2) + 1j * np.sign(side) * spacing_m * (ends // 2)
        return np.column_stack([np.full(len(rectangles), start), east + 1j * north + shape * np.exp(1j * bearing)])

    def estimate(rectangles, samples=14):
        first = corners(rectangles, 5)
        times_s = travel.leg_times_s(np.stack([first.real, first.imag], axis=-1), wind_mps)
        lanes = np.maximum(mission.duration_s - times_s[:, 0], 0) / times_s[:, 1:].sum(axis=1) * 2
        lane, step = first[:, 2] - first[:, 1], first[:, 3] - first[:, 2]
        along, across = (np.mgrid[:samples, :samples].reshape(2, 1, -1) + 0.5) / samples
        inside = first[:, 1:2] + lane[:, None] * along + step[:, None] * (lanes[:, None] * across - 0.5)
        transit = first[:, 1] - start
        way = start + transit[:, None] * (np.arange(samples) + 0.5) / samples
        ahead, aside = (((way - first[:, 1:2]) / side[:, None]).real for side in (lane, step))
        again = (ahead > 0) & (ahead < 1) & (aside > -0.5) & (aside < lanes[:, None] - 0.5)
        on_the_way = (density(way) * np.where(again, 0.2, 1)).mean(axis=1) * np.abs(transit)
        # Lanes overlap, and the image reaches past their ends.
        return density(inside).mean(axis=1) * lanes * (0.92 * np.abs(lane) + 0.8 * swath_m) + on_the_way

    likely = np.argwhere(weights > 0.2 * weights.max())[:, ::-1] * cell_m + [corner.real, corner.imag]
    finalists = []
    for _ in range(ISLANDS):
        count = 5 * POPULATION
        rectangles = np.column_stack(
            [
                likely[rng.integers(len(likely), size=count)],
                rng.uniform(0, 2 * np.pi, count),
                rng.uniform(200, 2500, count),
                rng.choice([-1, 1], count),
            ]
        )
        for scale in np.geomspace(1, 0.03, GENERATIONS):
            parents = rectangles[np.argsort(-estimate(rectangles))[: POPULATION // 10]]
            children = parents.repeat(9, axis=0) + rng.normal(0, scale, (9 * len(parents), 5)) * STEPS
            rectangles = np.vstack([parents, children])
        finalists.append(rectangles[0])

    rectangles = np.array(finalists)
    for scale in np.geomspace(0.3, 0.02, GENERATIONS):  # each island by itself, on a finer estimate
        steps = rng.normal(0, scale, (ISLANDS, 6, 5)) * STEPS * (np.arange(6) > 0)[:, None]
        nearby = rectangles[:, None] + steps
        rectangles = nearby[np.arange(ISLANDS), estimate(nearby.reshape(-1, 5), 40).reshape(ISLANDS, 6).argmax(axis=1)]
    finalists = rectangles[np.argsort(-estimate(rectangles, 80))[:FINALISTS]]

    def poses(rectangle):
        return flown(mission, corners(rectangle[None], 200)[0], True, wind_mps)[0]

    best_score, best = max((score(poses(rectangle)), tuple(rectangle)) for rectangle in finalists)
    for _ in range(6):
        nearby = best + rng.normal(0, 1, 5) * [15, 15, 0.02, 25, 0]
        best_score, best = max((best_score, best), (score(poses(nearby)), tuple(nearby)))
    return poses(np.array(best))


def flown(mission, corners, stops, wind_mps=None):
    """The poses, and when each corner is reached. With no stops, it even turns on the spot at full speed."""
    travel = Travel(mission.site, corner_cut_m=0.0 if stops else None)
    site, name = mission.site, mission.names[0]
    airspace = site.airspace(name)
    lengths_m = np.abs(np.diff(corners)).cumsum()
    corners = corners[: np.searchsorted(lengths_m, mission.duration_s * mission.flight.speed_mps) + 3]
    inside = [airspace.nearest_inside((corner.real, corner.imag)) for corner in corners]
    way = np.array([inside[0], *(point for a, b in pairwise(inside) if a != b for point in airspace.route(a, b))])
    arrivals_s = np.r_[0, travel.leg_times_s(way, wind_mps).cumsum()]
    time_s = np.arange(0, min(mission.duration_s, arrivals_s[-1]), 1 / POSES_PER_S)
    east_m, north_m = (np.interp(time_s, arrivals_s, side) for side in way.T)
    legs = np.diff(way, axis=0)[np.searchsorted(arrivals_s, time_s, side="right") - 1]
    up_m = site.surface.up_at(east_m, north_m) + site.layers_m[name]
    return level_poses(time_s, np.column_stack([east_m, north_m, up_m]), np.arctan2(legs[:, 1], legs[:, 0])), arrivals_s
