"""The test `accuracy`, and its problems."""

import contextlib
import io
import re

import pytest

from preflight.probes.fidelity.problems import Problem, problems
from preflight.probes.fidelity.recording import short_hash
from tests.support.probing import probe, text_of, troubles
from tests.support.program import statuses
from tests.support.recipes import all_but

NUMBERS = {problem.prompt: number for number, problem in enumerate(problems())}


def solve(prompt):
    """From the words alone, so that a problem's text cannot disagree with its answer."""
    if "Python" in prompt:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec("\n".join(prompt.splitlines()[1:-1]), {})
        return int(printed.getvalue())
    if start := re.match(r"Start with (\d+)", prompt):
        value = int(start[1])
        for verb, number in re.findall(r"(Multiply|Subtract|Add|Take)\D+(\d+)", prompt):
            n = int(number)
            value = {"Multiply": value * n, "Subtract": value - n, "Add": value + n, "Take": value % n}[verb]
        return value
    if bulk := re.search(r"more than (\d+)", prompt):
        lines = [map(int, line) for line in re.findall(r"(\d+) at (\d+)", prompt)]
        return sum((count - 1 if count > int(bulk[1]) else count) * price for count, price in lines)
    stock = {name: int(count) for name, count in re.findall(r"(North|South|West) (\d+)", prompt)}
    for source, share, number, target in re.findall(r"(\w+) sends (1/)?(\d+)[^.]* to (\w+)", prompt):
        moved = stock[source] // int(number) if share else int(number)
        stock[source] -= moved
        stock[target] += moved
    return stock[re.search(r"does (\w+) hold", prompt)[1]]


def test_the_problems_are_sound_and_stay_as_saved_runs_had_them():
    assert [solve(problem.prompt) for problem in problems()] == [problem.answer for problem in problems()]
    assert (len(NUMBERS), short_hash(str(problems()))) == (500, "7eea00")


@pytest.mark.parametrize(
    ("reply", "is_right"),
    [
        ("Answer: 12345", True),
        ("**Answer:** 12,345.", True),
        ("Answer:\n\n12345 cents, after 3 steps", True),
        (r"so $\boxed{12{,}345}$ in 4 lines", True),
        ("The answer is 7? No. Answer: 12345.0", True),
        ("To find the answer, 3 steps.\n**Final Answer**\n\n**12345**\n\nI checked it 2 times.", True),
        ("### Answer:\n\\[\n\\boxed{\\text{12,\\!345 cents}}\n\\]", True),
        ("Answer: 12000 + 345 = **12345**", True),
        ("Answer: 2 * (6000 + 100) + 145 = 12345", True),
        ("Answer: 12345 cents (that is, 12345 / 100 = 123.45 dollars)", True),
        ("**Answer: 12345** (as 12345 / 100 = 123.45)", True),
        ("Answer: 12345\n\nThis answer took 3 steps.", True),
        ("Answer: The West depot now holds a total of 12 345 crates, up from 70.", True),
        ("**Answer**: `y = 12345`", True),
        ("Answer: 12345 + 1 = 12346", False),
        ("It comes to 12345", True),
        ("12345 + 1, so Answer: 12346", False),
        ("Answer: -12345", False),
        ("Answer: 12345.5", False),
        ("Answer: 112345", False),
        ("I cannot tell", False),
    ],
)
def test_the_stated_answer_counts(reply, is_right):
    assert Problem("", 12345).is_solved_by(reply) == is_right


@pytest.fixture(autouse=True)
def _fewer_problems(monkeypatch):
    monkeypatch.setattr("preflight.probes.suite.correctness.accuracy._PROBLEMS", 40)


def ask(behave, mark=None, **options):
    def script(call):
        if (number := NUMBERS.get(call.prompt)) is not None:
            call.say(f"Answer: {problems()[number].answer}")
            behave(call, number)

    options = {"time_budget_s": 80_000} | options
    return probe(script, skip=[*all_but("accuracy"), "load"], expect={"min_accuracy": mark}, **options)


def misses_every_fourth(call, number):
    if number % 4 == 0:
        call.say("again and again " * 100 + "Answer: -1")


@pytest.mark.parametrize(("mark", "status"), [(None, "info"), (0.75, "pass"), (0.8, "fail")])
def test_only_the_recipe_gives_a_pass_mark(mark, status):
    report = ask(misses_every_fourth, mark)
    assert (statuses(report, "accuracy"), report["verdict"] == "accepted") == ([status], status != "fail")
    assert "30 of 40 problems solved at concurrency 4" in text_of(report, "accuracy")


def test_thinking_that_outlasts_its_tokens_decides_nothing():
    report = ask(lambda call, _: call.think(100), 0.5, max_answer_tokens=20)
    assert (report["verdict"], troubles(report)) == ("incomplete", {"accuracy": "unknown"})


def test_a_server_that_is_too_slow_for_any_problem_is_not_waited_for():
    report = ask(lambda call, _: setattr(call, "mishap", "stall"), time_budget_s=14)
    assert (troubles(report), report["facts"]["accuracy"]["outcomes"]) == ({}, {})


def test_failed_requests_reject_the_server_and_end_the_test():
    report = ask(lambda call, _: setattr(call, "refusal", (500, "made-up failure")))
    assert (report["verdict"], len(report["facts"]["accuracy"]["outcomes"]) < 10) == ("rejected", True)
