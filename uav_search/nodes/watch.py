"""The live page's ROS shell: the fleet's topics in, the operator's commands and orders out."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from queue import SimpleQueue
from typing import get_args

from uav_search.belief.orders import AnyOrder
from uav_search.console.archive import Archive
from uav_search.console.clocks import FleetClocks
from uav_search.console.station import GroundStation
from uav_search.events.core import Event, Health, Notice
from uav_search.events.fleet import Round
from uav_search.events.paths import Path
from uav_search.events.sensing import Finds
from uav_search.events.simulation import Mishap
from uav_search.events.sweeps import Sweep
from uav_search.events.vehicle import Command
from uav_search.formats.ros.topics import source_of
from uav_search.nodes.commands import Commands, Replies
from uav_search.nodes.joining import joined
from uav_search.nodes.shell import Shell
from uav_search.signals import stop_requested

# Each of these is said once, so a lost one is sent again. Their publishers keep only the last so many and never
# wait for a reader. Everything else is repeated anyway, and is read best-effort.
SAID_ONCE = (Finds, Sweep, Path, Notice, Mishap)


class RosFleet:
    """The shell spins on a thread of its own. The station is touched only on the event loop's."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._loop = asyncio.get_running_loop()
        self._commands = Commands(shell)
        self._commands.connect()
        self._requests: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._wake = shell.node.create_guard_condition(self._serve_requests)
        shell.advertise(get_args(AnyOrder))
        if shell.run is None:
            # No recorder has the whole fleet on its machine, so the ground station offers these.
            self._commands.serve_fleet()

    def feed(self, station: GroundStation) -> None:
        clocks = FleetClocks()

        def take(vehicle: str, event: Event) -> None:
            for aligned in [event] if self._shell.run else clocks.align(vehicle, event, time.time()):
                self._loop.call_soon_threadsafe(station.hear, vehicle, aligned)

        # Rounds are for a real fleet's debrief.
        for kind in station.kinds | (set() if self._shell.run else {Round}):
            for vehicle in [""] if source_of(kind).fleet_wide else station.mission.names:
                self._shell.subscribe(kind, partial(take, vehicle), vehicle, lossy=kind not in SAID_ONCE)
        self._shell.subscribe(Health, partial(take, "fleet"), "fleet", lossy=True)  # a full disk, for one

    async def command(self, vehicle: str, command: Command) -> tuple[bool, str]:
        answered: asyncio.Future[Replies] = self._loop.create_future()

        def done(replies: Replies) -> None:
            self._loop.call_soon_threadsafe(answered.set_result, replies)

        self._requests.put(partial(self._commands.send, command, [vehicle], done))
        self._wake.trigger()
        return (await answered)[vehicle]

    def publish(self, order: AnyOrder) -> None:
        self._shell.publish(order)

    def _serve_requests(self) -> None:
        while not self._requests.empty():
            self._requests.get()()


@asynccontextmanager
async def joined_fleet(archive: Archive, real: bool) -> AsyncIterator[GroundStation]:
    """A station that has caught up with its record, and hears the fleet from then on."""
    run = None if real else archive.run
    with joined(archive.mission, run):
        shell = Shell("watch", archive.mission, run=run)
        fleet = RosFleet(shell)
        station = GroundStation(archive, fleet)
        fleet.feed(station)
        await station.catch_up(shell.now().mission_s)
        leaving = False
        spinning = asyncio.create_task(asyncio.to_thread(shell.spin, lambda: leaving))
        # A page that went on being served would show a silent fleet, and blame the fleet.
        spinning.add_done_callback(lambda _: None if leaving else stop_requested.set())
        try:
            yield station
        finally:
            leaving = True
            await spinning
            shell.close()
