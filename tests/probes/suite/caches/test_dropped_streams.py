"""`dropped-streams`, on made-up servers."""

from pathlib import Path

import pytest

from preflight.probes.suite.caches import dropped_streams
from tests.support.counting import Counting
from tests.support.probing import probe_url, troubles
from tests.support.program import statuses
from tests.support.recipes import FEW_TOKENS, all_but, llama_engine, llama_recipe, run


def probed(leaks=False, held=0, others=0, refuses=False, **server):
    def script(call):
        if call.body["max_tokens"] >= 256 and call.body.get("ignore_eos"):
            call.token_s = 0.1
            call.server.held += leaks
            call.server.counts.update(prefix_cache_queries=others)
        elif refuses and call.server.held:
            call.refusal = (503, "no slot is free")

    with Counting(script, **server) as counting:
        counting.held = held
        return probe_url(counting.url, skip=[*all_but("dropped-streams"), "load", "decode"])


@pytest.mark.parametrize(("server", "status"), [({}, "pass"), ({"states": []}, "info"), ({"held": 1}, "skipped")])
def test_a_sound_server(server, status):
    assert statuses(probed(**server), "dropped-streams") == [status]


@pytest.mark.parametrize(
    ("server", "status"), [({}, "fail"), ({"others": 500}, "skipped"), ({"states": [], "refuses": True}, "warn")]
)
def test_places_that_stay_taken(monkeypatch, server, status):
    for name in ("_LEAST_WAIT_S", "_MOST_WAIT_S"):
        monkeypatch.setattr(dropped_streams, name, 0.5)
    report = probed(leaks=True, **server)
    assert (statuses(report, "dropped-streams"), statuses(report, "request-failed")) == ([status], [])


@pytest.mark.heavy
def test_real_llamacpp_frees_them_and_logs_nothing_alarming(tmp_path, demo_kit):
    tests = FEW_TOKENS | {"skip": [*all_but("dropped-streams"), "decode", "load"], "request_timeout_s": 300}
    result = run(llama_recipe(tmp_path, demo_kit, llama_engine(demo_kit, "--parallel", "1"), tests=tests), timeout=600)
    assert (result.code, troubles(result.run)) == (0, {})
    assert statuses(result.run, "dropped-streams") in (["pass"], ["info"])  # info: too slow a machine to tell
    assert "cancel task" in Path(result.run["folder"], "engine.log").read_text()
    assert "cancel task" not in str(result.run["findings"])
