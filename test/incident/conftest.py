import signal

import pytest

from uav_search.cli import main
from uav_search.formats import run_folder


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs `uav-search` in this process, and gives what it printed."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(run_folder.fcntl, "flock", lambda *_: None)  # a folder is held until the process ends

    def run(*words, status=0):
        ended = main(list(map(str, words)))
        printed = capsys.readouterr()
        assert ended == status, printed
        return printed.out + printed.err

    return run
