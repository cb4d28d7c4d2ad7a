"""The adaptive planner's parts, against numbers worked out another way."""

import itertools

import numpy as np
import pytest

from uav_search import Grid
from uav_search.belief import occupancy
from uav_search.belief.cell_filter import CellFilter
from uav_search.planning.adaptive import intercept
from uav_search.planning.adaptive.endgame import endgame
from uav_search.planning.adaptive.greedy import Style, Task, greedy_route
from uav_search.planning.adaptive.local_search import local_search
from uav_search.planning.adaptive.padded_grid import PaddedGrid
from uav_search.planning.baselines.paths import moves_from


def random_task(seed, rows, cols, slots):
    random = np.random.default_rng(seed)
    grid = Grid(rows, cols, random.choice(np.arange(1, rows * cols), rows * cols // 5).tolist())
    padded = PaddedGrid(grid, (1, 2**0.5)[seed % 2])
    gains = padded.lay(random.gamma(0.7, size=(rows, cols)), 0)
    return padded, Task(gains, padded.square(0), slots, slots + 20, kept=(0, 0.15, 0.5)[seed % 3])


def value_of(padded, task, route):
    """Also checks that every move is legal. Looks after the time is up count for nothing."""
    cell, time, value, looks = 0, 0.0, 0.0, []
    for square in route:
        reached = padded.cell(square)
        assert reached in padded.grid.neighbours(cell)
        north, east = np.subtract(divmod(reached, padded.grid.cols), divmod(cell, padded.grid.cols))
        time += padded.diagonal_slots if north and east else 1
        if time <= task.slots:
            value += task.gains[square] * task.kept ** looks.count(square) * (1 - time / task.fade_slots)
        cell, looks = reached, [*looks, square]
    return value


def test_greedy_and_local_search_give_legal_routes_and_their_true_values():
    gains = []
    for seed in range(24):
        padded, task = random_task(seed, 7, 9, 40)
        swept = greedy_route(padded, task, Style(1.0, 0.5, 10, 0.7, seed % 8, seed % 2 == 0))
        improved = local_search(padded, task, swept[1], rounds=10)
        for value, route in (swept, improved):
            assert value == pytest.approx(value_of(padded, task, route))
        gains.append(improved[0] / swept[0])
    assert min(gains) > 1 - 1e-9
    assert np.mean(gains) > 1.02


@pytest.mark.parametrize("seed", range(6))
def test_the_endgame_matches_trying_every_route(seed):
    padded, task = random_task(seed, 3, 4, 4)
    routes = [[0]]
    for _ in range(4):
        routes = [[*route, cell] for route in routes for cell in padded.grid.neighbours(route[-1])]
    best = max(value_of(padded, task, [padded.square(cell) for cell in route[1:]]) for route in routes)
    assert endgame(padded, task)[0] == pytest.approx(best)


def test_ways_round_obstacles_are_shortest():
    padded, task = random_task(4, 12, 9, 99)
    for goal, moves in enumerate(moves_from(padded.grid, 0)):
        assert padded.reaches(0, goal) == (moves >= 0)
        if moves > 0:
            way = padded.way(task.start, padded.square(goal))
            assert value_of(padded, task, way) > 0
            assert (len(way), padded.cell(way[-1])) == (moves, goal)


def test_a_groups_footprint_matches_sampled_members():
    random = np.random.default_rng(0)
    radius, count = occupancy.EXTENTS[occupancy.GROUP]
    centre = 7.8125 + 3.3125j  # the middle of one part of cell (3, 7)
    members = centre + radius * np.sqrt(random.random((9999, count))) * np.exp(
        2j * np.pi * random.random((9999, count))
    )
    cells = itertools.product(range(2, 7), range(5, 10))
    sampled = [((members.imag // 1 == row) & (members.real // 1 == col)).any(axis=1).mean() for row, col in cells]
    rows, table = occupancy.around(*np.array([[centre.real], [centre.imag], [occupancy.GROUP]]), row=4, col=7)
    np.testing.assert_allclose(table[rows[0]], sampled, atol=0.06)


def test_the_field_keeps_its_mass_off_blocked_cells_and_spreads_like_a_random_walk():
    field = CellFilter(Grid(41, 41, blocked={0}), None, "find", 300)
    field.mass[:] = 0
    field.mass[1, 20, 20] = 1
    field.wait(30)
    variance = field.mass[1].sum(axis=0) @ (np.arange(41) - 20) ** 2
    assert variance == pytest.approx(2 * field.motions[1].rate * 30, rel=0.01)
    assert field.mass.sum() == pytest.approx(1)
    assert not field.mass[:, 0, 0].any()


def test_interception_flies_to_where_the_target_will_be():
    grid = Grid(12, 12)
    easts = 2.5 + np.arange(intercept.DEPTH)
    places = np.array([[[east], [8.5]] for east in easts], np.float32)
    path, _ = intercept.best_path(PaddedGrid(grid, 1), 4 * 12 + 8, places, np.zeros(1), p_detect=1)
    assert path[3] == 8 * 12 + 5
