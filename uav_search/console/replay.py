"""A record played through the live page's own fold, as if a page had asked for its changes once a second."""

import base64
import gzip
import math
from collections import deque
from typing import Any

import msgspec

from uav_search.belief.belief import Belief
from uav_search.console.assessment import assess
from uav_search.console.faults import simulated_faults
from uav_search.console.picture import Picture, reading_only
from uav_search.console.setting import replay_heat_period_s
from uav_search.console.tally import FleetTally
from uav_search.events.core import Event
from uav_search.formats.incident.log import IncidentLog
from uav_search.formats.record import Record
from uav_search.formats.run_folder import Run

FRAME_EVERY_S = 1.0
HEAT_PIXELS = 16_000
PIXELS_A_PERIOD = 100_000  # a larger belief is worked out less often
LONG_RECORD_SHARE = 0.05  # and so is that of a record of many hours, by this share of the time so far
LONGEST_SILENCE_S = 1800.0
LONGEST_PAUSE_S = 30.0  # with every vehicle on the ground


class Replay:
    """The flight comes from the record. What has been searched comes from the incident log, which has every sortie."""

    def __init__(self, record: Record, run: Run, incident: IncidentLog) -> None:
        self._mission = mission = record.mission
        self.picture = picture = Picture(mission, replay_heat_period_s(mission), HEAT_PIXELS)
        self.tally = FleetTally(mission)
        self.belief = Belief(mission, incident.began_s)
        self.frames: list[dict[str, Any]] = []
        self.progress: dict[str, list[tuple[float, float]]] = {"looked_at": [], "remaining": []}
        self.end_s = 0.0
        self._version = 0
        self._assess_every_s = replay_heat_period_s(mission) * max(1, self.belief.lattice.size / PIXELS_A_PERIOD)
        self._assess_due_s = 0.0
        known: list[tuple[float, Event]] = [(sweep.time_s, sweep) for sweep in incident.sweeps()]
        self._unknown = deque(sorted([*known, *incident.orders()], key=lambda entry: entry[0]))

        picture.recall(incident, run.started_mission_s, 0.0)
        faults = simulated_faults(mission, run)
        last_s, due_s = math.inf, 0.0
        for time_s, vehicle, event in record.events(reading_only(picture.kinds | self.tally.kinds)):
            # A companion computer may have its clock set in flight, and the replay runs on through that.
            step_s, last_s = round(time_s, 2) - last_s, round(time_s, 2)
            skipped = step_s <= 0 or step_s >= LONGEST_SILENCE_S or (step_s > LONGEST_PAUSE_S and picture.all_down)
            next_s = self.end_s if skipped else round(self.end_s + step_s, 2)
            if next_s > due_s:
                self._add_frame()
                due_s = FRAME_EVERY_S * math.ceil(next_s / FRAME_EVERY_S)
            self.end_s, picture.mission_s = next_s, time_s
            while faults and faults[0][1].time_s <= time_s and not picture.all_down:
                picture.add(*faults.pop(0), next_s)
            picture.add(vehicle, event, next_s)
            self.tally.add(vehicle, event, next_s)
        # The log may hold more than the record: another aircraft's part, a later verdict, or what damage has spared.
        picture.mission_s = max(picture.mission_s, incident.last_s)
        picture.recall(incident, math.inf, self.end_s)
        self._add_frame(last=True)
        picture.footprints.fill()

    def packed(self, **more: Any) -> str:
        """As base64, nothing in it can end its element or be read as markup."""
        content = msgspec.json.encode({"frames": self.frames, **more})
        return base64.b64encode(gzip.compress(content, compresslevel=4, mtime=0)).decode()

    def _add_frame(self, last: bool = False) -> None:
        picture = self.picture
        if last or self.end_s >= self._assess_due_s:
            self._assess_due_s = self.end_s + max(self._assess_every_s, self.end_s * LONG_RECORD_SHARE)
            while self._unknown and (last or self._unknown[0][0] <= picture.mission_s):
                time_s, event = self._unknown.popleft()
                self.belief.add(event, time_s)
            picture.show(assess(self.belief, self._mission, picture.mission_s, HEAT_PIXELS, advise=last))
            for name, points in self.progress.items():
                points.append((self.end_s, getattr(picture.totals, name)))
        picture.work_up(math.inf if last else self.end_s)
        changes = picture.shown.since(self._version)
        self._version = changes.version
        changes.latest.pop("thumbnails", None)  # the debrief holds each find's last one
        self.frames.append({"now": self.end_s, "changes": changes})
