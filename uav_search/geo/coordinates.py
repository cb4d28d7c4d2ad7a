"""Positions as people read and type them."""

import re
import unicodedata
import warnings
from functools import cache
from typing import TYPE_CHECKING, Literal

from uav_search.errors import InputError

if TYPE_CHECKING:
    from pyproj import Proj

GridSystem = Literal["mgrs", "utm"]

EXAMPLES = "write it like 46.6312, 10.5521 or 46°37.87'N 10°33.13'E or 32T PS 18807 65351 or 32T 618807E 5165351N"
MAX_LENGTH = 200

_MGRS = re.compile(r"(\d{1,2} ?[C-HJ-NP-X]|[ABYZ]) ?([A-HJ-NP-Z]{2}) ?(\d+)(?:[ ,-]+(\d+))?")
_METRES = r"(?:(?P<{0}_first>[EN])[ :=]*)?(?P<{0}>\d{{5,8}}(?:\.\d+)?) ?(?:M ?)?(?P<{0}_last>(?({0}_first)|[EN]?))"
_UTM = re.compile(
    r"(?:(?:WGS ?84|UTM|ZONE|Z)[ :,/]*)*(?P<zone>\d\d?) ?(?P<band>[C-HJ-NP-X]|NORTH|SOUTH)[ ,;:/]*"
    rf"{_METRES.format('a')}(?:[ ,;/]+|(?<=[EN])){_METRES.format('b')}(?:[ ,(]+(?:WGS ?84|UTM)\)?)*"
)
_UTM_UNZONED = re.compile(r"(\d\d? )?\d{6,7}(\.\d+)? ?M? ?E?[ ,;/]+\d{6,7}(\.\d+)? ?M? ?N?")
_BANDS = "CDEFGHJKLMNPQRSTUVWX"  # 8 degrees each, from 80 south; the last reaches 84 north
_NUMBER = r"[-+]?\d+(?:\.\d+)?"
_LABEL = re.compile(r"\b(LAT(?:ITUDE)?|LON(?:G|GITUDE)?|LNG)(?![A-Z])\.?")
_UNITS = re.compile(r"(?<![A-Z])(?:DEG(?:REES?)?|MIN(?:UTES?)?|SEC(?:ONDS?)?)(?![A-Z])|[°'\"`:=()\[\]]")
# Phones and word processors swap in look-alikes: ordinal, ring, accent, primes, curly quotes, minus and dash.
_PLAIN = str.maketrans("\xba\u02da\xb4\u2032\u2018\u2019\u2033\u201c\u201d\u2212\u2013", "°°''''\"\"\"--")


def grid_reference(latitude_deg: float, longitude_deg: float, system: GridSystem) -> str:
    """A position as the team reads it out. `system` is the mission's `coordinates`."""
    reference = to_mgrs(latitude_deg, longitude_deg)
    zone = reference.split()[0]  # MGRS knows the odd zones of Norway and Svalbard
    if system == "mgrs" or not zone[0].isdigit():  # UTM stops short of the poles
        return reference
    easting_m, northing_m = _utm(int(zone[:-1]), zone[-1] < "N")(longitude_deg, latitude_deg)
    return f"{zone} {easting_m:.0f}E {max(northing_m, 0):07.0f}N"


def to_mgrs(latitude_deg: float, longitude_deg: float) -> str:
    """To the metre, spaced for reading aloud: `32T MT 65710 49467`."""
    from mgrs import MGRS

    # Unrounded, a point a hair south of the equator gets the square north of it.
    text = MGRS().toMGRS(round(latitude_deg, 7), longitude_deg).strip()
    return f"{text[:-12]} {text[-12:-10]} {text[-10:-5]} {text[-5:]}"


def parse_position(text: str) -> tuple[float, float]:
    """Latitude and longitude in degrees, from decimal degrees, degrees and minutes (and seconds), MGRS or UTM.

    Latitude comes first unless hemisphere letters or labels say otherwise.
    """
    try:
        if len(text) > MAX_LENGTH:
            raise ValueError("it is too long")
        plain = " ".join(unicodedata.normalize("NFKC", text.translate(_PLAIN)).upper().split())
        if utm := _UTM.fullmatch(plain):
            return _from_utm(utm)
        if _UTM_UNZONED.fullmatch(plain):
            raise ValueError("a UTM position needs its zone and the zone's letter in front")
        reference = _MGRS.fullmatch(plain)
        return _from_mgrs(*reference.groups("")) if reference else _from_angles(plain)
    except ValueError as error:
        raise InputError(f"cannot read the position {text[:MAX_LENGTH]!r}: {error}; {EXAMPLES}") from None


@cache
def _utm(zone: int, south: bool) -> "Proj":
    from pyproj import Proj

    return Proj(proj="utm", zone=zone, south=south, ellps="WGS84")


