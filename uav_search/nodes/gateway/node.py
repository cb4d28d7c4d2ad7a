"""The gateway node: carries topics and commands between this computer's ROS graph and the other computers'.

A computer needs one. If it has more, the first to take the port serves them all and the others stand by.
"""

import time
from functools import partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from uav_search.errors import InputError
from uav_search.events.core import Health, Notice
from uav_search.events.fleet import Packet
from uav_search.events.vehicle import Command, FlightStatus
from uav_search.formats.ros.topics import TOPICS, Qos, Topic, source_of
from uav_search.formats.run_folder import Run, RunFolder
from uav_search.nodes.commands import NO_ANSWER, NOT_SENT, Commands
from uav_search.nodes.gateway.exchange import CALL_S, Broadcast, Call, Exchange, Hello, Message, Peer, Reply
from uav_search.nodes.gateway.port import Port, port_number
from uav_search.nodes.gateway.seal import WrongKey
from uav_search.nodes.network import describe_network, gateway_key
from uav_search.nodes.shell import Shell, is_installed
from uav_search.nodes.watchdog import Pulse

POLL_S = 0.1
SURVEY_EVERY_S = 1.0
ECHO_S = 2.0
MOST_STRANGERS = 3  # that the operator is told of
_RADIO, _STATUS = source_of(Packet), source_of(FlightStatus)
# The operator's orders go to every computer. A topic from a vehicle goes to whoever wants it.
_ORDERS = {topic.name: topic for topic in TOPICS if topic.name.startswith("/fleet/") and topic.qos is Qos.RELIABLE}
_FEEDS = {topic.name: topic for topic in filter(is_installed, TOPICS) if topic.name not in (_RADIO.name, *_ORDERS)}


