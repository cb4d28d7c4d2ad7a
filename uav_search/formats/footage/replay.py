"""Puts recorded footage through perception, which makes finds and sweeps of it as it would have in flight."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from uav_search.errors import InputError
from uav_search.events.core import Event, Level, Notice, Now
from uav_search.events.sensing import Box
from uav_search.events.vehicle import FlightStatus, Phase
from uav_search.formats.footage.shots import Footage, Shot
from uav_search.mission.mission import Mission
from uav_search.perception.camera.examiner import Examiner
from uav_search.perception.camera.images import Image
from uav_search.perception.camera.stamps import StampCheck
from uav_search.perception.core import Perception

LEAST_RANGE_M = 3.0  # nearer, the vehicle is on the ground
SETTLING_S = 10.0  # for perception to report all that it holds


class Examined(NamedTuple):
    name: str
    image: Image
    boxes: tuple[Box, ...]


def replay(
    footage: Footage,
    mission: Mission,
    vehicle: str,
    record: Callable[[Event, float], None],
    leave_out: Callable[[str], None],
    target_px: float | None = None,
) -> Iterator[Examined]:
    """Each frame with its boxes. `record` takes what a flight would have recorded, with the time.

    `leave_out` is told of each frame that cannot be examined.
    """
    camera = mission.sensor.camera
    assert camera is not None
    examiner, stamps = Examiner(camera), StampCheck(camera)
    core = Perception(mission, vehicle, with_camera=True)
    time_s = began_s = ticked_s = -math.inf

    def advance(to_s: float, *events: Event) -> None:
        nonlocal time_s, ticked_s
        time_s = to_s
        now = Now(time_s, 0.0)  # no watchdog runs: a gap between photographs is no sign of a dead camera
        answers = [answer for event in events for answer in core.handle(event, now)]
        if abs(time_s - ticked_s) >= core.tick_s:
            ticked_s = time_s
            answers += core.tick(now)
        for answer in answers:
            record(answer, time_s)

    for item in footage:
        if not isinstance(item, Shot):
            if began_s == -math.inf:
                began_s = item.time_s
                advance(began_s, FlightStatus(began_s, Phase.SEARCHING))
            record(item, item.time_s)
            advance(item.time_s, item)
            continue
        stamps.note(item.stamp_s, item.arrived_s)
        if began_s == -math.inf or core.camera_range_m() < LEAST_RANGE_M:
            continue
        try:
            image, calibration = item.load()
            frame = examiner.examine(item.stamp_s, image, calibration, core.camera_range_m(), target_px)
        except InputError as error:
            leave_out(f"{item.name} is left out: {error}")
            continue
        advance(time_s, stamps.retimed(frame))
        yield Examined(item.name, image, frame.boxes)

    if began_s != -math.inf:
        landed = FlightStatus(time_s, Phase.LANDED, "the footage ended", search_s=time_s - began_s, completed=True)
        advance(time_s, landed)
        for _ in range(round(SETTLING_S / core.tick_s)):
            advance(time_s + core.tick_s)
        record(landed, time_s)
    if stamps.doubt:
        record(Notice(time_s, Level.WARN, stamps.doubt), time_s)
