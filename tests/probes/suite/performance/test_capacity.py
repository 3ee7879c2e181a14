"""`--capacity`, and loads with a shared prefix or an arrival rate."""

import re
import threading
import time
from pathlib import Path

import pytest

from preflight import api
from preflight.checks.serving.capacity import CapacitySearch
from preflight.checks.serving.slo import check_slo
from preflight.core.config.slo import Expect
from preflight.core.facts.probes import LoadLevel, SoakWindow
from preflight.probes.suite.performance.soak import drift_percent
from tests.support import compared
from tests.support.plans import config_only
from tests.support.probing import probe, probe_url, setting, text_of, troubles
from tests.support.program import findings, preflight
from tests.support.recipes import write_recipe
from tests.support.scripted import Scripted

TTFT = {"ttft": 500}
GENEROUS = {"max_ttft_p99_ms": 60_000}


def search(measure, ceilings=TTFT):
    """Runs the search on made-up figures. Returns its facts, its finding and the levels that it asked for."""
    searching, probes = CapacitySearch(ceilings, timeout_s=300), []
    while asked := searching.next_probe():
        probes.append(asked)
        assert len(probes) < 40
        level = compared.level(1000, concurrency=asked[0], requests=asked[1], output_tokens=8)
        searching.add(LoadLevel(**level | measure(*asked, probes)))
    return searching.facts(finished=True), searching.check(), probes


def waits(when):
    return lambda *asked: {"ttft_ms": compared.spread(2000 if when(*asked) else 50, 0, asked[1])}


@pytest.mark.parametrize("slots", [*range(1, 70), 127, 128, 129, 300, 1000, 4095])
def test_the_answer_is_within_a_tenth_and_has_enough_requests(slots):
    facts, found, probes = search(waits(lambda streams, *_: streams > slots))
    assert 0.9 * slots <= facts.concurrency <= slots < facts.missed_at
    assert probes[-1] == (facts.concurrency, max(100, 2 * facts.concurrency))
    assert all(requests == streams for streams, requests in probes[:-1])
    assert found.status == "pass"


def test_a_miss_that_does_not_recur_ends_nothing():
    facts, *_ = search(waits(lambda streams, _, probes: streams > 40 or len(probes) == 3))
    assert 37 <= facts.concurrency <= 40


def test_a_level_that_holds_for_one_wave_only_is_not_the_answer():
    facts, *_ = search(waits(lambda streams, requests, _: streams > (40 if requests == streams else 10)))
    assert (facts.concurrency, facts.missed_at) == (10, 11)


def test_a_server_that_misses_with_one_stream_fails():
    facts, found, _ = search(waits(lambda *_: True))
    assert (facts.concurrency, found.status) == (0, "fail")


def test_a_saturated_client_gives_only_a_lower_bound():
    saturated = {"valid": False, "client": {"cpu_share": 1, "late_share": 1, "saturated": True}}
    facts, found, _ = search(lambda streams, *_: saturated if streams > 64 else {})
    assert (facts.concurrency, facts.missed_at) == (64, None)
    assert found.message.startswith("at least 64 streams") and "client could not keep up" in found.message


def test_without_a_ceiling_on_the_wait_a_queue_is_named():
    def measure(streams, requests, _):
        return {"output_tokens_per_s": 100 * min(streams, 16), "tpot_ms": compared.spread(10, 0, requests)}

    facts, found, _ = search(measure, {"tpot": 50})
    assert (facts.concurrency, found.status) == (32, "warn")


def test_refusals_beyond_the_promise_end_the_search_and_reject_nothing(tmp_path):
    free = threading.Semaphore(12)

    def script(call):
        if call.is_load and free.acquire(blocking=False):
            time.sleep(0.5)  # long enough for a whole wave to arrive
            free.release()
        elif call.is_load:
            call.refusal = (503, "made up: no slot is free")

    with Scripted(script) as server:
        tests = {"load": {"concurrency": 4, "requests": 4, "input_tokens": 50, "output_tokens": 30}}
        recipe = server.recipe(tmp_path, tests=tests, expect={"max_itl_p99_ms": 60_000, "max_ttft_p99_ms": 60_000})
        result = preflight("run", recipe, "--url", server.url, "--capacity", "--out", tmp_path, "--json")
    capacity = result.run["facts"]["capacity"]
    assert (capacity["concurrency"], capacity["missed_at"]) == (12, 13)
    assert (
        troubles(result.run).items() >= {"latency": "unknown"}.items() and "fail" not in troubles(result.run).values()
    )
    assert "warning: a ceiling on a p99 needs 100 requests, and the load has 4" in result.err
    assert "at 13, 1 of 13 requests failed" in text_of(result.run, "capacity")
    assert "p99 TTFT, ms" in Path(result.run["folder"], "report.html").read_text()


def test_broken_text_ends_the_search_and_rejects():
    script = lambda call: call.is_load and call.in_flight > 4 and call.say("!" * 40)  # noqa: E731
    slow = setting(lambda call: call.is_load, first_token_s=0.3)
    report = probe(lambda call: (slow(call), script(call)), capacity=True, only=("capacity",), expect=GENEROUS)
    assert troubles(report).items() >= {"capacity": "unknown", "broken-output": "fail"}.items()
    assert report["facts"]["capacity"]["concurrency"] is None


