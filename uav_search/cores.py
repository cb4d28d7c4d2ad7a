"""The four cores by name. Each is imported only where it runs, which keeps the nodes small."""

from importlib import import_module
from typing import Any

from uav_search.events.core import Core
from uav_search.mission.mission import Mission

_CLASSES = {
    "perception": ("perception.core", "Perception"),
    "planner": ("planning.core", "PlannerCore"),
    "negotiator": ("cooperation.negotiator", "Negotiator"),
    "flight": ("flight.core", "Flight"),
}
NODES = tuple(_CLASSES)
# Flight starts afresh after a battery swap.
LEARNING_NODES = ("perception", "planner", "negotiator")


def make_core(node: str, mission: Mission, vehicle: str, **options: Any) -> Core:
    module, name = _CLASSES[node]
    if node == "planner" and import_module("uav_search.planning.registry").flies_paths(mission.planner):
        module, name = "planning.paths.core", "PathPlannerCore"
    return getattr(import_module(f"uav_search.{module}"), name)(mission, vehicle, **options)
