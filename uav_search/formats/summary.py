"""How the mission is going, and how it went: `summary.json` and the lines in the terminal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from uav_search.events.core import Event
from uav_search.events.fleet import Round, Sensing
from uav_search.events.search import Looks
from uav_search.events.sensing import Sightings
from uav_search.events.simulation import Mishap, MishapKind
from uav_search.events.sweeps import Sweep
from uav_search.events.vehicle import Battery, FlightStatus, Phase, Pose, SlotClosed
from uav_search.mission.mission import Mission


@dataclass
class _Tally:
    status: FlightStatus | None = None
    pose: Pose | None = None
    battery: float | None = None
    sensing: bool = False
    slots: int = 0
    looks: int = 0
    detections: int = 0
    sweeps: int = 0
    sightings: int = 0

    @property
    def counts(self) -> tuple[int, int]:
        """Looks and detections. A vehicle on a path closes no slots, so its sweeps and sightings stand for them."""
        return (self.looks, self.detections) if self.slots else (self.sweeps, self.sightings)

    @property
    def phase(self) -> Phase:
        return self.status.phase if self.status else Phase.CONNECTING


class Summary:
    def __init__(self, mission: Mission, vehicles: Sequence[str]) -> None:
        self._mission = mission
        self._tallies = {name: _Tally() for name in vehicles}
        self._order = {name: index for index, name in enumerate(mission.names)}
        self._rounds = {"CC": 0, "CD": 0, "DC": 0, "DD": 0}
        self._rests = 0
        self._unanswered = 0
        self._mishaps: list[Mishap] = []

    def add(self, vehicle: str, event: Event) -> None:
        if isinstance(event, Mishap):
            self._mishaps.append(event)
        tally = self._tallies.get(vehicle)
        if tally is None:
            return
        match event:
            case Pose():
                tally.pose = event
            case FlightStatus():
                tally.status = event
            case Battery():
                tally.battery = event.remaining
            case Sensing():
                tally.sensing = event.on
            case SlotClosed():
                tally.slots = max(tally.slots, event.slot)
            case Looks():
                tally.looks += len(event.observations)
                tally.detections += sum(look.detected for look in event.observations)
            case Sweep():
                tally.sweeps += 1
            case Sightings():
                tally.sightings += len(event.sightings)
            case Round():
                self._add_round(vehicle, event)

    @property
    def over(self) -> bool:
        return all(tally.phase in (Phase.LANDED, Phase.FAILED) for tally in self._tallies.values())

    @property
    def any_in_hand(self) -> bool:
        """Some vehicle is armed and flown by us."""
        return any(t.status and t.status.armed and t.phase is not Phase.RELEASED for t in self._tallies.values())

    @property
    def succeeded(self) -> bool:
        landed = all(t.phase is Phase.LANDED and t.status and t.status.completed for t in self._tallies.values())
        return landed and self._looked and not self._mishaps

    @property
    def _looked(self) -> bool:
        return any(tally.looks or tally.sweeps for tally in self._tallies.values())

    def as_json(self, finds: int) -> dict[str, Any]:
        wrecks = (MishapKind.CRASH, MishapKind.COLLISION)
        wrecked = {name: each.text for each in self._mishaps[::-1] if each.kind in wrecks for name in each.vehicles}
        vehicles = {
            name: {
                "slots": tally.slots,
                "looks": tally.counts[0],
                "detections": tally.counts[1],
                "landed": tally.phase is Phase.LANDED and name not in wrecked,
                "phase": (Phase.FAILED if name in wrecked else tally.phase).value,
                "reason": wrecked.get(name) or (tally.status.reason if tally.status else "never heard from"),
                "search_s": round(tally.status.search_s, 1) if tally.status else 0.0,
                "battery": None if tally.battery is None else round(tally.battery, 3),
            }
            for name, tally in self._tallies.items()
        }
        return {
            "version": 1,
            "mission": self._mission.name,
            "planner": self._mission.planner.name,
            "seed": self._mission.seed,
            "outcome": "done" if self.succeeded else "failed" if self.over or self._mishaps else "unfinished",
            "vehicles": vehicles,
            "mishaps": [
                {"time_s": round(each.time_s, 1), "kind": each.kind.value, "vehicles": each.vehicles, "text": each.text}
                for each in self._mishaps
            ],
            "rounds": self._rounds,
            "agreed_rests": self._rests,
            "unanswered_rounds": self._unanswered,
            "finds": finds,
        }

    def progress_lines(self) -> list[str]:
        width = max(map(len, self._tallies))
        lines = []
        for name, tally in self._tallies.items():
            line = f"{name:<{width}}  {tally.phase.value:<10}"
            if tally.status:
                line += f"  {tally.status.search_s:4.0f}/{self._mission.duration_s:.0f} s"
            line += f"  slots {tally.slots:<3}  detections {tally.counts[1]:<3}"
            line += f"  sensor {'on ' if tally.sensing else 'off'}"
            if tally.battery is not None:
                line += f"  battery {tally.battery:4.0%}"
            lines.append(f"{line}  {tally.status.reason if tally.status else ''}".rstrip())
        return lines

    def _add_round(self, vehicle: str, played: Round) -> None:
        """Each pair's round counts once, with the move of the earlier-listed vehicle first."""
        first = self._order[vehicle] < self._order.get(played.peer, len(self._order))
        if not first and played.peer in self._tallies:
            return
        if played.rest:
            self._rests += 1
        elif played.other is None:
            self._unanswered += 1
        elif (moves := played.own + played.other if first else played.other + played.own) in self._rounds:
            self._rounds[moves] += 1


def closing_lines(summary: dict[str, Any]) -> list[str]:
    """What `summary.json` says, for a person."""
    lines = [f"Mission {summary['mission']!r}: {summary['outcome']}."]
    lines += [f"  {mishap['text']}" for mishap in summary["mishaps"]]
    if not any(vehicle["looks"] for vehicle in summary["vehicles"].values()):
        lines.append("  No look was made, so no ground was searched.")
    for name, vehicle in summary["vehicles"].items():
        reason = f" ({vehicle['reason']})" if vehicle["reason"] else ""
        counts = f"{vehicle['slots']} slots, {vehicle['looks']} looks, {vehicle['detections']} detections"
        lines.append(f"  {name}: {counts}, {vehicle['phase']}{reason}")
    rounds = ", ".join(f"{moves} {count}" for moves, count in summary["rounds"].items())
    lines.append(
        f"  rounds: {rounds}; {summary['agreed_rests']} agreed rests, {summary['unanswered_rounds']} unanswered"
    )
    lines.append(f"  finds: {summary['finds']}")
    return lines + search_lines(summary)


def search_lines(summary: dict[str, Any]) -> list[str]:
    if not (search := summary.get("search")):
        return []
    outside = f", and {search['outside']:.0%} that it is outside" * (search["outside"] >= 0.005)
    sorties = f"{search['sorties']} sortie{'s' * (search['sorties'] != 1)}"
    lines = [
        f"After {sorties}, {search['looked_at']:.0%} of the area has been looked at. "
        f"The chance is {search['remaining']:.0%} that a target is in it and not yet seen{outside}."
    ]
    for place in summary["next_places"][:3]:
        where = f"{place['grid_reference']} ({place['latitude_deg']:.6f}, {place['longitude_deg']:.6f})"
        lines.append(f"  search next: {where}, with {place['chance']:.1%} in a {place['side_m']} m square")
    return lines
