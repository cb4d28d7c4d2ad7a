"""The adaptive planner's parts, against numbers worked out another way."""

import itertools

import numpy as np
import pytest

from uav_search import Grid
from uav_search.belief import occupancy
from uav_search.belief.cell_filter import CellFilter
from uav_search.planning.adaptive import intercept
from uav_search.planning.adaptive.board import Board
from uav_search.planning.adaptive.endgame import endgame
from uav_search.planning.adaptive.polish import polish
from uav_search.planning.adaptive.sweep import Style, Task, sweep
from uav_search.planning.baselines.paths import moves_from


def random_task(seed, rows, cols, slots):
    random = np.random.default_rng(seed)
    grid = Grid(rows, cols, random.choice(np.arange(1, rows * cols), rows * cols // 5).tolist())
    board = Board(grid, (1, 2**0.5)[seed % 2])
    gains = board.lay(random.gamma(0.7, size=(rows, cols)), 0)
    return board, Task(gains, board.square(0), slots, slots + 20, kept=(0, 0.15, 0.5)[seed % 3])


def value_of(board, task, route):
    """Also checks that every move is legal. Looks after the time is up count for nothing."""
    cell, time, value, looks = 0, 0.0, 0.0, []
    for square in route:
        reached = board.cell(square)
        assert reached in board.grid.neighbours(cell)
        north, east = np.subtract(divmod(reached, board.grid.cols), divmod(cell, board.grid.cols))
        time += board.diagonal_slots if north and east else 1
        if time <= task.slots:
            value += task.gains[square] * task.kept ** looks.count(square) * (1 - time / task.fade_slots)
        cell, looks = reached, [*looks, square]
    return value


def test_sweep_and_polish_give_legal_routes_and_their_true_values():
    gains = []
    for seed in range(24):
        board, task = random_task(seed, 7, 9, 40)
        swept = sweep(board, task, Style(1.0, 0.5, 10, 0.7, seed % 8, seed % 2 == 0))
        polished = polish(board, task, swept[1], rounds=10)
        for value, route in (swept, polished):
            assert value == pytest.approx(value_of(board, task, route))
        gains.append(polished[0] / swept[0])
    assert min(gains) > 1 - 1e-9
    assert np.mean(gains) > 1.02


@pytest.mark.parametrize("seed", range(6))
def test_the_endgame_matches_trying_every_route(seed):
    board, task = random_task(seed, 3, 4, 4)
    routes = [[0]]
    for _ in range(4):
        routes = [[*route, cell] for route in routes for cell in board.grid.neighbours(route[-1])]
    best = max(value_of(board, task, [board.square(cell) for cell in route[1:]]) for route in routes)
    assert endgame(board, task)[0] == pytest.approx(best)


def test_ways_round_obstacles_are_shortest():
    board, task = random_task(4, 12, 9, 99)
    for goal, moves in enumerate(moves_from(board.grid, 0)):
        assert board.reaches(0, goal) == (moves >= 0)
        if moves > 0:
            way = board.way(task.start, board.square(goal))
            assert value_of(board, task, way) > 0
            assert (len(way), board.cell(way[-1])) == (moves, goal)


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
    path, _ = intercept.best_path(Board(grid, 1), 4 * 12 + 8, places, np.zeros(1), p_detect=1)
    assert path[3] == 8 * 12 + 5
