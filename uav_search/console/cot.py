"""Vehicles and finds as Cursor-on-Target events, for ATAK and its kin. PyTAK builds and carries them."""

import asyncio
import os
from collections.abc import Iterator
from configparser import ConfigParser, SectionProxy
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import pytak

from uav_search.console.finds import ListedFind
from uav_search.console.station import GroundStation
from uav_search.events.core import Level
from uav_search.formats.progress import printable

SEND_EVERY_S = 1.0
REPEAT_FINDS_S = 10.0  # for a device that joins late, or lost a datagram
RETRY_S = 2.0
PATIENCE_S = 5.0
VEHICLE_STALE_S = 10
FIND_STALE_S = 12 * 3600  # a ground team may walk for hours after the fleet has landed
VEHICLE_TYPE = "a-f-A-C-H"  # friendly, in the air, civil, rotary wing
FIND_TYPES = {"confirmed": "a-f-G", "unconfirmed": "a-u-G"}  # friendly or unknown, on the ground
DELETE_TYPE = "t-x-d-d"


class CotEvents:
    def __init__(self, station: GroundStation) -> None:
        self._station = station
        # Nobody should walk to a simulation's find, nor should its vehicles take the place of real ones.
        self._prefix = "SIM " * station.archive.run.simulated
        self._sent: dict[str, tuple[ListedFind, float]] = {}

    def due(self) -> Iterator[bytes]:
        station, now_s = self._station, self._station.clock()
        picture = station.picture
        picture.work_up_poses()
        for name, pose in picture.poses.items():
            if now_s - pose["at"] <= station.setting["stale_s"]:
                yield self._vehicle(name, pose)
        for find in picture.finds.listed.values():
            sent, sent_s = self._sent.get(find.id, (None, now_s))
            if (find.counts or find.number) and (sent is not find or now_s - sent_s >= REPEAT_FINDS_S):
                self._sent[find.id] = find, now_s
                yield self._find(find) if find.counts else self._deletion(find)

    def _vehicle(self, name: str, pose: dict[str, Any]) -> bytes:
        course_deg = (90 - pose["course_enu_deg"]) % 360
        track = Element("track", course=str(course_deg), speed=str(pose["speed_mps"]))
        status = self._station.picture.flights.get(name)
        words = f"{pose['height_m']} m above the ground" + (f", {status.phase.value}" if status else "")
        return self._event(name, VEHICLE_TYPE, pose["wgs84"], None, VEHICLE_STALE_S, name, words, track)

    def _find(self, find: ListedFind) -> bytes:
        words = f"{find.standing}, {find.confidence:.0%} sure, {find.reference}{', moving' * find.moving}"
        kind, name = FIND_TYPES[find.standing], f"find {find.id}"
        return self._event(name, kind, find.wgs84, find.error_radius_m, FIND_STALE_S, name, words)

    def _deletion(self, find: ListedFind) -> bytes:
        name = f"find {find.id}"
        link = Element("link", uid=self._uid(name), relation="none", type=FIND_TYPES["unconfirmed"])
        return self._event(f"delete {name}", DELETE_TYPE, find.wgs84, None, 60, "", "", link, Element("__forcedelete"))

    def _event(
        self,
        name: str,
        kind: str,
        wgs84: Any,
        error_m: float | None,
        stale_s: int,
        callsign: str,
        words: str,
        *more: Element,
    ) -> bytes:
        detail = pytak.cot_detail(*more, flow_tag=False)
        if callsign:
            SubElement(detail, "contact", callsign=printable(self._prefix + callsign))
            pytak.add_remarks(detail, [printable(words)])
        # PyTAK's four decimals would move a find by up to 11 m. No height is given, as ours are not ellipsoidal.
        point = pytak.cot_point(*wgs84, ce=error_m, precision=6)
        event = pytak.cot_event(uid=self._uid(name), cot_type=kind, stale=stale_s, point=point, detail=detail)
        return pytak.serialize_cot(event)

    def _uid(self, name: str) -> str:
        return printable(f"uav-search {self._prefix}{name}").replace(" ", "-")


async def send_cot(station: GroundStation, address: str) -> None:
    """Runs until cancelled. A receiver that is gone or slow raises an alert, and holds up nothing else."""
    settings = ConfigParser(interpolation=None)["DEFAULT"]
    settings.update({name: value for name, value in os.environ.items() if name.startswith("PYTAK_")})
    # Write-only, or PyTAK would also listen on the receiver's port.
    settings["COT_URL"] = address.replace("udp://", "udp+wo://", 1)
    while True:
        try:
            await _send(station, settings)
        except Exception as error:  # PyTAK raises all kinds, and none may end the sending unseen
            cause = str(error) or "no answer"
            station.picture.alert("cot", Level.WARN, f"Cursor-on-Target is not reaching {address}: {cause}")
            await asyncio.sleep(RETRY_S)


async def _send(station: GroundStation, settings: SectionProxy) -> None:
    reader, writer = await asyncio.wait_for(pytak.protocol_factory(settings), PATIENCE_S)
    events = CotEvents(station)
    reading = asyncio.create_task(_discard(reader))
    try:
        while not reading.done():
            for event in list(events.due()):
                if reader is None:
                    await writer.send(event)
                else:
                    writer.write(event)
                    await asyncio.wait_for(writer.drain(), PATIENCE_S)
            station.picture.alert("cot", Level.OK, "")
            await asyncio.wait([reading], timeout=SEND_EVERY_S)
        raise ConnectionResetError("it closed the connection")
    finally:
        reading.cancel()
        writer.close()


async def _discard(reader: asyncio.StreamReader | None) -> None:
    """Read until the other end closes: a TAK server sends everyone else's events. UDP has no reader and no end."""
    if reader is None:
        await asyncio.Event().wait()
    with suppress(OSError):
        while reader and await reader.read(65536):
            pass
