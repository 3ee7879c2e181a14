"""Tracebacks behind a prefix that is not known. The lines are made up."""

import pytest

from tests.support.loglines import ANSWERED, ILLEGAL, READY, TRACEBACK, problems, sglang

MISSING = "ImportError: libx.so.1: cannot open shared object file"
PREFIXES = [
    "[prefill:{n}] ",
    "10:00:{n}.250 ",
    "│ │ ",
    "worker-{n} >> ",
    "web |",
    "[DEBUG] ",
    "<WARNING> [stderr of {n}] ",
    "ERROR 2026-12-25T10:00:{n}Z [severity: ERROR] ",
    "2026-12-25 10:00:{n},250 - launcher - INFO - ",
    "[2026-12-25 10:00:{n},250] [ERROR] [MainThread] [engine.worker] >>> ",
]


def behind(prefix, *lines):
    return [prefix.format(n=10 + number) + line for number, line in enumerate(lines)]


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("last", [MISSING, "TypeError: this text is new"])
def test_a_crash_reads_as_it_does_without(scan, prefix, last):
    plain, prefixed = (scan("Loading", *behind(start, *TRACEBACK, last)) for start in ("", prefix))
    assert plain.crashed
    assert prefixed.problems == plain.problems


def test_a_frame_shows_the_prefix_where_the_first_line_is_cut_off(scan):
    frame = '  File "/x/site-packages/vllm/a.py", line 7, in run'
    assert problems(scan("Loading", *behind("job says ", frame, MISSING))) == [("missing-library", "fail")]


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_caught_error_stays_caught(scan, prefix):
    lines = behind(prefix, "Exception in ASGI application", *TRACEBACK, "TypeError: this text is new")
    assert problems(scan("Loading", *lines)) == []


@pytest.mark.parametrize(
    ("first", "rule"),
    [
        (TRACEBACK[0], "engine-crash"),
        (ILLEGAL, "illegal-memory-access"),
        ("Segmentation fault", "engine-crash"),
        ("KeyError: 1", "engine-crash"),
    ],
)
def test_a_line_that_a_frame_ran_into_is_no_prefix(scan, first, rule):
    assert problems(scan("Loading", f'{first}  File "/x/site-packages/vllm/a.py", line 7, in run')) == [(rule, "fail")]


def test_the_heads_of_two_ranks_on_one_line_are_no_prefix(scan):
    caught = ["Exception in thread a:", TRACEBACK[0] * 2, "ValueError: x", ANSWERED]
    fatal = [TRACEBACK[0], '  File "/usr/local/bin/vllm", line 7, in <module>', "TypeError: this text is new"]
    assert problems(scan(READY, *caught, *fatal)) == [("engine-crash", "fail")]


def test_a_named_logger_keeps_its_level_for_other_lines(scan):
    assert problems(scan(READY, f"2026-12-25 10:00:00,250 - gateway - INFO - a user wrote: {ILLEGAL}")) == []


def test_what_dynamo_caught_is_no_crash(scan):
    prefix = "[rank0]:E1225 10:00:{n}.250000 7 torch/_subclasses/fake_tensor.py:9] [4/0] "
    assert problems(scan("Loading", *behind(prefix, *TRACEBACK, "TypeError: this text is new"))) == []


def test_the_engines_words_before_a_traceback_are_no_prefix(scan):
    log = scan(READY, sglang(f"Scheduler hit an exception: {TRACEBACK[0]}"), "TypeError: this text is new")
    assert problems(log) == [("engine-crash", "fail")]
