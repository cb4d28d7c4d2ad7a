"""Every topic: its name, type and quality of service, and the event it carries."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cache, partial
from typing import Any

from uav_search.events.core import Event, Health, Notice
from uav_search.events.display import AreaShown
from uav_search.events.fleet import Beacon, Packet, PeerBeacon, PeerIntent, Round, Sensing, SharedLooks, SharedSightings
from uav_search.events.orders import Assignment
from uav_search.events.paths import Path, PathProgress, PeerPath
from uav_search.events.pictures import SharedPicture
from uav_search.events.search import BeliefMap, Clue, Effort, Intent, Looks, OrderAck, Verdict, Withdrawal
from uav_search.events.sensing import Detections, Finds, Sightings
from uav_search.events.simulation import Mishap, TrueTargets
from uav_search.events.sweeps import SharedSweeps, Sweep
from uav_search.events.vehicle import Battery, CameraPose, Fix, FlightStatus, Pose, SlotClosed, Waypoint
from uav_search.formats.ros import display, standard, transforms
from uav_search.formats.ros.cdr import deserialise, serialise
from uav_search.formats.ros.payload import decode_payload, encode_payload
from uav_search.mission.mission import Mission


class Qos(Enum):
    STREAM = "published reliably, read best-effort, so that any publisher and any subscriber match"
    RELIABLE = "reliable"
    LATEST = "reliable; a late subscriber gets the last message"
    HISTORY = "reliable; a late subscriber gets the last 100 messages"
    RADIO = "best-effort"

    @property
    def depth(self) -> int:
        return {Qos.STREAM: 10, Qos.LATEST: 1, Qos.RADIO: 50}.get(self, 100)

    @property
    def latched(self) -> bool:
        return self in (Qos.LATEST, Qos.HISTORY)


@dataclass(frozen=True)
class Topic:
    name: str  # under the vehicle's namespace, unless it starts with a slash
    type_name: str
    qos: Qos
    event: type[Event]
    to_message: Callable[[Any, Mission, str], Any]
    to_event: Callable[[Any], Event] | None = None  # None: for outside tools only
    record_every_s: float | None = 0.0  # None: not recorded
    split: Callable[[Any], Iterable[Event]] = lambda event: (event,)  # into one event for each message

    @property
    def fleet_wide(self) -> bool:
        return self.name.startswith("/")

    def path(self, vehicle: str) -> str:
        return self.name if self.fleet_wide else f"/{vehicle}/{self.name}"

    def encode(self, event: Event, mission: Mission, vehicle: str) -> bytes:
        return serialise(self.to_message(event, mission, vehicle))

    def decode(self, data: bytes) -> Event:
        """Raises `InputError` for a message that is not a valid event."""
        assert self.to_event is not None
        return self.to_event(deserialise(data, self.type_name))


def _payload(name: str, qos: Qos, event: type[Event], record_every_s: float | None = 0.0) -> Topic:
    decode = partial(decode_payload, kind=event)
    return Topic(name, "std_msgs/String", qos, event, lambda sent, *_: encode_payload(sent), decode, record_every_s)


_CLOUD = "sensor_msgs/PointCloud2"
_MARKERS = "visualization_msgs/MarkerArray"
_TF = "tf2_msgs/TFMessage"
_DIAGNOSTICS = "diagnostic_msgs/DiagnosticArray"

# fmt: off
TOPICS = (
    # From flight.
    Topic("odom", "nav_msgs/Odometry", Qos.STREAM, Pose, standard.encode_pose, standard.decode_pose, 0.5),
    Topic("fix", "sensor_msgs/NavSatFix", Qos.STREAM, Fix, standard.encode_fix),
    Topic("battery_state", "sensor_msgs/BatteryState", Qos.STREAM, Battery, standard.encode_battery,
          standard.decode_battery, 2.0),
    _payload("flight_status", Qos.LATEST, FlightStatus),
    Topic("camera/pose", "geometry_msgs/PoseStamped", Qos.STREAM, CameraPose, standard.encode_camera_pose,
          standard.decode_camera_pose),
    Topic("/tf", _TF, Qos.STREAM, Pose, transforms.place_vehicle, record_every_s=0.5),
    Topic("/tf", _TF, Qos.STREAM, CameraPose, transforms.place_camera, record_every_s=0.5),
    _payload("beacon", Qos.STREAM, Beacon, None),
    _payload("slot_closed", Qos.RELIABLE, SlotClosed),
    _payload("path_progress", Qos.RELIABLE, PathProgress, None),
    # From a detector, and from perception.
    Topic("detections", _CLOUD, Qos.STREAM, Detections, standard.encode_detections, standard.decode_detections, None),
    _payload("looks", Qos.RELIABLE, Looks),
    Topic("look_points", _CLOUD, Qos.STREAM, Looks, display.show_looks),
    _payload("sweeps", Qos.HISTORY, Sweep),
    _payload("sightings", Qos.RELIABLE, Sightings),
    _payload("finds", Qos.HISTORY, Finds),
    Topic("find_markers", _MARKERS, Qos.HISTORY, Finds, display.show_finds),
    Topic("find_fixes", "sensor_msgs/NavSatFix", Qos.HISTORY, Finds, standard.encode_find, split=standard.each_find),
    # From the planner.
    Topic("waypoint", "geometry_msgs/PoseStamped", Qos.RELIABLE, Waypoint, standard.encode_waypoint,
          standard.decode_waypoint),
    _payload("planned_path", Qos.RELIABLE, Path),
    _payload("intent", Qos.RELIABLE, Intent),
    Topic("path", "nav_msgs/Path", Qos.STREAM, Intent, display.show_intent, record_every_s=None),
    Topic("path", "nav_msgs/Path", Qos.STREAM, Path, display.show_path, record_every_s=None),
    Topic("belief", "sensor_msgs/Image", Qos.LATEST, BeliefMap, standard.encode_belief, standard.decode_belief,
          10.0),
    Topic("belief_map", "nav_msgs/OccupancyGrid", Qos.LATEST, BeliefMap, display.show_belief, record_every_s=10.0),
    _payload("order_ack", Qos.RELIABLE, OrderAck),
    # From the negotiator.
    _payload("sensing", Qos.LATEST, Sensing),
    Topic("sensor_on", "std_msgs/Bool", Qos.LATEST, Sensing, standard.encode_switch),
    _payload("rounds", Qos.RELIABLE, Round),
    _payload("shared_looks", Qos.RELIABLE, SharedLooks),
    _payload("shared_sightings", Qos.RELIABLE, SharedSightings),
    _payload("shared_sweeps", Qos.RELIABLE, SharedSweeps),
    _payload("shared_pictures", Qos.RELIABLE, SharedPicture, None),
    _payload("peer_beacon", Qos.RELIABLE, PeerBeacon, None),
    _payload("peer_path", Qos.RELIABLE, PeerPath, None),
    _payload("peer_intent", Qos.RELIABLE, PeerIntent, None),
    Topic("/fleet/radio", "std_msgs/UInt8MultiArray", Qos.RADIO, Packet, standard.encode_packet,
          standard.decode_packet, None),
    # From every node.
    Topic("health", _DIAGNOSTICS, Qos.STREAM, Health, standard.encode_health, standard.decode_health, 10.0),
    Topic("/diagnostics", _DIAGNOSTICS, Qos.STREAM, Health, standard.encode_health, record_every_s=None),
    _payload("notices", Qos.HISTORY, Notice),
    # From the operator, the recorder and the simulated world.
    _payload("/fleet/clue", Qos.RELIABLE, Clue),
    _payload("/fleet/withdrawal", Qos.RELIABLE, Withdrawal),
    _payload("/fleet/effort", Qos.RELIABLE, Effort),
    _payload("/fleet/assignment", Qos.RELIABLE, Assignment),
    _payload("/fleet/verdict", Qos.RELIABLE, Verdict),
    Topic("/fleet/area", _MARKERS, Qos.LATEST, AreaShown, display.show_area),
    _payload("/sim/mishap", Qos.RELIABLE, Mishap),
    Topic("/sim/targets", _CLOUD, Qos.STREAM, TrueTargets, standard.encode_targets, standard.decode_targets, 1.0),
)
# fmt: on


@cache
def topics_of(event: type[Event]) -> tuple[Topic, ...]:
    """Every topic that an event goes out on."""
    return tuple(topic for topic in TOPICS if topic.event is event)


def source_of(event: type[Event]) -> Topic:
    """The topic that an event is read from."""
    return next(topic for topic in topics_of(event) if topic.to_event)
