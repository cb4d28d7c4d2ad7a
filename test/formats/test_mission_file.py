from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uav_search.errors import InputError
from uav_search.formats.mission_file import dump_mission, load_mission
from uav_search.formats.strict_yaml import MAX_BYTES, dump_yaml

CONFIG = Path(__file__).resolve().parents[2] / "config"
CLEAN = "name: Vallée\nduration_s: 50.0\narea:\n  rows: 4\n  cols: 7\n  cell_size_m: 25.0\n"


@pytest.fixture
def load(tmp_path):
    def write_and_load(content):
        file = tmp_path / "mission.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_mission(file)

    return write_and_load


def test_vehicles_are_selected_by_name():
    mission = load_mission()
    assert mission.select() == mission.select(None) == ["uav1", "uav2"]
    assert mission.select("uav2", "uav2") == ["uav2"]
    for stranger in ("uav3", ""):
        with pytest.raises(InputError, match=f"unknown vehicle '{stranger}'.* uav1, uav2"):
            mission.select("uav1", stranger)


def test_the_default_mission_is_the_papers_own():
    mission = load_mission()
    assert (mission.area.rows, mission.area.cols, mission.planner.name) == (6, 6, "c-exp3")
    assert [mission.strategy(name) for name in mission.names] == ["tit-for-tat", "mdeg-paper"]


def test_a_file_that_names_no_planner_or_strategy_gets_the_adaptive_ones(load):
    mission = load(CLEAN)
    assert (mission.planner.name, mission.strategy("uav1")) == ("adaptive", "mdeg")


@pytest.mark.parametrize("example", sorted(CONFIG.glob("*.yaml")), ids=lambda path: path.name)
@pytest.mark.parametrize("defaults", [False, True])
def test_each_example_reads_back_as_it_is_written(example, defaults, load):
    mission = load_mission(example)
    assert load(dump_mission(mission, defaults=defaults)) == mission


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("50.0", "50").replace("25.0", "25"),
        CLEAN.replace("rows: 4", "rows: 4.0"),
        CLEAN.replace("50.0", "5e1"),
        CLEAN.replace("50.0", "050"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        f"---\n# notes\n\n{CLEAN}flight:\n",
    ],
)
def test_a_file_as_people_type_it_reads_as_the_clean_one(content, load):
    assert load(content) == load(CLEAN)


def test_whole_numbers_stand_for_floats_in_a_list_too(load):
    roam_m = load("simulation: {targets: {roam_m: [20, 60.0]}}").simulation.targets.roam_m
    assert [(value, type(value)) for value in roam_m] == [(20.0, float), (60.0, float)]


