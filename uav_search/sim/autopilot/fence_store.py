"""The autopilot's side of MAVLink's mission protocol. It stores polygon fences, and only counts rally points."""

from collections.abc import Iterator

from uav_search.events.autopilot import UploadFence
from uav_search.geo.frames import MapFrame
from uav_search.geo.rings import Ring
from uav_search.links.mavlink.fence import FENCE, INSIDE, OUTSIDE, Vertex
from uav_search.links.mavlink.wire import Message, dialect
from uav_search.sim.autopilot.vehicle import SimulatedVehicle

MAX_VERTICES = 2000


class FenceStore:
    def __init__(self, vehicle: SimulatedVehicle, frame: MapFrame) -> None:
        self._vehicle = vehicle
        self._frame = frame
        self._stored: list[Vertex] = []
        self._arriving: list[Vertex] = []
        self._count = 0

    def answer(self, message: Message) -> Message | None:
        kind, sender = message.get_type(), (message.get_srcSystem(), message.get_srcComponent())
        of_fence = message.mission_type == FENCE

        def verdict(result: int) -> Message:
            return dialect.MAVLink_mission_ack_message(*sender, result, message.mission_type)

        if kind == "MISSION_REQUEST_LIST":
            counts = {FENCE: len(self._stored), dialect.MAV_MISSION_TYPE_RALLY: self._vehicle.rally_points}
            return dialect.MAVLink_mission_count_message(
                *sender, counts.get(message.mission_type, 0), message.mission_type
            )
        if kind == "MISSION_ACK":
            return None
        if not of_fence:
            return verdict(dialect.MAV_MISSION_UNSUPPORTED)
        if kind == "MISSION_REQUEST_INT" and message.seq < len(self._stored):
            return self._stored[message.seq].to_item(*sender, message.seq)
        if kind in ("MISSION_COUNT", "MISSION_CLEAR_ALL"):
            if getattr(message, "count", 0) > MAX_VERTICES:
                return verdict(dialect.MAV_MISSION_NO_SPACE)
            self._arriving, self._count = [], getattr(message, "count", 0)
        elif kind != "MISSION_ITEM_INT" or not self._count:
            return verdict(dialect.MAV_MISSION_ERROR)
        elif message.command not in (INSIDE, OUTSIDE):
            return verdict(dialect.MAV_MISSION_UNSUPPORTED)
        elif not (3 <= message.param1 <= MAX_VERTICES and abs(message.x) <= 90e7):
            return verdict(dialect.MAV_MISSION_INVALID)
        elif message.seq == len(self._arriving) < self._count:
            self._arriving.append(Vertex.from_item(message))
        if len(self._arriving) < self._count:
            return dialect.MAVLink_mission_request_int_message(*sender, len(self._arriving), FENCE)
        self._stored = self._arriving
        inside, outside = next(self._rings(INSIDE), ()), tuple(self._rings(OUTSIDE))
        self._vehicle.fence = UploadFence(inside, outside) if self._stored else None
        return verdict(dialect.MAV_MISSION_ACCEPTED)

    def _rings(self, command: int) -> Iterator[Ring]:
        vertices = [vertex for vertex in self._stored if vertex.command == command]
        while vertices:
            size = int(vertices[0].ring_size)
            yield tuple(self._frame.to_map(v.latitude_e7 / 1e7, v.longitude_e7 / 1e7) for v in vertices[:size])
            vertices = vertices[size:]
