"""Turns parsed YAML into settings. msgspec checks the values; this names the key and the fix."""

import math
from enum import Enum
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec

from uav_search.errors import SettingError, unknown_name
from uav_search.formats.strict_yaml import Number
from uav_search.geo.coordinates import parse_position
from uav_search.mission.area import Place
from uav_search.mission.base import FilePath, Settings, blaming_key

S = TypeVar("S", bound=Settings)
_NOUNS = {float: "a number", int: "a whole number", str: "text", bool: "true or false", tuple: "a list"}
_BOUNDS = {"gt": "above", "ge": "at least", "le": "at most", "lt": "below"}
_SWITCHES = {"true": True, "yes": True, "y": True, "on": True, "false": False, "no": False, "n": False, "off": False}
_fields = cache(msgspec.structs.fields)


def read_settings(kind: type[S], value: object, folder: Path, key: str = "") -> S:
    """`folder` is where relative paths start, and `key` is this section's place in the file."""
    fields = {field.encode_name: field for field in _fields(kind)}
    if value is None:
        value = {}
    if not isinstance(value, dict):
        raise SettingError(key, f"is {_show(value)}; give `key: value` lines, with keys from {', '.join(fields)}")
    for name in value:
        if name not in fields:
            raise SettingError(_join(key, str(name)), unknown_name("key", name, fields))
    given = {}
    for name, field in fields.items():
        if name in value:
            given[field.name] = _read(field.type, value[name], folder, _join(key, name))
        elif field.required:
            raise SettingError(_join(key, name), f"is missing; give {_describe(field.type)}")
    try:
        return kind(**given)
    except SettingError as error:
        raise SettingError(_join(key, error.key), error.problem) from error


def read_value(kind: type[Settings], name: str, value: object, option: str) -> Any:
    """Check a command-line option that stands in for one key."""
    return _read(next(field.type for field in _fields(kind) if field.name == name), value, Path(), option)


def _read(declared: Any, value: object, folder: Path, key: str) -> Any:
    kind = _without_none(declared)
    if value is None and kind is not declared:
        return None
    base = _bare(kind)
    if base is Place and isinstance(value, str):
        with blaming_key(key):
            value = dict(zip(("latitude_deg", "longitude_deg"), parse_position(value), strict=True))
    if isinstance(base, type) and issubclass(base, Settings):
        return read_settings(base, value, folder, key)
    if get_origin(base) is tuple and get_args(base)[-1] is Ellipsis and isinstance(value, list):
        items = [_read(get_args(base)[0], item, folder, f"{key}[{index}]") for index, item in enumerate(value)]
        return _convert(items, Annotated[(tuple, *get_args(kind)[1:])] if kind is not base else tuple, key)
    if base is str and isinstance(value, int | float | Number):
        value = str(value).lower() if isinstance(value, bool) else str(value)
    if base is bool and isinstance(value, str):
        value = _SWITCHES.get(value.lower(), value)
    if get_origin(base) is Literal and isinstance(value, str) and value.lower() in get_args(base):
        value = value.lower()
    value = _plain(value)
    if base is int and isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise SettingError(key, f"is {value}; give a finite number")
    converted = _convert(value, kind, key)
    return str((folder / Path(converted).expanduser()).resolve()) if kind == FilePath else converted


def _plain(value: object) -> object:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.value if isinstance(value, Number) else value


def _convert(value: object, kind: Any, key: str) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise SettingError(key, f"is {_show(value)}; give {_describe(kind)}{_quoting_hint(value, kind)}") from error


def _quoting_hint(value: object, kind: Any) -> str:
    is_quoted = isinstance(value, str) and _bare(kind) in (int, float)
    return ", with a decimal point and no quotes or unit" if is_quoted else ""


def _describe(kind: Any) -> str:
    base = _bare(kind)
    origin = get_origin(base)
    if origin in (Union, UnionType):
        return " or ".join(_describe(choice) for choice in get_args(base) if choice is not type(None))
    if origin is Literal:
        return f"one of {', '.join(map(str, get_args(base)))}"
    if origin is tuple and get_args(base)[-1] is not Ellipsis:
        return f"a list of {len(get_args(base))}: {'; '.join(map(_describe, get_args(base)))}"
    if isinstance(base, type) and issubclass(base, Enum):
        return f"one of {', '.join(str(member.value) for member in base)}"
    limits = []
    for meta in get_args(kind)[1:] if kind is not base else ():
        limits += [
            f"{word} {getattr(meta, name):,.10g}" for name, word in _BOUNDS.items() if getattr(meta, name) is not None
        ]
        limits += [f"at least {meta.min_length} long"] if meta.min_length else []
        limits += [f"at most {meta.max_length} long"] if meta.max_length else []
        limits += [meta.description] if meta.description else []
    return ", ".join([_NOUNS.get(origin or base, "`key: value` lines"), *limits])


def _bare(kind: Any) -> Any:
    return get_args(kind)[0] if get_origin(kind) is Annotated else kind


def _without_none(kind: Any) -> Any:
    choices = get_args(kind) if get_origin(kind) in (Union, UnionType) else ()
    return choices[0] if choices[1:] == (type(None),) else kind


def _show(value: object) -> str:
    if isinstance(value, list) and (len(value) > 4 or any(isinstance(item, Settings) for item in value)):
        return f"a list of {len(value)}"
    return "empty" if value is None else f"{value!r:.60}"


def _join(section: str, key: str) -> str:
    return f"{section}.{key}" if section and key else section or key
