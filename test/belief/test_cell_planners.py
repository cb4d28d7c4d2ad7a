import numpy as np
import pytest
from support.sweeping import fly, lanes, mission_with

from uav_search import Clue, Grid, Observation, make_planner
from uav_search.events.core import Level, Now
from uav_search.events.search import Effort, Withdrawal
from uav_search.events.sweeps import SharedSweeps
from uav_search.planning.core import PlannerCore

GRID = Grid(20, 20, cell_size_m=30)
BLOCK = [row * 20 + col for row in range(6, 14) for col in range(6, 14)]
PLANNERS = [("adaptive", "find"), ("adaptive", "contact"), ("lawnmower", "find")]
NOW = Now(1000.0, 1000.0)


@pytest.mark.parametrize(("name", "objective"), PLANNERS)
def test_an_old_clue_counts_the_same_before_or_after_the_looks(name, objective):
    def share_in_block(clue_first):
        planner = make_planner(name, GRID, objective=objective)
        events = [Observation(cell, False) for cell in BLOCK * 3]
        events.insert(0 if clue_first else len(events), Clue(300, 300, 60, age_s=3600))
        for event in events:
            (planner.add_clue if isinstance(event, Clue) else planner.observe)(event)
        return planner.belief().ravel()[BLOCK].sum()

    assert share_in_block(False) == pytest.approx(share_in_block(True), rel=1e-6)
    assert share_in_block(False) == pytest.approx(0.018, abs=0.006)


def test_a_fresh_clue_on_cleared_ground_is_followed():
    planner = make_planner("adaptive", GRID, objective="find")
    for cell in BLOCK * 3:
        planner.observe(Observation(cell, False))
    planner.elapse(60)
    planner.add_clue(Clue(300, 300, 60))
    assert planner.belief().ravel()[BLOCK].sum() > 0.8


@pytest.mark.parametrize(("name", "objective"), PLANNERS)
@pytest.mark.parametrize("speed_mps", [0.0, 0.5])
def test_a_clue_on_the_shore_adds_nothing_to_the_lake(name, objective, speed_mps):
    planner = make_planner(name, GRID, objective=objective, prior=np.tile(np.arange(20) < 10, (20, 1)) * 1.0)
    doubt = planner.belief()[:, 10:].sum()
    planner.add_clue(Clue(300, 300, 100, 60, speed_mps))
    planner.elapse(50)
    assert planner.belief()[:, 10:].sum() <= 0.21 * doubt + 0.01


@pytest.mark.parametrize(("name", "objective"), PLANNERS)
def test_clues_count_the_same_in_any_order_and_a_withdrawal_undoes_one(name, objective):
    first, second, wrong = (Clue(100.0 * index, 300, 50, order_id=str(index)) for index in (1, 3, 5))
    beliefs = []
    for clues in ([first, second], [second, wrong, first]):
        planner = make_planner(name, GRID, objective=objective)
        for clue in clues:
            planner.add_clue(clue)
        planner.withdraw_clue(wrong.order_id)
        beliefs.append(planner.belief())
    np.testing.assert_allclose(*beliefs)


@pytest.mark.parametrize("name", ["adaptive", "c-exp3"])
def test_the_core_takes_earlier_sorties_and_others_effort(name):
    def belief_after(*orders):
        core = PlannerCore(mission_with(planner={"name": name}), "uav1")
        core.recall([SharedSweeps(0.0, tuple(fly(lanes(0, 0, 400, 80)))), *orders], NOW)
        return core.tick(NOW)[0].probability

    effort = Effort("north", (((0.0, 320.0), (400.0, 320.0), (400.0, 400.0), (0.0, 400.0)),), 0.5, order_id="a")
    belief = belief_after(effort)
    assert belief[[0, 9], 0] / belief[5, 0] == pytest.approx([0.2, 0.5], rel=1e-3)
    np.testing.assert_allclose(belief_after(effort, Withdrawal("a")), belief_after(), rtol=1e-5)


def test_a_clue_outside_the_area_is_questioned_and_one_far_outside_refused():
    core = PlannerCore(mission_with(), "uav1")
    taken, warning = core.handle(Clue(1200.0, 200.0, 50.0), NOW)
    assert (taken.accepted, warning.level) == (True, Level.WARN)
    refused, _ = core.handle(Clue(10_400.0, 200.0, 50.0), NOW)
    assert (refused.accepted, "10.0 km from the area" in refused.reason) == (False, True)
