"""The flight node: the flight core between its link and the operator's services."""

import os
import time
from functools import partial
from typing import Any

from std_srvs.srv import Trigger

from uav_search.events.autopilot import Request
from uav_search.events.core import Event
from uav_search.events.vehicle import Command
from uav_search.flight.core import Flight, StartPolicy
from uav_search.flight.offboard import LONGEST_GAP_S
from uav_search.formats.run_folder import Run, RunFolder
from uav_search.links.link import Link
from uav_search.links.registry import open_link
from uav_search.nodes.host import Host
from uav_search.nodes.shell import Shell
from uav_search.processes import RESTARTS_VARIABLE, TOKEN_VARIABLE
from uav_search.sim.autopilot.parameters import as_started

SHUTDOWN_S = 3.5  # `ros2 launch` allows about five
FAREWELL_S = 0.1  # for the last status to leave


class FlightHost(Host):
    def __init__(self, shell: Shell, flight: Flight, link: Link, folder: RunFolder, run: Run) -> None:
        self._flight = flight
        self._link = link
        super().__init__(shell, flight, folder, run)
        for command in Command:
            shell.node.create_service(Trigger, command.value, partial(self._obey, command))

    def tick(self) -> None:
        self._listen()
        now = self._shell.now()
        for event in self._flight.tick(now):
            # After a stall in mid-tick, a setpoint would undo the failsafe. The next tick sees the gap, and lets go.
            if not isinstance(event, Request) or time.monotonic() - now.monotonic_s <= LONGEST_GAP_S:
                self.put_out(event)

    def put_out(self, event: Event) -> None:
        if isinstance(event, Request):
            self._link.send(event)
        else:
            super().put_out(event)

    def hand_over(self) -> None:
        """Leave the vehicle in a mode of the autopilot's own."""
        self._listen()
        self.emit(self._flight.shutdown(self._shell.now()))
        self._shell.spin_for(SHUTDOWN_S, lambda: self._flight.finished)
        self._shell.spin_for(FAREWELL_S)

    def _listen(self) -> None:
        for report in self._link.poll(time.monotonic()):
            self.handle(report)

    def _obey(self, command: Command, _: Any, response: Any) -> Any:
        self._listen()
        response.success, response.message, events = self._flight.command(command, self._shell.now())
        self.emit(events)
        return response


def serve(shell: Shell, folder: RunFolder, run: Run) -> None:
    mission, vehicle = shell.mission, shell.vehicle
    token = os.environ.get(TOKEN_VARIABLE, "")
    flight = Flight(mission, vehicle, start=StartPolicy(token, run.start))
    if os.environ.get(RESTARTS_VARIABLE, "0") != "0":
        flight.note_restart()
    address = mission.simulator_address(vehicle) if run.simulated else mission.address(vehicle)
    checked = as_started(mission, vehicle, run.speed) if run.simulated else None
    link = open_link(
        run.link, mission, vehicle, address, speed=run.speed, token=token, node=shell.node, checked=checked
    )
    host = FlightHost(shell, flight, link, folder, run)
    try:
        shell.spin()
    finally:
        # After a crash too: the failsafe's straight Return may not be clear.
        host.hand_over()
        link.close()
        host.close()