@pytest.mark.parametrize("name", ["no", "2027-01-02", "10:30"])
def test_names_stay_text(name, load):
    assert load(f"name: {name}").name == name


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("area: {col: 3}", r"area\.col: unknown key 'col'; did you mean 'cols'\?"),
        ("flight: {speed_mps: fast}", r"flight\.speed_mps: is 'fast'; give a number, at least 0.5, at most 20"),
        ("flight:\n  speed_mps: 8,5", r"flight\.speed_mps: is '8,5'; give a number"),
        ("area: {rows: 2.5}", r"area\.rows: is 2.5; give a whole number"),
        ("area: {rows: true}", r"area\.rows: is True; give a whole number"),
        ("duration_s: .nan", "duration_s: is nan; give a finite number"),
        ("duration_s:", "duration_s: is empty; give a number"),
        ("sensor: {p_detect: 85}", r"sensor\.p_detect: is 85; give a number, at least 0, at most 1"),
        ("sensor: {p_detect: 0.1, p_false_alarm: 0.2}", r"sensor\.p_detect: .*p_false_alarm"),
        ("vehicles: [{name: a}, {name: a}]", r"vehicles\[1\]\.name: 'a' is used twice"),
        ("vehicles: [{name: a, system_id: 2}, {name: b}]", r"vehicles\[1\]\.system_id: 2 is used twice"),
        ("vehicles: [{name: drone-1}]", r"vehicles\[0\]\.name: is 'drone-1'; .*such as uav1"),
        ("vehicles: [{height_m: 30}]", r"vehicles\[0\]\.name: is missing"),
        ("vehicles: []", "vehicles: is \\[\\]; give a list, at least 1 long"),
        ("simulation: {faults: [{kind: failsafe, at_s: 1, vehicle: uav9}]}", r"faults\[0\]\.vehicle: unknown vehicle"),
        ("area: {rows: 5000, cols: 5000}", "area.*limit"),
        ("version: 3", "version: is 3"),
        ("seed: 1\nseed: 2", "line 2: 'seed' is given twice"),
        ("area:\n\trows: 3", "line 2: .*indent with spaces"),
        ("", "is empty"),
        ("just words", "is not a mission"),
        ("name: Vallée".encode("cp1252"), "save it as UTF-8"),
        ("name: !!python/name:os.system", "has the YAML tag"),
        ("seed: !!int many", "has the YAML tag"),
        ("name: " + "[" * 500 + "]" * 500, "nested deeper"),
        ("area: &loop [*loop]", "more than the limit"),
        pytest.param("#" * (MAX_BYTES + 1), "larger than the limit", id="huge"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(content, expected, load):
    with pytest.raises(InputError, match=rf"mission\.yaml.*{expected}") as refusal:
        load(content)
    assert "\n" not in str(refusal.value)


def test_aliases_cannot_multiply_a_small_file(load):
    lines = ["a0: &a0 [1, 1, 1, 1]", *(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]" for n in range(1, 40))]
    with pytest.raises(InputError, match="more than the limit"):
        load("\n".join(lines))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere\.yaml cannot be read"):
        load_mission(tmp_path / "nowhere.yaml")


def test_files_are_found_beside_the_mission(load, tmp_path):
    mission = load("vehicles: [{name: a, signing_key_file: keys/a.key}]")
    assert mission.vehicle("a").signing_key_file == str(tmp_path / "keys" / "a.key")


KEYS = st.sampled_from(
    [
        "area",
        "rows",
        "cols",
        "blocked",
        "fence",
        "vehicles",
        "name",
        "launch",
        "east_m",
        "north_m",
        "flight",
        "speed_mps",
        "sensor",
        "camera",
        "simulation",
        "faults",
        "kind",
        "at_s",
        "targets",
        "world",
        "game",
        "prior",
        "planner",
        "seed",
        "duration_s",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 40) | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_document_is_a_mission_or_a_clear_refusal(tmp_path_factory, content):
    file = tmp_path_factory.mktemp("any") / "mission.yaml"
    file.write_text(dump_yaml(content), encoding="utf-8")
    with suppress(InputError):
        mission = load_mission(file)
        file.write_text(dump_mission(mission), encoding="utf-8")
        assert load_mission(file) == mission


@pytest.mark.parametrize(
    ("word", "meaning"), [("yes", True), ("On", True), ("'true'", True), ("NO", False), ("off", False)]
)
def test_a_switch_in_plain_words(load, word, meaning):
    assert load(f"flight: {{upload_fence: {word}}}").flight.upload_fence is meaning


@pytest.mark.parametrize("name", ["2027", "007", "2027.10", "1e3", "no", "true"])
def test_a_name_keeps_its_spelling(load, name):
    mission = load(f"name: {name}\nseed: 010\nsensor: {{camera: {{offset_m: [0.10, 0, 0]}}}}")
    assert (mission.name, mission.seed, mission.sensor.camera.offset_m[0]) == (name, 10, 0.1)
    assert load(dump_mission(mission)) == mission


def test_a_version_1_mission_opens_unchanged_and_is_written_as_version_2(load):
    text = "name: old\nprior: {last_known: [{place: {east_m: 5, north_m: 9}, drift_east_mps: 0.2}]}"
    assert load(f"version: 1\n{text}") == load(f"version: 2\n{text}")
    assert dump_mission(load(f"version: 1\n{text}")).startswith("version: 2\n")


def test_a_place_may_be_typed(load):
    launch = load("vehicles: [{name: uav1, launch: 32T 465710E 5249440N}]").vehicles[0].launch
    assert (launch.latitude_deg, launch.longitude_deg) == pytest.approx((47.3975, 8.5456), abs=1e-4)
