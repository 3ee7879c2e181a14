"""One definition and one entry in the registry are all that a test needs to be required, run and shown."""

import json
import subprocess
import sys

import pytest

from preflight.core.blocks import Prose, Table
from preflight.core.config.slo import Question
from preflight.core.findings import Status
from preflight.core.report import Facts
from preflight.knowledge.catalogue import Rule, finding, rules
from preflight.probes.definition import EngineTest, unless_reported
from preflight.probes.suite import TESTS
from tests.support.inprocess import preflight_here
from tests.support.probing import probe, setting, text_of
from tests.support.program import ROOT, findings, statuses
from tests.support.recipes import SMALL_TESTS
from tests.support.scripted import Scripted

PROMPT = "What is the capital of Japan? This is the made-up test."


async def _ask(question_runner):
    yield await question_runner.ask(question_runner.task(Question(prompt=PROMPT, expect="Tokyo"), "made-up"))


def _check(answers):
    return finding("made-up", Status.PASS if answers[0].outcome == "right" else Status.FAIL, "asked", required=True)


def _replies(facts):
    return [answer.reply for answer in facts.answers or () if answer.test == "made-up"]


MADE_UP = EngineTest(
    "made-up",
    lambda runner: runner.ask("made-up", "the made-up question", _ask(runner.question_runner), _check),
    applies=lambda job, pace: not pace.quick,
    facts=("answers",),
    left_out=unless_reported({"made-up": "a made-up feature"}),
    terminal=lambda facts: [("Made-up table", Table(["reply"], [[reply]])) for reply in _replies(facts)],
    handover={"Made-up section": lambda facts: [Prose(f"It said {reply}") for reply in _replies(facts)]},
)


@pytest.fixture
def register(monkeypatch):
    monkeypatch.setitem(rules(), "made-up", Rule(meaning="Made up.", fix="nothing"))
    before = list(TESTS)
    yield TESTS.append
    TESTS[:] = before


def run(folder, *flags):
    """The result, the report and the handover."""
    with Scripted() as server:
        recipe = server.recipe(folder, tests=SMALL_TESTS)
        result = preflight_here("run", recipe, "--url", server.url, "--out", folder / "logs", *flags)
    (report,) = folder.rglob("report.json")
    (page,) = report.parent.glob("*.html")
    return result, json.loads(report.read_text()), page.read_text()


def test_a_registered_test_is_run_and_shown(register, tmp_path):
    register(MADE_UP)
    result, report, page = run(tmp_path)
    assert (result.code, statuses(report, "made-up")) == (0, ["pass"])
    assert "Tokyo" in result.out.partition("Made-up table")[2]
    assert "It said" in page.partition("Made-up section")[2]
    assert "a made-up feature" not in page


def test_one_that_does_not_apply_is_listed_as_left_out(register, tmp_path):
    register(MADE_UP)
    result, report, page = run(tmp_path, "--quick")
    assert (result.code, statuses(report, "made-up")) == (0, [])
    assert ("a made-up feature" in page, "Made-up section" in page) == (True, False)


def test_one_that_makes_no_finding_leaves_the_run_incomplete(register):
    async def silent(runner):
        pass

    register(MADE_UP._replace(run=silent))
    report = probe()
    assert report["verdict"] == "incomplete"
    assert findings(report, "not-run")[0]["message"].endswith("not checked: made-up")


def test_a_failed_request_is_recorded_even_outside_a_step(register):
    async def careless(runner):
        async for _ in _ask(runner.question_runner):
            runner.results.add(finding("made-up", Status.PASS, "asked"))

    register(MADE_UP._replace(run=careless))
    report = probe(setting(lambda call: PROMPT in str(call.body), refusal=(500, "made-up error")))
    assert (report["verdict"], findings(report, "request-failed")[0]["component"]) == ("rejected", "made-up")
    assert "made-up error" in text_of(report, "request-failed")


def test_the_entries_fit_together():
    names, titles = [test.name for test in TESTS], [title for test in TESTS for title in test.handover]
    assert (len(set(names)), len(set(titles))) == (len(names), len(titles))
    assert {name for test in TESTS for name in test.facts} <= Facts.model_fields.keys()
    modules = {path.stem for path in (ROOT / "preflight/probes/suite").rglob("[a-z]*.py")}
    assert modules == {name.replace("-", "_") for name in names}


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [("commands.report", ("asyncio", "preflight.probes.client")), ("report.terminal.runs", ("preflight.probes",))],
)
def test_showing_a_report_or_a_plan_does_not_import_the_client(module, unwanted):
    code = f"import sys, preflight.{module}; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in imported if name.startswith(unwanted)] == []
