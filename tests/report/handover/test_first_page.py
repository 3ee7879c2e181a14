"""The first page never reads better than the findings. The reports are made up."""

import json

import pytest

from preflight.checks.compare import compare_runs
from preflight.checks.kernels.native import NO_CORES
from preflight.checks.serving.slo import check_slo
from preflight.checks.serving.untested import TURNED_OFF, left_out, not_offered, too_weak
from preflight.core.blocks import Bars, Charts, Heading, Signatures, Table, as_span
from preflight.core.config.slo import Expect
from preflight.core.findings import Status, Waived
from preflight.knowledge.catalogue import finding, rules
from preflight.report.handover.html import to_html
from preflight.report.handover.markdown import to_markdown
from preflight.report.handover.multi_run import handover, join
from tests.support.fingerprints import fingerprint
from tests.support.handover import SCHEMA1, fallback, fleet_runs, rejected_run, server_run
from tests.support.program import preflight

EXPECT = Expect(min_output_tokens_per_s=1800, max_ttft_p99_ms=2500)
PASSED = ("order", "native-kernels", "decode", "tool-call", "long-context", "expected-speed", "engine-start")
THROUGHPUT, LATENCY, USERS = "Throughput", "Latency, 99th percentile", "Users at the latency ceiling"


def promised_run(*findings, host="made-up-01", speed=1.0, expect=EXPECT, **facts):
    """It keeps every promise, unless the arguments say otherwise."""
    rungs = [{"tokens": n, "input_tokens": n - 99, "found": [10, 90], "prefill_s": [n / 9000]} for n in (512, 32768)]
    order = {"customer": "Made-up Ltd", "gpus": [{"count": 8}], "cpu": "2 x EPYC 9355", "memory": 768}
    usual = {
        "order": order,
        "contract": {"expect": expect, "concurrency": 64},
        "offer": {"context_tokens": 32768},
        "context": {"limit": 32768, "rungs": rungs},
        "estimate": {"gpu_count": 8, "decode_tokens_per_s": 120},
        "speed": {"decode_tokens_per_s": 110},
    }
    top = server_run(speed=speed).facts.load[-1]
    top = top.model_copy(update={"ttft_ms": top.ttft_ms.model_copy(update={"count": 128})})
    passed = [finding(rule, Status.PASS, "made up") for rule in PASSED if rule not in {f.rule for f in findings}]
    judged = check_slo(top, expect, shortened=False)
    return server_run(host, *passed, *judged, *findings, speed=speed, facts=usual | facts)


def table(*runs, shared=()):
    first = next(block for block in handover(join(runs, shared)) if isinstance(block, Table))
    return {subject: list(map(as_span, cells)) for subject, *cells in first.rows}


def not_passed(*runs, **keys):
    return {subject: cells[2].text for subject, cells in table(*runs, **keys).items() if cells[2].text != "pass"}


def test_the_page_is_the_table_then_what_was_not_tested_then_the_signatures():
    blocks = list(handover(join([promised_run(not_offered("images", "made up"))])))
    page = blocks[: next(n for n, block in enumerate(blocks) if isinstance(block, Signatures))]
    assert [block.text for block in page if isinstance(block, Heading)] == ["Not tested"]
    text = to_markdown(page)
    assert "Customer: Made-up Ltd" in text and "2 x EPYC 9355; 768 GB of memory" in text
    assert text.index("| Promised |") < text.index("Not offered: images.")


def test_kept_promises_pass_with_their_figures():
    run = promised_run(not_offered("images", "made up"))
    rows = {subject: (cells[0].text, cells[1].text) for subject, cells in table(run).items()}
    assert not_passed(run) == {}
    assert rows[THROUGHPUT] == ("at least 1,800 output tokens/s", "2,022 output tokens/s at concurrency 64")
    assert rows[LATENCY] == ("at most 2,500 ms to the first token", "2,232 ms to the first token at concurrency 64")
    assert rows[USERS] == ("64 at once", "at least 64 at once")
    assert rows["Context"] == ("32,768 tokens, as the server offers", "sound replies up to 32,768 tokens")


def test_under_an_arrival_rate_the_figures_are_those_of_that_level():
    *lower, top = promised_run().facts.load
    top = top.model_copy(update={"workload": top.workload.model_copy(update={"requests_per_s": 8})})
    assert table(promised_run(load=[*lower, top]))[LATENCY][1].text.endswith("at 8 requests a second")


