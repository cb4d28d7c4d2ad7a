"""Addresses, UDP, TCP, serial over a pseudo-terminal, and signing."""

import os
import socket
import tty
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink.dialects.v20 import development as mavlink
from support.rigs import NAME, PX4_MAVLINK, ModelRig, make_rig, rig_mission
from support.scripted_px4 import heartbeat

from uav_search.errors import InputError
from uav_search.events.autopilot import LinkProblems, Mode, Motion, SetMode, Status
from uav_search.keys import read_key
from uav_search.links.address import Address, parse_address
from uav_search.links.mavlink.wire import Codec
from uav_search.links.registry import check_address, open_link
from uav_search.links.transport import Udp

KEY = bytes(range(32))


@pytest.fixture
def rig():
    with closing(ModelRig(rig_mission(), None, token="")) as rig:
        yield rig


def connect(rig, address):
    rig.link = open_link("mavlink", rig.mission, NAME, address)


def problems(rig):
    return " ".join(rig.latest(LinkProblems).problems) if rig.latest(LinkProblems) else ""


class Bridge:
    """Carries the autopilot's UDP over a byte stream, a few bytes at a time, and counts them."""

    def __init__(self, rig, udp):
        self.descriptor = self._autopilot = None
        self.down = self.up = 0
        self._udp = udp
        rig.on_step = self._carry

    def _carry(self, reports):
        for data, peer in self._udp.read(0.0):
            self._autopilot = peer
            self.down += len(data)
            for start in range(0, len(data) if self.descriptor else 0, 100):
                with suppress(OSError):
                    os.write(self.descriptor, data[start : start + 100])
        with suppress(OSError, TypeError):
            data = os.read(self.descriptor, 4096)
            self.up += len(data)
            self._udp.write(data, self._autopilot)


def plug_in(rig, bridge, path):
    bridge.descriptor, device = os.openpty()
    tty.setraw(device)
    os.set_blocking(bridge.descriptor, False)
    path.unlink(missing_ok=True)
    path.symlink_to(os.ttyname(device))
    rig.stack.callback(os.close, device)


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("udpin:0.0.0.0:14540", ("udpin", "0.0.0.0", 14540)),
        (" UDPOUT://pixhawk.local:14550\n", ("udpout", "pixhawk.local", 14550)),
        ("tcp:localhost:5760", ("tcp", "localhost", 5760)),
        ("serial:/dev/ttyAMA0:921600", ("serial", "/dev/ttyAMA0", 921600)),
        ("/dev/ttyUSB0,57600", ("serial", "/dev/ttyUSB0", 57600)),
        ("serial:///dev/serial/by-path/pci-0:1.0:115200", ("serial", "/dev/serial/by-path/pci-0:1.0", 115200)),
    ],
)
def test_addresses(text, address):
    assert parse_address(text) == address


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("udp:127.0.0.1:14540", "udpin: to listen"),
        ("udpin:127.0.0.1:70000", "from 1 to 65535"),
        ("/dev/ttyAMA0", "serial:DEVICE:BAUD"),
        ("serial:/dev/ttyAMA0:9600", "from 57600"),
        ("", "udpin:HOST:PORT"),
    ],
)
def test_bad_addresses_name_the_fix(text, advice):
    with pytest.raises(InputError, match=advice):
        check_address(text)


@given(st.from_regex(r"(udpin|tcp|serial|/dev)[:/,a0-9]{0,12}", fullmatch=True) | st.text())
def test_an_address_is_refused_or_reads_back_the_same(text):
    with suppress(InputError):
        assert parse_address(str(parse_address(text))) == parse_address(text)


def test_an_unknown_kind_of_link_is_refused():
    with pytest.raises(InputError, match="did you mean 'mavlink'"):
        open_link("mavlnk", rig_mission(), NAME, "")


def test_a_port_in_use_is_an_error_and_not_a_theft(rig):
    port = rig.transport.local[1]
    with pytest.raises(InputError, match=f"UDP port {port} is already in use"):
        connect(rig, f"udpin:127.0.0.1:{port}")


def test_udpout_calls_the_autopilot(rig):
    connect(rig, f"udpout:127.0.0.1:{rig.server.onboard.socket.local[1]}")
    assert rig.airborne().vehicle.mode is Mode.OFFBOARD


def test_tcp_waits_for_its_server_and_reconnects(rig):
    bridge = Bridge(rig, rig.transport)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.setblocking(False)
        connect(rig, f"tcp:127.0.0.1:{server.getsockname()[1]}")
        assert "Connection refused" in problems(rig.run(1.0))
        server.listen()
        for _ in range(2):
            rig.run(1.5)
            with server.accept()[0] as connection:
                connection.setblocking(False)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                bridge.descriptor, rig.reports = connection.fileno(), []
                assert problems(rig.ready()) == ""
                bridge.descriptor = None
            rig.link.send(SetMode(Mode.HOLD))
            assert "tcp:127.0.0.1" in problems(rig.until(lambda: problems(rig), 5))


def test_a_silent_tcp_connection_is_dropped_so_that_old_setpoints_never_arrive(rig):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect(rig, f"tcp:127.0.0.1:{server.getsockname()[1]}")
        rig.until(lambda: "timed out" in problems(rig), 5)


