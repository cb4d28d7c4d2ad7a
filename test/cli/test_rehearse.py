import signal
import subprocess
import sys

import pytest
from support.commands import UAV_SEARCH, summary_in, uav_search, write_mission

from uav_search.cli import main
from uav_search.events.search import BeliefMap
from uav_search.formats.record import read_record


def rehearse(*arguments):
    finished = uav_search("rehearse", *arguments)
    assert "Traceback" not in finished.stderr
    return finished


def test_the_default_mission_flies_and_leaves_its_results(tmp_path):
    finished = uav_search("rehearse", cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr
    (folder,) = (tmp_path / "runs").iterdir()
    summary = summary_in(folder)
    assert list(summary["vehicles"]) == ["uav1", "uav2"]
    assert all(vehicle["landed"] and vehicle["slots"] >= 20 for vehicle in summary["vehicles"].values())
    # 150 s of 4 s rounds, in which the learner's first move alone is left to chance.
    assert 30 <= summary["rounds"]["CC"] <= sum(summary["rounds"].values()) <= 40
    assert {"report.html", "finds.geojson", "record"} <= {path.name for path in folder.iterdir()}
    assert f"uav1: {summary['vehicles']['uav1']['slots']} slots" in finished.stdout


def test_options_replace_the_missions_settings_and_a_seed_repeats(tmp_path):
    options = ("--planner", "random", "--vehicles", 3, "--duration", 40)
    for name, seed in (("a", 5), ("b", 5), ("c", 6)):
        assert rehearse(*options, "--seed", seed, "--out", tmp_path / name).returncode == 0
    first, same, other = (summary_in(tmp_path / name) for name in "abc")
    assert first == same
    assert first["vehicles"] != other["vehicles"]
    assert first["planner"] == "random"
    assert [vehicle["search_s"] for vehicle in first["vehicles"].values()] == pytest.approx([40] * 3, abs=0.2)


def test_a_mission_cut_short_by_a_fault_exits_with_1(tmp_path):
    faults = [{"kind": "failsafe", "vehicle": "uav2", "at_s": 40}]
    finished = rehearse(write_mission(tmp_path, duration_s=40, simulation={"faults": faults}), "--out", tmp_path)
    summary = summary_in(tmp_path)
    assert (finished.returncode, summary["outcome"]) == (1, "failed")
    assert "failsafe" in summary["vehicles"]["uav2"]["reason"]


@pytest.mark.parametrize(
    ("settings", "options", "expected"),
    [
        ({"plannr": {}}, [], "mission.yaml: plannr: unknown key 'plannr'; did you mean 'planner'?"),
        ({"planner": {"name": "cexp3"}}, [], "mission.yaml: planner.name: unknown planner 'cexp3'; did you mean"),
        ({"vehicles": [{"name": "a", "strategy": "tft"}]}, [], "mission.yaml: vehicles[0].strategy: unknown strategy"),
        ({"fileType": "Plan"}, [], "mission.yaml is a map, not a mission; make one from it with `uav-search plan"),
        ({"seed": 1}, ["--planner", "spiral"], "unknown planner 'spiral'"),
        ({"seed": 1}, ["--duration", "-3"], "--duration: is -3.0; give a number, above 0"),
        ({"seed": 1}, ["--seed", "-1"], "--seed: is -1"),
        ({"seed": 1}, ["--vehicles", "9"], "give 1 to 8 vehicles"),
        ({"seed": 1}, ["--resume"], "no earlier run"),
    ],
)
@pytest.mark.parametrize("command", ["rehearse", pytest.param("run", marks=pytest.mark.xdist_group("ports"))])
def test_bad_input_is_one_message_and_nothing_starts(
    command, settings, options, expected, tmp_path, monkeypatch, capsys
):
    if command == "run" and "--resume" in options:
        pytest.importorskip("rclpy")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert main([command, str(write_mission(tmp_path, **settings)), *options]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert expected in message
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("words", [("run", "--autopilot", "external"), ("check", "--vehicle", "uav1")])
def test_a_detector_that_does_not_load_is_refused_before_anything_starts(words, tmp_path):
    pytest.importorskip("onnxruntime")
    pytest.importorskip("cv2")
    (tmp_path / "net.onnx").write_text("not a model")
    mission = write_mission(tmp_path, sensor={"camera": {"detector": "onnx", "model": "net.onnx"}})
    refused = uav_search(*words, mission, cwd=tmp_path)
    assert (refused.returncode, "net.onnx" in refused.stderr) == (2, True)
    assert not (tmp_path / "runs").exists()


def test_ctrl_c_leaves_a_complete_summary(tmp_path):
    mission = write_mission(tmp_path, duration_s=1e6, flight={"endurance_s": 1e6})
    command = [*UAV_SEARCH, "rehearse", mission, "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        next(line for line in process.stdout if "searching" in line)
        process.send_signal(signal.SIGINT)
        output = process.stdout.read()
    assert process.returncode == 1
    assert "Traceback" not in output
    assert summary_in(tmp_path)["outcome"] == "unfinished"
    assert (tmp_path / "report.html").exists()


class TestResume:
    @pytest.fixture
    def mission(self, tmp_path):
        still = {"world": "still", "start": {"east_m": 135, "north_m": 135}}
        mission = write_mission(tmp_path, duration_s=120, simulation={"targets": still})
        assert rehearse(mission, "--out", tmp_path / "first").returncode == 0
        return mission

    def test_the_next_flight_starts_from_what_was_learned(self, mission, tmp_path):
        (tmp_path / "first" / "state" / "uav1-negotiator.state").unlink()  # as if it had never got to save
        assert rehearse(mission, "--resume", "--out", tmp_path / "first", "--duration", 40).returncode == 0
        events = read_record(tmp_path / "first").events()
        first_belief = next(event for _, _, event in events if isinstance(event, BeliefMap))
        assert first_belief.probability.argmax() == 4 * 6 + 4
        assert summary_in(tmp_path / "first" / "earlier" / "run")["vehicles"]["uav1"]["search_s"] > 100

    @pytest.mark.xdist_group("ports")
    def test_a_real_flight_does_not_carry_on_from_a_rehearsal(self, mission, tmp_path):
        pytest.importorskip("rclpy")
        words = ("run", mission, "--autopilot", "external", "--resume", "--out", tmp_path / "first")
        refused = uav_search(*words)
        assert (refused.returncode, "is a simulation" in refused.stderr) == (2, True)
        assert not (tmp_path / "first" / "earlier").exists()

    def test_a_rehearsals_finds_are_marked_as_such(self, mission, tmp_path):
        for kind in ("gpx", "kml", "geojson"):
            assert "SIM uav" in (tmp_path / "first" / f"finds.{kind}").read_text()

    def test_a_damaged_state_is_kept_and_its_node_starts_from_the_log(self, mission, tmp_path):
        state = tmp_path / "first" / "state" / "uav2-planner.state"
        state.write_bytes(damaged := state.read_bytes()[:-9])
        resumed = rehearse(mission, "--resume", "--out", tmp_path / "first", "--duration", 40)
        assert (resumed.returncode, "uav2-planner.state is damaged" in resumed.stdout) == (0, True)
        assert (tmp_path / "first" / "earlier" / "run" / "state" / state.name).read_bytes() == damaged
        assert summary_in(tmp_path / "first")["finds"] == 1


def test_help_loads_nothing_heavy():
    code = "import sys, uav_search.cli as c\ntry: c.main(['--help'])\nfinally: print(*sys.modules, file=sys.stderr)"
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "rehearse" in finished.stdout
    assert not {"numpy", "rclpy", "yaml"} & set(finished.stderr.split())


def test_a_missing_extra_gives_the_command_that_installs_it(tmp_path):
    code = "import sys, uav_search.cli as c; sys.modules['rclpy'] = None; sys.exit(c.main(['run']))"
    finished = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (finished.returncode, 'pip install ".[ros]"' in finished.stderr) == (2, True)
