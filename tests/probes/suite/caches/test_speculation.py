"""`speculation` and the reader of counters, on made-up servers and made-up pages."""

import asyncio
import re
from types import SimpleNamespace

import pytest

from preflight.core.findings import Evidence
from preflight.core.names import EngineName
from preflight.knowledge.server.counters import EngineCounters
from preflight.probes.client.counters import CounterReader
from preflight.probes.client.endpoint import Endpoint
from tests.support.counting import Counting
from tests.support.probing import probe_url
from tests.support.program import findings, preflight, statuses
from tests.support.proxy import Proxy
from tests.support.recipes import SMALL_TESTS, all_but, run
from tests.support.scripted import Scripted
from tests.support.sglang import installed

SKIP = [*all_but("speculation"), "load", "decode"]


def drafting(acceptance, length=3, others=0, copies=False):
    def script(call):
        if copies and "word for word" in call.prompt:
            call.say(call.prompt)
        elif not call.is_question:
            call.say(" ".join(f"w{number}" for number in range(200)))
        drafts = length * min(len(call.content), call.body["max_tokens"]) / (1 + length * acceptance)
        call.server.counts.update(
            spec_decode_num_draft_tokens=round(drafts),
            spec_decode_num_accepted_tokens=round(drafts * acceptance),
            prefix_cache_queries=others,
        )

    return script


@pytest.mark.parametrize(
    ("script", "status", "says"),
    [
        (None, "skipped", "no sign of speculative decoding"),
        (drafting(0.67), "pass", "on natural text"),
        (drafting(0.03, length=63), "pass", "3.0%"),  # a tree of drafts
        (drafting(0.002), "fail", "draft tokens were accepted on natural text"),
        (drafting(0.002, others=500), "warn", "other clients"),
        (drafting(0, length=0, copies=True), "warn", "drafted nothing"),
        (drafting(0, length=0), "info", "too little for n-grams"),
    ],
)
def test_acceptance(script, status, says):
    with Counting(script) as server:
        (found,) = findings(probe_url(server.url, skip=SKIP), "speculation")
    assert (found["status"], says in found["message"]) == (status, True), found


def configured(server, folder, method):
    recipe = server.recipe(folder, tests=SMALL_TESTS | {"skip": SKIP})
    recipe.write_text(recipe.read_text().replace("- name: vllm", f"- name: vllm\n  args: --spec-method {method}"))
    return recipe


@pytest.mark.parametrize(("states", "status"), [(["metrics"], "warn"), ([], "unknown")])
def test_a_draft_model_that_shows_no_drafts_is_a_finding_but_does_not_reject(tmp_path, states, status):
    with Counting(drafting(0, length=0), states=states) as server:
        result = run(configured(server, tmp_path, "mtp"), "--url", server.url)
    assert (result.code, statuses(result.run, "speculation")) == (0, [status])


def test_a_fall_from_67_to_52_percent_is_a_regression(tmp_path):
    folders = []
    for acceptance in (0.67, 0.52):
        with Counting(drafting(acceptance)) as server:
            result = run(configured(server, tmp_path / str(acceptance), "mtp"), "--url", server.url)
        folders.append(result.run["folder"])
    compared = preflight("compare", *folders)
    assert (result.code, compared.code) == (0, 1)
    assert re.search(r"draft acceptance 6\d\.\d% to 5\d\.\d%", compared.out)


def read(engine, pages, lines=()):
    def script(exchange):
        exchange.answer = (200, pages[path]) if (path := exchange.path.partition("?")[0]) in pages else (404, "")

    log = SimpleNamespace(log_lines=lambda *_, **__: [Evidence(source="log", text=line) for line in lines])
    with Scripted() as server, Proxy(server.url, script) as proxy:
        reader = CounterReader(Endpoint(proxy.url), EngineName(engine), log)
        first, second = asyncio.run(reader.read()), asyncio.run(reader.read())
    assert first == second
    assert len(proxy.exchanges) == len(reader.known.pages) + len(pages)
    return first.model_dump(exclude_none=True), reader.logged("acceptance_length", after=0)


def test_ranks_are_summed_and_shares_are_not():
    page = """vllm:num_preemptions_total{engine="0"} 2.0
vllm:num_preemptions_total{engine="1"} 1e+01 1700000000
vllm:num_preemptions_created{engine="0"} 1.7e+09
vllm:kv_cache_usage_perc{engine="0"} 0.5
vllm:kv_cache_usage_perc{engine="1"} 0.75
vllm:num_requests_running NaN
vllm:num_requests_waiting_by_reason{reason="capacity"} 3
vllm:cache_config_info{block_size="2096",enable_prefix_caching="False",mamba_block_size="9"} 1.0
"""
    expected = {"preemptions": 12, "kv_usage": 0.75, "block_tokens": 2096, "prefix_caching": False}
    assert read("vllm", {"/metrics": page})[0] == expected


def test_sglang_without_metrics_has_its_loads_and_its_log():
    line = "Decode batch, #running-req: 1, token usage: 0.01, accept len: 1.01, accept rate: 0.00, cuda graph: True"
    assert read("sglang", {"/v1/loads": 'sglang_num_running_reqs{dp_rank="0"} 2\n'}, [line]) == ({"running": 2}, [1.01])
    counted, _ = read("sglang", {"/metrics": "sglang:prompt_tokens_total 7\n"})
    assert counted == {"prompt_tokens": 7, "cached_tokens": 0, "preemptions": 0}


@pytest.mark.parametrize("page", ["<html>", "[1, null", '[{"is_processing": {}}, 3]', "[" * 100_000])
def test_a_page_of_another_kind_states_nothing(page):
    assert read("llamacpp", {"/slots": page})[0] == {}


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("release", "files"),
    [
        ("vllm-0.35.0", ["v1/metrics/loggers.py", "v1/spec_decode/metrics.py"]),
        ("vllm-0.36.0", ["v1/metrics/loggers.py", "v1/spec_decode/metrics.py"]),
        ("sglang-1.0.1", ["srt/observability/metrics_collector.py"]),
    ],
)
def test_the_names_are_in_the_engines_source(release, files):
    engine = release.partition("-")[0]
    (package,) = installed(release).glob(f"lib/python*/site-packages/{engine}")
    source = "".join((package / file).read_text() for file in files)
    for names in EngineCounters.of(EngineName(engine)).pages["/metrics"].values():
        for metric in (name.split()[0] for name in names):
            assert f'"{metric}"' in source or f'"{metric.removesuffix("_total")}"' in source, metric
