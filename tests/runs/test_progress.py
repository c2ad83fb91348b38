import sys

import pytest

from gpulife.runs import progress
from gpulife.text import rate_text


def test_a_terminal_gets_a_bar_and_its_cursor_back(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "_BAR_AFTER_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    shown = progress.Progress()
    shown.start(0, 2000)
    shown.update(1500, 4.5e13)
    shown.close()
    text = capsys.readouterr().err
    assert "generation 1,500 of 2,000" in text and "45 T cell updates/s" in text
    assert text.count("\x1b[?25l") == text.count("\x1b[?25h") == 1


@pytest.mark.parametrize(("rate", "text"), [(0, "0"), (999, "999"), (999_700, "1 M"), (1.234e10, "12.3 G")])
def test_rates(rate, text):
    assert rate_text(rate) == text
