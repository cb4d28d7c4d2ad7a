"""Between a run's map frame and clock, and the WGS84 and Unix time in which the log keeps everything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from uav_search.events.sweeps import Sweep
from uav_search.geo.frames import MapFrame

S = TypeVar("S", bound=msgspec.Struct)
Fields = dict[str, Any]

_TIMES = ("time_s", "first_seen_s", "last_seen_s")
_LINES = ("rings", "tracks")
_VIEW_DIGITS = (3, 8, 8, 2, 5, 5, 5, 5)  # a millisecond, a centimetre and a thousandth of a degree, or better


@dataclass(frozen=True)
class Anchor:
    """At any depth of an event, `east_m` and `north_m` become degrees, and a time becomes Unix time."""

    frame: MapFrame
    utc_offset_s: float  # add it to mission time for Unix time

    def store(self, value: msgspec.Struct) -> Any:
        return _each_object(msgspec.to_builtins(value), self._to_wgs84)

    def load(self, data: msgspec.Raw, kind: type[S]) -> S:
        return msgspec.convert(_each_object(msgspec.json.decode(data), self._to_map), kind)

    def store_sweep(self, sweep: Sweep) -> Sweep:
        """Its views then hold latitude, longitude and altitude above mean sea level."""
        views = []
        for after_s, east_m, north_m, up_m, *orientation in sweep.views:
            view = after_s, *self.frame.to_wgs84(east_m, north_m), up_m + self.frame.altitude_amsl_m, *orientation
            views.append(tuple(map(round, view, _VIEW_DIGITS)))
        return replace(sweep, time_s=sweep.time_s + self.utc_offset_s, views=tuple(views))

    def load_sweeps(self, data: Sequence[msgspec.Raw]) -> list[Sweep]:
        """All at once, as there may be tens of thousands."""
        sweeps = list(map(msgspec.json.Decoder(Sweep).decode, data))
        table = np.array([view for sweep in sweeps for view in sweep.views]).reshape(-1, 8)
        if len(table):
            table[:, 1], table[:, 2] = self.frame.projection(table[:, 2].tolist(), table[:, 1].tolist())
        table[:, 3] -= self.frame.altitude_amsl_m
        views = list(map(tuple, table.tolist()))
        spans = pairwise(accumulate((len(sweep.views) for sweep in sweeps), initial=0))
        return [
            replace(sweep, time_s=sweep.time_s - self.utc_offset_s, views=tuple(views[first:end]))
            for sweep, (first, end) in zip(sweeps, spans, strict=True)
        ]

    def _to_wgs84(self, fields: Fields) -> None:
        if "east_m" in fields:
            place = self.frame.to_wgs84(fields.pop("east_m"), fields.pop("north_m"))
            fields["latitude_deg"], fields["longitude_deg"] = (round(angle_deg, 9) for angle_deg in place)
        for name in _LINES:
            if lines := fields.pop(f"{name}_m", None):
                fields[f"{name}_deg"] = [[self.frame.to_wgs84(*point) for point in line] for line in lines]
        fields.update({name: round(fields[name] + self.utc_offset_s, 4) for name in _TIMES if name in fields})

    def _to_map(self, fields: Fields) -> None:
        if "latitude_deg" in fields:
            fields["east_m"], fields["north_m"] = self.frame.to_map(fields["latitude_deg"], fields["longitude_deg"])
        for name in _LINES:
            if lines := fields.get(f"{name}_deg"):
                fields[f"{name}_m"] = [[self.frame.to_map(*point) for point in line] for line in lines]
        fields.update({name: fields[name] - self.utc_offset_s for name in _TIMES if name in fields})


def _each_object(value: Any, change: Callable[[Fields], None]) -> Any:
    if isinstance(value, dict):
        change(value)
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            _each_object(part, change)
    return value
