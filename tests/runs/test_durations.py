import pytest

from gpulife.errors import InputError
from gpulife.runs.durations import duration_text, parse_duration

SPELLINGS = {
    "90": 90,
    ".5s": 0.5,
    "250ms": 0.25,
    "10m": 600,
    "10 min": 600,
    "1H 30M": 5400,
    "1-02:00:05": 93605,
}


@pytest.mark.parametrize("text", SPELLINGS)
def test_spellings(text):
    assert parse_duration(text) == SPELLINGS[text]


@pytest.mark.parametrize("text", ["", "m", "-5s", "1h30", "10:00", "nan", "inf", "5 weeks", "1,5h"])
def test_what_is_unclear_is_refused(text):
    with pytest.raises(InputError, match="not a length of time"):
        parse_duration(text)


def test_words():
    texts = [duration_text(seconds) for seconds in (0.0123, 0.99999, 12.34, 150, 7260)]
    assert texts == ["12.3 ms", "1 s", "12.3 s", "2 min 30 s", "2 h 1 min"]