def _from_utm(parts: re.Match[str]) -> tuple[float, float]:
    """The letter is a latitude band, but many write N and S for the hemispheres. S is a band if the northing fits."""
    zone, band = int(parts["zone"]), parts["band"]
    axes = "".join(parts[f"{number}_first"] or parts[f"{number}_last"] or "?" for number in "ab")
    easting_m, northing_m = (float(parts[number]) for number in ("ba" if axes in ("NE", "N?", "?E") else "ab"))
    if axes in ("EE", "NN") or not (1 <= zone <= 60 and 1e5 <= easting_m <= 9e5 and northing_m <= 1e7):
        raise ValueError("UTM is a zone from 1 to 60, an easting of six digits and then a northing of up to seven")
    north, south = (_utm(zone, is_south)(easting_m, northing_m, inverse=True)[::-1] for is_south in (False, True))
    is_south = band < "N" or band == "SOUTH" or (band == "S" and not _in_band(north[0], band))
    position = south if is_south else north
    if not -80.1 <= position[0] <= 84.1 or (
        band not in ("N", "S", "NORTH", "SOUTH") and not _in_band(position[0], band)
    ):
        raise ValueError(f"zone {zone}{band} has no northing {northing_m:.0f}")
    return position


def _in_band(latitude_deg: float, band: str) -> bool:
    return abs(min(latitude_deg, 80) - (8 * _BANDS.index(band) - 76)) <= 4.1


def _from_mgrs(zone: str, square: str, easting: str, northing: str) -> tuple[float, float]:
    """The middle of the square that the reference names, since its digits are cut off and not rounded."""
    from mgrs import MGRS
    from mgrs.core import MGRSError

    if not northing:
        easting, northing = easting[: len(easting) // 2], easting[len(easting) // 2 :]
    if len(easting) != len(northing) or len(easting) > 5:
        raise ValueError("an MGRS easting and northing have the same number of digits, five at most")
    digits = "".join((part + "50000")[:5] for part in (easting, northing))
    wrong = ValueError(f"zone {zone} has no such place in square {square}")
    with warnings.catch_warnings():
        # The library only warns of a place outside the latitude band, and also for squares that straddle its edge.
        warnings.simplefilter("ignore")
        try:
            latitude_deg, longitude_deg = MGRS().toLatLon(zone.replace(" ", "") + square + digits)
        except MGRSError:
            raise wrong from None
    if zone[-1] in _BANDS and not _in_band(latitude_deg, zone[-1]):
        raise wrong
    return latitude_deg, longitude_deg


def _from_angles(text: str) -> tuple[float, float]:
    labels = [label[:2] == "LA" for label in _LABEL.findall(text)]
    text = _LABEL.sub(" ; ", text)
    # With no point anywhere, commas between digits are decimal commas, if there are two of them.
    if "." not in text and len(re.findall(r"\d,\d", text)) == 2:
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    is_marked = bool(re.search("[°NSEW]", text))
    text = _UNITS.sub(" ", re.sub(rf"({_NUMBER}) ?(?:°|DEG(?:REES?)?)", r" ; \1 ", text))
    # Mariners write 46-37.87N.
    text = re.sub(r"(?<=\d)-(?=\d)", " ", text) if re.search("[NSEW]", text) else text
    tokens = re.findall(rf"{_NUMBER}|[A-Z]+|\S", text)
    for token in tokens:
        if not re.fullmatch(rf"{_NUMBER}|[NSEW,;/]|NORTH|SOUTH|EAST|WEST", token):
            raise ValueError(f"{token!r} has no place in it")
    letters = [token[0] for token in tokens if token.isalpha()]
    if letters and sorted(letter in "NS" for letter in letters) != [False, True]:
        raise ValueError("it needs one of N and S and one of E and W, or no letters")
    halves = _halves(tokens, is_marked)
    angles = [_angle(numbers, letter) for numbers, letter in zip(halves, letters or ["", ""], strict=True)]
    longitude_first = letters[0] in "EW" if letters else labels[:1] == [False]
    latitude_deg, longitude_deg = angles[::-1] if longitude_first else angles
    if abs(latitude_deg) > 90:
        raise ValueError(f"latitude {latitude_deg:g} is beyond 90 (latitude comes first)")
    if abs(longitude_deg) > 180:
        raise ValueError(f"longitude {longitude_deg:g} is beyond 180")
    return latitude_deg, longitude_deg


def _halves(tokens: list[str], is_marked: bool) -> list[list[str]]:
    """The numbers of the two angles, split at a degree sign, letter or separator, or else down the middle."""
    marked = " ".join(token if token[-1].isdigit() else ";" for token in tokens)
    groups = [group.split() for group in marked.split(";") if group.strip()]
    if len(groups) == 1 and len(groups[0]) % 2 == 0 and not is_marked:
        middle = len(groups[0]) // 2
        groups = [groups[0][:middle], groups[0][middle:]]
    if len(groups) != 2 or max(map(len, groups)) > 3:
        raise ValueError("it needs one latitude and one longitude")
    if len(groups[0]) != len(groups[1]) and not is_marked:
        raise ValueError("it is not clear where the latitude ends")
    return groups


def _angle(numbers: list[str], letter: str) -> float:
    degrees, *parts = numbers
    if any("." in number for number in numbers[:-1]):
        raise ValueError("only the last number of an angle can have decimals")
    if any(not part[0].isdigit() or float(part) >= 60 for part in parts):
        raise ValueError("minutes and seconds run from 0 to below 60")
    if letter and degrees[0] == "-" and letter in "NE":
        raise ValueError(f"the minus sign contradicts {letter}")
    size = sum(abs(float(number)) / 60**place for place, number in enumerate(numbers))
    return -size if degrees[0] == "-" or letter in ("S", "W") else size
