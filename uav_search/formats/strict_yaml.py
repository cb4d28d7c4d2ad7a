"""Reads YAML as people mean it, and refuses what would be misread."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from uav_search.errors import InputError
from uav_search.formats.files import read_limited

MAX_BYTES = 10_000_000
MAX_DEPTH = 20
MAX_VALUES = 500_000  # counted with aliases expanded

_TAG = "tag:yaml.org,2002:"
# YAML 1.2's scalars. PyYAML's own read `010` as 8, `1e3` as text, `10:30` as 630 and `no` as false.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]{1,20}",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": r"<<",
}
_RESOLVERS: dict[str | None, list[tuple[str, re.Pattern[str]]]] = {
    None: [(_TAG + name, re.compile(rf"(?:{pattern})\Z")) for name, pattern in _SCALARS.items()]
}


@dataclass(frozen=True)
class Number:
    """A number that Python would spell another way, such as `007` or `1.10`. As a name it must keep its spelling."""

    value: float
    text: str

    def __repr__(self) -> str:
        return self.text


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers = _RESOLVERS

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise InputError(f"line {key.start_mark.line + 1}: {key.value!r} is given twice; keep one")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _number(loader: Any, node: Any) -> float | Number:
    value = int(node.value) if node.tag == _TAG + "int" else loader.construct_yaml_float(node)
    return value if str(value) == node.value else Number(value, node.value)


_Loader.add_constructor(_TAG + "int", _number)
_Loader.add_constructor(_TAG + "float", _number)


class _Dumper(yaml.CSafeDumper):
    yaml_implicit_resolvers = _RESOLVERS

    def represent_list(self, data: Any) -> Any:
        node = super().represent_list(data)
        # The rows of a table go one a line, so that they read like a map.
        if data and isinstance(data[0], str):
            node.flow_style = False
        return node


_Dumper.add_representer(list, _Dumper.represent_list)


def read_yaml(path: Path) -> Any:
    content = read_limited(path, MAX_BYTES, "use larger cells, or a smaller area")
    # Text pasted from a web page has no-break spaces, which look like spaces and are not.
    content = content.replace("\N{NO-BREAK SPACE}".encode(), b" ")
    try:
        _require_within_limits(content)
        return yaml.load(content, _Loader)
    except yaml.reader.ReaderError as error:
        raise InputError(f"is not UTF-8 text ({error.reason} at byte {error.position}); save it as UTF-8") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        tabs = b"\t" in b"".join(content.splitlines()[line : line + 1])
        fix = "indent with spaces, not tabs" if tabs else "check the indentation, colons and quotes there"
        raise InputError(f"line {line + 1}: not valid YAML ({error.problem}); {fix}") from error


def dump_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=2**30)


def _require_within_limits(content: bytes) -> None:
    """Walk the parser's events, before anything recursive sees the document."""
    count = 0
    opened: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            anchored[event.anchor] = MAX_VALUES  # an alias inside its own anchor has no end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, first = opened.pop()
            anchored[anchor] = count - first
        count += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if tag := getattr(event, "tag", None):
            raise InputError(f"has the YAML tag {tag!r:.60}; remove it, or put the text in quotes")
        if len(opened) > MAX_DEPTH:
            raise InputError(f"is nested deeper than the limit of {MAX_DEPTH} levels")
        if count > MAX_VALUES:
            raise InputError(f"holds more than the limit of {MAX_VALUES:,} values")
