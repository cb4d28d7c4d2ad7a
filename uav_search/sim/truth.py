"""Where simulated aircraft really are, from the stream on which PX4's simulators, and ours, send it for display."""

from collections.abc import Sequence

from uav_search.events.vehicle import Pose
from uav_search.links.local_frame import LocalFrame, Origin
from uav_search.links.mavlink.proof import LOOPBACK
from uav_search.links.mavlink.wire import Codec, dialect
from uav_search.links.transport import Udp
from uav_search.mission.mission import Mission
from uav_search.sim.autopilot.ports import ports_of


class Truth:
    def __init__(self, mission: Mission, names: Sequence[str]) -> None:
        self.poses: dict[str, Pose] = {}  # the newest of each vehicle that has been heard
        self._map = frame = mission.site.frame
        self._local = LocalFrame(frame, Origin(frame.latitude_deg, frame.longitude_deg, frame.altitude_amsl_m))
        self._codec = Codec(lambda data: None, 0, 0)
        self._sockets = {name: Udp((LOOPBACK, ports_of(mission, name).truth)) for name in names}

    def poll(self, time_s: float) -> list[dict[str, Pose]]:
        """The fleet's poses after each sample that has come since the last call, with the vehicles' taken in turn."""
        arrived = {name: self._read(socket, time_s) for name, socket in self._sockets.items()}
        count, fleets = max(map(len, arrived.values())), []
        for turn in range(count):
            self.poses |= {name: poses[turn * len(poses) // count] for name, poses in arrived.items() if poses}
            fleets.append(dict(self.poses))
        return fleets

    def close(self) -> None:
        for socket in self._sockets.values():
            socket.close()

    def _read(self, socket: Udp, time_s: float) -> list[Pose]:
        poses = []
        for data, _ in socket.read(0.0):
            for state in self._codec.parse(data):
                # Until its simulator has started, PX4 sends zeros.
                if state.get_msgId() == dialect.MAVLINK_MSG_ID_HIL_STATE_QUATERNION and (state.lat or state.lon):
                    position_m = (
                        *self._map.to_map(state.lat / 1e7, state.lon / 1e7),
                        state.alt / 1e3 - self._map.altitude_amsl_m,
                    )
                    velocity_mps = self._local.vector_to_map((state.vx / 100, state.vy / 100, state.vz / 100))
                    poses.append(
                        Pose(
                            time_s, position_m, velocity_mps, self._local.orientation_to_map(state.attitude_quaternion)
                        )
                    )
        return poses
