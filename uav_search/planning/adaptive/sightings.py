"""For `find`: looks again where something was seen, until it is confirmed or dismissed."""

import math
from dataclasses import astuple, dataclass
from typing import Any

from uav_search.belief.lattice import Floats
from uav_search.events.search import Observation
from uav_search.planning.adaptive.error_rates import ErrorRates

_DECISIVE = math.log(20)  # Wald's test, with about 5% of each error
_SLOTS = 8  # a sighting is let go after this long, whatever the looks show, or if none come
_MAX_OPEN = 16


@dataclass
class _Test:
    own: bool  # a peer's sighting is that peer's to confirm
    lift: float  # what its hits multiply the cell's odds by, over as many misses
    log_ratio: float = 0.0  # of the looks after the first hit
    slots_left: float = _SLOTS


class Sightings:
    """A sequential probability ratio test for each cell with a hit. Every vehicle's looks count towards it."""

    def __init__(self, sensor: ErrorRates) -> None:
        self._rates = sensor
        self._open: dict[int, _Test] = {}
        self._settled: set[int] = set()

    def observe(self, observation: Observation, own: bool) -> None:
        cell = observation.cell
        seen, false = self._rates.chances(observation)
        if test := self._open.get(cell):
            test.log_ratio += math.log(seen / false if observation.detected else (1 - seen) / (1 - false))
            test.lift *= seen / false / (1 - seen) if observation.detected else 1
            if test.log_ratio >= _DECISIVE:
                self.settle(cell)
            elif test.log_ratio <= -_DECISIVE:
                del self._open[cell]
        elif observation.detected and cell not in self._settled:
            if len(self._open) == _MAX_OPEN:
                del self._open[next(iter(self._open))]
            self._open[cell] = _Test(own, lift=seen / false / (1 - seen))

    def wait(self, slots: float) -> None:
        for cell, test in list(self._open.items()):
            test.slots_left -= slots
            if test.slots_left < 0:
                del self._open[cell]

    def to_confirm(self) -> list[int]:
        """This vehicle's open sightings, the oldest first."""
        return [cell for cell, test in self._open.items() if test.own]

    def settle(self, cell: int) -> None:
        """Further hits in the cell are no news."""
        self._open.pop(cell, None)
        self._settled.add(cell)

    def mark(self, unseen: Floats) -> None:
        """Turn a map that has counted every look as a miss into one that shows the open sightings."""
        for cell, test in self._open.items():
            unseen.flat[cell] *= test.lift

    def state(self) -> dict[str, Any]:
        return {"open": [[cell, *astuple(test)] for cell, test in self._open.items()], "settled": sorted(self._settled)}

    def restore(self, state: dict[str, Any]) -> None:
        self._open = {cell: _Test(*test) for cell, *test in state["open"]}
        self._settled = set(state["settled"])
