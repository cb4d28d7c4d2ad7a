"""Arrays in a saved state."""

import numpy as np

from uav_search.belief.lattice import Floats


def pack(array: Floats) -> bytes:
    return array.astype(array.dtype.newbyteorder("<")).tobytes()


def unpack(data: bytes, like: Floats) -> Floats:
    """A writable array with the type and shape of `like`."""
    return np.frombuffer(data, like.dtype.newbyteorder("<")).astype(like.dtype).reshape(like.shape)
