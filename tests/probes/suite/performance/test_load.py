"""The load's workload and figures, the questions among it, --quick and the soak."""

import time

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from preflight.probes.client.stream import Reply, StreamParser
from preflight.probes.meters import Histogram, Totals
from tests.support.probing import probe, probe_url, saying, setting, text_of, troubles
from tests.support.program import findings, statuses
from tests.support.scripted import Scripted

FRANCE = {"prompt": "What is the capital of France?", "expect": "Paris"}


def test_the_workload_is_as_the_recipe_says_and_no_prompt_shares_a_prefix():
    with Scripted(setting(lambda call: call.is_load, first_token_s=0.05)) as server:
        for _ in range(2):
            report = probe_url(server.url, load={"concurrency": [6, 2], "input_tokens": 700})
    load = [call for call in server.calls if call.is_load]
    assert all(697 <= call.prompt_tokens <= 700 and call.body["max_tokens"] == 40 for call in load)
    assert len({call.prompt[:12] for call in load}) == len(load)
    assert max(call.in_flight for call in server.calls) == 6
    assert [(level["concurrency"], level["requests"]) for level in report["facts"]["load"]] == [(2, 4), (6, 6)]
    assert report["facts"]["load"][0]["workload"] == {
        "api": "chat",
        "requests": 4,
        "input_tokens": 700,
        "output_tokens": 40,
        "shared_prefix_tokens": 0,
        "requests_per_s": None,
    }


def test_the_warm_up_is_left_out_and_the_figures_never_flatter():
    def script(call):
        call.think(10)
        call.tokens_a_chunk = 4
        if call.is_load:
            call.first_token_s, call.token_s = (1.5 if call.number == 6 else 0.05), 0.005

    (level,) = probe(script, answers=[FRANCE], load={"concurrency": [2]})["facts"]["load"]
    assert 50 < level["ttft_ms"]["p50"] <= level["ttft_ms"]["max"] < 1500
    assert level["output_tokens_per_s"] * level["duration_s"] == pytest.approx(4 * 40, rel=0.01)
    assert level["output_tokens_per_s"] < 2 * 40 / (0.05 + 39 * 0.005)
    assert level["itl_ms"]["count"] == 4 * 9  # between chunks, not tokens


def test_latencies_follow_vllms_definitions():
    totals = Totals()
    totals.add(Reply(started=10, arrivals=[10.5, 10.6, 10.9], finished=10.9, output_tokens=9))
    figures = [meter.spread().mean for meter in (totals.ttft, totals.tpot, totals.itl, totals.e2e)]
    assert figures == [500, 50, 200, 900]


@given(st.lists(st.floats(0, 1000), min_size=1, max_size=50))
def test_the_histogram_agrees_with_numpy(seconds):
    durations = Histogram()
    durations.add(seconds)
    spread, ms = durations.spread(), numpy.array(seconds) * 1000
    expected = [ms.mean(), ms.std(), *numpy.percentile(ms, [50, 90, 99]), ms.max()]
    got = [spread.mean, spread.std, spread.p50, spread.p90, spread.p99, spread.max]
    assert got == pytest.approx(expected, rel=0.0011, abs=0.05)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (saying("Lyon"), {"answers-under-load": "fail"}),
        (saying("!" * 50), {"answers-under-load": "fail", "broken-output": "fail", "load": "fail"}),
        (setting(logprob=None), {"answers-under-load": "fail", "broken-output": "fail", "load": "fail"}),
        (saying("Lyon", lambda call: "Japan" in call.prompt), {"answers-under-load": "warn"}),
    ],
)
def test_answers_that_go_wrong_only_in_a_full_batch(script, expected):
    def slow_batch(call):  # after 22 requests comes the round with questions
        call.first_token_s = 0.5 if call.is_load and call.number > 22 else 0.02 * (call.number > 22)
        if call.in_flight >= 4:
            script(call)

    report = probe(slow_batch, load={"concurrency": [4]})
    assert (statuses(report, "answers"), troubles(report)) == (["pass"], expected)


@pytest.mark.parametrize("tokens", [["!"] * 40, [" Once"] * 5 + ["!"] * 35, ["G"] * 40, ["\ufffd"] * 40, [""] * 40])
def test_one_forced_reply_of_garbage_is_rejected(tokens):
    report = probe(setting(lambda call: call.is_load and call.number == 25, content=tokens))
    assert troubles(report) == {"broken-output": "fail", "load": "fail"}


