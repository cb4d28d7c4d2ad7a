from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from support.console import Station, chromium, record_flight, small_mission, tab

from uav_search.console.report import write_report


@pytest.fixture
def open_station(tmp_path_factory):
    pytest.importorskip("aiohttp")
    with ExitStack() as stations:

        def open_station(mission, tiles=None):
            return stations.enter_context(closing(Station(tmp_path_factory.mktemp("station"), mission, tiles)))

        yield open_station


@pytest.fixture
def station(open_station):
    return open_station(small_mission())


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flight")
    truth = record_flight(folder)
    return SimpleNamespace(folder=folder, truth=truth, report=write_report(folder))


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with tab(browser) as page:
        yield page
