import math
import sys
import time

import pytest

from rodsense.cli.common import progress_bar


@pytest.mark.parametrize("total", [math.inf, 0, 10])
def test_a_terminal_shows_each_stage_whatever_its_total(capsys, monkeypatch, total):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar() as progress:
        progress("Fetching", 1, 2)
        for done in (1, 2, 3):
            progress("Recording", done, total)
            time.sleep(0.01)
    shown = capsys.readouterr().err
    assert "Recording" in shown and ("30%" in shown) == (total == 10)


def test_a_pipe_shows_nothing(capsys):
    with progress_bar() as progress:
        progress("Fetching", 1, 2)
    assert capsys.readouterr() == ("", "")
