"""How a search ended, in words: found or not, where, how sure, what to do next, and how the flights went."""

import math
from collections import defaultdict
from collections.abc import Collection

from msgspec import Struct

from uav_search.console.assessment import Place
from uav_search.console.finds import ListedFind
from uav_search.console.heat import chance
from uav_search.console.picture import Picture
from uav_search.events.core import Level
from uav_search.events.vehicle import FlightStatus, Phase
from uav_search.mission.mission import Mission

EARLY_SHARE = 0.5  # of the search that was planned and that a full battery allows
NAMED_FINDS = 3
NAMED_ERRORS = 5


class Remark(Struct):
    level: Level
    text: str


class Outcome(Struct):
    kind: str  # "found", "possible", "none" or "unsearched"
    headline: str
    details: list[str]
    flights: list[Remark]  # the worst first


def describe_outcome(mission: Mission, picture: Picture, recorded: Collection[str], sorties: int) -> Outcome:
    """`recorded` are the vehicles that should have been heard."""
    finds = [find for find in picture.finds.ranked if find.counts]
    confirmed = sum(find.standing == "confirmed" for find in finds)
    totals = picture.totals
    details = [_where(find, picture.finds.links(find)) for find in finds[:NAMED_FINDS]]
    if len(finds) > NAMED_FINDS:
        details.append(f"And {len(finds) - NAMED_FINDS} more, listed with the finds.")
    if confirmed:
        more = f", and {len(finds) - confirmed} more to check" * (len(finds) > confirmed)
        kind, headline = "found", f"Found: {plural(confirmed, 'confirmed find')}{more}"
    elif finds:
        kind, headline = "possible", f"{plural(len(finds), 'possible find')}, not yet confirmed"
    elif totals.looked_at:
        kind, headline = "none", "Nothing found"
    else:
        kind, headline = "unsearched", "Nothing was searched"
    if totals.looked_at:
        outside = f", and {percent(totals.outside)} that it is outside the area" * (totals.outside >= 0.005)
        details.append(
            f"{f'In {sorties} sorties, ' * (sorties > 1)}{percent(totals.looked_at)} of the area has been in view. "
            f"The chance is {percent(totals.remaining)} that a target is in the area and has not been seen{outside}."
        )
    if places := picture.advice.places:
        when = (
            "If anyone else is missing, search"
            if confirmed
            else "Check what was found, then search"
            if finds
            else "Search"
        )
        details.append(f"{when} next at {_place(places[0])}.")
    return Outcome(kind, headline, details, _flights(mission, picture, recorded))


def percent(share: float) -> str:
    """Rounding claims neither all nor nothing."""
    if 0 < share < 0.005 or 0.995 <= share < 0.9999:
        return "under 1%" if share < 0.5 else "over 99%"
    return f"{share:.0%}"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def duration(span_s: float) -> str:
    minutes, seconds = divmod(max(0, round(span_s)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def _in_words(span_s: float) -> str:
    return f"{span_s:.0f} s" if span_s < 120 else f"{span_s / 60:.0f} min"


def _where(find: ListedFind, links: list[ListedFind]) -> str:
    sure = "confirmed by the operator" if find.standing == "confirmed" else f"{find.confidence:.0%} sure"
    return (
        f"Find {find.number}, {sure}: within {math.ceil(find.error_radius_m)} m of {find.reference} "
        f"({find.wgs84[0]:.6f}, {find.wgs84[1]:.6f}){', and moving when last seen' * find.moving}."
        + "".join(f" It may be the same person as {other.name}." for other in links if other.counts)
    )


def _place(place: Place) -> str:
    within = f", in {place.segment}" * bool(place.segment)
    return f"{place.reference}{within}: the {place.side_m:g} m square round it holds {chance(place.chance)}"


def _flights(mission: Mission, picture: Picture, recorded: Collection[str]) -> list[Remark]:
    endings: dict[tuple[Level, str], list[str]] = defaultdict(list)
    for name in mission.names:
        ending = _ending(mission, picture.flights.get(name))
        endings[ending if name in recorded else (Level.OK, "not in this record")].append(name)
    errors = (f"{line.vehicle}: {line.text}".removeprefix(": ") for line in picture.log if line.level is Level.ERROR)
    remarks = [Remark(Level.ERROR, text) for text in list(dict.fromkeys([*picture.mishaps, *errors]))[:NAMED_ERRORS]]
    remarks += [Remark(level, f"{', '.join(names)} {text}") for (level, text), names in endings.items()]
    if warnings := {(line.vehicle, line.text) for line in picture.log if line.is_fault and line.level is Level.WARN}:
        remarks.append(Remark(Level.WARN, f"{plural(len(warnings), 'warning')} along the way"))
    return sorted(remarks, key=lambda remark: -remark.level)


def _ending(mission: Mission, status: FlightStatus | None) -> tuple[Level, str]:
    if status is None:
        return Level.ERROR, "never heard"
    why, searched = f": {status.reason}" * bool(status.reason), _in_words(status.search_s)
    if status.phase in (Phase.CONNECTING, Phase.WAITING) and not status.airborne:
        return Level.WARN, f"never took off{why}"
    if status.phase is Phase.FAILED:
        return Level.ERROR, f"failed{f' after {searched} of search' * bool(status.search_s)}{why}"
    if status.phase is not Phase.LANDED:
        return Level.ERROR, f"not known to have landed; last heard {status.phase.value}{why}"
    if not status.completed:
        return Level.ERROR, f"on the ground, cut short after {searched} of search{why}"
    flight = mission.flight
    if status.search_s < EARLY_SHARE * min(mission.duration_s, flight.endurance_s * (1 - flight.battery_reserve)):
        return Level.WARN, f"landed early, after {searched} of the {_in_words(mission.duration_s)} planned{why}"
    return Level.OK, f"landed after {searched} of search{why}"
