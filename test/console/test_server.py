"""The server's guards and answers, over real HTTP."""

import json
import os
import socket
import sqlite3
import stat
import time
from contextlib import closing

import pytest
from support.commands import uav_search
from support.console import TOKEN, a_find, small_mission

from uav_search.console.listening import listen
from uav_search.console.tiles import open_tiles
from uav_search.errors import InputError
from uav_search.events.core import Health, Level
from uav_search.events.sensing import Finds
from uav_search.events.vehicle import FlightStatus, Phase
from uav_search.formats.incident.opening import read_incident

pytest.importorskip("aiohttp")

RETURN = {"command": "return", "vehicles": ["uav1"]}
CLUE = {"position": "47.3984, 8.5462", "radius_m": 30}
REQUESTS = {
    "/api/changes": None,
    "/api/command": RETURN,
    "/api/verdict": {"find_id": "uav1-A", "status": "confirmed"},
    "/api/clue": CLUE,
    "/api/assignment": {"vehicle": "uav1", "task": "stay", "find_id": "uav1-A"},
    "/api/place": {"place": [0, 0]},
}


@pytest.fixture
def flying(station):
    station.fly_to("searching")
    station.hear("uav1", Finds(0, (a_find(),)))
    return station


def test_every_request_needs_the_token_and_must_come_from_the_page_itself(flying):
    refusals = [
        (401, {"Authorization": None}),
        (401, {"Authorization": "Bearer "}),
        (401, {"Authorization": f"Bearer {TOKEN[:-1]}\xe9"}),
        (401, {"Authorization": None, "Cookie": f"token={TOKEN}"}),
        (403, {"Origin": "http://other.test"}),
        (403, {"Origin": f"http://127.0.0.1:{flying.port + 1}"}),
        (403, {"Origin": "null"}),
        (403, {"Sec_Fetch_Site": "same-site"}),
        (403, {"Host": f"rebound.test:{flying.port}", "Origin": f"http://rebound.test:{flying.port}"}),
        (403, {"Host": f"127.0.0.1.rebound.test:{flying.port}"}),
        (403, {"Host": "localhost.rebound.test"}),
    ]
    for path, body in REQUESTS.items():
        for expected, headers in refusals:
            status, answered, _ = flying.request(f"{path}?token={TOKEN}", body, **headers)
            assert (status, answered["Access-Control-Allow-Origin"]) == (expected, None), (path, headers)
    assert flying.commands == flying.orders == []
    assert [flying.request(path, body)[0] for path, body in REQUESTS.items()] == [200] * len(REQUESTS)
    assert (len(flying.commands), len(flying.orders)) == (1, 3)


