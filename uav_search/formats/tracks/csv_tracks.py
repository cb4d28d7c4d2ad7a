"""Tracks in a table with one fix a row."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice

from uav_search.errors import InputError
from uav_search.formats.tracks.track import Fix

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_ROWS = 50

# Patterns for a heading in lower case, without spaces, punctuation or a unit in brackets.
_LATITUDE = r"(gps|location|position|decimal)?(lat|latitude)(deg|degrees|dd)?"
_LONGITUDE = r"(gps|location|position|decimal)?(lon|lng|long|longitude)(deg|degrees|dd)?"
_UNITS_S = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|millisec(ond)?s?": 1e-3,
    "[uµμ]s|usecs?|micros|microsec(ond)?s?": 1e-6,
    "ns|nsecs?|nanos|nanosec(ond)?s?": 1e-9,
    "mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
    "days?": 86_400.0,
}
_TIME = (
    r"(gps|utc|local|unix|elapsed|flight|fly)?(timestamp|datetime|time|(milli)?seconds|millis|epoch|elapsed|t|when|"
    rf"recordedat)(utc|local|boot|unix)?(in)?({'|'.join(_UNITS_S)})?"
)
_DATE = r"(gps|utc|local)?date(utc|local)?"
_TRIP = r"(trip|trajectory|vehicle|device|individual(local)?)(id|identifier|name|no)?|track(id|name|no|fid)"


def csv_fixes(text: str) -> Iterable[tuple[str, list[Fix]]]:
    """Rows that differ in a column such as `trip` or `vehicle_id` belong to different tracks."""
    try:
        return _read(text)
    except csv.Error as error:
        raise InputError(f"is not valid CSV ({error}); export it again") from None


def _read(text: str) -> Iterable[tuple[str, list[Fix]]]:
    header, rows = _find_header(text)
    latitude, longitude = (_only(header, pattern) for pattern in (_LATITUDE, _LONGITUDE))
    dates, times, trips = (_columns(header, pattern) for pattern in (_DATE, _TIME, _TRIP))
    # A column that says what it counts is surer than one that does not.
    times.sort(key=lambda column: _unit_s(header[column]) is None and "date" not in header[column].lower())
    unit_s = _unit_s(header[times[0]]) if times else None
    tracks: dict[str, tuple[str, list[Fix]]] = {}
    for line, row in rows:
        if any(row[len(header) :]):
            raise InputError(f"line {line}: more values than headings; put quotes round a value that has a comma")
        row += [""] * (len(header) - len(row))
        if row == header:
            continue
        time = row[times[0]] if times else ""
        if dates and (not times or re.match(r"\d\d?:", time)):
            time = f"{row[dates[0]]} {time}"
        name = "/".join(row[column] for column in trips)
        # A name that is typed row by row varies, and a row on its own would be dropped as a track that never moves.
        _, fixes = tracks.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), (name, []))
        fixes.append(Fix(line, row[latitude], row[longitude], time, unit_s))
    return tracks.values()


def _find_header(text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    for delimiter in _DELIMITERS:
        rows = _rows(text, delimiter)
        for _, row in islice(rows, _HEADER_WITHIN_ROWS):
            if _columns(row, _LATITUDE) and _columns(row, _LONGITUDE):
                return row, rows
    raise InputError(
        "is not GPX, KML, KMZ or UTF-8 CSV with the headings latitude and longitude; export it as one of those"
    )


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, [value.strip() for value in row]) for row in reader)


def _columns(header: list[str], pattern: str) -> list[int]:
    plain = (re.sub(r"[(\[].*|[\W_]", "", heading.lower()) for heading in header)
    return [column for column, heading in enumerate(plain) if re.fullmatch(pattern, heading)]


def _unit_s(heading: str) -> float | None:
    """From a heading such as `time(millisecond)`, `Time [min]`, `time_boot_ms` or `TimeUS`."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?i)^(\w*?time(?:stamp)?)(?!stamp|s\b)", r"\1 ", heading).lower())
    units = [unit_s for word in words for pattern, unit_s in _UNITS_S.items() if re.fullmatch(pattern, word)]
    return units[0] if len(units) == 1 else None


def _only(header: list[str], pattern: str) -> int:
    first, *others = _columns(header, pattern)
    if others:
        raise InputError(f"has both {header[first]!r} and {header[others[0]]!r}; remove or rename one of the columns")
    return first
