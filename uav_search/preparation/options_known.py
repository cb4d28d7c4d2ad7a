"""Reads what the team knows of the target from `plan`'s options: a position, a lost person, or something adrift."""

import math
import re
from argparse import Namespace
from itertools import pairwise

from msgspec.structs import replace

from uav_search.belief.clues import DRIFT_ERROR_SHARE
from uav_search.belief.leeway_objects import OBJECTS
from uav_search.belief.lost_person import ADULT_MPS, LOG_KM, TOP_SPEEDS_MPS, LostPerson, published_rings_m
from uav_search.errors import InputError, unknown_name
from uav_search.formats.areas.features import Marker
from uav_search.mission.area import Place
from uav_search.mission.prior import LastKnown, Leeway, Subject
from uav_search.preparation.checked import naming, with_values
from uav_search.preparation.request import Missing
from uav_search.preparation.sea import forecast_clue
from uav_search.preparation.team_map import TeamMap

DEFAULT_COUNTRY = "temperate-flat"
LEAST_CURRENT_ERROR_MPS = 0.05  # assumed: nobody knows a current better than to a tenth of a knot
OLDEST_CHILD = 15

# What each kind of knowledge is given by, and the other options that it takes.
_TAKES = {
    "forecast": ("age",),
    "subject": ("last_known", "age", "target_speed", "country", "rings", "prior", "weight"),
    "object": ("last_known", "age", "radius", "drift", "drift_error", "wind", "leeway", "shore"),
    "last_known": ("age", "radius", "target_speed", "drift", "drift_error", "shore", "prior", "weight"),
}
_OBJECT_ALIASES = {"person-in-water": "person", "person-in-the-water": "person", "piw": "person", "raft": "life-raft"}


def read_known(options: Namespace, team_map: TeamMap, notes: list[str]) -> tuple[LastKnown | None, Missing | None]:
    kind = _kind(options)
    if kind is None:
        return None, None
    if kind == "forecast":
        return forecast_clue(options.forecast, options.age, notes), None
    if not options.last_known:
        raise InputError(f"{_flag(kind)} needs the place where the target was last known; give --last-known too")
    with naming("--last-known"):
        marker = team_map.locate(options.last_known)
    if kind == "subject":
        return None, _missing(options, marker, notes)
    known = LastKnown(place=Place(latitude_deg=marker.latitude_deg, longitude_deg=marker.longitude_deg))
    known = with_values(with_values(known, "--radius", radius_m=options.radius), "--age", age_s=options.age)
    known = with_values(known, "--target-speed", speed_mps=options.target_speed)
    known = with_values(known, "--drift-error", drift_error_mps=options.drift_error)
    if options.drift:
        east_mps, north_mps = _velocity_mps(*options.drift)
        known = with_values(known, "--drift", drift_east_mps=east_mps, drift_north_mps=north_mps)
    return _adrift(options, known, notes) if kind == "object" else known, None


def _kind(options: Namespace) -> str | None:
    """Refuses an option that would have no effect."""
    names = dict.fromkeys(name for kind, takes in _TAKES.items() for name in (kind, *takes))
    given = [name for name in names if getattr(options, name) not in (None, [])]
    kind = next((kind for kind in _TAKES if kind in given), None)
    for name in given:
        if name == kind or name in (_TAKES[kind] if kind else ("prior", "weight")):
            continue
        homes = [_flag(other) for other, takes in reversed(_TAKES.items()) if name in takes]
        if kind is None or (kind == "last_known" and homes):
            raise InputError(f"{_flag(name)} describes the target; give {' or '.join(homes)} too")
        raise InputError(f"{_flag(name)} does not go with {_flag(kind)}; leave one of them out")
    return kind


def _missing(options: Namespace, marker: Marker, notes: list[str]) -> Missing:
    kind = _subject_kind(options.subject)
    if options.rings:
        if not all(near < far for near, far in pairwise([0, *options.rings, 1e6])):
            raise InputError("--rings: give the 25, 50, 75 and 95% distances, each greater than the one before")
        if options.country:
            raise InputError("--country chooses among the published distances; leave it out, or leave out --rings")
        name, rings_m = kind, tuple(options.rings)
    elif kind in LOG_KM:
        country = options.country or DEFAULT_COUNTRY
        name, rings_m = f"{kind} in {country} country", published_rings_m(kind, country)
        notes += [f"The country is taken as {country}; see --country."] * (not options.country)
    else:
        raise InputError(f"--subject: {unknown_name('subject', kind, LOG_KM)}; for any other, give its --rings too")
    if not options.age:
        notes.append("With no --age, the subject is taken to have gone as far as they will, and to have stopped.")
    if options.target_speed is not None and options.target_speed <= 0:
        raise InputError("--target-speed: give the subject's top speed, above 0")
    person = LostPerson(rings_m, options.target_speed or TOP_SPEEDS_MPS.get(kind, ADULT_MPS), options.age or math.inf)
    near, median, far, farthest = (float(max(round(ring_m), 1)) for ring_m in person.rings_m)
    subject = Subject(
        name=name[:200],
        place=Place(latitude_deg=marker.latitude_deg, longitude_deg=marker.longitude_deg),
        rings_m=(near, median, far, farthest),
        walking=round(person.walking, 3),
    )
    return Missing(with_values(subject, "--target-speed", speed_mps=person.speed_mps), person)


def _subject_kind(text: str) -> str:
    """A child is known by age, as in `child 8`."""
    kind = _slug(text)
    if age := re.fullmatch(r"child-?(\d\d?)", kind):
        last = max(-(-int(age[1]) // 3) * 3, 3)
        return "hiker" if last > OLDEST_CHILD else f"child-{last - 2}-{last}"
    return kind


def _adrift(options: Namespace, known: LastKnown, notes: list[str]) -> LastKnown:
    name = _OBJECT_ALIASES.get(_slug(options.object), _slug(options.object))
    if not options.leeway and name not in OBJECTS:
        raise InputError(f"--object: {unknown_name('object', name, OBJECTS)}; for any other, give its --leeway too")
    if not options.wind:
        raise InputError("--object drifts with the wind; give --wind SPEED FROM_DEG, or --wind 0 0 for a calm")
    numbers = options.leeway or [number for regression in OBJECTS[name] for number in regression]
    east_mps, north_mps = _velocity_mps(options.wind[0], options.wind[1] + 180)
    downwind, right, left = (tuple(numbers[first : first + 3]) for first in (0, 3, 6))
    leeway = Leeway(name=name[:200], wind_east_mps=0, wind_north_mps=0, downwind=downwind, right=right, left=left)
    leeway = with_values(with_values(leeway, "--leeway"), "--wind", wind_east_mps=east_mps, wind_north_mps=north_mps)
    if not options.drift:
        notes.append("The water is taken as still; see --current.")
    if options.age is None:
        notes.append("The search is taken to start at the moment of the datum; see --age.")
    current_mps = math.hypot(known.drift_east_mps, known.drift_north_mps)
    error_mps = round(max(DRIFT_ERROR_SHARE * current_mps, LEAST_CURRENT_ERROR_MPS), 4)
    return replace(
        known, leeway=leeway, drift_error_mps=error_mps if options.drift_error is None else options.drift_error
    )


def _velocity_mps(speed_mps: float, towards_deg: float) -> tuple[float, float]:
    towards_rad = math.radians(towards_deg)
    return round(speed_mps * math.sin(towards_rad), 4) + 0.0, round(speed_mps * math.cos(towards_rad), 4) + 0.0


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", text.lower()))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
