"""The whole mission, and the rules between its sections."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Annotated, Literal

from msgspec import Meta

from uav_search.errors import InputError, SettingError, unknown_name
from uav_search.geo.coordinates import GridSystem
from uav_search.mission.area import AreaSettings
from uav_search.mission.base import Positive, Settings, blaming_key
from uav_search.mission.flight import FlightSettings
from uav_search.mission.game import GameSettings
from uav_search.mission.planner import PlannerSettings
from uav_search.mission.prior import PriorSettings
from uav_search.mission.sensor import SensorSettings
from uav_search.mission.simulation import SimulationSettings
from uav_search.mission.site import Site
from uav_search.mission.vehicle import VehicleSettings

MAX_VEHICLES = 8
FIRST_OFFBOARD_PORT = 14540
RESERVED_NAMES = ("fleet", "ground", "sim")


class Mission(Settings, frozen=True, kw_only=True, dict=True):
    version: Literal[1, 2] = 2  # version 2 only added keys, so a version 1 file is read as it is
    name: Annotated[str, Meta(max_length=200)] = "search"
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 1
    duration_s: Positive = 900.0  # of search, in mission time; the battery may end it sooner
    coordinates: GridSystem = "mgrs"  # of the grid references that the team is shown
    area: AreaSettings = AreaSettings()
    vehicles: Annotated[tuple[VehicleSettings, ...], Meta(min_length=1, max_length=MAX_VEHICLES)] = (
        VehicleSettings(name="uav1"),
        VehicleSettings(name="uav2"),
    )
    flight: FlightSettings = FlightSettings()
    planner: PlannerSettings = PlannerSettings()
    prior: PriorSettings = PriorSettings()
    game: GameSettings = GameSettings()
    sensor: SensorSettings = SensorSettings()
    simulation: SimulationSettings = SimulationSettings()

    def __post_init__(self) -> None:
        _require_distinct("name", self.names)
        _require_distinct("system_id", [self.system_id(name) for name in self.names])
        for index, name in enumerate(self.names):
            if name in RESERVED_NAMES:
                raise SettingError(f"vehicles[{index}].name", f"{name!r} is reserved; choose another name")
        for index, fault in enumerate(self.simulation.faults):
            with blaming_key(f"simulation.faults[{index}].vehicle"):
                self.select(fault.vehicle)
        for index, partition in enumerate(self.simulation.radio.partitions):
            with blaming_key(f"simulation.radio.partitions[{index}].vehicles"):
                self.select(*partition.vehicles)

    @property
    def names(self) -> list[str]:
        return [vehicle.name for vehicle in self.vehicles]

    @cached_property
    def site(self) -> Site:
        return Site(self.area, self.vehicles, self.flight, self.prior)

    @property
    def slot_s(self) -> float:
        """The time to cross one cell at cruise speed, which is also how long "stay" lasts."""
        return self.area.cell_size_m / self.flight.speed_mps

    def select(self, *names: str | None) -> list[str]:
        """Those vehicles once each, or the whole fleet if none is named. Raises `InputError` for a stranger."""
        named = [name for name in dict.fromkeys(names) if name is not None]
        for name in named:
            if name not in self.names:
                raise InputError(unknown_name("vehicle", name, self.names))
        return named or self.names

    def index(self, name: str) -> int:
        """The vehicle's place in the list, which is also its PX4 instance in simulation."""
        return self.names.index(name)

    def vehicle(self, name: str) -> VehicleSettings:
        return self.vehicles[self.index(name)]

    def system_id(self, name: str) -> int:
        return self.vehicle(name).system_id or self.index(name) + 1

    def strategy(self, name: str) -> str:
        return self.vehicle(name).strategy or self.game.strategy

    def address(self, name: str) -> str:
        return self.vehicle(name).address or self.simulator_address(name)

    def simulator_address(self, name: str) -> str:
        return f"udpin:127.0.0.1:{FIRST_OFFBOARD_PORT + self.index(name)}"


def _require_distinct(key: str, values: Sequence[Hashable]) -> None:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise SettingError(f"vehicles[{index}].{key}", f"{value!r} is used twice; give each vehicle its own")
