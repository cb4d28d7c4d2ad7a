import pytest
from support.flying import make_mission

from uav_search.events.core import Now
from uav_search.events.search import BeliefMap, Clue
from uav_search.sim.rehearsal import Rehearsal


def test_a_path_planner_that_is_killed_comes_back_knowing_the_sweeps_and_the_clues():
    def belief(faults):
        simulation = {"faults": faults, "targets": {"world": "still"}}
        rehearsal = Rehearsal(make_mission(duration_s=200, planner={"objective": "find"}, simulation=simulation))
        while rehearsal.now.mission_s < 50:
            rehearsal.step()
            if rehearsal.now.mission_s == 20:
                rehearsal.order(Clue(150, 150, 60, order_id="seen"))
            if rehearsal.now.mission_s == 40:
                rehearsal.scene.handle = lambda *_: None  # no more frames, so that both flights end with the same
        (shown,) = rehearsal.vehicles["uav1"].cores["planner"].tick(Now(61.0, 61.0))
        assert isinstance(shown, BeliefMap)
        return shown.probability

    whole, restarted = belief([]), belief([{"kind": "kill-node", "node": "planner", "at_s": 45}])
    assert whole.max() > 10 * whole.min()
    assert restarted == pytest.approx(whole, rel=0.05, abs=1e-4)
