"""The live page's HTTP server. Pages ask for what has changed; nothing is pushed to them or queued for them."""

import asyncio
import socket
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import Meta, Struct

from uav_search.console.access import files_path, guard
from uav_search.console.archive import DEBRIEF
from uav_search.console.page import live_page
from uav_search.console.station import GroundStation
from uav_search.console.tiles import TileFile, Tiles
from uav_search.errors import InputError
from uav_search.events.core import Level
from uav_search.events.orders import Task
from uav_search.events.search import FindStatus
from uav_search.events.vehicle import Command
from uav_search.mission.mission import MAX_VEHICLES

MAX_REQUEST_BYTES = 4096
ORDER_CHECK_S = 0.25
ASSESS_EVERY_S = 1.0
REST_PER_ASSESSMENT = 4  # so that a large belief takes a fifth of a core at most
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",  # or another site could lay its own page over the buttons
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "strict-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Body = TypeVar("Body", bound=Struct)
Metres = Annotated[float, Meta(ge=-1e6, le=1e6)]


class _Seen(Struct):
    epoch: str = ""
    version: int = 0


class _Command(Struct, forbid_unknown_fields=True):
    command: Command
    vehicles: Annotated[list[str], Meta(min_length=1, max_length=MAX_VEHICLES)]


class _Verdict(Struct, forbid_unknown_fields=True):
    find_id: str
    status: FindStatus


class _Clue(Struct, forbid_unknown_fields=True):
    position: str
    radius_m: Annotated[float, Meta(ge=1, le=100_000)]
    age_s: Annotated[float, Meta(ge=0, le=1e6)] = 0.0
    speed_mps: Annotated[float, Meta(ge=0, le=50)] = 0.0
    checked: bool = False  # the operator has been asked whether a far one is right


class _Withdrawal(Struct, forbid_unknown_fields=True):
    id: str


class _Effort(Struct, forbid_unknown_fields=True):
    segment: Annotated[int, Meta(ge=0)]
    searchers: Annotated[str, Meta(min_length=1, max_length=100)]
    p_detect: float
    age_s: Annotated[float, Meta(ge=0, le=1e6)] = 0.0


class _Assignment(Struct, forbid_unknown_fields=True):
    vehicle: str
    task: Task
    find_id: str = ""


class _Place(Struct, forbid_unknown_fields=True):
    place: str | tuple[Metres, Metres]  # as typed, or east and north as clicked


