"""An rclpy node that speaks in events."""

import struct
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import SubscriptionEventCallbacks

from uav_search.errors import InputError, MissionError
from uav_search.events.core import Event, Level, Notice, Now
from uav_search.formats.progress import printable, say
from uav_search.formats.ros.topics import Qos, Topic, source_of, topics_of
from uav_search.formats.run_folder import Run
from uav_search.mission.mission import Mission
from uav_search.signals import stop_requested

LONGEST_WAIT_S = 0.5  # Python sees a signal only between waits
COMPLAIN_EVERY_S = 10.0
CLOCK_CHECK_S = 0.2
# A node that could not make ROS's log file would not restart on a full or read-only disk.
_NO_LOG_FILE = ["--ros-args", "--disable-external-lib-logs"]
# In a graph the recorder has the terminal, and shows the notices there.
_NO_TERMINAL = ["--ros-args", "--disable-stdout-logs"]


class Shell:
    """Everything runs on the thread that calls `spin`, except that any thread may `publish`."""

    def __init__(
        self,
        name: str,
        mission: Mission,
        vehicle: str = "",
        run: Run | None = None,
        ros_arguments: Sequence[str] = (),
        alone: bool = True,
    ) -> None:
        """`vehicle` is the namespace, and the default for topics. Without a `run`, mission time is the system's.

        `ros_arguments` may rename the node, its namespace and its topics. A node of a run's graph is not `alone`.
        """
        self.name = name
        self.mission = mission
        self.vehicle = vehicle
        self.run = run
        self.alone = alone
        follows_clock = run is not None and run.autopilot == "gazebo" and name != "gazebo"  # which publishes it
        self._context = rclpy.Context()
        words = [*_NO_LOG_FILE, *(() if alone else _NO_TERMINAL), *ros_arguments]
        # rclpy's own handlers would shut the context down before the last command is sent.
        rclpy.init(args=words, context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node(
            name,
            namespace=vehicle,
            context=self._context,
            # A graph's nodes take no parameters, and every unused service costs CPU.
            start_parameter_services=alone and bool(ros_arguments),
            automatically_declare_parameters_from_overrides=True,
            parameter_overrides=[
                *([Parameter("use_sim_time", value=True)] if follows_clock else []),
                Parameter("start_type_description_service", value=False),
            ],
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._publishers: dict[tuple[type[Event], str], list[tuple[Topic, Any]]] = {}
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._first_turns: list[Callable[[], object]] = []
        self._complaint_due_s: dict[str, float] = {}
        self._closing = False
        threading.Thread(target=self._wake_when_clock_is_set_back, args=[_clock_lead_s()], daemon=True).start()
        if self.node.get_parameter("use_sim_time").value:
            # Until its first tick the clock reads 0, which would misdate all that a restarted node restores.
            self.spin(lambda: stop_requested.is_set() or self.now().mission_s > 0)

    def now(self) -> Now:
        monotonic_s = time.monotonic()
        if self.run and self.run.own_clock:
            # The same time as on /clock, without waking every node for each of its ticks.
            elapsed_s = (monotonic_s - self.run.started_monotonic_s) * self.run.speed
            return Now(self.run.started_mission_s + elapsed_s, monotonic_s)
        return Now(self.node.get_clock().now().nanoseconds / 1e9, monotonic_s)

    def advertise(self, kinds: Iterable[type[Event]], vehicle: str | None = None) -> None:
        vehicle = self.vehicle if vehicle is None else vehicle
        for kind in kinds:
            topics = filter(is_installed, topics_of(kind))
            self._publishers[kind, vehicle] = [(topic, self.raw_publisher(topic, vehicle)) for topic in topics]

    def publish(self, event: Event, vehicle: str | None = None) -> None:
        vehicle = self.vehicle if vehicle is None else vehicle
        for topic, publisher in self._publishers[type(event), vehicle]:
            if topic.qos is not Qos.STREAM or publisher.get_subscription_count():
                for part in topic.split(event):
                    publisher.publish(topic.encode(part, self.mission, vehicle))
        if isinstance(event, Notice):
            self._log(event)

    def subscribe(
        self, kind: type[Event], take: Callable[[Any], object], vehicle: str | None = None, *, lossy: bool = False
    ) -> None:
        """A `lossy` subscription asks for no resends and no history."""
        topic = source_of(kind)
        vehicle = self.vehicle if vehicle is None else vehicle
        path = topic.path(vehicle)

        def receive(data: bytes) -> None:
            try:
                take(topic.decode(data))
            except (InputError, OverflowError, struct.error) as error:  # the last two: a number too large to pass on
                self.complain(path, f"ignored a message on {path}: {error}")

        self.raw_subscription(topic, vehicle, receive, lossy)

    def raw_publisher(self, topic: Topic, vehicle: str) -> Any:
        return self.node.create_publisher(
            _message_class(topic),
            self._name_of(topic, vehicle),
            _profile(topic.qos, reliable=True),
            event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
        )

    def raw_subscription(self, topic: Topic, vehicle: str, take: Callable[[bytes], None], lossy: bool = False) -> Any:
        return self.node.create_subscription(
            _message_class(topic),
            self._name_of(topic, vehicle),
            take,
            _profile(Qos.RADIO if lossy else topic.qos, reliable=topic.qos is not Qos.STREAM),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=True,
        )

    def complain(self, subject: str, text: str) -> None:
        """Warn the operator, at most now and then for one subject."""
        now = self.now()
        if now.monotonic_s < self._complaint_due_s.get(subject, now.monotonic_s):
            return
        self._complaint_due_s[subject] = now.monotonic_s + COMPLAIN_EVERY_S
        if (Notice, self.vehicle) in self._publishers:
            self.publish(Notice(now.mission_s, Level.WARN, text))
        else:
            say(sys.stderr, f"{self.name}: warning: {printable(text)}\n")

    def every(self, period_s: float, action: Callable[[], object]) -> None:
        """Run an action when spinning starts, then repeat it on the monotonic clock, which never jumps or pauses."""
        self.node.create_timer(period_s, action, clock=self._steady_clock)
        self._first_turns.append(action)

    def spin(self, until: Callable[[], bool] = stop_requested.is_set, wait_s: float = LONGEST_WAIT_S) -> None:
        try:
            while self._first_turns:
                self._first_turns.pop(0)()
            while not until():
                # With a timeout that changes, rclpy starts its round again each time, and starves what comes last.
                self._executor.spin_once(wait_s)
        except (InputError, OSError) as error:
            # Bad input would end the whole run. A node that has got this far has crashed, and is restarted.
            raise MissionError(f"{self.name}: {error}") from error

    def spin_for(self, duration_s: float, until: Callable[[], bool] = lambda: False) -> None:
        deadline_s = time.monotonic() + duration_s
        self.spin(lambda: until() or time.monotonic() >= deadline_s, wait_s=0.05)

    def close(self) -> None:
        self._closing = True
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def _wake_when_clock_is_set_back(self, lead_s: float) -> None:
        """Some builds of Fast DDS wait until a time on the system clock, and would oversleep by the whole step."""
        while not self._closing:
            before_s, lead_s = lead_s, _clock_lead_s()
            if lead_s < before_s - CLOCK_CHECK_S:
                self._executor.wake()
            time.sleep(CLOCK_CHECK_S)

    def _name_of(self, topic: Topic, vehicle: str) -> str:
        """Our own topics have relative names, so that they move with the namespace."""
        return topic.name if vehicle == self.vehicle else topic.path(vehicle)

    def _log(self, notice: Notice) -> None:
        # rclpy ties a severity to each line that logs.
        logger, text = self.node.get_logger(), printable(notice.text)
        if notice.level is Level.OK:
            logger.info(text)
        elif notice.level is Level.WARN:
            logger.warning(text)
        else:
            logger.error(text)


def is_installed(topic: Topic) -> bool:
    """Every ROS installation has tf2_msgs, but the wheels of the `ros` extra do not."""
    return not topic.type_name.startswith("tf2_msgs/") or find_spec("tf2_msgs") is not None


def _clock_lead_s() -> float:
    return time.time() - time.monotonic()


def _message_class(topic: Topic) -> type:
    package, name = topic.type_name.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def _profile(qos: Qos, reliable: bool) -> QoSProfile:
    return QoSProfile(
        depth=qos.depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable and qos is not Qos.RADIO else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if qos.latched else DurabilityPolicy.VOLATILE,
    )
