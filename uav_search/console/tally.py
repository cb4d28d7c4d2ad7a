"""Each vehicle's time, energy and battery, and the rounds of the game, counted for the debrief."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from uav_search.events.core import Event
from uav_search.events.fleet import Round, Sensing
from uav_search.events.vehicle import Battery, FlightStatus, Phase
from uav_search.mission.mission import Mission

CHART_EVERY_S = 10.0


@dataclass
class _Tally:
    status: FlightStatus | None = None
    sensor_on: bool = False
    counted_to_s: float = 0.0
    airborne_s: float = 0.0
    searching_s: float = 0.0
    sensing_s: float = 0.0  # while searching
    battery: list[tuple[float, float]] = field(default_factory=list)

    def advance(self, at_s: float) -> None:
        elapsed_s, self.counted_to_s = at_s - self.counted_to_s, at_s
        if self.status and self.status.airborne:
            self.airborne_s += elapsed_s
        if self.status and self.status.phase is Phase.SEARCHING:
            self.searching_s += elapsed_s
            self.sensing_s += elapsed_s * self.sensor_on


class FleetTally:
    kinds: frozenset[type[Event]] = frozenset({FlightStatus, Sensing, Battery, Round})

    def __init__(self, mission: Mission) -> None:
        self._mission = mission
        self._tallies = {name: _Tally() for name in mission.names}
        self._rounds: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)

    def add(self, vehicle: str, event: Event, at_s: float) -> None:
        tally = self._tallies.get(vehicle)
        if tally is None:
            return
        match event:
            case FlightStatus():
                tally.advance(at_s)
                tally.status = event
            case Sensing():
                tally.advance(at_s)
                tally.sensor_on = event.on
            case Battery() if 0 <= event.remaining <= 1:
                # The last point moves on until it is far enough from the one before.
                if len(tally.battery) > 1 and tally.battery[-1][0] - tally.battery[-2][0] < CHART_EVERY_S:
                    tally.battery.pop()
                tally.battery.append((at_s, round(event.remaining, 3)))
            case Round() if event.peer in self._tallies:
                self._rounds[vehicle, event.peer].append((round(at_s), _outcome(event)))

    def vehicles(self) -> list[dict[str, Any]]:
        """Those that were heard."""
        return [self._describe(name, tally) for name, tally in self._tallies.items() if tally.status]

    def rounds(self) -> dict[tuple[str, str], list[tuple[int, str]]]:
        """Each pair once, as the earlier-listed vehicle saw it if the record has that side."""
        order = self._mission.index
        pairs = [
            (own, peer) for own, peer in self._rounds if order(own) < order(peer) or (peer, own) not in self._rounds
        ]
        return {pair: self._rounds[pair] for pair in sorted(pairs, key=lambda pair: tuple(map(order, pair)))}

    def _describe(self, name: str, tally: _Tally) -> dict[str, Any]:
        game = self._mission.game
        sensing_w = game.payload_power_w + game.radio_power_w
        return {
            "name": name,
            "strategy": self._mission.strategy(name),
            "airborne_s": tally.airborne_s,
            "searching_s": tally.searching_s,
            "sensing_s": tally.sensing_s,
            "battery": tally.battery,
            "flight_wh": game.flight_power_w * tally.airborne_s / 3600,
            "sensing_wh": sensing_w * tally.sensing_s / 3600,
            "saved_wh": sensing_w * (tally.searching_s - tally.sensing_s) / 3600,
        }


def _outcome(played: Round) -> str:
    if played.rest:
        return "rest"
    moves = played.own + (played.other or "")
    return moves if moves in ("CC", "CD", "DC", "DD") else "unknown"
