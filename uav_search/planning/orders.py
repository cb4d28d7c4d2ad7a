"""How a planner takes the operator's orders: each is checked, applied once and always answered."""

from collections.abc import Callable

from msgspec.structs import replace

from uav_search.belief.orders import Order, check_order, clue_doubt, order_id
from uav_search.errors import InputError
from uav_search.events.core import Event, Level, Notice, Now
from uav_search.events.search import Clue, OrderAck, Verdict
from uav_search.mission.mission import Mission


class Orders:
    def __init__(self, mission: Mission) -> None:
        self.taken: set[str] = set()
        self._site = mission.site

    def take(self, order: Order, now: Now, apply: Callable[[Order], None]) -> list[Event]:
        """`apply` gets each new order, with an id, and may refuse it with `InputError`."""
        events: list[Event] = [OrderAck(now.mission_s, order.order_id, True)]
        name = order_id(order)
        # A verdict with no id may repeat an earlier one on purpose, to undo the one between.
        if name in self.taken and (order.order_id or not isinstance(order, Verdict)):
            return events
        try:
            check_order(self._site, order)
            apply(replace(order, order_id=name))
        except InputError as error:
            refusal = Notice(now.mission_s, Level.WARN, f"refused the {type(order).__name__.lower()}: {error}")
            return [OrderAck(now.mission_s, order.order_id, False, str(error)), refusal]
        self.taken.add(name)
        if isinstance(order, Clue) and (doubt := clue_doubt(self._site, order)):
            events.append(Notice(now.mission_s, Level.WARN, f"took the clue {name}, but {doubt}, or withdraw it"))
        return events
