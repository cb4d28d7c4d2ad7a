import csv

import pytest
from support.paths import MIDDLE, bell, find_mission, place

from uav_search.cli import main
from uav_search.formats.mission_file import dump_mission

DRIFTING = {"last_known": [{"place": place(MIDDLE), "radius_m": 200, "drift_east_mps": 0.5}]}


@pytest.mark.parametrize("prior", [{}, DRIFTING], ids=["still", "drifting"])
def test_flights_are_scored_against_minutes_under_the_ceiling(tmp_path, prior):
    file = tmp_path / "mission.yaml"
    file.write_text(dump_mission(find_mission(bell(MIDDLE, 150), prior=prior, duration_s=90)))
    options = ["--flights", "--planners", "adaptive,lawnmower", "--jobs", "1", "--out", str(tmp_path)]
    assert main(["compare", str(file), *options]) == 0
    rows = [
        {key: float(value) for key, value in row.items()} for row in csv.DictReader((tmp_path / "flights.csv").open())
    ]
    assert [row["minutes"] for row in rows] == [0, 0.5, 1, 1.5]
    assert rows[-1]["lawnmower"] < 0.8 * rows[-1]["ceiling"] < rows[-1]["adaptive"] < 1.1 * rows[-1]["ceiling"]
    assert (tmp_path / "flights.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--flights"], "needs a mission"),
        (["--planners", "survey"], "--flights"),
        (["m.yaml", "--flights", "--slots", "9"], "--slots"),
    ],
)
def test_what_does_not_go_with_flights_is_refused(capsys, options, words):
    assert main(["compare", *options]) == 2
    assert words in capsys.readouterr().err