def test_serial_flies_and_survives_being_unplugged(rig, tmp_path):
    bridge, device = Bridge(rig, rig.transport), tmp_path / "ttyACM0"
    connect(rig, f"serial:{device}:57600")
    assert "No such file" in problems(rig.run(0.5))
    plug_in(rig, bridge, device)
    assert rig.airborne().vehicle.mode is Mode.OFFBOARD

    os.close(bridge.descriptor)
    bridge.descriptor = None
    assert "check the device's name and the cable" in problems(rig.run(3.0))
    assert rig.vehicle.mode is Mode.RETURN
    plug_in(rig, bridge, device)
    rig.until(lambda: rig.status.failsafe or rig.vehicle.mode is Mode.OFFBOARD, 20)
    assert problems(rig.run(2.0)) == ""
    os.close(bridge.descriptor)


@pytest.mark.parametrize("kind", ["model-none", PX4_MAVLINK])
def test_the_streams_fit_57600_baud(kind, tmp_path):
    with make_rig(kind, tmp_path) as rig:
        if rig.link:
            rig.link.close()
        udp = Udp(("127.0.0.1", 14541)) if rig.link else rig.transport
        bridge = Bridge(rig, rig.stack.enter_context(closing(udp)))
        plug_in(rig, bridge, tmp_path / "tty")
        rig.stack.callback(os.close, bridge.descriptor)
        connect(rig, f"serial:{tmp_path / 'tty'}:57600")
        rig.airborne().run(5.0)
        bridge.down, bridge.up, rig.reports = 0, 0, []
        rig.run(10.0)
        # Ten bits a byte. What is left over is for signatures, texts and a fence.
        assert max(bridge.down, bridge.up) / 10 < 0.6 * 5760
        assert len(rig.all(Motion)) / 10 > 5


def test_a_serial_port_in_use_is_an_error(rig, tmp_path):
    bridge = Bridge(rig, rig.transport)
    plug_in(rig, bridge, tmp_path / "tty")
    connect(rig, f"serial:{tmp_path / 'tty'}:57600")
    with pytest.raises(InputError, match="already in use"):
        connect(rig, f"serial:{tmp_path / 'tty'}:57600")
    os.close(bridge.descriptor)


def test_a_file_is_not_a_serial_port_and_is_left_alone(rig, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match=r"cannot use .* as a serial port"):
        connect(rig, f"serial:{tmp_path / 'notes'}:57600")
    assert (tmp_path / "notes").read_text() == "mine"


def signed_mission(tmp_path, key=KEY):
    (tmp_path / key.hex()).write_text(key.hex())
    vehicles = [{"name": "uav1"}, {"name": NAME, "signing_key_file": str(tmp_path / key.hex())}]
    return rig_mission(vehicles=vehicles)


def test_a_signed_link_flies(tmp_path):
    with closing(ModelRig(signed_mission(tmp_path), "mavlink")) as rig:
        assert rig.airborne().vehicle.armed


@pytest.mark.parametrize("autopilots_key", [None, bytes(32 * [7])])
def test_with_a_key_nothing_else_is_believed(tmp_path, autopilots_key):
    mission = signed_mission(tmp_path, autopilots_key) if autopilots_key else rig_mission()
    with closing(ModelRig(mission, None, token="")) as rig:
        rig.mission = signed_mission(tmp_path)
        rig.link = rig.mavlink(rig.transport, Address("udpin", *rig.transport.local))
        assert "not signed with signing_key_file" in problems(rig.run(5.0))
        assert not rig.all(Status)


def test_a_repeated_packet_is_dropped_and_a_bad_one_does_not_shut_out_the_good():
    packets = []
    sender, stranger = Codec(packets.append, 1, 1, KEY), Codec(packets.append, 1, 1, bytes(32 * [7]))
    stranger.signing.timestamp = 2**47
    for codec in (sender, stranger, sender):
        codec.send(heartbeat())
    receiver = Codec(None, 1, 191, KEY)
    kinds = [message.get_msgId() for packet in [*packets, packets[0]] for message in receiver.parse(packet)]
    assert kinds == [0, mavlink.MAVLINK_MSG_ID_BAD_DATA, 0, mavlink.MAVLINK_MSG_ID_BAD_DATA]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_file_as_people_save_it(tmp_path, encoding):
    (tmp_path / "key").write_bytes(f" {KEY.hex().upper()}\r\n".encode(encoding))
    assert read_key(tmp_path / "key") == KEY


@pytest.mark.parametrize("content", [None, b"", b"hunter2", b"0" * 64, KEY, b"ab" * 10_000])
def test_a_bad_key_file_is_refused_without_showing_it(tmp_path, content):
    if content is not None:
        (tmp_path / "key").write_bytes(content)
    with pytest.raises(InputError, match=r"uav-search key|cannot read") as error:
        read_key(tmp_path / "key")
    assert "hunter2" not in str(error.value)


def test_only_a_signed_link_may_listen_on_every_network():
    check_address("udpin:0.0.0.0:14540", signed=True)
    with pytest.raises(InputError, match="pose as the autopilot"):
        open_link("mavlink", rig_mission(), NAME, "udpin:0.0.0.0:14540")
