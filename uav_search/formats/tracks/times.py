"""The times of a track's fixes, however the logger or spreadsheet wrote them."""

import math
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timezone

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from uav_search.errors import InputError

_NUMBER = re.compile(r"\d+([.,]\d*)?")
_GROUPED = re.compile(r"0|[1-9]\d{0,2}(?:([,.'\s])\d{3}(?:\1\d{3})*)?")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2\d+")
_COMPACT = re.compile(r"(19|20)\d{12}")  # 20260126155702
NO_VALUE = {"", "-", "na", "n/a", "nan", "null", "none"}
_SOME_DAY = datetime(2000, 1, 1)
_DAY_S = 86_400
_SPREADSHEET_DAYS_TO_1970 = 25_569
_LATEST_UNIX_S = 1e11  # larger numbers count thousandths of a second, or less
_ADVICE = "write times as 2026-01-26 15:57:02, or in seconds"


def read_times(texts: Sequence[tuple[int, str]], unit_s: float | None = None) -> NDArray[np.float64]:
    """Seconds from any zero for each (line, text); NaN where there is no time. Bare numbers count `unit_s`."""
    texts = _ungrouped(texts, unit_s)
    dates = [date for _, text in texts if (date := _DAY_AND_MONTH.match(text))]
    month_first = any(int(date[3]) > 12 for date in dates)
    times_s = np.array([_seconds(line, text, not month_first, unit_s) for line, text in texts])
    timed = np.flatnonzero(~np.isnan(times_s))
    if len(timed) < 2:
        return times_s
    line, text = texts[timed[0]]
    if _TIME_OF_DAY.match(text):
        times_s[timed] = np.unwrap(times_s[timed], period=_DAY_S)
    elif not unit_s and _NUMBER.fullmatch(text) and _are_spreadsheet_days(times_s[timed]):
        times_s = (times_s - _SPREADSHEET_DAYS_TO_1970) * _DAY_S
    elif dates and not month_first and all(int(date[1]) <= 12 and date[2] != "." for date in dates):
        # Only the gaps between fixes matter, so within one day the order of day and month does not.
        several_days = len({date[0] for date in dates}) > 1
        if several_days:
            raise InputError(f"line {line}: in dates like {text!r} either the day or the month may be first; {_ADVICE}")
    return times_s


def _ungrouped(texts: Sequence[tuple[int, str]], unit_s: float | None) -> Sequence[tuple[int, str]]:
    """Without a spreadsheet's thousands separators. `1,500` is a decimal unless the column makes no sense so."""
    numbers = [text for _, text in texts if text.lower() not in NO_VALUE]
    if not all(map(_GROUPED.fullmatch, numbers)):
        return texts
    if all(map(_NUMBER.fullmatch, numbers)) and not (unit_s and unit_s < 1):
        decimals = np.diff([float(number.replace(",", ".")) for number in numbers])
        wholes = np.diff([float(re.sub(r"\D", "", number)) for number in numbers])
        if (decimals >= 0).all() or not (wholes >= 0).all():
            return texts
    return [(line, re.sub(r"\D", "", text)) for line, text in texts]


def _are_spreadsheet_days(numbers: NDArray[np.float64]) -> bool:
    """Days since 1900, for the years 1982 to 2064. Read as seconds, they would be over a hundred fixes a second."""
    return bool(numbers.min() > 30_000 and numbers.max() < 60_000 and 0 < np.ptp(numbers) / len(numbers) < 0.005)


def _seconds(line: int, text: str, day_first: bool, unit_s: float | None) -> float:
    if text.lower() in NO_VALUE:
        return math.nan
    try:
        if _NUMBER.fullmatch(text) and (unit_s or not _COMPACT.fullmatch(text)):
            seconds = float(text.replace(",", ".")) * (unit_s or 1)
            return seconds / 1000 ** max(0, math.ceil(math.log(max(seconds, 1) / _LATEST_UNIX_S, 1000)))
        moment = _moment(text, day_first)
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    except (ValueError, ArithmeticError):
        raise InputError(f"line {line}: {text[:40]!r} is not a time; {_ADVICE}") from None


def _moment(text: str, day_first: bool) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)  # a hundred times as fast as the general parser
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", parser.UnknownTimezoneWarning)
        return parser.parse(text[:80], default=_SOME_DAY, dayfirst=day_first and not text[:4].isdigit())