@pytest.mark.parametrize("tail", [" the", " The end.", "\n", "", ".", "\ufffd"])
def test_what_follows_the_end_of_text_is_no_fault(tail):
    tokens = ["Once upon a time there was a farmer."] + [tail] * 63
    assert (
        troubles(
            probe(setting(lambda call: call.body.get("ignore_eos") and call.body["max_tokens"] > 1, content=tokens))
        )
        == {}
    )


def test_floors_and_ceilings_come_from_the_recipe():
    expect = {
        "min_output_tokens_per_s": 1e6,
        "min_total_tokens_per_s": 1,
        "max_ttft_p99_ms": 10,
        "max_tpot_p99_ms": 1e6,
    }
    script, load = setting(lambda call: call.is_load, first_token_s=0.02), {"concurrency": [20], "requests": 100}
    report = probe(script, load=load, expect=expect | {"max_itl_p99_ms": 1e6})
    judged = {f["component"]: f["status"] for f in report["findings"] if f["rule"] in ("throughput", "latency")}
    assert judged == {"output": "fail", "total": "pass", "ttft": "fail", "tpot": "pass", "itl": "pass"}
    assert not findings(probe(), "throughput")


def test_truncated_prompts_cannot_meet_a_floor():
    script = setting(lambda call: call.is_load, usage={"prompt_tokens": 512})
    report = probe(script, load={"input_tokens": 1000}, expect={"min_output_tokens_per_s": 1})
    assert troubles(report) == {"load": "unknown", "throughput": "unknown"}


def test_a_client_that_falls_behind_marks_its_figures_invalid(monkeypatch):
    close = StreamParser.close
    monkeypatch.setattr(StreamParser, "close", lambda *args: (time.sleep(0.1), close(*args)))
    report = probe(answers=[FRANCE], load={"concurrency": [2], "requests": 12}, expect={"min_output_tokens_per_s": 1e6})
    assert (statuses(report, "client-saturated"), troubles(report)) == (["warn"], {"throughput": "unknown"})
    assert (report["facts"]["load"][0]["valid"], report["verdict"]) == (False, "incomplete")


def test_quick_says_what_it_left_out_and_judges_no_floor():
    load = {"requests": 32, "output_tokens": 256}
    report = probe(quick=True, load=load)
    assert (report["verdict"], troubles(report)) == ("accepted", {"quick": "warn"})
    assert "1 of 2 load levels, 4 of 64 measured requests, 64 of 256 output tokens" in text_of(report, "quick")
    report = probe(quick=True, load=load, answers=[FRANCE] * 30, expect={"min_output_tokens_per_s": 1})
    assert troubles(report) == {"quick": "warn", "answers": "unknown", "throughput": "unknown"}
    assert statuses(probe(quick=True, load={"concurrency": [2]}), "quick") == ["info"]


def soak(late=None, **options):
    """`late` applies from half-way through."""
    began = []

    def script(call):
        call.first_token_s = 0.03 * call.is_load
        if call.number > 20:
            began.append(call.age_s)
            if late and call.age_s - began[0] > 0.9:
                late(call)

    return probe(script, soak_s=1.8, answers=[FRANCE], load={"concurrency": [4]}, **options)


def test_a_steady_soak_is_accepted():
    report = soak()
    facts = report["facts"]["soak"]
    assert (report["verdict"], len(facts["windows"]), facts["failed"]) == ("accepted", 6, 0)
    assert facts["duration_s"] >= 1.8
    assert facts["answers"]["right"] == facts["requests"] // 8


def test_a_soak_reports_drift():
    report = soak(setting(first_token_s=0.3), expect={"max_drift_percent": 20})
    assert report["facts"]["soak"]["drift_percent"] < -50
    assert troubles(report)["soak"] == ("unknown" if report["facts"]["soak"]["client"]["saturated"] else "fail")


@pytest.mark.parametrize(
    ("late", "rule"), [(setting(mishap="error"), "request-failed"), (saying("Lyon"), "answers-under-load")]
)
def test_a_fault_late_in_the_soak_is_rejected(late, rule):
    report = soak(late)
    assert "during the soak" in findings(report, rule, "fail")[0]["message"]
    assert report["facts"]["soak"]["windows"]
