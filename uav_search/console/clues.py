"""What the operator has told the search, as the pages list it: clues, and ground that others searched."""

from msgspec import Struct
from msgspec.structs import replace

from uav_search.belief.clues import MISSION_CLUE, mission_clues
from uav_search.events.search import Clue, Effort
from uav_search.geo.coordinates import grid_reference
from uav_search.mission.mission import Mission


class ListedClue(Struct):
    id: str
    label: str
    words: str
    time_s: float | None  # of the sighting or the searching; None for a clue in the mission file
    point: tuple[float, float] | None = None  # None for an effort, which shows in the heat maps
    radius_m: float = 0.0
    withdrawn: bool = False


class ClueList:
    def __init__(self, mission: Mission) -> None:
        self.listed: dict[str, ListedClue] = {}
        self._mission = mission
        self._withdrawn: set[str] = set()
        for clue in mission_clues(mission):
            self.add(clue.order_id, clue, 0.0)

    def add(self, name: str, order: Clue | Effort, time_s: float) -> ListedClue:
        if isinstance(order, Effort):
            how = f"{order.p_detect:.0%} chance of detection" if order.rings_m else f"{order.sweep_width_m:g} m wide"
            listed = ListedClue(name, "Searched by others", f"{order.name[:200]}, {how}", time_s - order.age_s)
        else:
            point = round(order.east_m, 1), round(order.north_m, 1)
            reference = grid_reference(*self._mission.site.frame.to_wgs84(*point), self._mission.coordinates)
            words = f"within {order.radius_m:.0f} m of {reference}"
            words += f", moving at {order.speed_mps:g} m/s" * bool(order.speed_mps)
            label, seen_s = ("Last known", None) if name.startswith(MISSION_CLUE) else ("Clue", time_s - order.age_s)
            listed = ListedClue(name, label, words, seen_s, point, order.radius_m)
        listed.withdrawn = name in self._withdrawn
        self.listed[name] = listed
        return listed

    def withdraw(self, name: str) -> ListedClue | None:
        self._withdrawn.add(name)
        if name in self.listed:
            self.listed[name] = replace(self.listed[name], withdrawn=True)
        return self.listed.get(name)
