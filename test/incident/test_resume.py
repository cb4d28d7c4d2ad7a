import json
import math
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
import yaml
from support.commands import UAV_SEARCH, summary_in, uav_search, write_mission

from uav_search.events.vehicle import Pose
from uav_search.formats.incident.opening import read_incident
from uav_search.formats.record import read_record
from uav_search.formats.run_folder import RunFolder

HERE = Path(__file__).parent
CASES = HERE / "cases"
FIRST = yaml.safe_load((CASES / "first_sortie.yaml").read_text())


def finds_in(folder):
    features = json.loads((folder / "finds.geojson").read_text())["features"]
    return {find["id"]: find for find in features if find["properties"]["confidence"] >= 0.5}


def nearest_m(folder, point_m):
    poses = (event for _, _, event in read_record(folder).events() if isinstance(event, Pose))
    return min(math.dist(pose.position_m[:2], point_m) for pose in poses)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A short sortie round a clue in the south-west, which finds someone there."""
    folder = tmp_path_factory.mktemp("first")
    targets = {"world": "still", "count": 1, "start": {"east_m": 80, "north_m": 70}}
    mission = write_mission(folder, **FIRST | {"simulation": {"targets": targets}, "sensor": {"p_detect": 0.99}})
    assert uav_search("rehearse", mission, "--duration", 60, "--out", folder / "run").returncode == 0
    assert len(finds_in(folder / "run")) == 1
    return folder / "run"


def test_both_batteries_count(command, tmp_path):
    words = "rehearse", HERE.parents[1] / "config" / "lost_person.yaml", "--duration", 120, "--out", tmp_path
    command(*words)
    one = summary_in(tmp_path)["search"]
    command(*words, "--resume", "--seed", 9)
    two = summary_in(tmp_path)["search"]
    assert (one["sorties"], two["sorties"]) == (1, 2)
    assert two["looked_at"] > one["looked_at"] + 0.1
    assert two["detected"] > one["detected"] + 0.05
    assert two["remaining"] < one["remaining"] - 0.05
    # The next place is not one that has been cleared.
    belief, place = read_incident(RunFolder(tmp_path)).belief(), summary_in(tmp_path)["next_places"][0]
    assert place["chance"] < 0.02
    assert belief.looked_at() == pytest.approx(two["looked_at"], abs=1e-3)


@pytest.mark.parametrize(("planner", "objective"), [("adaptive", "find"), ("adaptive", "contact")])
def test_a_new_clue_or_new_weights_draw_the_next_flight(command, tmp_path, planner, objective):
    chosen = {"planner": {"name": planner, "objective": objective}, "sensor": {"p_false_alarm": 0}}
    command("rehearse", write_mission(tmp_path, **FIRST | chosen), "--duration", 30, "--out", tmp_path / "first")
    assert nearest_m(tmp_path / "first", (520, 520)) > 300
    clue = yaml.safe_load((CASES / "new_clue.yaml").read_text())
    weights = {"prior": {"weights": ["0 " * 16 + "1 1 1 1"] * 4 + ["0 " * 20] * 16}}
    for name, edit, said in (("clue", clue, "new clue"), ("weights", FIRST | weights, "changed: prior.weights")):
        mission = write_mission(tmp_path, **edit | chosen)
        printed = command(
            "rehearse", mission, "--duration", 150, "--resume", tmp_path / "first", "--out", tmp_path / name
        )
        assert said in printed and "withdrawn: 1 clue" in printed
        assert nearest_m(tmp_path / name, (520, 520)) < 50


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (yaml.safe_load((CASES / "zone_added.yaml").read_text()), "changed: area.no_fly"),
        ({"area": {"rows": 16, "cols": 18, "cell_size_m": 45}}, "changed: area.rows, from 20 to 16"),
        ({"vehicles": [{"name": "uav1"}, {"name": "spare"}]}, "changed: vehicles, now uav1, spare"),
        ({"planner": {"name": "c-exp3"}}, "changed: planner.name, from the default to c-exp3"),
    ],
    ids=["a zone", "a wider area", "one more vehicle", "another planner"],
)
def test_the_search_goes_on_under_any_edit_and_its_finds_stay_as_they_were(command, first, tmp_path, edit, said):
    mission = write_mission(tmp_path, **FIRST | edit | {"sensor": {"p_false_alarm": 0}})
    assert said in command("rehearse", mission, "--duration", 60, "--resume", first, "--out", tmp_path)
    before, after = (read_incident(RunFolder(folder)) for folder in (first, tmp_path))
    assert len(after.sweeps()) > len(before.sweeps()) > 0
    assert summary_in(tmp_path)["search"]["sorties"] == 2
    for name, find in finds_in(first).items():
        kept = finds_in(tmp_path)[name]
        assert kept["geometry"]["coordinates"] == pytest.approx(find["geometry"]["coordinates"], abs=2e-7)
        assert all(kept["properties"][key] == find["properties"][key] for key in ("first_seen", "last_seen"))


def test_a_kill_at_any_moment_of_a_resume_leaves_the_finds_and_a_search_to_resume(command, first, tmp_path):
    folder = shutil.copytree(first, tmp_path / "run")
    mission = write_mission(tmp_path, **FIRST | {"duration_s": 1e5, "flight": {"endurance_s": 1e6}})
    size = (folder / "incident.jsonl").stat().st_size
    moments = [
        lambda: (folder / "earlier").exists(),
        lambda: (folder / "incident.jsonl").stat().st_size > size + 10_000,
    ]
    for moment in moments:
        words = [*UAV_SEARCH, "rehearse", mission, "--out", folder, "--resume"]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not moment():
                assert finds_in(first).keys() <= finds_in(folder).keys()
                time.sleep(0.002)
            process.kill()
        assert process.returncode == -9
    command("rehearse", mission, "--duration", 30, "--out", folder, "--resume")
    assert finds_in(first).keys() <= finds_in(folder).keys()
    assert summary_in(folder)["search"]["sorties"] == 3


def test_a_damaged_log_loses_one_line_and_says_so(command, first, tmp_path):
    folder = shutil.copytree(first, tmp_path / "run")
    lines = (folder / "incident.jsonl").read_bytes().splitlines(keepends=True)
    index = next(index for index, line in enumerate(lines) if b'"sweep"' in line)
    lines[index] = lines[index].replace(b"47.", b"48.")
    (folder / "incident.jsonl").write_bytes(b"".join(lines))
    assert len(read_incident(RunFolder(folder)).sweeps()) == len(read_incident(RunFolder(first)).sweeps()) - 1
    assert "1 line(s) are lost" in command(
        "rehearse", folder / "flown.yaml", "--duration", 30, "--out", folder, "--resume"
    )


class TestRelease010:
    """The archive holds what c703afe wrote: `papers`, and `search`, whose second sortie was resumed from its first."""

    @pytest.fixture
    def old(self, tmp_path):
        with tarfile.open(HERE / "release-0.1.0.tar.xz") as archive:
            for member in archive:
                if member.isfile():
                    (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
                    (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
        return tmp_path

    def test_both_sorties_of_a_search_migrate_with_their_looks_and_finds(self, command, old):
        log = read_incident(RunFolder(old / "search"))
        assert len(log.sorties()) == 2
        assert {find.id for find in log.finds()} == {"uav1-Y9RQG", "uav1-4AD7N"}
        # 0.1.0's own sums over both records leave 9.4%, for a clue with a tenth less of the probability.
        assert log.belief().shares(log.last_s).remaining == pytest.approx(0.08, abs=0.03)
        command("report", old / "search")
        printed = command("rehearse", old / "mission.yaml", "--out", old / "search", "--resume", "--duration", 40)
        assert "after 2 sorties" in printed and "damaged" not in printed
        assert summary_in(old / "search")["search"]["sorties"] == 3
        assert "uav1-Y9RQG" in finds_in(old / "search")

    def test_every_state_of_the_papers_mission_is_taken_up(self, command, old):
        printed = command("rehearse", "--out", old / "papers", "--resume", "--duration", 30)
        assert "starts from the incident log" not in printed
        assert summary_in(old / "papers")["search"]["sorties"] == 2
