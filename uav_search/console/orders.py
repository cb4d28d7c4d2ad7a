"""The operator's orders on their way to the vehicles, repeated until each has answered."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from uav_search.belief.orders import AnyOrder
from uav_search.events.core import Level
from uav_search.events.orders import Assignment
from uav_search.events.search import Clue, Effort, OrderAck, Verdict

REPEAT_EVERY_S = 1.0
ASSIGNMENT_KEEPS_S = 15.0  # it moves an aircraft, so it must not arrive minutes later


@dataclass
class Delivery:
    order: AnyOrder
    given_s: float
    waiting: list[str]
    answers: dict[str, OrderAck] = field(default_factory=dict)
    due_s: float = 0.0
    expired: bool = False

    def describe(self) -> tuple[Level, str]:
        if self.expired and self.waiting:
            return Level.ERROR, "no answer, and it is no longer being sent"
        sayers: dict[tuple[bool, str], list[str]] = defaultdict(list)
        for name, answer in self.answers.items():
            sayers[answer.accepted, answer.reason].append(name)
        refusals = [
            f"refused by {', '.join(names)}: {why}" for (accepted, why), names in sayers.items() if not accepted
        ]
        caveats = [why for accepted, why in sayers if accepted and why]
        waiting = [f"not yet acknowledged by {', '.join(self.waiting)}"] * bool(self.waiting)
        if refusals or waiting:
            return Level.ERROR if refusals else Level.WARN, "; ".join(refusals + caveats + waiting)
        if caveats:
            return Level.WARN, f"noted, but {'; '.join(caveats)}"
        return Level.OK, "accepted" if isinstance(self.order, Assignment) else "every vehicle has it"


def subject_of(order: AnyOrder) -> str:
    """A later order on one subject takes the place of an earlier one, whose late repeat would undo it."""
    if isinstance(order, Assignment):
        return f"task {order.vehicle}"
    return f"find {order.find_id}" if isinstance(order, Verdict) else order.order_id


class Orders:
    """An order waits for a vehicle that is out of reach, and goes out again when that vehicle is back."""

    def __init__(self, vehicles: Sequence[str], speed: float = 1.0) -> None:
        self.deliveries: dict[str, Delivery] = {}
        self._latest: dict[str, Delivery] = {}
        self._vehicles = vehicles
        self._speed = speed

    def give(self, order: AnyOrder, now_s: float) -> bool:
        """False for one that was given before."""
        if not order.order_id or order.order_id in self.deliveries:
            return False
        waiting = [order.vehicle] if isinstance(order, Assignment) else list(self._vehicles)
        delivery = Delivery(order, now_s, waiting, due_s=now_s)
        self.deliveries[order.order_id] = self._latest[subject_of(order)] = delivery
        return True

    def acknowledge(self, vehicle: str, answer: OrderAck) -> bool:
        """True if this answer was awaited."""
        delivery = self.deliveries.get(answer.order_id)
        if delivery is None or vehicle not in delivery.waiting:
            return False
        delivery.waiting.remove(vehicle)
        delivery.answers[vehicle] = answer
        return self._latest[subject_of(delivery.order)] is delivery

    def pending(self) -> list[Delivery]:
        return [delivery for delivery in self._latest.values() if delivery.waiting and not delivery.expired]

    def expire(self, now_s: float) -> list[Delivery]:
        """Give up the assignments that have waited too long."""
        late = [d for d in self.pending() if isinstance(d.order, Assignment) and now_s - d.given_s > ASSIGNMENT_KEEPS_S]
        for delivery in late:
            delivery.expired = True
        return late

    def due(self, live: Collection[str], now_s: float) -> list[AnyOrder]:
        """What to publish now, given the vehicles that are being heard. The first telling waits for nobody."""
        due = []
        for delivery in self.pending():
            first = delivery.due_s == delivery.given_s and not delivery.answers
            if now_s >= delivery.due_s and (first or any(name in live for name in delivery.waiting)):
                delivery.due_s = now_s + REPEAT_EVERY_S
                order = delivery.order
                if isinstance(order, Clue | Effort):
                    order = replace(order, age_s=order.age_s + self._speed * (now_s - delivery.given_s))
                due.append(order)
        return due