def test_missed_promises_fail():
    assert not_passed(promised_run(speed=0.8)) == {THROUGHPUT: "fail"}
    assert not_passed(promised_run(expect=Expect(max_ttft_p99_ms=900))) == {
        THROUGHPUT: "n/a",
        LATENCY: "fail",
        USERS: "fail",
    }


@pytest.mark.parametrize(("status", "word"), [(Status.FAIL, "fail"), (Status.UNKNOWN, "not checked")])
def test_whatever_blocks_the_verdict_shows_in_a_row(status, word):
    sound = promised_run()
    for rule in (*rules(), "a-rule-of-the-user"):
        found = finding(rule, status, "made up", required=True, fix="")
        run = sound.model_copy(update={"findings": (*sound.findings, found)})
        assert word in not_passed(run).values(), rule


WAIVED = fallback().model_copy(update={"status": Status.WAIVED, "waiver": Waived(status=Status.FAIL, reason="x")})
FAILED = finding("request-failed", Status.FAIL, "made up").model_copy(update={"test": "long-context"})
PARTLY = "partly tested"


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (WAIVED, {"Native kernels": "waived"}),
        (FAILED, {"Correctness": "fail", "Context": "fail"}),
        (finding("quick", Status.WARN, "made up"), {"Correctness": PARTLY, "Context": PARTLY}),
        (finding("tool-call", Status.PASS, "made up; 22 more left out for lack of time"), {"Correctness": PARTLY}),
        (left_out("tool-call", TURNED_OFF), {"Correctness": PARTLY}),
        (left_out("long-context", TURNED_OFF), {"Context": "not tested"}),
        (too_weak("multilingual", "made up"), {"Correctness": PARTLY}),
        (finding("expected-speed", Status.UNKNOWN, "made up"), {"Speed against the estimate": "not tested"}),
        (finding("native-kernels", Status.SKIPPED, "not quantized"), {"Native kernels": "n/a"}),
        (finding("gpu-slowdown", Status.WARN, "made up"), {"Hardware": "warning"}),
    ],
)
def test_a_row_follows_its_findings(found, expected):
    assert not_passed(promised_run(found)) == expected


@pytest.mark.parametrize(
    ("message", "cause"), [("made up", NO_CORES), ("in nvfp4 on x (sm_89 has no cores for this format)", None)]
)
def test_a_format_without_cores_on_this_gpu_is_not_called_native(message, cause):
    run = promised_run(finding("native-kernels", Status.PASS, message, cause=cause))
    assert not_passed(run) == not_passed(promised_run(host="made-up-02"), run) == {"Native kernels": "not native"}


def test_a_soak_of_one_server_does_not_pass_for_two():
    soaked = promised_run(finding("soak", Status.PASS, "made up"))
    assert not_passed(soaked) == {}
    assert not_passed(soaked, promised_run(host="made-up-02")) == {"Sustained load": PARTLY}


@pytest.mark.parametrize(("rate", "words"), [(None, "output rate"), (2, "speed of a stream")])
def test_a_soaks_drift_is_named_for_what_was_measured(rate, words):
    soak = {"planned_s": 60, "duration_s": 60, "concurrency": 8, "requests": 120, "failed": 0, "windows": []}
    soak |= {"requests_per_s": rate, "drift_percent": -3, "client": promised_run().facts.load[-1].client}
    assert table(promised_run(soak=soak))["Sustained load"][1].note == f"the {words} changed by -3.0%"


def test_a_capacity_does_not_outweigh_a_missed_ceiling():
    capacity = {"concurrency": 64, "ceilings_ms": {"ttft": 900}, "levels": promised_run().facts.load}
    passed = finding("capacity", Status.PASS, "made up")
    assert not_passed(promised_run(passed, capacity=capacity)) == {}
    assert not_passed(promised_run(passed, capacity=capacity, expect=Expect(max_ttft_p99_ms=900)))[USERS] == "fail"


def test_nothing_passes_in_a_run_that_ended_early():
    run = promised_run(finding("not-run", Status.UNKNOWN, "made up", required=True))
    assert not_passed(run).keys() == table(run).keys()


def test_a_short_ladder_or_idle_gpus_are_only_a_part():
    facts = promised_run().facts
    run = promised_run(context=facts.context.model_copy(update={"limit": 262144}), gpus=facts.gpus[:2])
    assert not_passed(run) == {"Hardware": PARTLY, "Context": PARTLY}


