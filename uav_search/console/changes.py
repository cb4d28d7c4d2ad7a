"""What the page draws, kept so that any reader can ask what has changed since it last looked."""

from bisect import bisect_right
from collections import defaultdict
from typing import Any

from msgspec import Struct


class Changes(Struct):
    """Applied in order to an empty scene, these rebuild all that was put in the log. `static/scene.js` does that."""

    version: int
    latest: dict[str, dict[str, Any]]  # section, key, value
    appended: dict[str, list[Any]]


class ChangeLog:
    """Readers keep their own place, so a slow or vanished one costs nothing and nothing queues for it."""

    def __init__(self) -> None:
        self.version = 0
        self._latest: dict[tuple[str, str], tuple[int, Any]] = {}  # oldest change first
        self._lists: dict[str, list[tuple[int, Any]]] = defaultdict(list)

    def put(self, section: str, key: str, value: Any) -> None:
        self.version += 1
        self._latest.pop((section, key), None)
        self._latest[section, key] = (self.version, value)

    def update(self, section: str, key: str, value: Any) -> None:
        """`put`, unless the value is there already."""
        if self._latest.get((section, key), (0, None))[1] != value:
            self.put(section, key, value)

    def append(self, section: str, item: Any) -> None:
        self.version += 1
        self._lists[section].append((self.version, item))

    def since(self, version: int) -> Changes:
        latest: dict[str, dict[str, Any]] = {}
        for (section, key), (changed, value) in reversed(self._latest.items()):
            if changed <= version:
                break
            latest.setdefault(section, {})[key] = value
        appended = {
            section: [item for _, item in items[bisect_right(items, version, key=lambda entry: entry[0]) :]]
            for section, items in self._lists.items()
            if items[-1][0] > version
        }
        return Changes(self.version, latest, appended)
