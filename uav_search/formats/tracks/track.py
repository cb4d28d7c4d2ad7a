"""A recorded track, and how the fixes in a file become one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uav_search.errors import InputError
from uav_search.formats.tracks.times import NO_VALUE, read_times
from uav_search.geo.coordinates import parse_position
from uav_search.geo.frames import MapFrame

_FASTEST_MPS = 400.0
_DATED_UNIX_S = 1e9, 4e9  # 2001 to 2096, which leaves out counts from a start and times of day


class Fix(NamedTuple):
    """One point, as the file spells it."""

    line: int
    latitude: str
    longitude: str
    time: str
    unit_s: float | None = None  # of a time that is a bare number, if the file says


@dataclass(frozen=True, eq=False)
class Track:
    name: str
    latitudes_deg: NDArray[np.float64]
    longitudes_deg: NDArray[np.float64]
    times_s: NDArray[np.float64] | None  # rising from 0; None when the file's times are missing or stand still
    start_unix_s: float | None = None  # when they have dates; those with no time zone are taken as UTC

    def places_m(self, frame: MapFrame | None = None) -> NDArray[np.complex128]:
        """East + i north in the frame, or else from the track's first point."""
        frame = frame or MapFrame(self.latitudes_deg[0], self.longitudes_deg[0], 0.0)
        east_m, north_m = frame.projection(self.longitudes_deg, self.latitudes_deg)
        return east_m + 1j * north_m


def make_track(name: str, fixes: Sequence[Fix]) -> Track | None:
    """The fixes in order of time. None if they never move."""
    # While they have no fix, receivers log blanks or 0, 0.
    fixes = [fix for fix in fixes if not {fix.latitude.strip().lower(), fix.longitude.strip().lower()} & NO_VALUE]
    located = [(fix, position) for fix in fixes if (position := _position(fix)) != (0.0, 0.0)]
    if len({position for _, position in located}) < 2:
        return None
    positions = np.array([position for _, position in located])
    times_s = read_times([(fix.line, fix.time.strip()) for fix, _ in located], fixes[0].unit_s)
    timed = np.flatnonzero(~np.isnan(times_s))
    if 2 * len(timed) <= len(times_s) or np.ptp(times_s[timed]) < 0.1:
        return Track(name, positions[:, 0], positions[:, 1], None)
    numbers = np.arange(len(times_s))
    times_s = np.interp(numbers, timed, times_s[timed])
    if (np.diff(times_s) <= 0).all():  # newest first
        positions, times_s = positions[::-1], times_s[::-1]
    order = np.argsort(times_s, kind="stable")
    start_unix_s = float(times_s.min()) if _DATED_UNIX_S[0] < times_s.min() < _DATED_UNIX_S[1] else None
    track = Track(name, positions[order, 0], positions[order, 1], _spread_repeats(times_s[order]), start_unix_s)
    speed_mps = np.abs(np.diff(track.places_m())).sum() / np.ptp(times_s)
    if speed_mps > _FASTEST_MPS:
        raise InputError(
            f"has a track, {name!r}, that averages {speed_mps:,.0f} m/s; write times as 2026-01-26 15:57:02 or in "
            "seconds, and tell several targets apart with a column named trip"
        )
    return track


def _position(fix: Fix) -> tuple[float, float]:
    latitude, longitude = (
        text.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-") for text in (fix.latitude, fix.longitude)
    )
    try:
        try:
            latitude_deg, longitude_deg = float(latitude), float(longitude)
        except ValueError:
            if "(" in latitude + longitude:  # a spreadsheet's minus sign, or a remark
                raise
            latitude_deg, longitude_deg = parse_position(f"{latitude}, {longitude}")
        if abs(latitude_deg) <= 90 and abs(longitude_deg) <= 180:
            return latitude_deg, longitude_deg
    except ValueError:
        pass
    raise InputError(
        f"line {fix.line}: latitude {fix.latitude[:40]!r} and longitude {fix.longitude[:40]!r} are not a position; "
        "write them in degrees, such as 53.4445 and -2.9252"
    )


def _spread_repeats(times_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Fixes that share a time, as when a spreadsheet has dropped the seconds, are spread evenly up to the next."""
    distinct, firsts = np.unique(times_s, return_index=True)
    ends = [len(times_s)], [distinct[-1] + np.median(np.diff(distinct))]
    return np.interp(np.arange(len(times_s)), np.append(firsts, ends[0]), np.append(distinct, ends[1])) - distinct[0]
