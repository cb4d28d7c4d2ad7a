"""Which cells a target occupies, given where its centre is."""

from functools import cache

import numpy as np

from uav_search.belief.lattice import Floats, Indices

# (radius in cells, members): one person, a close party, a group, a scattered group.
EXTENTS = ((0.0, 1), (0.3, 3), (0.6, 4), (1.0, 5))
GROUP = 2
PARTS = 8  # a cell's side is told apart into this many
REACH = 2  # `around` covers the cells up to this many moves away
_SPAN = 2 * REACH + 5  # cells; from the outermost ring no group reaches those that `around` covers
_MEMBER_SAMPLES = 96


def around(east: Floats, north: Floats, extent: Floats, row: int, col: int) -> tuple[Indices, Floats]:
    """Per target, its row in a table; and the table: the chance of a member in each of the 5 x 5 cells round one."""
    last = _SPAN * PARTS - 1
    across = np.minimum(np.maximum((east - (col - _SPAN // 2)) * PARTS, 0), last).astype(np.intp)
    up = np.minimum(np.maximum((north - (row - _SPAN // 2)) * PARTS, 0), last).astype(np.intp)
    return (extent.astype(np.intp) * (last + 1) + up) * (last + 1) + across, _table()


@cache
def kernel(extent: int) -> Floats:
    """3 x 3: the chance of a member in each cell, when the centre is anywhere in the middle one."""
    return _presence()[extent].reshape(3, PARTS, 3, PARTS).mean(axis=(1, 3))


@cache
def _presence() -> Floats:
    """Per extent, the chance of a member in the middle cell, for a centre in each part of the 3 x 3 cells."""
    order = np.arange(_MEMBER_SAMPLES) + 0.5
    disc = np.sqrt(order / _MEMBER_SAMPLES) * np.exp(1j * order * np.pi * (3 - np.sqrt(5)))  # a sunflower's even fill
    offsets = (np.arange(3 * PARTS) + 0.5) / PARTS - 1.5
    chances = []
    for radius, members in EXTENTS:
        up, across = (np.abs(offsets[:, None] + radius * axis) < 0.5 for axis in (disc.imag, disc.real))
        chances.append(1 - (1 - (up[:, None] & across).mean(axis=-1)) ** members)
    return np.array(chances)


@cache
def _table() -> Floats:
    side = 2 * REACH + 1
    table = np.zeros((len(EXTENTS), _SPAN * PARTS, _SPAN * PARTS, side, side), np.float32)
    for row, col in np.ndindex(side, side):
        table[:, (row + 1) * PARTS : (row + 4) * PARTS, (col + 1) * PARTS : (col + 4) * PARTS, row, col] = _presence()
    return table.reshape(-1, side * side)


@cache
def by_part() -> Floats:
    """9 x (extent, part north, part east): the chance of a member in each of the 3 x 3 cells round the centre's."""
    chances = _presence().reshape(len(EXTENTS), 3, PARTS, 3, PARTS)[:, ::-1, :, ::-1]
    return np.ascontiguousarray(chances.transpose(1, 3, 0, 2, 4).reshape(9, -1), np.float32)
