"""Made-up replies, model-labelled."""

import pytest

from preflight.checks.serving.garbage import in_answer

HEALTHY = [
    "Paris!!!",
    "| city | country |\n|" + "-" * 60 + "|" + "-" * 60 + "|\n| Paris | France |",
    "A googol is 1" + "0" * 100,
    "def f():\n" + " " * 40 + "return [" + "0, " * 50 + "0]",
    "Title\n" + "=" * 150,
    ", ".join(map(str, range(500))),
    "\n".join(f"{n} bottles of beer on the wall, {n} bottles of beer." for n in range(99, 70, -1)),
    "Row, row, row your boat. " * 6 + "That was the chorus; the verse is about a stream.",
    "\u5df4\u9ece\u662f\u6cd5\u56fd\u7684\u9996\u90fd\u3002\U0001f1eb\U0001f1f7",
]
BROKEN = [
    "!" * 20,
    "Paris " + "G" * 40 + " is the capital",
    "<unk>" * 25,
    "\u7684" * 30,
    "Paris" + "\n" * 300,
    "0" * 300,
    "\0" * 30,
    "The capital is Paris, which is the capital. " * 6 + "The capital is Pa",
    "Par\ufffdis",
]


@pytest.mark.parametrize("text", HEALTHY, ids=range(len(HEALTHY)))
def test_healthy_text(text):
    assert in_answer(text, "", prompt="", cut=False) is None


@pytest.mark.parametrize("text", BROKEN, ids=range(len(BROKEN)))
def test_broken_text(text):
    assert in_answer(text, "", prompt="", cut=True)


def test_a_replacement_character_may_come_of_the_cut_or_of_the_prompt():
    assert in_answer("\u5df4\ufffd", "", prompt="", cut=True) is None
    assert in_answer("It says caf\ufffd.", "", prompt="Read caf\ufffd", cut=False) is None
    assert in_answer("\u5df4\ufffd", "", prompt="", cut=False)


def test_thinking_may_go_in_circles():
    assert in_answer("Paris", "Wait, let me check that again. " * 9, prompt="", cut=False) is None