def test_the_page_opens_by_the_machines_own_names_and_holds_nothing_secret(open_station):
    station = open_station(small_mission(name="a private matter"))
    for host in ("localhost", "[::1]", "192.0.2.7", socket.gethostname()):
        status, headers, page = station.request("/", Authorization=None, Host=f"{host}:{station.port}")
        assert (status, headers["Content-Security-Policy"]) == (200, "frame-ancestors 'none'")
        assert TOKEN.encode() not in page and b"a private matter" not in page
    assert station.request("/", Host="rebound.test")[0] == 403


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/api/command", {**RETURN, "command": "disarm"}, 400, "disarm"),
        ("/api/command", {**RETURN, "vehicles": ["uav1", "uav3"]}, 400, "unknown vehicle 'uav3'"),
        ("/api/command", {**RETURN, "vehicles": []}, 400, "vehicles"),
        ("/api/command", b"\xff{", 400, "JSON"),
        ("/api/command", b" " * 100_000, 413, "size"),
        ("/api/verdict", {"find_id": "nothing", "status": "confirmed"}, 400, "no find"),
        ("/api/clue", {**CLUE, "radius_m": -1}, 400, "radius_m"),
        ("/api/clue", {**CLUE, "position": "by the barn"}, 400, "cannot read the position"),
        ("/api/clue", {**CLUE, "position": "8.5462, 47.3984"}, 400, "latitude first"),
        ("/api/withdrawal", {"id": "nothing"}, 400, "no clue"),
        ("/api/effort", {"segment": 0, "searchers": "a", "p_detect": 0.5}, 400, "no segment"),
        ("/api/assignment", {"vehicle": "uav3", "task": "search"}, 400, "unknown vehicle"),
        ("/api/changes?version=x", None, 400, "version"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_explained_and_does_nothing(station, path, body, status, words):
    answer = station.request(path, body)
    assert answer[0] == status and words in answer[2].decode()
    assert station.commands == station.orders == []


def test_a_fleet_on_other_ground_is_pointed_out_and_gets_no_clue(flying):
    other = small_mission(area={"rows": 3, "cols": 5, "latitude_deg": 47.5})
    flying.hear("uav2", Health(0, "planner", Level.OK, "", {"site": other.site.fingerprint}))
    assert "another area" in flying.shown()["latest"]["alerts"]["mismatch"]["text"]
    assert flying.request("/api/clue", CLUE)[0] == 400
    flying.fly(2)
    assert flying.request("/api/clue", CLUE)[0] == 200


def test_joining_during_a_search_says_that_the_picture_is_incomplete(station):
    station.hear("uav1", FlightStatus(90.0, Phase.SEARCHING, search_s=60.0))
    (line,) = station.shown()["appended"]["log"]
    assert line["level"] == Level.WARN and "may be missing" in line["text"]


def test_a_client_that_stops_reading_holds_up_nobody(flying):
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", flying.port))
        stalled.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" * 100)  # 20 MB of answers
        assert json.loads(flying.request("/api/command", {**RETURN, "vehicles": ["uav1", "uav2"]})[2])[1]["accepted"]
        flying.fly_to("landed")
        statuses = flying.shown()["latest"]["status"]
        assert {status["phase"] for status in statuses.values()} == {"landed"}


def test_a_port_in_use_is_named(station, tmp_path):
    # The id in a file that nobody holds is stale, and that process is left alone.
    (tmp_path / f"console-{station.port}.pid").write_text(f"{os.getpid()} {os.readlink('/proc/self/ns/net')}")
    with pytest.raises(InputError, match=f"{station.port} is in use.*--port"):
        listen("127.0.0.1", station.port, tmp_path)


def test_results_have_a_secret_address_that_gives_nothing_else(flying):
    from uav_search.console.access import files_path

    path = json.loads(flying.request("/api/changes")[2])["setting"]["files_path"]
    assert TOKEN not in path
    status, _, page = flying.request(f"{path}/report.html", Authorization=None)
    assert status == 200 and b"32T MT 65811 49535" in page and b"damaged or was cut short" not in page
    assert b"uav1-A" in flying.request(f"{path}/finds.gpx", Authorization=None)[2]
    assert flying.request(f"{path}/flown.yaml", Authorization=None)[0] == 404
    assert flying.request(f"{files_path(TOKEN[::-1])}/finds.gpx", Authorization=None)[0] == 401
    assert flying.request("/api/changes", Authorization=f"Bearer {path.split('/')[-1]}")[0] == 401


def test_the_token_is_private_and_outlives_a_restart_but_not_the_day(tmp_path):
    from uav_search.console.access import load_token

    file = tmp_path / "state/token"
    token = load_token(file)
    assert len(token) == 32 and stat.S_IMODE(file.stat().st_mode) == 0o600
    assert load_token(file) == token
    os.utime(file, (0, 0))
    assert load_token(file) != token
    file.write_text("short")
    assert len(load_token(file)) == 32


def write_tiles(path, image):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE metadata (name, value)")
        database.execute("CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data)")
        database.execute("INSERT INTO metadata VALUES ('attribution', '<a href=\"x\">&copy; Survey</a>')")
        database.execute("INSERT INTO tiles VALUES (3, 4, 5, ?)", [image])
    return str(path)


def test_tiles_come_from_a_file_whose_rows_count_from_the_south(open_station, tmp_path):
    station = open_station(small_mission(), open_tiles(write_tiles(tmp_path / "Höhe #1?.MBTILES", b"\x89PNG...")))
    tiles = json.loads(station.request("/api/changes")[2])["setting"]["tiles"]
    root = tiles["url"].removesuffix("{z}/{x}/{y}")
    assert station.request("/tiles/3/4/2", Authorization=None)[0] == 401
    status, headers, image = station.request(root + "3/4/2", Authorization=None)
    assert (status, headers["Content-Type"], image) == (200, "image/png", b"\x89PNG...")
    assert [station.request(root + tile)[0] for tile in ("3/4/5", "99/0/0", "3/4/../2")] == [404] * 3
    assert (tiles["min_zoom"], tiles["max_zoom"], tiles["credit"]) == (3, 3, "© Survey")


def test_tiles_that_cannot_be_shown_are_refused_with_the_reason(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, though long enough to look for a header in")
    for source, words in [
        (write_tiles(tmp_path / "vector.mbtiles", b"\x1f\x8b"), "raster"),
        (str(tmp_path / "notes.txt"), "not an MBTiles file"),
        (str(tmp_path / "absent.mbtiles"), "not a file"),
        ("https://tiles.test/{z}/{x}.png", "not a tile address"),
        ('https://tiles.test"><b>/{z}/{x}/{y}', "not a tile address"),
    ]:
        with pytest.raises(InputError, match=words):
            open_tiles(source)
    assert not (tmp_path / "absent.mbtiles").exists()


def test_watch_refuses_bad_arguments_before_it_starts(tmp_path):
    for arguments, words in [
        (["--real"], "mission file"),
        (["--run-folder", tmp_path], "run.json"),
        (["--cot", "127.0.0.1:8087"], "udp://HOST"),
    ]:
        result = uav_search("watch", *arguments)
        assert result.returncode == 2 and words in result.stderr


def test_a_real_fleets_folder_is_carried_on_through_an_edit_but_not_into_another_day(tmp_path, monkeypatch):
    from uav_search.console.archive import Archive, open_ground_folder

    # Each call stands for a new process, which would not find the folder held.
    for module in ("console.archive", "formats.run_folder"):
        monkeypatch.setattr(f"uav_search.{module}.hold_folder", lambda *_: None)

    def finds_after_a_restart(mission, age_s=0.0, chosen=False):
        for part in tmp_path.glob("record/*.mcap"):
            os.utime(part, (0, time.time() - age_s))
        archive = Archive(open_ground_folder(tmp_path, mission, chosen))
        known = len(read_incident(archive.folder).finds())
        archive.start_recording(print)
        archive.add("uav1", Finds(0, (a_find(),)))
        archive.close()
        return known

    wider = small_mission(area={"rows": 4, "cols": 6})
    assert [finds_after_a_restart(mission) for mission in (small_mission(), small_mission(), wider)] == [0, 1, 1]
    assert [finds_after_a_restart(wider, 86_400, chosen) for chosen in (True, False)] == [1, 0]
    assert list(tmp_path.glob("earlier/*/finds.gpx"))
