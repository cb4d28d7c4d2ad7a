"""How a planner takes the operator's orders: each is checked, applied once and always answered."""

from collections.abc import Callable

from msgspec.structs import replace

from uav_search.belief.orders import AnyOrder, check_order, clue_doubt, order_id
from uav_search.errors import InputError
from uav_search.events.core import Event, Level, Notice, Now
from uav_search.events.orders import Assignment
from uav_search.events.search import Clue, Effort, OrderAck, Verdict
from uav_search.mission.mission import Mission


class Orders:
    def __init__(self, mission: Mission, remark: str = "") -> None:
        """`remark` goes into the answer to each clue and effort."""
        self._remark = remark
        self._mission = mission
        self.taken: set[str] = set()

    def take(self, order: AnyOrder, now: Now, apply: Callable[[AnyOrder], None]) -> list[Event]:
        """`apply` gets each new order, with an id, and may refuse it with `InputError`."""
        remark = self._remark if isinstance(order, Clue | Effort) else ""
        events: list[Event] = [OrderAck(now.mission_s, order.order_id, True, remark)]
        name, site = order_id(order), self._mission.site
        # With no id, these may repeat an earlier one on purpose, to undo the one between.
        if name in self.taken and (order.order_id or not isinstance(order, Verdict | Assignment)):
            return events
        try:
            check_order(site, order)
            if isinstance(order, Assignment):
                self._mission.select(order.vehicle)
            apply(replace(order, order_id=name))
        except InputError as error:
            refusal = Notice(now.mission_s, Level.WARN, f"refused the {type(order).__name__.lower()}: {error}")
            return [OrderAck(now.mission_s, order.order_id, False, str(error)), refusal]
        self.taken.add(name)
        if isinstance(order, Clue) and (doubt := clue_doubt(site, order)):
            events.append(Notice(now.mission_s, Level.WARN, f"took the clue {name}, but {doubt}, or withdraw it"))
        return events
