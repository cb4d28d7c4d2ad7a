"""Holds `plan`'s options to the limits of the mission file, and names the option in a refusal."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from msgspec import json
from msgspec.structs import replace

from uav_search.errors import InputError, SettingError
from uav_search.formats.settings_reader import read_settings
from uav_search.mission.base import Settings

S = TypeVar("S", bound=Settings)


def with_values(settings: S, option: str, **values: float | None) -> S:
    """The settings with the values that were given."""
    given = {key: value for key, value in values.items() if value is not None}
    with naming(option):
        read_settings(type(settings), json.decode(json.encode(settings)) | given, Path())
    return replace(settings, **given)


@contextmanager
def naming(source: str) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise InputError(f"{source} {error.problem}") from None
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None
