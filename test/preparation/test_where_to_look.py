"""Runs the commands of docs/where-to-look.md as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support.maps import run_command

from uav_search.formats.mission_file import load_mission

DOCS = Path(__file__).resolve().parents[2] / "docs"
STEPS = re.findall(r"```sh\n(.*?)```\n\n```text\n(.*?)```", (DOCS / "where-to-look.md").read_text("utf-8"), re.DOTALL)


def in_words(text):
    """With the figures apart, since those from sampling may differ a little between releases of NumPy."""
    pattern = r"\d[\d,]*\.?\d*"
    return re.sub(pattern, "#", text).split(), [float(each.replace(",", "")) for each in re.findall(pattern, text)]


@pytest.mark.parametrize(("command", "shown"), STEPS, ids=["hiker", "kayak", "forecast"])
def test_one_command_makes_the_mission(tmp_path, command, shown):
    pytest.importorskip("netCDF4")
    shutil.copytree(DOCS / "examples", tmp_path, dirs_exist_ok=True)
    _, *words = shlex.split(command.replace("\\\n", " "))
    status, out, err = run_command(*words)
    assert status == 0, err
    labels = tuple(re.findall(r"^\w+", shown, re.MULTILINE))
    text, figures = in_words("".join(row for row in re.findall(r"\S.*\n(?: .*\n)*", out) if row.startswith(labels)))
    assert (text, figures) == (in_words(shown)[0], pytest.approx(in_words(shown)[1], rel=0.1, abs=1))
    assert load_mission(tmp_path / words[-1]).simulation.targets.follow_prior