@pytest.mark.parametrize(("expect", "flags", "said"), [({}, [], "max_ttft_p99_ms"), (GENEROUS, ["--quick"], "--quick")])
def test_a_search_that_could_not_mean_anything_is_refused(tmp_path, expect, flags, said):
    with Scripted() as server:
        result = preflight("run", server.recipe(tmp_path, expect=expect), "--url", server.url, "--capacity", *flags)
    assert (result.code, said in result.err, server.calls) == (2, True, [])


@pytest.mark.parametrize(("requests", "measured", "status"), [(4, 4, "unknown"), (None, 100, "pass")])
def test_a_p99_needs_a_hundred_requests(requests, measured, status):
    report = probe(load={"requests": requests, "output_tokens": 2}, expect=GENEROUS)
    assert [level["requests"] for level in report["facts"]["load"]] == [requests or 32, measured]
    assert [found["status"] for found in findings(report, "latency")] == [status]


def test_a_miss_says_where_the_ceiling_last_held():
    def script(call):
        call.first_token_s = 1.1 if call.is_load and len(loads) >= 5 else 0
        loads.extend([call] * call.is_load)

    loads = []
    assert "which last held at concurrency 1" in text_of(probe(script, expect={"max_ttft_p99_ms": 1000}), "latency")


def test_prompts_share_a_prefix_within_their_length():
    with Scripted() as server:
        report = probe_url(server.url, load={"input_tokens": 400, "shared_prefix_tokens": 300})
    prompts = [call.prompt for call in server.calls if call.is_load]
    columns = zip(*(re.findall(r"\w+|\.", prompt) for prompt in prompts), strict=False)
    assert 295 <= next(index for index, tokens in enumerate(columns) if len(set(tokens)) > 1) <= 301
    assert len(set(prompts)) == len(prompts)
    assert all(390 <= level["mean_input_tokens"] <= 400 for level in report["facts"]["load"])


def test_requests_arrive_whatever_the_server_does_and_a_backlog_warns():
    slot = threading.Lock()

    def script(call):
        if call.is_load:
            with slot:
                time.sleep(0.1)

    with Scripted(script) as server:
        report = probe_url(server.url, load={"concurrency": [1], "requests": 30, "requests_per_s": 100})
    assert max(call.in_flight for call in server.calls) > 10
    if report["facts"]["load"][0]["valid"]:  # a busy machine may saturate the client
        assert "does not keep up at 100 requests a second" in text_of(report, "load")


def test_the_load_and_the_soak_keep_to_the_rate():
    report = probe(load={"requests": 20, "requests_per_s": 20}, soak_s=3)
    assert report["facts"]["load"][-1]["duration_s"] > 0.7
    assert 59 <= report["facts"]["soak"]["requests"] <= 61
    assert "fail" not in troubles(report).values()


@pytest.mark.parametrize(("longest_wait_ms", "status"), [(200, "unknown"), (9000, "fail")])
def test_under_an_arrival_rate_only_a_server_that_falls_behind_misses_a_floor(longest_wait_ms, status):
    level = compared.level(630, requests_per_s=4)
    level["ttft_ms"]["max"] = longest_wait_ms
    (found,) = check_slo(LoadLevel(**level), Expect(min_output_tokens_per_s=1000), shortened=False)
    assert found.status == status


def test_a_floor_above_what_arrives_rejects_no_soak():
    report = probe(load={"requests": 4, "requests_per_s": 20}, soak_s=1, expect={"min_output_tokens_per_s": 10**6})
    assert "fail" not in [found["status"] for found in findings(report, "soak")]


def test_an_arrival_rate_hides_no_drift():
    windows = [
        SoakWindow(start_s=0, output_tokens_per_s=500, ttft_ms=None, tpot_ms=ms and compared.spread(ms, 0, 9))
        for ms in (10, None, 10, 20)
    ]
    assert (drift_percent(windows, arriving=True), drift_percent(windows, arriving=False)) == (-50, 0)


@pytest.mark.parametrize(
    ("load", "expect", "components"),
    [
        ({"requests": 32}, GENEROUS, ["latency"]),
        ({"requests": 32, "concurrency": [100]}, GENEROUS, []),
        ({"requests": 32}, {"max_itl_p99_ms": 50}, []),
        ({"requests": None}, GENEROUS, []),
        ({"requests_per_s": 1, "output_tokens": 256}, {"min_output_tokens_per_s": 300}, ["output"]),
        ({"requests_per_s": 2, "output_tokens": 256}, {"min_output_tokens_per_s": 300}, []),
    ],
)
def test_a_plan_names_a_limit_that_the_load_cannot_prove(tmp_path, load, expect, components):
    tests = {"load": {key: value for key, value in load.items() if value}}
    keys = {"gpus": {"arch": "sm_120"}, "engines": [{"name": "vllm", "version": "0.35.0"}]}
    recipe = write_recipe(tmp_path, model=config_only(tmp_path / "model"), tests=tests, expect=expect, **keys)
    (run,) = api.plan(recipe, offline=True).as_json()["runs"]
    assert [found["component"] for found in findings(run, "untestable-limit", "warn")] == components
