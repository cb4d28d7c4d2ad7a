"""Reads and writes the mission file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from uav_search.errors import InputError, SettingError
from uav_search.formats.settings_reader import read_settings
from uav_search.formats.strict_yaml import dump_yaml, read_yaml
from uav_search.mission.mission import Mission

DEFAULT_MISSION = Path(__file__).with_name("papers.yaml")
_MAP_KEYS = {"fileType", "features", "type"}  # JSON is YAML too, so a .plan or GeoJSON file gets this far


def load_mission(path: Path | str | None = None, *, check: bool = True) -> Mission:
    """The mission in a file, or the default one. Without `check`, the geometry is taken on trust."""
    file = Path(path).expanduser() if path else DEFAULT_MISSION
    with blaming(file):
        content = read_yaml(file)
        if content is None:
            raise InputError("is empty; start from an example in config/, or from `uav-search plan`")
        if not isinstance(content, dict):
            raise InputError("is not a mission: that is `key: value` lines, as in the examples in config/")
        if content.keys() & _MAP_KEYS:
            raise InputError("is a map, not a mission; make one from it with `uav-search plan --area`")
        mission = replace(read_settings(Mission, content, file.parent), version=Mission().version)
        if check:
            from uav_search.mission.site_checks import check_site

            check_site(mission.site)
    return mission


def dump_mission(mission: Mission, *, defaults: bool = False) -> str:
    """YAML that reads back as the same mission. With `defaults`, it still will after the defaults have changed."""
    content = _spelled_out(mission) if defaults else msgspec.to_builtins(mission)
    return dump_yaml({"version": mission.version, **msgspec.json.decode(msgspec.json.encode(content))})


@contextmanager
def blaming(file: Path) -> Iterator[None]:
    """Put the file's name in front of what is wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}{':' if isinstance(error, SettingError) else ''} {error}") from error


def _spelled_out(value: object) -> object:
    if isinstance(value, msgspec.Struct):
        return {field.encode_name: _spelled_out(getattr(value, field.name)) for field in msgspec.structs.fields(value)}
    return [_spelled_out(item) for item in value] if isinstance(value, tuple) else value
