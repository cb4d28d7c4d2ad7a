"""The chance that other searchers would have found a target, from their word or their track."""

import math
from itertools import pairwise

import numpy as np

from uav_search.belief.lattice import Floats, Lattice, Window
from uav_search.errors import InputError
from uav_search.events.search import Effort
from uav_search.geo.rings import lattice_inside_rings

ON_TRACK_CHANCE = 0.8  # assumed: people walk past what lies at their feet one time in five
REACH_WIDTHS = 2.0  # the chance is 1 in 4,000 there
MAX_POINTS = 50_000
MAX_SWEEP_WIDTH_M = 2000.0


def check_effort(effort: Effort) -> None:
    points = [point for line in (*effort.rings_m, *effort.tracks_m) for point in line]
    if not 0 < len(points) <= MAX_POINTS:
        raise InputError(f"an effort needs an outline or a track, of at most {MAX_POINTS:,} points")
    if not (np.abs(points) < 1e6).all():
        raise InputError("an effort's points must be within 1,000 km of the area")
    if effort.rings_m and not 0 < effort.p_detect < 1:
        raise InputError(f"a chance of detection is above 0 and below 1, not {effort.p_detect:g}; no search is certain")
    if effort.tracks_m and not 0 < effort.sweep_width_m <= MAX_SWEEP_WIDTH_M:
        raise InputError(f"a sweep width is above 0 and at most {MAX_SWEEP_WIDTH_M:g} m, not {effort.sweep_width_m:g}")
    if not 0 <= effort.age_s < 1e7:
        raise InputError("an effort's age must be 0 or more")


def effort_miss(lattice: Lattice, effort: Effort) -> tuple[Window, Floats]:
    """The pixels that the effort reaches, and the chance that it missed a target on each.

    Beside a track the chance of detection at the range x is p * exp(-pi * (p * x / W)^2), with p = `ON_TRACK_CHANCE`.
    The area under this lateral range curve is the sweep width W, which is how Koopman (1946) defines it. A track counts
    once, at its nearest, so a team that rests or doubles back clears no more.
    """
    points_m = np.array([point for line in (*effort.rings_m, *effort.tracks_m) for point in line])
    reach_m = REACH_WIDTHS * effort.sweep_width_m
    window = lattice.window(*(points_m.min(axis=0) - reach_m), *(points_m.max(axis=0) + reach_m))
    part = lattice.part(window)
    miss = 1 - effort.p_detect * lattice_inside_rings(effort.rings_m, part.eastings_m, part.northings_m)
    for track_m in effort.tracks_m:
        ranges_m = _ranges_m(part, np.array(track_m), reach_m)
        miss *= 1 - ON_TRACK_CHANCE * np.exp(-math.pi * (ON_TRACK_CHANCE * ranges_m / effort.sweep_width_m) ** 2)
    return window, miss.astype(np.float32)


def _ranges_m(lattice: Lattice, track_m: Floats, reach_m: float) -> Floats:
    """From each pixel to the track; infinite far beyond `reach_m`."""
    ranges_m, margins_m = np.full(lattice.shape, np.inf), np.array([-reach_m, reach_m])
    eastings_m, northings_m = lattice.eastings_m, lattice.northings_m
    for start, end in pairwise((track_m @ [1, 1j]).tolist() if len(track_m) else ()):
        rows = slice(*northings_m.searchsorted(np.sort([start.imag, end.imag]) + margins_m))
        cols = slice(*eastings_m.searchsorted(np.sort([start.real, end.real]) + margins_m))
        offsets, leg = eastings_m[cols] + 1j * northings_m[rows, None] - start, end - start
        along = np.clip((offsets / leg).real, 0, 1) if leg else 0.0
        np.minimum(ranges_m[rows, cols], np.abs(offsets - along * leg), out=ranges_m[rows, cols])
    return ranges_m
