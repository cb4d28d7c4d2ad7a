import numpy as np
from msgspec.structs import replace

from uav_search.events.orders import Assignment, Task
from uav_search.events.sensing import Find
from uav_search.planning.paths.attention import Attention, Duty

FIND = Find("K7", 100, 0, 0, 0, "", 5, 0, 0, 0.8, 1, ("uav1",))
OVER_IT, FAR = np.array([100 + 0j]), np.array([900, 950, 1000, 1050, 1100]) + 0j


def duty(attention, time_s, adrift=True):
    attention.choose(time_s, 0j, adrift)
    return attention.duty


def peer_of_the_finder():
    attention = Attention("uav2", 50)
    attention.peers = {"uav1": OVER_IT, "uav3": FAR}
    attention.hear(FIND, 0)
    return attention


def test_clutter_cannot_stop_the_search():
    attention, checks = Attention("uav1", 50), 0
    for time_s in range(100):
        attention.hear(replace(FIND, id=str(time_s), confidence=(0.3, 0.02)[time_s % 2], last_seen_s=time_s), time_s)
        if duty(attention, time_s, adrift=False) is Duty.CHECK:
            checks += 1
            assert attention.lead.confidence == 0.3
            attention.looked(time_s)
    assert checks == 3


def test_the_nearest_peer_takes_over_a_drifting_find():
    attention = peer_of_the_finder()
    assert duty(attention, 1) is duty(attention, 100) is Duty.SEARCH
    del attention.peers["uav1"]
    assert duty(attention, 101) is Duty.FOLLOW
    attention.peers["uav1"] = OVER_IT
    assert duty(attention, 102) is Duty.SEARCH


def test_no_peer_steps_in_for_a_vehicle_that_was_sent_on():
    attention = peer_of_the_finder()
    attention.obey(Assignment("uav1", Task.SEARCH), 50)
    attention.peers["uav1"] = FAR
    assert duty(attention, 60) is Duty.SEARCH


def test_a_lost_find_gets_three_passes_and_then_only_an_order_keeps_the_vehicle():
    for ordered in (False, True):
        attention = Attention("uav1", 50)
        attention.hear(FIND, 0)
        if ordered:
            attention.obey(Assignment("uav1", Task.FOLLOW, "K7", 100, 0), 0)
        passes = 0
        for time_s in range(120):
            if duty(attention, time_s) is Duty.FOLLOW:
                passes += len(attention.hover(time_s, 100 + 0j, 0j, 0.0)) > 1
        assert passes == 3 and attention.duty is (Duty.FOLLOW if ordered else Duty.SEARCH)
        assert [notice.text for notice in attention.notices].count("lost sight of K7") == 1


def test_a_tilted_camera_stands_off():
    attention = Attention("uav1", 50)
    attention.obey(Assignment("uav1", Task.STAY, "K7", 100, 0), 0)
    assert np.allclose(attention.hover(1, 0j, 0j, 40.0), [60])
