"""Cursor-on-Target, read by listeners of the test's own on loopback."""

import asyncio
import socket
import ssl
from contextlib import contextmanager
from datetime import datetime
from xml.etree import ElementTree

import pytest
from support.console import MARKUP, a_find
from support.graph import wait_until

from uav_search.events.search import FindStatus, Verdict
from uav_search.events.sensing import Finds

pytest.importorskip("pytak")


@contextmanager
def sending(station, address):
    from uav_search.console.cot import send_cot

    async def start():
        return asyncio.create_task(send_cot(station.ground, address))

    async def stop():
        while task.cancel():
            await asyncio.wait([task], timeout=0.1)

    task = station.wait(start())
    try:
        yield
    finally:
        station.wait(stop())


def next_event(listener, uid):
    while (event := ElementTree.fromstring(listener.recv(65536))).get("uid") != uid:
        pass
    return event


def position_of(event):
    return float(event.find("point").get("lat")), float(event.find("point").get("lon"))


def test_vehicles_and_finds_arrive_where_they_are_and_a_rejected_find_is_taken_back(station):
    station.fly_to("searching")
    station.hear("uav1", Finds(0, (a_find(mgrs=MARKUP + "\0"), a_find(id="weak", east_m=9.0, confidence=0.2))))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(60)
        with sending(station, f"udp://127.0.0.1:{listener.getsockname()[1]}"):
            vehicle = next_event(listener, "uav-search-SIM-uav2")
            east_m, north_m, _ = station.rehearsal.vehicles["uav2"].aircraft.position_m
            assert station.mission.site.frame.to_map(*position_of(vehicle)) == pytest.approx((east_m, north_m), abs=2)
            assert (vehicle.get("type"), vehicle.find("detail/contact").get("callsign")) == ("a-f-A-C-H", "SIM uav2")
            start, stale = (datetime.fromisoformat(vehicle.get(key).rstrip("Z")) for key in ("start", "stale"))
            assert (stale - start).total_seconds() == pytest.approx(10, abs=1)

            uid = "uav-search-SIM-find-uav1-A"
            find = next_event(listener, uid)
            assert (find.get("type"), position_of(find)) == ("a-u-G", (47.398372, 8.546919))
            assert find.find("point").get("ce") == "4.0" and MARKUP in find.findtext("detail/remarks")
            station.hear("", Verdict("uav1-A", FindStatus.CONFIRMED, 100.0, 70.0, "a"))
            assert next_event(listener, uid).get("type") == "a-f-G"
            station.hear("", Verdict("uav1-A", FindStatus.REJECTED, 100.0, 70.0, "b"))
            deletion = next_event(listener, "uav-search-SIM-delete-find-uav1-A")
            assert (deletion.get("type"), deletion.find("detail/link").get("uid")) == ("t-x-d-d", uid)


def test_a_silent_vehicle_and_a_weak_sighting_are_not_sent(station):
    from uav_search.console.cot import CotEvents

    station.fly_to("climbing")
    station.unheard.add("uav2")
    station.fly(5)
    station.hear("uav1", Finds(0, (a_find(confidence=0.2),)))
    assert [ElementTree.fromstring(e).get("uid") for e in CotEvents(station.ground).due()] == ["uav-search-SIM-uav1"]


def test_a_server_that_is_down_raises_an_alert_and_gets_every_find_when_it_is_back(station, monkeypatch):
    monkeypatch.setattr("uav_search.console.cot.RETRY_S", 0.05)
    station.hear("uav1", Finds(0, (a_find(),)))

    def alert():
        return station.shown()["latest"].get("alerts", {}).get("cot", {}).get("text")

    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(60)
        with sending(station, f"tcp://127.0.0.1:{server.getsockname()[1]}"):
            assert "Cursor-on-Target is not reaching tcp://127.0.0.1" in wait_until(alert, "the alert")
            server.listen()
            for _ in range(2):
                with server.accept()[0] as connection:
                    assert position_of(next_event(connection, "uav-search-SIM-find-uav1-A")) == (47.398372, 8.546919)
                    wait_until(lambda: not alert(), "the alert to go")


@pytest.mark.filterwarnings("ignore:ssl.OP_NO", "ignore:Disabled TLS Server Common Name")
def test_tls_shows_the_clients_certificate(station, tmp_path, monkeypatch):
    from uav_search.console.certificate import load_certificate

    tls, _ = load_certificate(tmp_path / "server.pem")
    load_certificate(tmp_path / "client.pem")
    tls.load_verify_locations(tmp_path / "client.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    for part in ("CERT", "KEY"):
        monkeypatch.setenv(f"PYTAK_TLS_CLIENT_{part}", str(tmp_path / "client.pem"))
    monkeypatch.setenv("PYTAK_TLS_CLIENT_CAFILE", str(tmp_path / "server.pem"))
    monkeypatch.setenv("PYTAK_TLS_DONT_CHECK_HOSTNAME", "1")
    station.hear("uav1", Finds(0, (a_find(),)))
    with tls.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True) as server:
        server.settimeout(60)
        with sending(station, f"tls://127.0.0.1:{server.getsockname()[1]}"), server.accept()[0] as connection:
            assert position_of(next_event(connection, "uav-search-SIM-find-uav1-A")) == (47.398372, 8.546919)
