import pytest

from preflight.core.config.slo import Question
from preflight.core.facts.probes import parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"), [("30m", 1800), ("90s", 90), ("1h30m", 5400), (" 1.5 H ", 5400), ("2 hours 5 min", 7500)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "30", "m", "-5m", "0s", "500ms", "1h30", "nan", "1e9s", "9999h", "1,5h"])
def test_what_is_no_duration(text):
    with pytest.raises(ValueError, match="is not"):
        parse_duration(text)


def test_a_match_ignores_case_and_kinds_of_space():
    assert Question(prompt="Where?", expect="new york").accepts("In **New\u202fYork**.")
    assert Question(prompt="How many?", regex="^4[0-9]$").accepts(" 42\n")
    assert not Question(prompt="How many?", expect="4.2").accepts("412")
