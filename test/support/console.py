"""A console server fed by a rehearsal that moves only when the test says so, and a browser to open it in."""

import asyncio
import http.client
import json
import shutil
import socket
import threading
from contextlib import AsyncExitStack, contextmanager

import msgspec
import pytest

from uav_search.events.core import Level, Notice
from uav_search.events.sensing import Find, Finds
from uav_search.formats.logbook import Logbook
from uav_search.formats.run_folder import Run, create_run_folder
from uav_search.formats.settings_reader import read_settings
from uav_search.mission.mission import Mission
from uav_search.sim.rehearsal import Rehearsal

TOKEN = "0123456789abcdef0123456789abcdef"
MARKUP = '</script><img src=x onerror="window.injected=1"><b id=injected>'
NOON_UNIX_S = 1_800_014_400.0
EARLIER_MGRS = "32T MT 65790 49510"
# One grey pixel.
JPEG = bytes.fromhex(
    "ffd8ffdb004300" + "01" * 64 + "ffc0000b080001000101011100"
    "ffc400140001" + "00" * 16 + "ffc400141001" + "00" * 16 + "ffda0008010100003f003fffd9"
)
LAPTOP = {"width": 1366, "height": 768}
CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
    # Every name fails, except one that stands for a site whose owner has pointed it at this machine.
    "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def small_mission(**changes):
    """Three rows by five columns, so that swapped axes show, with one still target in the second cell."""
    settings = {
        "duration_s": 600,
        "area": {"rows": 3, "cols": 5},
        "planner": {"name": "lawnmower"},
        "game": {"payoffs": "paper", "strategy": "always-cooperate"},
        "sensor": {"p_false_alarm": 0},
        "simulation": {"targets": {"world": "still", "count": 1, "start": {"east_m": 45, "north_m": 15}}},
    }
    return read_settings(Mission, settings | changes, None)


def places(*points):
    return [{"east_m": east_m, "north_m": north_m} for east_m, north_m in points]


def a_run(mission, vehicles=None):
    names = tuple(vehicles or mission.names)
    return Run(vehicles=names, autopilot="rehearsal", started_unix_s=NOON_UNIX_S, utc_offset_s=NOON_UNIX_S)


def a_find(**changes):
    find = Find("uav1-A", 100.0, 70.0, 47.398372, 8.546919, "32T MT 65811 49535", 4.0, 1.0, 2.0, 0.95, 3, ("uav1",))
    return msgspec.structs.replace(find, **changes)


def record_flight(path, mission=None, recorded=None):
    """Rehearse into a folder, and give uav1's true places. The default flight has a made-up find and warning."""
    embellished, mission = mission is None, mission or small_mission(name=MARKUP, duration_s=60)
    run = a_run(mission, recorded)
    logbook = Logbook(create_run_folder(path, mission, run), mission, run, print)
    rehearsal = Rehearsal(mission, lambda name, *rest: name in ("", *run.vehicles) and logbook.add(name, *rest))
    truth = {}
    while not rehearsal.over:
        rehearsal.step()
        time_s = rehearsal.now.mission_s
        truth[time_s] = rehearsal.vehicles["uav1"].aircraft.position_m
        if embellished and time_s == 50:
            logbook.add("uav1", Notice(time_s, Level.WARN, MARKUP), time_s)
            find = a_find(mgrs=MARKUP, thumbnail_jpeg=JPEG, moving=True, earlier_mgrs=(EARLIER_MGRS,))
            logbook.add("uav1", Finds(time_s, (find,)), time_s)
        if time_s % 20 == 0:
            logbook.flush()
    logbook.close()
    return truth


class Station:
    """It records as `watch` does for a real fleet. Its clocks are the rehearsal's plus `silent_s`, so that ages do
    not depend on the test's own speed."""

    def __init__(self, folder, mission, tiles=None):
        self.mission = mission
        self.tiles = tiles
        self.rehearsal = Rehearsal(mission, self._observe)
        self.folder = create_run_folder(folder, mission, a_run(mission))
        self.commands, self.orders = [], []
        self.unheard = set()
        self.silent_s = 0.0
        self.port = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    def clock(self):
        return self.rehearsal.now.mission_s + self.silent_s

    def start(self, ended=False):
        from uav_search.console.archive import Archive
        from uav_search.console.server import serving
        from uav_search.console.station import GroundStation

        async def start():
            archive = Archive(self.folder, unix_s=lambda: NOON_UNIX_S + self.clock())
            self.ground = GroundStation(archive, None if ended else self, self.clock)
            await self.ground.catch_up(self.clock())
            if not ended:
                archive.start_recording(print)
            self._serving.callback(archive.close)
            listener = self._serving.enter_context(socket.create_server(("127.0.0.1", self.port)))
            self.port = listener.getsockname()[1]
            await self._serving.enter_async_context(serving(self.ground, TOKEN, "127.0.0.1", listener, self.tiles))

        self._serving = AsyncExitStack()
        self.wait(start())

    def stop(self):
        self.wait(self._serving.aclose())

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def hear(self, vehicle, *events):
        async def hear():
            for event in events:
                self.ground.hear(vehicle, event)

        self.wait(hear())

    def fly(self, seconds=600, until=None):
        async def fly():
            for _ in range(round(10 * seconds)):
                if until and until():
                    return
                self.rehearsal.step()
            assert until is None, "it never happened"

        self.wait(fly())

    def shown(self):
        """All that a new page is given."""
        self.wait(self.ground.assess())
        return json.loads(self.request("/api/changes")[2])["changes"]

    def fly_to(self, phase):
        vehicles = self.rehearsal.vehicles.values()
        self.fly(until=lambda: all(vehicle.status.phase.value == phase for vehicle in vehicles))

    def request(self, path, body=None, **headers):
        """The status, the headers and the content. A header given as None is left out."""
        headers = {"Authorization": f"Bearer {TOKEN}"} | {k.replace("_", "-"): v for k, v in headers.items()}
        content = json.dumps(body) if isinstance(body, dict) else body
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            sent = {name: value for name, value in headers.items() if value is not None}
            connection.request("GET" if body is None else "POST", path, content, sent)
            response = connection.getresponse()
            return response.status, response.headers, response.read()
        finally:
            connection.close()

    # What the station asks of a fleet.

    async def command(self, vehicle, command):
        self.commands.append((vehicle, command.value))
        return (False, "out of reach") if vehicle in self.unheard else self.rehearsal.command(vehicle, command)

    def publish(self, order):
        self.orders.append(order)
        self.rehearsal.order(order)

    def _observe(self, vehicle, event, time_s):
        if vehicle not in self.unheard:
            self.ground.hear(vehicle, event)

    def wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@contextmanager
def tab(browser, **options):
    """A page that must end without a script error."""
    context = browser.new_context(**{"viewport": LAPTOP, "timezone_id": "UTC"} | options)
    context.set_default_timeout(60_000)
    errors = []
    page = context.new_page()
    page.on("pageerror", lambda error: errors.append(error.stack))
    try:
        yield page
    finally:
        context.close()
    assert errors == []
