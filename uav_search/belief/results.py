"""What a commander asks of the belief: how each segment stands, and where to search next."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uav_search.belief.belief import Belief
from uav_search.belief.lattice import Lattice
from uav_search.geo.rings import Point, Ring, lattice_inside_rings
from uav_search.mission.mission import Mission

WHOLE_AREA = "whole area"
PLACE_PARTS = 5  # a place is a square of this many pixels a side
SMALLEST_PLACE_M = 50.0
PLACES_ACROSS = 12  # a square area is about this many places wide


class SegmentResult(NamedTuple):
    name: str
    area_m2: float  # of its part in the search area, which is all that the other figures cover
    start_probability: float  # that the target was in it when the search began
    pod: float  # the chance that a target which would be in it now has been detected
    remaining: float  # that the target is in it and has not been seen
    middle_m: Point


class NextPlace(NamedTuple):
    east_m: float
    north_m: float
    side_m: float
    chance: float  # that the target is in this square and has not been seen


def segment_results(belief: Belief, mission: Mission, time_s: float) -> list[SegmentResult]:
    """One for each named segment, or one for the whole area if the mission names none."""
    lattice, frame = belief.lattice, mission.site.frame
    maps = np.stack([belief.prior(belief.start_s), belief.prior(time_s), belief.unseen(time_s), belief.pod()])
    west_m, south_m, east_m, north_m = lattice.bounds_m
    whole: tuple[Ring, ...] = (((west_m, south_m), (east_m, south_m), (east_m, north_m), (west_m, north_m)),)
    results = []
    for name, rings in [(each.name, each.rings(frame)) for each in mission.area.segments] or [(WHOLE_AREA, whole)]:
        corners_m = np.concatenate(rings)
        window = lattice.window(*corners_m.min(axis=0), *corners_m.max(axis=0))
        part = lattice.part(window)
        inside = belief.area[window] & lattice_inside_rings(rings, part.eastings_m, part.northings_m)
        pixels = int(inside.sum())
        sums = maps[(slice(None), *window)][:, inside].sum(axis=1, dtype=float)
        start, unsearched, remaining, pods = sums.tolist()
        pod = 1 - remaining / unsearched if unsearched > 1e-9 else pods / max(pixels, 1)
        middle_m = (part.centres_m()[inside] if pixels else corners_m).mean(axis=0).tolist()
        area_m2 = pixels * lattice.pixel_m**2
        results.append(SegmentResult(name, area_m2, start, max(pod, 0.0), remaining, (middle_m[0], middle_m[1])))
    return results


def next_places(belief: Belief, mission: Mission, time_s: float, count: int = 5) -> list[NextPlace]:
    """The squares of the area that hold the most of what remains, best first. They do not overlap."""
    fine = belief.lattice
    side_m = max(SMALLEST_PLACE_M, round(math.sqrt(belief.area.sum()) * fine.pixel_m / PLACES_ACROSS, -1))
    pixel_m, reach = side_m / PLACE_PARTS, PLACE_PARTS - 1
    lattice = Lattice(0.0, 0.0, pixel_m, *(math.ceil(length * fine.pixel_m / pixel_m) for length in fine.shape))
    unseen = np.pad(fine.regrid(belief.unseen(time_s) * belief.area, lattice), reach // 2)
    chances = sliding_window_view(unseen, (PLACE_PARTS, PLACE_PARTS)).sum(axis=(2, 3))
    centres_m = lattice.centres_m()
    chances *= fine.sample(belief.area, centres_m, outside=False)
    places: list[NextPlace] = []
    while len(places) < count and chances.max() > 1e-6:
        row, col = divmod(int(chances.argmax()), lattice.cols)
        east_m, north_m = centres_m[row, col].tolist()
        places.append(NextPlace(east_m, north_m, side_m, float(chances[row, col])))
        chances[max(row - reach, 0) : row + reach + 1, max(col - reach, 0) : col + reach + 1] = 0
    return places