def test_the_servers_total_stands_beside_the_mean_of_its_replicas():
    measured = table(rejected_run())[THROUGHPUT][1].text
    assert measured == "5,217 output tokens/s for the server; 1,304 as the mean of its 4 replicas"


def test_several_runs_show_the_worst():
    runs = [promised_run(host=f"made-up-{n}", speed=speed) for n, speed in enumerate((1, 0.8, 0.7))]
    _, measured, result = table(*runs)[THROUGHPUT]
    assert (result.text, measured.text.split()[0]) == ("fail", "1,415")
    assert result.note.endswith("of 3 runs: 2 fail, 1 pass") and measured.note.endswith("shown: made-up-2")
    assert table(*fleet_runs(13))["Native kernels"][2].text == "fail"


def test_a_plan_or_a_wrong_checksum_leaves_no_clean_table():
    run = promised_run()
    assert not_passed(run, run.model_copy(update={"folder": None})).keys() == table(run).keys()
    damaged = finding("checksums", Status.UNKNOWN, "made up", required=True)
    assert not_passed(run, shared=[damaged]) == {"All other checks": "not checked"}


def test_without_a_saved_contract_the_findings_give_the_limits():
    assert table(promised_run(contract=None))[THROUGHPUT][0].text == "output: the floor is 1,800"


def test_the_reports_of_schema_1_get_a_first_page():
    saved = [path for path in SCHEMA1.rglob("*.json") if {"runs", "recipe"} & json.loads(path.read_text()).keys()]
    pages = [preflight("report", path, "--markdown").out for path in saved]
    assert any("| Promised | Measured | Result |" in page for page in pages) and all(pages)


def test_answers_show_calls_and_no_pattern():
    common = {"test": "answers", "prompt": "made up", "outcome": "right", "reply": ""}
    answers = [
        common | {"test": "tool-call", "tool_calls": ['get_weather({"city": "Oslo"})']},
        common | {"expect": r"\b(?:42|forty.two)\b", "reply": "42"},
        common | {"expect": "colou?r", "is_pattern": True, "reply": "color"},
    ]
    text = to_markdown(handover(join([promised_run(answers=answers)])))
    assert 'get_weather({"city": "Oslo"})' in text and "42 or forty-two" in text
    assert not any(word in text for word in ("(nothing)", "(?:", "colou?r"))


def test_power_capping_is_no_slowdown():
    card = rejected_run().facts.telemetry.cards[0].model_copy(update={"slowdown_s": {"power-cap": 300}})
    assert "power cap" not in to_html(handover(join([promised_run(telemetry={"cards": [card]})])))


def test_the_ladder_and_the_capacity_have_charts():
    capacity = {"concurrency": 16, "missed_at": 64, "ceilings_ms": {"ttft": 900}, "levels": promised_run().facts.load}
    run = promised_run(finding("capacity", Status.PASS, "made up"), capacity=capacity)
    drawn = [chart for block in handover(join([run])) if isinstance(block, Charts) for chart in block.charts]
    charts = {chart.title: chart for chart in drawn if not isinstance(chart, Bars)}
    assert charts["Hidden facts found, %"].series[0].points == [(512, 100), (32768, 100)]
    assert (charts["p99 TTFT, ms"].limit[1], charts["p99 TTFT, ms"].shaded) == (900, [(0, 16)])
    assert not_passed(run) == {USERS: "warning"}  # 16 held, and 64 were promised


def drifted_run():
    old, new = (promised_run(fidelity=fingerprint(**keys)) for keys in ({}, {"seed": 1, "fault": 0.05}))
    comparison, found = compare_runs(old, new)
    return promised_run(*found, fidelity=new.facts.fidelity, comparisons=[comparison])


def test_fidelity_is_drawn_against_the_noise_and_a_drift_fails_correctness():
    run = drifted_run()
    drawn = [chart for block in handover(join([run])) if isinstance(block, Charts) for chart in block.charts]
    own, against_baseline = (chart for chart in drawn if isinstance(chart, Bars))
    assert (len(own.bars), own.limit[1]) == (3, run.facts.fidelity.noise)
    assert against_baseline.bars[0].value > 3 * against_baseline.limit[1]
    assert not_passed(run) == {"Correctness": "fail", "Against the baseline": "fail"}
    comparison, found = compare_runs(promised_run(), promised_run())
    assert table(promised_run(*found, comparisons=[comparison]))["Against the baseline"][2].text == "pass"
