"""The operator's commands as `std_srvs/Trigger` services: calling the vehicles', and serving the fleet's."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from uav_search.events.vehicle import Command, FlightStatus, Phase
from uav_search.nodes.shell import Shell

TIMEOUT_S = 3.0
POLL_S = 0.2
NOT_SENT = "out of reach; the command was not sent"
NO_ANSWER = "no answer; it may or may not have got the command"
NOT_RESUMED = "not resumed, as a pilot or a failsafe may have it; to take it back, call its own resume"

Replies = dict[str, tuple[bool, str]]  # per vehicle: whether it accepted, and what it said


@dataclass
class _Call:
    command: Command
    vehicles: Sequence[str]
    done: Callable[[Replies], object]
    deadline_s: float
    futures: dict[str, Any] = field(default_factory=dict)


class Commands:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._clients: dict[tuple[str, Command], Any] = {}
        self._calls: list[_Call] = []
        shell.every(POLL_S, self._advance)

    def connect(self, vehicles: Iterable[str] | None = None) -> None:
        """Find these vehicles' services now, or all. Otherwise that waits for a call, as idle clients cost CPU."""
        for vehicle, command in product(self._shell.mission.names if vehicles is None else vehicles, Command):
            self._client(vehicle, command)

    def send(self, command: Command, vehicles: Sequence[str], done: Callable[[Replies], object]) -> None:
        """Returns at once. `done` gets a reply for every vehicle within `TIMEOUT_S`."""
        self._calls.append(_Call(command, vehicles, done, time.monotonic() + TIMEOUT_S))
        self._advance()

    def serve_fleet(self) -> None:
        """Offer `/fleet/start` and the rest, which pass a command to every vehicle."""
        names = self._shell.mission.names
        phases: dict[str, Phase] = {}

        def hear(vehicle: str, status: FlightStatus) -> None:
            phases[vehicle] = status.phase

        for vehicle in names:
            self._shell.subscribe(FlightStatus, partial(hear, vehicle), vehicle)
        for command in Command:

            async def serve(_: Any, response: Any, command: Command = command) -> Any:
                # Ending the fleet's pause must not take a vehicle from a pilot who took it meanwhile.
                spared = [n for n in names if command is Command.RESUME and phases.get(n) in (None, Phase.RELEASED)]
                answered = Future()
                self.send(command, [name for name in names if name not in spared], answered.set_result)
                replies: Replies = dict.fromkeys(spared, (False, NOT_RESUMED)) | await answered
                response.success = all(accepted for accepted, _ in replies.values())
                response.message = "; ".join(f"{name}: {replies[name][1]}" for name in names)
                return response

            name = f"/fleet/{command.value}"
            self._shell.node.create_service(Trigger, name, serve, callback_group=ReentrantCallbackGroup())

    def _client(self, vehicle: str, command: Command) -> Any:
        if (vehicle, command) not in self._clients:
            self._clients[vehicle, command] = self._shell.node.create_client(Trigger, f"/{vehicle}/{command.value}")
        return self._clients[vehicle, command]

    def _advance(self) -> None:
        for call in list(self._calls):
            expired = time.monotonic() >= call.deadline_s
            for vehicle in call.vehicles:
                client = self._client(vehicle, call.command)
                if vehicle not in call.futures and not expired and client.service_is_ready():
                    call.futures[vehicle] = client.call_async(Trigger.Request())
            if expired or sum(future.done() for future in call.futures.values()) == len(call.vehicles):
                self._calls.remove(call)
                call.done({vehicle: self._reply(call, vehicle) for vehicle in call.vehicles})

    def _reply(self, call: _Call, vehicle: str) -> tuple[bool, str]:
        future = call.futures.get(vehicle)
        if future is None:
            return False, NOT_SENT
        if not future.done():
            # The request goes with its client: a `resume` must not arrive minutes later, when the radio comes back.
            # A lifespan in the QoS would also drop every answer from a vehicle whose clock is behind ours.
            self._shell.node.destroy_client(self._clients.pop((vehicle, call.command)))
            self._client(vehicle, call.command)
            return False, NO_ANSWER
        return future.result().success, future.result().message
