"""`watch` on a ground station, with it and each aircraft in a network namespace of its own."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest
from support.commands import UAV_SEARCH, summary_in, write_mission
from support.graph import require_namespaces, wait_until

from benchmarks.radio_link import Network
from uav_search.keys import KEY_VARIABLE, write_new_key

# The page's part, from inside the ground station's namespace. It trusts the one certificate that it is given.
PAGE = """
import json, ssl, sys, urllib.request
tls = ssl.create_default_context(cafile=sys.argv[1])
tls.check_hostname, tls.verify_flags = False, ssl.VERIFY_DEFAULT
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
for url, token, body in map(json.loads, sys.stdin):
    headers = {"Authorization": f"Bearer {token}", "Origin": url.partition("/api")[0]}
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    print(opener.open(request).read().decode(), flush=True)
"""


@pytest.mark.xdist_group("ports")
def test_a_restart_keeps_the_search_and_the_clue_for_a_vehicle_that_is_out_of_reach(tmp_path):
    require_namespaces()
    pytest.importorskip("aiohttp")
    write_new_key(tmp_path / "fleet.key")
    mission = write_mission(
        tmp_path, area={"rows": 8, "cols": 8}, flight={"height_m": 8}, planner={"name": "lawnmower"}
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ROS_", "FAST"))}
    environment |= {KEY_VARIABLE: str(tmp_path / "fleet.key"), "XDG_STATE_HOME": str(tmp_path)}

    def start(host, *words, **pipes):
        process = stack.enter_context(
            subprocess.Popen(network.command(host, *words), env=environment, text=True, **pipes)
        )
        stack.callback(process.terminate)
        return process

    def start_watch():
        process = start(
            "ground", *UAV_SEARCH, "watch", mission, "--real", "--host", "192.0.2.3", stdout=subprocess.PIPE
        )
        link = next(line for line in process.stdout if "Live map" in line)
        return process, *re.search(r"(https://\S+)#token=(\w+)", link).groups()

    def ask(path, body=None):
        print(json.dumps([f"{url}api/{path}", token, body]), file=page.stdin, flush=True)
        return json.loads(page.stdout.readline())

    def shown(section):
        return ask("changes")["changes"]["latest"].get(section, {})

    def delivery():
        return next(iter(shown("orders").values()))["words"]

    with ExitStack() as stack:
        network = Network(["uav1", "uav2", "ground"], stack)
        for name in ("uav1", "uav2"):
            start(name, sys.executable, "-m", "benchmarks.radio_link", "--serve", mission, name)
        watch, url, token = start_watch()
        certificate = tmp_path / "uav_search/console-certificate.pem"
        page = start("ground", sys.executable, "-c", PAGE, certificate, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        wait_until(lambda: [status["phase"] for status in shown("status").values()] == ["searching"] * 2, "the search")
        wait_until(lambda: shown("fleet")["coverage"]["looked_at"] > 0, "searched ground")
        network.run("air", "ip link set uav2 down")
        assert ask("clue", {"position": "47.3984, 8.5462", "radius_m": 30}) == {"doubt": ""}
        wait_until(lambda: delivery().endswith("not yet acknowledged by uav2"), "uav1 to have the clue")
        before = ask("changes")
        wait_until(lambda: ask("changes")["now"] > before["now"] + 4, "the record to be on disk")
        watch.kill()
        watch.wait()

        watch, url, token = start_watch()
        after = ask("changes")
        (was, earlier), (now, later) = ((u["changes"]["latest"], u["changes"]["appended"]) for u in (before, after))
        assert (now["status"]["uav2"]["phase"], now["status"]["uav2"]["airborne"]) == ("searching", True)
        assert after["now"] - now["status"]["uav2"]["at"] > after["setting"]["stale_s"]
        assert now["battery"]["uav2"]["remaining"] == pytest.approx(was["battery"]["uav2"]["remaining"], abs=0.015)
        assert now["fleet"]["coverage"]["looked_at"] >= was["fleet"]["coverage"]["looked_at"]
        assert now["clues"].keys() == was["clues"].keys() and later["track/uav2"]
        events = [
            [line["text"] for line in sorted(log["log"], key=lambda line: line["time_s"])] for log in (earlier, later)
        ]
        assert [text for text in events[1] if text in events[0]][: len(events[0])] == events[0]
        assert delivery().endswith("not yet acknowledged by uav2")

        network.run("air", "ip link set uav2 up")
        wait_until(lambda: delivery() == "noted, but lawnmower does not steer by clues", "uav2 to have the clue")
        assert next(iter(now["clues"])) in wait_until(lambda: clue_in(tmp_path / "uav2"), "the clue on board")
        watch.terminate()
        assert watch.wait() == 0
    (folder,) = (tmp_path / "uav_search/searches").iterdir()
    assert summary_in(folder)["search"]["looked_at"] > 0 and (folder / "report.html").exists()


def clue_in(folder):
    return "".join(line for line in (folder / "incident.jsonl").read_text().splitlines() if '"clue"' in line)
