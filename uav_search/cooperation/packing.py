"""Sweeps and paths as a few bytes a point. Unpacking raises `ValueError` for anything out of range."""

import math
import struct
from functools import lru_cache

import msgspec
import numpy as np
from numpy.typing import NDArray

from uav_search.events.paths import Corners
from uav_search.events.sweeps import Optics, View

FARTHEST_M = 1e6  # from the map's origin
WIDEST_M = 1e5  # of any length in a sensor's optics

_ORIGIN = struct.Struct("<3i")  # decimetres
_VIEW = struct.Struct("<H3h4h")  # hundredths of a second, decimetres from the origin, and the quaternion
_FRAME = struct.Struct("<2iH")  # of a path: its south-west corner, and its unit in decimetres
_UNIT = 2**15 - 1
_CORNER_BYTES = 4


def pack_views(views: tuple[View, ...], room_bytes: int) -> bytes:
    """To 0.01 s, 0.1 m and 0.01 degrees. Views that do not fit are left out evenly, which claims less ground."""
    most = (room_bytes - _ORIGIN.size) // _VIEW.size
    if not views or most < 2:
        raise ValueError("no views, or no room for them")
    if len(views) > most:
        views = tuple(views[round(index * (len(views) - 1) / (most - 1))] for index in range(most))
    origin = [round(10 * metres) for metres in views[0][1:4]]
    try:
        return _ORIGIN.pack(*origin) + b"".join(
            _VIEW.pack(
                round(100 * view[0]),
                *(round(10 * metres) - start for metres, start in zip(view[1:4], origin, strict=True)),
                *(round(_UNIT * part) for part in view[4:]),
            )
            for view in views
        )
    except struct.error as error:
        raise ValueError(str(error)) from None


@lru_cache(maxsize=32)  # a packet is checked whole before its entries are used
def unpack_views(data: bytes) -> tuple[View, ...]:
    if len(data) <= _ORIGIN.size or (len(data) - _ORIGIN.size) % _VIEW.size:
        raise ValueError("not a whole number of views")
    east_dm, north_dm, up_dm = _ORIGIN.unpack_from(data)
    if math.hypot(east_dm, north_dm, up_dm) > 10 * FARTHEST_M:
        raise ValueError("too far away")
    views = []
    for after, east, north, up, x, y, z, w in _VIEW.iter_unpack(data[_ORIGIN.size :]):
        size = math.hypot(x, y, z, w)
        if abs(size / _UNIT - 1) > 0.01:
            raise ValueError("not a rotation")
        lens_m = (east_dm + east) / 10, (north_dm + north) / 10, (up_dm + up) / 10
        views.append((after / 100, *lens_m, x / size, y / size, z / size, w / size))
    return tuple(views)


def pack_optics(optics: Optics) -> bytes:
    return msgspec.msgpack.encode(msgspec.structs.astuple(optics), enc_hook=float)


@lru_cache(maxsize=32)
def unpack_optics(data: bytes) -> Optics:
    try:
        values = msgspec.msgpack.decode(data, type=list)
        optics = msgspec.convert(dict(zip(Optics.__struct_fields__, values, strict=True)), Optics)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None
    shares = optics.p_detect, *optics.waist, *(share for _, share in optics.curve)
    sizes = *(value for value in values if isinstance(value, int | float)), *(pixels for pixels, _ in optics.curve)
    if not (all(0 <= share <= 1 for share in shares) and all(0 <= size <= WIDEST_M for size in sizes)):
        raise ValueError("optics out of range")
    lens = optics.width_px, optics.height_px, optics.max_range_m, optics.target_size_m, optics.curve
    is_camera = all(lens) and optics.focal_px >= 1 and optics.curve[-1][0] > 0
    if not (is_camera if optics.square_m is None else optics.square_m):
        raise ValueError("optics that see nothing")
    return optics


def corners_that_fit(corners_m: Corners, room_bytes: int) -> list[int]:
    """The indices of the corners to send, with room left for one more. Those that enclose the least area go first.

    Visvalingam and Whyatt, "Line generalisation by repeated elimination of points" (1993).
    """
    most = (room_bytes - _FRAME.size) // _CORNER_BYTES - 1
    kept, points = list(range(len(corners_m))), np.array([complex(*corner) for corner in corners_m])
    while len(kept) > most:
        legs = np.diff(points)
        # The second term is the length lost, so that the far end of a hairpin counts although it encloses nothing.
        detours_m = np.abs(legs[:-1]) + np.abs(legs[1:]) - np.abs(legs[:-1] + legs[1:])
        least = 1 + int(np.argmin(np.abs((legs[:-1].conj() * legs[1:]).imag) + detours_m**2))
        points = np.delete(points, least)
        del kept[least]
    return kept


def pack_corners(corners_m: Corners) -> bytes:
    """To 0.1 m on a path up to 6 km across, and in proportion on a wider one."""
    if not corners_m:
        return b""
    corners_dm: NDArray[np.float64] = 10 * np.array(corners_m, dtype=np.float64)
    origin = np.floor(corners_dm.min(axis=0))
    unit = int((corners_dm - origin).max() / 65_000) + 1
    return _FRAME.pack(*map(int, origin), unit) + np.rint((corners_dm - origin) / unit).astype("<u2").tobytes()


def unpack_corners(data: bytes) -> Corners:
    if not data:
        return ()
    if len(data) <= _FRAME.size or (len(data) - _FRAME.size) % _CORNER_BYTES:
        raise ValueError("not a whole number of corners")
    east_dm, north_dm, unit = _FRAME.unpack_from(data)
    corners = struct.iter_unpack("<2H", data[_FRAME.size :])
    corners_m = tuple(((east_dm + unit * east) / 10, (north_dm + unit * north) / 10) for east, north in corners)
    if not is_on_map(corners_m):
        raise ValueError("too far away")
    return corners_m


def is_on_map(corners_m: Corners) -> bool:
    return all(math.hypot(*corner) <= FARTHEST_M for corner in corners_m)
