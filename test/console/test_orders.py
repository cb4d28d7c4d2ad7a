"""Clues and verdicts reach every vehicle."""

from hypothesis import given
from hypothesis import strategies as st

from uav_search.console.orders import Orders
from uav_search.events.core import Level
from uav_search.events.orders import Assignment, Task
from uav_search.events.search import Clue, FindStatus, OrderAck, Verdict

FLEET = ["uav1", "uav2"]


def test_an_order_waits_for_a_vehicle_that_is_out_of_reach_and_its_clue_ages():
    orders = Orders(FLEET, speed=2.0)
    orders.give(Clue(1, 2, 30, age_s=60, order_id="a"), 10.0)
    assert [clue.age_s for clue in orders.due(["uav1"], 10.0)] == [60]
    assert orders.due(["uav1"], 10.5) == []
    assert orders.acknowledge("uav1", OrderAck(0, "a", True))
    assert orders.due(["uav1"], 50.0) == []
    assert [clue.age_s for clue in orders.due(FLEET, 110.0)] == [260]
    assert orders.acknowledge("uav2", OrderAck(0, "a", False, "too far"))
    assert orders.due(FLEET, 200.0) == []
    assert orders.deliveries["a"].describe() == (Level.ERROR, "refused by uav2: too far")
    assert not orders.acknowledge("uav2", OrderAck(0, "a", True))
    assert not orders.acknowledge("uav2", OrderAck(0, "another console's", True))


@given(st.lists(st.tuples(st.sampled_from([None, *FindStatus]), st.sets(st.sampled_from(FLEET)), st.booleans())))
def test_through_any_loss_every_vehicle_ends_with_the_last_verdict(seconds):
    orders, held, last = Orders(FLEET), {}, None
    for now_s, (status, reached, answers_arrive) in enumerate([*seconds, (None, FLEET, True)]):
        if status:
            last = status
            orders.give(Verdict("find", status, 0, 0, str(now_s)), now_s)
        for order in orders.due(FLEET, now_s):
            for name in reached:
                held[name] = order.status
                if answers_arrive:
                    orders.acknowledge(name, OrderAck(0, order.order_id, True))
    assert [held.get(name) for name in FLEET] == [last, last]
    assert orders.due(FLEET, 1e9) == []


def test_an_assignment_waits_for_its_own_vehicle_alone_and_not_for_long():
    orders = Orders(FLEET)
    orders.give(Assignment("uav2", Task.STAY, "find", order_id="a"), 0.0)
    assert len(orders.due(FLEET, 0.0)) == 1 and orders.due(["uav1"], 5.0) == []
    assert [delivery.describe()[0] for delivery in orders.expire(60.0)] == [Level.ERROR]
    assert orders.due(FLEET, 60.0) == []
