"""Picks our autopilot out of whatever shares its port, and sends to that endpoint alone."""

import hmac
import math
from collections import deque
from dataclasses import dataclass, field

from uav_search.links.mavlink.proof import token_proof
from uav_search.links.mavlink.wire import Codec, Message, dialect
from uav_search.links.px4 import AUTOPILOT_COMPONENT, COMPANION_COMPONENT
from uav_search.links.transport import Peer, Transport

MAX_ENDPOINTS = 16
EARLY_MESSAGES = 600  # kept from before an endpoint's first heartbeat: over a second of PX4's default streams
EVENT_ID = 410


@dataclass
class Endpoint:
    codec: Codec
    early: deque[Message] = field(default_factory=lambda: deque(maxlen=EARLY_MESSAGES))
    first_s: float = math.inf  # when it first claimed to be our autopilot


class Connection:
    def __init__(
        self, transport: Transport, label: str, system_id: int, silence_s: float, token: str, key: bytes | None
    ) -> None:
        self.peer: Peer | None = None
        self.codec = Codec(lambda data: transport.write(data, self.peer), system_id, COMPANION_COMPONENT, key)
        self.sessions = 0  # rises each time the autopilot is found, or heard again after a silence
        self._transport = transport
        self._label = label
        self._system_id = system_id
        self._silence_s = silence_s
        self._token = token
        self._endpoints: dict[Peer, Endpoint] = {}
        self._now_s = self._heard_s = self._rival_s = self._hint_s = -math.inf
        self._opened_s: float | None = None
        self._hint = ""

    @property
    def alive(self) -> bool:
        """With a token, this also means that the proof is fresh."""
        return self._now_s - self._heard_s < self._silence_s

    @property
    def contested(self) -> bool:
        return self._now_s - self._rival_s < self._silence_s

    def problems(self) -> list[str]:
        if self._transport.problem:
            return [self._transport.problem]
        if self.contested:
            return [f"two autopilots on {self._label} have system id {self._system_id}; give each its own MAV_SYS_ID"]
        if self.alive or self._opened_s is None or self._now_s - self._opened_s < self._silence_s:
            return []
        hint = self._hint if self._now_s - self._hint_s < self._silence_s else ""
        hint = hint or "check that it is running, and the address, cable and baud rate"
        return [f"no heartbeat from PX4 with system id {self._system_id} on {self._label}; {hint}"]

    def receive(self, monotonic_s: float) -> list[Message]:
        """The autopilot's own messages."""
        self._now_s = monotonic_s
        if self._opened_s is None:
            self._opened_s = monotonic_s
        received: list[Message] = []
        for data, peer in self._transport.read(monotonic_s):
            endpoint = self._endpoints.get(peer) or self._add_endpoint(peer)
            for message in endpoint.codec.parse(data):
                if not self._claims_to_be_ours(message):
                    continue
                if self._vouches(message, peer):
                    self._hear(peer, endpoint, received)
                (received if peer == self.peer else endpoint.early).append(message)
        return received

    def close(self) -> None:
        self._transport.close()

    def _add_endpoint(self, peer: Peer) -> Endpoint:
        if len(self._endpoints) >= MAX_ENDPOINTS:
            del self._endpoints[next(other for other in self._endpoints if other != self.peer)]
        codec = Codec(lambda data: None, 0, 0)
        codec.signing = self.codec.signing
        self._endpoints[peer] = Endpoint(codec)
        return self._endpoints[peer]

    def _claims_to_be_ours(self, message: Message) -> bool:
        kind = message.get_msgId()
        if kind == dialect.MAVLINK_MSG_ID_BAD_DATA:
            if "signature" in message.reason:
                self._explain("what arrives is not signed with signing_key_file; set that key on the other end too")
            return False
        if kind == dialect.MAVLINK_MSG_ID_UNKNOWN:
            # pymavlink lacks EVENT and checks nothing in a message it lacks. An event only ever becomes text.
            frame = message.get_msgbuf()
            return tuple(frame[5:10]) == (self._system_id, AUTOPILOT_COMPONENT, EVENT_ID % 256, EVENT_ID // 256, 0)
        if kind == dialect.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS:  # PX4 passes on the gimbal's own
            return bool(message.get_srcSystem() == self._system_id)
        if message.get_srcComponent() != AUTOPILOT_COMPONENT:
            return False
        system = message.get_srcSystem()
        if kind != dialect.MAVLINK_MSG_ID_HEARTBEAT:
            return system == self._system_id
        if message.autopilot == dialect.MAV_AUTOPILOT_INVALID:  # a radio, a gimbal or a ground station
            return False
        if system != self._system_id:
            self._explain(f"system {system} is there; make the vehicle's system_id and its MAV_SYS_ID the same")
        elif message.autopilot != dialect.MAV_AUTOPILOT_PX4:
            self._explain("the autopilot there is not PX4, and only PX4 is supported")
        else:
            return True
        return False

    def _vouches(self, message: Message, peer: Peer) -> bool:
        heartbeat = message.get_msgId() == dialect.MAVLINK_MSG_ID_HEARTBEAT
        if not self._token:
            return heartbeat
        if heartbeat and not self.alive:
            self._explain(
                "the autopilot there is not this run's built-in one and will not be commanded; "
                "stop it, or choose the external autopilot to fly it"
            )
        return message.get_msgId() == dialect.MAVLINK_MSG_ID_AUTOPILOT_VERSION and hmac.compare_digest(
            bytes(message.uid2), token_proof(self._token, self._system_id, peer)
        )

    def _hear(self, peer: Peer, endpoint: Endpoint, received: list[Message]) -> None:
        endpoint.first_s = min(endpoint.first_s, self._now_s)
        if peer != self.peer:
            # A restarted router has a new port and begins after the old one ended. What overlapped is another vehicle.
            if endpoint.first_s <= self._heard_s:
                self._rival_s = self._now_s
                return
            if self.alive:
                return
            self.peer = peer
            if not self._token:
                received += endpoint.early
            endpoint.early.clear()
        self.sessions += not self.alive
        self._heard_s = self._now_s

    def _explain(self, hint: str) -> None:
        self._hint, self._hint_s = hint, self._now_s