class Gateway:
    def __init__(self, shell: Shell, key: bytes) -> None:
        self._shell = shell
        self._exchange = Exchange(key)
        self._port: Port | None = None
        self._here: set[str] = set()
        self._mirrored: set[str] = set()
        self._commands = Commands(shell)
        self._publishers: dict[str, tuple[Topic, Any]] = {}
        self._feeds: dict[tuple[Peer, str], Any] = {}
        self._waiting: dict[int, tuple[Any, float]] = {}  # a future and a deadline for each call
        self._echoes_s: dict[bytes, float] = {}
        self._strangers: set[str] = set()
        shell.every(SURVEY_EVERY_S, self._survey)
        shell.every(POLL_S, self._poll)

    def close(self) -> None:
        if self._port:
            self._poll()
            self._port.close()

    def _survey(self) -> None:
        """Follow the vehicles, subscribers and peers that come and go."""
        if not (self._port or self._open()):
            return
        assert self._port is not None
        self._port.join()
        names, node = set(self._shell.mission.names), self._shell.node
        self._here |= {name for name in names - self._mirrored if node.count_publishers(_STATUS.path(name))}
        self._commands.connect(self._here)
        # An aircraft hears only the negotiators of the others, unless somebody is watching from it.
        if (self._shell.alone and not self._here) or "watch" in node.get_node_names():
            heard = {vehicle for peer in self._exchange.peers.values() for vehicle in peer.hello.vehicles}
            for vehicle in names & heard - self._here - self._mirrored:
                self._mirror(vehicle)
        wants = {topic.name for topic, publisher in self._publishers.values() if publisher.get_subscription_count()}
        self._exchange.hello = Hello(tuple(sorted(self._here)), tuple(sorted(wants & _FEEDS.keys())))
        self._feed()

    def _open(self) -> bool:
        try:
            self._port = Port()
        except OSError:
            text = f"UDP port {port_number()} is taken, as it is by another gateway on this computer; standing by"
            self._shell.node.get_logger().info(text, once=True)
            return False
        for topic in (_RADIO, *_ORDERS.values()):
            self._publishers[topic.name] = topic, self._shell.raw_publisher(topic, "")
            self._shell.raw_subscription(topic, "", partial(self._pass_on, topic))
        return True

    def _mirror(self, vehicle: str) -> None:
        """Make a distant vehicle's topics and services appear on this computer."""
        self._mirrored.add(vehicle)
        for topic in _FEEDS.values():
            if topic.path(vehicle) not in self._publishers:
                self._publishers[topic.path(vehicle)] = topic, self._shell.raw_publisher(topic, vehicle)
        for command in Command:

            async def serve(_: Any, response: Any, command: Command = command) -> Any:
                response.success, response.message = await self._call(vehicle, command)
                return response

            name = f"/{vehicle}/{command.value}"
            self._shell.node.create_service(Trigger, name, serve, callback_group=ReentrantCallbackGroup())

    def _feed(self) -> None:
        """Each peer has subscriptions of its own, so that one who comes late gets a topic's history."""
        wanted = {
            (peer, _FEEDS[name].path(vehicle)): (_FEEDS[name], vehicle)
            for peer in self._exchange.peers.values()
            for name in _FEEDS.keys() & peer.hello.wants
            for vehicle in self._here
        }
        for feed in self._feeds.keys() - wanted.keys():
            self._shell.node.destroy_subscription(self._feeds.pop(feed))
        for (peer, path), (topic, vehicle) in wanted.items():
            if (peer, path) not in self._feeds:
                send = partial(self._send, peer, topic, path)
                self._feeds[peer, path] = self._shell.raw_subscription(topic, vehicle, send)

    def _pass_on(self, topic: Topic, data: bytes) -> None:
        if topic is not _RADIO:
            for peer in self._exchange.peers.values():
                self._send(peer, topic, topic.name, data)
        elif _content(data) not in self._echoes_s:
            self._exchange.broadcast(data)

    def _send(self, peer: Peer, topic: Topic, path: str, data: bytes) -> None:
        if _content(data) not in self._echoes_s:
            # Only a stream's newest message is worth the air, but each node has its own health.
            depth = 1 if topic.qos is Qos.STREAM and topic.event is not Health else topic.qos.depth
            self._exchange.send(peer, Message(path, data), depth, reliable=topic.qos is not Qos.STREAM)

    def _call(self, vehicle: str, command: Command) -> Any:
        answered, now_s = Future(), time.monotonic()
        if (number := self._exchange.call(vehicle, command.value, now_s)) is None:
            answered.set_result((False, NOT_SENT))
        else:
            self._waiting[number] = answered, now_s + CALL_S + 2 * POLL_S
        return answered

    def _poll(self) -> None:
        if not self._port:
            return
        now_s = time.monotonic()
        for datagram, address in self._port.read():
            try:
                for peer, news in self._exchange.receive(datagram, address, now_s):
                    self._take(peer, news)
            except WrongKey:
                self._report(address[0])
        for datagram, address in self._exchange.poll(now_s):
            self._port.write(datagram, address)
        for number in [number for number, (_, deadline_s) in self._waiting.items() if deadline_s < now_s]:
            self._waiting.pop(number)[0].set_result((False, NO_ANSWER))
        self._echoes_s = {content: until_s for content, until_s in self._echoes_s.items() if until_s > now_s}

    def _take(self, peer: Peer, news: Broadcast | Message | Call | Reply) -> None:
        match news:
            case Broadcast():
                self._publish(_RADIO.name, news.data)
            case Message() if news.path in self._publishers:
                self._publish(news.path, news.data)
            case Call() if news.vehicle in self._here:
                self._commands.send(
                    Command(news.command),
                    [news.vehicle],
                    lambda replies: self._exchange.answer(peer, news, *replies[news.vehicle]),
                )
            case Reply() if news.number in self._waiting:
                self._waiting.pop(news.number)[0].set_result((news.accepted, news.text))

    def _publish(self, path: str, data: bytes) -> None:
        topic, publisher = self._publishers[path]
        if topic.fleet_wide:
            # We subscribe to it too, and must not send it back out.
            self._echoes_s[_content(data)] = time.monotonic() + ECHO_S
        publisher.publish(data)

    def _report(self, host: str) -> None:
        if host not in self._strangers and len(self._strangers) < MOST_STRANGERS:
            self._strangers.add(host)
            self._shell.complain(host, f"ignoring {host}, which does not have this computer's fleet key")


def _content(data: bytes) -> bytes:
    """A serialised message without the padding that DDS may add, and the header that counts it."""
    return data[4:].rstrip(b"\0")


def serve(shell: Shell, folder: RunFolder, run: Run) -> None:
    if not (key := gateway_key()):
        raise InputError(describe_network())
    if shell.vehicle in run.vehicles:
        shell.advertise([Notice])
    shell.every(SURVEY_EVERY_S, Pulse(folder, f"{shell.vehicle}/gateway", watcher="recorder").beat)
    gateway = Gateway(shell, key)
    shell.spin()
    gateway.close()
