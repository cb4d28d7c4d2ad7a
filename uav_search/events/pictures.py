"""A find's picture, on its way between vehicles."""

from uav_search.events.core import Event


class SharedPicture(Event, frozen=True):
    """A peer's picture of one of its finds. A vehicle that missed its first sighting knows it only by its place."""

    time_s: float
    find_id: str
    east_m: float
    north_m: float
    jpeg: bytes
