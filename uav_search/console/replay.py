"""A record played through the live page's own fold, as if a page had asked for its changes once a second."""

import base64
import gzip
import math
from typing import Any

import msgspec

from uav_search.console.faults import simulated_faults
from uav_search.console.picture import Picture, reading_only
from uav_search.console.setting import replay_heat_period_s
from uav_search.console.tally import FleetTally
from uav_search.events.fleet import SharedLooks
from uav_search.formats.record import Record
from uav_search.formats.run_folder import Run

FRAME_EVERY_S = 1.0
HEAT_PIXELS = 10_000
LONGEST_SILENCE_S = 1800.0
LONGEST_PAUSE_S = 30.0  # with every vehicle on the ground


class Replay:
    def __init__(self, record: Record, run: Run) -> None:
        mission = record.mission
        self.picture = picture = Picture(mission, replay_heat_period_s(mission), HEAT_PIXELS)
        self.tally = FleetTally(mission)
        self.frames: list[msgspec.Raw] = []
        self.progress: dict[str, list[tuple[float, float]]] = {"looked_at": [], "remaining": []}
        self.end_s = 0.0
        self._version = 0
        # A vehicle's own record knows of its peers' looks only as they were shared.
        kinds = (picture.kinds | self.tally.kinds) - (
            {SharedLooks} if set(run.vehicles) == set(mission.names) else set()
        )
        faults = simulated_faults(mission, run)
        last_s, due_s = math.inf, 0.0
        for time_s, vehicle, event in record.events(reading_only(kinds)):
            # A companion computer may have its clock set in flight, and the replay runs on through that.
            time_s = round(time_s, 2)
            step_s, last_s = time_s - last_s, time_s
            skipped = step_s <= 0 or step_s >= LONGEST_SILENCE_S or (step_s > LONGEST_PAUSE_S and picture.all_down)
            next_s = self.end_s if skipped else round(self.end_s + step_s, 2)
            if next_s > due_s:
                self._add_frame(self.end_s)
                due_s = FRAME_EVERY_S * math.ceil(next_s / FRAME_EVERY_S)
            self.end_s = next_s
            while faults and faults[0][1].time_s <= time_s and not picture.all_down:
                picture.add(*faults.pop(0), next_s)
            picture.add(vehicle, event, next_s)
            self.tally.add(vehicle, event, next_s)
        self._add_frame(math.inf)

    def packed(self, **more: Any) -> str:
        """As base64, nothing in it can end its element or be read as markup."""
        content = msgspec.json.encode({"frames": self.frames, **more})
        return base64.b64encode(gzip.compress(content, compresslevel=4, mtime=0)).decode()

    def _add_frame(self, heat_clock_s: float) -> None:
        changes = self.picture.changes(self._version, heat_clock_s)
        self._version = changes.version
        changes.latest.pop("thumbnails", None)  # the debrief holds each find's last one
        self.frames.append(msgspec.Raw(msgspec.json.encode({"now": self.end_s, "changes": changes})))
        if totals := changes.latest.get("fleet", {}).get("coverage"):
            for name, points in self.progress.items():
                points.append((self.end_s, totals[name]))
