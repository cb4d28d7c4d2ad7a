"""One MAVLink link of the built-in autopilot: its socket, its peer and its streams."""

import math
from collections.abc import Callable, Mapping

from uav_search.links.mavlink.proof import LOOPBACK
from uav_search.links.mavlink.streams import message_id
from uav_search.links.mavlink.wire import Codec, Message, dialect
from uav_search.links.px4 import AUTOPILOT_COMPONENT
from uav_search.links.transport import Peer, Udp

# In hertz. PX4's fastest streams are faster than the model's steps, and are slower here.
COMMON_RATES = {
    "HEARTBEAT": 1,
    "SYS_STATUS": 1,
    "EXTENDED_SYS_STATE": 1,
    "ESTIMATOR_STATUS": 1,
    "GPS_GLOBAL_ORIGIN": 1,
    "CURRENT_MODE": 0.5,
    "BATTERY_STATUS": 0.5,
    "HOME_POSITION": 0.5,
    "GPS_RAW_INT": 1,
    "WIND_COV": 0.5,
    "GIMBAL_DEVICE_ATTITUDE_STATUS": 1,
    "GIMBAL_MANAGER_STATUS": 0.5,
}
GROUND_RATES = COMMON_RATES | dict.fromkeys(("ATTITUDE", "GLOBAL_POSITION_INT", "LOCAL_POSITION_NED"), 5)
ONBOARD_RATES = COMMON_RATES | {
    **dict.fromkeys(("SYS_STATUS", "EXTENDED_SYS_STATE"), 5),
    **dict.fromkeys(("ATTITUDE", "GLOBAL_POSITION_INT", "LOCAL_POSITION_NED", "ODOMETRY"), 20),
}
# PX4 sends these only when they are updated, which happens at least this often.
UNCHANGED_S = {dialect.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN: math.inf, dialect.MAVLINK_MSG_ID_CURRENT_MODE: 0.5}
GROUND_STATION_TIMEOUT_S = 2.5


class Channel:
    def __init__(
        self, port: int, peer_port: int, system_id: int, rates: Mapping[str, float], key: bytes | None = None
    ) -> None:
        self.socket = Udp((LOOPBACK, port))
        self.codec = Codec(self._write, system_id, AUTOPILOT_COMPONENT, key)
        self.muted = False
        self._first_peer = (LOOPBACK, peer_port)
        self._default_periods_s = {message_id(name): 1 / hertz for name, hertz in rates.items()}
        self.reboot()

    def reboot(self) -> None:
        self.ground_station_s = -math.inf
        self._peer: Peer | None = None
        self._periods_s = dict(self._default_periods_s)
        self._due_s: dict[int, float] = {}
        self._sent: dict[int, tuple[float, object]] = {}

    @property
    def heard(self) -> bool:
        return self._peer is not None

    def receive(self) -> list[Message]:
        messages = []
        for data, peer in self.socket.read(0.0):
            self._peer = self._peer or peer  # as on PX4, the first one to speak gets everything from then on
            messages += [message for message in self.codec.parse(data) if message.get_msgId() >= 0]
        return messages

    def send(self, *messages: Message) -> None:
        for message in messages:
            self.codec.send(message)

    def forward(self, message: Message) -> None:
        self._write(bytes(message.get_msgbuf()))

    def set_interval(self, kind: int, interval_us: float) -> None:
        period_s = interval_us / 1e6 if interval_us else self._default_periods_s.get(kind, -1.0)
        self._due_s.pop(kind, None)
        self._periods_s[kind] = period_s if period_s > 0 else math.inf

    def stream(self, time_s: float, builders: Mapping[int, Callable[[], Message | None]]) -> None:
        for kind, build in builders.items():
            period_s = self._periods_s.get(kind, math.inf)
            due_s = self._due_s.get(kind, time_s)
            if period_s == math.inf or time_s + 1e-6 < due_s or (message := build()) is None:
                continue
            if kind in UNCHANGED_S:
                sent_s, content = self._sent.get(kind, (-math.inf, None))
                if content == message.to_dict() and time_s - sent_s < UNCHANGED_S[kind]:
                    continue
                self._sent[kind] = time_s, message.to_dict()
            self._due_s[kind] = due_s + period_s if time_s - due_s < period_s else time_s + period_s
            self.codec.send(message)

    def _write(self, data: bytes) -> None:
        if not self.muted:
            self.socket.write(data, self._peer or self._first_peer)