class _Routes:
    def __init__(self, station: GroundStation, token: str, tiles: Tiles | None) -> None:
        self._station = station
        self._tiles = tiles
        self._setting = {"files_path": files_path(token), "tiles": tiles and tiles.description}
        if isinstance(tiles, TileFile):
            self._setting["tiles"] = tiles.description | {"url": files_path(token) + tiles.description["url"]}
        self._page = live_page(tiles.origin if tiles else "")

    async def page(self, request: web.Request) -> web.Response:
        return web.Response(text=self._page, content_type="text/html")

    async def changes(self, request: web.Request) -> web.Response:
        seen = msgspec.convert(dict(request.query), _Seen, strict=False)
        update = self._station.update(seen.epoch, seen.version)
        if update["setting"]:
            update["setting"] = update["setting"] | self._setting
        return _json(update)

    async def command(self, request: web.Request) -> web.Response:
        asked = await _read(request, _Command)
        # A page that closes meanwhile must not cut the command short for some of the vehicles.
        return _json(await asyncio.shield(self._station.command(asked.command, asked.vehicles)))

    async def verdict(self, request: web.Request) -> web.Response:
        verdict = await _read(request, _Verdict)
        await self._station.judge(verdict.find_id, verdict.status)
        return _json({})

    async def clue(self, request: web.Request) -> web.Response:
        clue = await _read(request, _Clue)
        doubt = await self._station.add_clue(clue.position, clue.radius_m, clue.age_s, clue.speed_mps, clue.checked)
        return _json({"doubt": doubt})

    async def withdrawal(self, request: web.Request) -> web.Response:
        await self._station.withdraw((await _read(request, _Withdrawal)).id)
        return _json({})

    async def effort(self, request: web.Request) -> web.Response:
        effort = await _read(request, _Effort)
        await self._station.mark_searched(effort.segment, effort.searchers, effort.p_detect, effort.age_s)
        return _json({})

    async def assignment(self, request: web.Request) -> web.Response:
        assignment = await _read(request, _Assignment)
        await self._station.assign(assignment.vehicle, assignment.task, assignment.find_id)
        return _json({})

    async def place(self, request: web.Request) -> web.Response:
        place = (await _read(request, _Place)).place
        point = self._station.locate(place) if isinstance(place, str) else place
        return _json({"point": point, "wgs84": self._station.mission.site.frame.to_wgs84(*point)})

    async def result(self, request: web.Request) -> web.Response:
        name, archive = request.match_info["name"], self._station.archive
        if name not in archive.files():
            raise web.HTTPNotFound()
        content = await asyncio.to_thread(archive.read, name)
        return web.Response(body=content, content_type="text/html" if name == DEBRIEF else "application/octet-stream")

    async def tile(self, request: web.Request) -> web.Response:
        numbers = (int(request.match_info[name]) for name in "zxy")
        tile = self._tiles.tile(*numbers) if isinstance(self._tiles, TileFile) else None
        if tile is None:
            raise web.HTTPNotFound()
        return web.Response(body=tile[0], content_type=tile[1])


@asynccontextmanager
async def serving(
    station: GroundStation,
    token: str,
    host: str,
    listener: socket.socket,
    tiles: Tiles | None = None,
    tls: ssl.SSLContext | None = None,
) -> AsyncIterator[None]:
    """Serve the page, and meanwhile repeat orders and keep the maps up to date. The socket is left open."""
    routes = _Routes(station, token, tiles)
    app = web.Application(middlewares=[guard(token, host), _explain], client_max_size=MAX_REQUEST_BYTES)
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/", routes.page)
    app.router.add_get(files_path(token) + "/tiles/{z:[0-9]{1,2}}/{x:[0-9]{1,10}}/{y:[0-9]{1,10}}", routes.tile)
    app.router.add_get(files_path(token) + "/{name}", routes.result)
    app.router.add_get("/api/changes", routes.changes)
    orders = routes.verdict, routes.clue, routes.withdrawal, routes.effort, routes.assignment
    for handler in (routes.command, *orders, routes.place):
        app.router.add_post(f"/api/{handler.__name__}", handler)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    chores = [asyncio.create_task(chore(station)) for chore in (_repeat_orders, _assess)]
    try:
        await web.SockSite(runner, listener.dup(), ssl_context=tls).start()
        yield
    finally:
        for chore in chores:
            chore.cancel()
        await runner.cleanup()


async def _repeat_orders(station: GroundStation) -> None:
    while True:
        station.repeat_orders()
        await asyncio.sleep(ORDER_CHECK_S)


async def _assess(station: GroundStation) -> None:
    try:
        while True:
            started_s = time.monotonic()
            await station.assess()
            await asyncio.sleep(max(ASSESS_EVERY_S, REST_PER_ASSESSMENT * (time.monotonic() - started_s)))
    except Exception as error:
        # Figures that have silently stopped would be taken for true.
        station.picture.alert("belief", Level.ERROR, f"The heat maps and totals have stopped: {error!r}")
        raise


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (InputError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise web.HTTPBadRequest(text=str(error)) from error


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


async def _read(request: web.Request, kind: type[Body]) -> Body:
    return msgspec.json.decode(await request.read(), type=kind)


def _json(content: Any) -> web.Response:
    return web.Response(body=msgspec.json.encode(content), content_type="application/json")
