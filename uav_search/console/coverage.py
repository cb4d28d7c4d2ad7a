"""How well each cell has been searched."""

import numpy as np

from uav_search.console.heat import HeatMap, HeatPacker
from uav_search.events.search import Observation
from uav_search.mission.mission import Mission
from uav_search.planning.registry import make_planner
from uav_search.planning.seen import SeenLooks


class Coverage:
    """The search planner's sums, for a target that stays put and looks that miss it independently.

    A cell's chance of detection is 1 - product(1 - p_detect * coverage) over its looks. What remains is the sum of
    prior * (1 - chance of detection) over the cells.
    """

    def __init__(self, mission: Mission) -> None:
        self._grid = mission.site.grid
        self._p_detect = mission.sensor.p_detect
        self._seen = SeenLooks()
        # Not the mission's own planner: a plug-in need not keep a belief, nor be installed on the ground.
        keeper = make_planner("random", self._grid, prior=mission.site.prior)
        for clue in mission.site.clues:
            keeper.add_clue(clue)
        self.prior = keeper.belief()
        self._open_cells = self._grid.size - len(self._grid.blocked)
        self.detection: dict[int, float] = {}
        self.remaining = 1.0
        self._in_view: dict[int, float] = {}
        self._cells_in_view = 0.0

    @property
    def looked_at(self) -> float:
        """The share of the area that has been in view, counting each cell's fullest look."""
        return self._cells_in_view / self._open_cells

    def heat_maps(self, max_pixels: int) -> dict[str, HeatMap]:
        packer = HeatPacker(self._grid.open_mask, self._grid.cell_size_m, self._grid.cell_size_m, max_pixels)
        detection = np.zeros(self.prior.shape)
        detection.flat[list(self.detection)] = list(self.detection.values())
        return {"remaining": packer.probability(self.prior * (1 - detection)), "searched": packer.detection(detection)}

    def count(self, look: Observation) -> bool:
        """False for a look that was counted before, or that makes no sense here."""
        if not (self._grid.is_open(look.cell) and 0 < look.coverage <= 1 and self._seen.is_new(look)):
            return False
        before = self.detection.get(look.cell, 0.0)
        gain = (1 - before) * self._p_detect * look.coverage
        self.detection[look.cell] = before + gain
        self.remaining = max(0.0, self.remaining - gain * float(self.prior.flat[look.cell]))
        if (more := look.coverage - self._in_view.get(look.cell, 0.0)) > 0:
            self._in_view[look.cell] = look.coverage
            self._cells_in_view += more
        return True
