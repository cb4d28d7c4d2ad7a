"""Makes a planner from its name, and checks what it is told."""

import math
from collections.abc import Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from numbers import Integral, Real
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uav_search.errors import InputError, unknown_name
from uav_search.geo.grid import Grid
from uav_search.mission.planner import PlannerSettings
from uav_search.planning.planner import Planner, PlannerOptions

if TYPE_CHECKING:
    from uav_search.planning.paths.planner import PathPlanner

ENTRY_POINT_GROUP = "uav_search.planners"
OBJECTIVES = ("contact", "find")

_BUILT_IN = {
    "adaptive": "adaptive.planner:AdaptivePlanner",
    "c-exp3": "c_exp3:CExp3",
    "expanding-square": "baselines.datum:ExpandingSquare",
    "lawnmower": "baselines.lawnmower:Lawnmower",
    "random": "baselines.random_walk:RandomWalk",
    "sector": "baselines.datum:Sector",
    "sweep-and-hold": "baselines.lawnmower:SweepAndHold",
}
_ON_PATHS = {
    "adaptive": "paths.optimiser:Optimiser",
    "expanding-square": "paths.patterns:ExpandingSquare",
    "sector": "paths.patterns:Sector",
    "survey": "paths.patterns:Survey",
}
PATH_PLANNERS = tuple(_ON_PATHS)


def flies_paths(settings: PlannerSettings) -> bool:
    """Whether a mission's planner answers with paths. Keeping `contact` is done on cells, by those that can."""
    return settings.name in _ON_PATHS and (settings.objective == "find" or settings.name not in _BUILT_IN)


def check_planner(name: str) -> None:
    """Raise `InputError` unless a mission can fly it, on paths or on cells."""
    if name not in (known := sorted({*planner_names(), *_ON_PATHS})):
        raise InputError(unknown_name("planner", name, known))
    if name not in _ON_PATHS:
        load_planner(name)


def load_path_planner(name: str) -> "type[PathPlanner]":
    return EntryPoint(name, f"{__package__}.{_ON_PATHS[name]}", ENTRY_POINT_GROUP).load()


def planner_names() -> list[str]:
    """Of the planners on cells: ours, and those that installed packages offer."""
    return sorted({*_BUILT_IN, *_plug_ins()})


def make_planner(
    name: str,
    grid: Grid,
    *,
    seed: int = PlannerOptions.seed,
    horizon: int = PlannerOptions.horizon,
    objective: Literal["contact", "find"] = PlannerOptions.objective,
    prior: ArrayLike | None = None,
    p_detect: float = PlannerOptions.p_detect,
    p_false_alarm: float = PlannerOptions.p_false_alarm,
    eta: float | None = None,
    hold_slots: int = PlannerOptions.hold_slots,
    slot_s: float = PlannerOptions.slot_s,
    diagonal_slots: float = PlannerOptions.diagonal_slots,
    vehicle: str = "",
    fleet: Sequence[str] = (),
) -> Planner:
    """A new planner. `PlannerOptions` explains the options; `prior` is rows x cols, on any scale."""
    planner_class = load_planner(name)
    if not isinstance(grid, Grid):
        raise InputError(f"grid must be a Grid, such as Grid(rows=6, cols=6), not {grid!r}")
    if objective not in OBJECTIVES:
        raise InputError(unknown_name("objective", objective, OBJECTIVES))
    options = PlannerOptions(
        seed=_whole("seed", seed, least=0),
        horizon=_whole("horizon", horizon, least=1),
        objective=objective,
        prior=None if prior is None else normalised_prior(prior, grid),
        p_detect=_between("p_detect", p_detect, 0, 1),
        p_false_alarm=_between("p_false_alarm", p_false_alarm, 0, 1),
        eta=None if eta is None else _positive("eta", eta),
        hold_slots=_whole("hold_slots", hold_slots, least=0),
        slot_s=_positive("slot_s", slot_s),
        diagonal_slots=_between("diagonal_slots", diagonal_slots, 1, 2),
        vehicle=vehicle,
        fleet=_fleet(vehicle, fleet),
    )
    if options.p_detect <= options.p_false_alarm:
        raise InputError(f"p_detect ({p_detect}) must be above p_false_alarm ({p_false_alarm}), or looks say nothing")
    return planner_class(grid, options)


def load_planner(name: str) -> type[Planner]:
    """The class behind a name. Only its own module is imported."""
    if isinstance(name, str) and name in _BUILT_IN:
        return EntryPoint(name, f"{__package__}.{_BUILT_IN[name]}", ENTRY_POINT_GROUP).load()
    if name not in planner_names():
        raise InputError(unknown_name("planner", name, planner_names()))
    entry = _plug_ins()[name]
    try:
        loaded = entry.load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"planner {name!r} cannot be loaded from {entry.value}: {error}; fix its package") from error
    if not (isinstance(loaded, type) and issubclass(loaded, Planner)):
        raise InputError(f"planner {name!r} points at {entry.value}, which must be a subclass of uav_search.Planner")
    return loaded


def normalised_prior(prior: ArrayLike, grid: Grid) -> NDArray[np.float64]:
    """A copy that is 0 on blocked and masked cells, and sums to 1."""
    try:
        weights = np.ma.filled(np.ma.array(prior, dtype=np.float64, copy=True), 0.0)
    except (TypeError, ValueError) as error:
        raise InputError(f"prior must be a {grid.rows} x {grid.cols} array of numbers: {error}") from error
    if weights.shape != (grid.rows, grid.cols):
        raise InputError(f"prior has shape {weights.shape}; it must be rows x cols, {(grid.rows, grid.cols)}")
    weights[~grid.open_mask] = 0.0
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise InputError("prior has negative, infinite or missing values; use 0 where no target can be")
    if not weights.any():
        raise InputError("prior is 0 on every open cell; give it some weight there, or leave it out")
    weights /= weights.max()  # the sum of huge weights would overflow
    return weights / weights.sum()


@cache
def _plug_ins() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


def _whole(key: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{key} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def _between(key: str, value: object, low: float, high: float) -> float:
    if not (isinstance(value, Real) and low <= float(value) <= high):
        raise InputError(f"{key} must be a number from {low} to {high}, not {value!r}")
    return float(value)


def _positive(key: str, value: object) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"{key} must be a number above 0, not {value!r}")
    return float(value)


def _fleet(vehicle: str, fleet: Sequence[str]) -> tuple[str, ...]:
    if not isinstance(vehicle, str):
        raise InputError(f"vehicle must be a name, such as 'uav1', not {vehicle!r}")
    if not isinstance(fleet, list | tuple) or not all(isinstance(name, str) for name in fleet):
        raise InputError(f"fleet must be a list of names, such as ['uav1', 'uav2'], not {fleet!r}")
    if fleet and (vehicle not in fleet or len(set(fleet)) < len(fleet)):
        raise InputError(f"fleet must name every vehicle once, {vehicle!r} among them, not {list(fleet)}")
    return tuple(fleet)
