"""The test `fidelity`: on real llama.cpp, and on a made-up model for the faults that a real server will not make."""

import json

import pytest

from preflight.probes.client.stream import Reply, StreamParser
from preflight.probes.fidelity.recording import positions
from tests.support.fingerprints import reply
from tests.support.probing import probe_url, text_of, troubles
from tests.support.program import findings, statuses
from tests.support.proxy import Proxy
from tests.support.recipes import FEW_TOKENS, all_but, llama_engine, llama_recipe, run, script
from tests.support.scripted import Scripted

ONLY = [*all_but("fidelity"), "load"]


class MadeUpModel:
    """A proxy's script that answers the fingerprint's requests in the form of vLLM, with a prefix cache by salt."""

    def __init__(self, faulty=None, spoil=lambda exchange, event: None):
        self.faulty, self.spoil, self.salts, self.seen = faulty, spoil, [], set()

    def __call__(self, exchange):
        body = exchange.body
        if exchange.path != "/v1/completions":
            return
        salt, prompt = body.get("cache_salt"), body["prompt"]
        self.salts = self.salts or [salt]
        path = "cached" if (salt, prompt) in self.seen else "alone" if salt == self.salts[0] else "batched"
        self.seen.add((salt, prompt))
        errors = (path, 0.001), ("fault", 0.5 * (path == self.faulty))
        text, tokens = reply(prompt[-200:], *errors, length=body["max_tokens"])
        logprobs = {
            "tokens": [token.text for token in tokens],
            "token_logprobs": [token.logprob for token in tokens],
            "top_logprobs": [{each.text: each.logprob for each in token.top[: body["logprobs"]]} for token in tokens],
        }
        usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(tokens)}
        event = {"choices": [{"text": text, "logprobs": logprobs, "finish_reason": "length"}], "usage": usage}
        refusal = self.spoil(exchange, logprobs)
        exchange.answer = refusal or (200, f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n")


def record(model, *, quick=False, server_script=None, expect=None, **options):
    with Scripted(server_script, **options) as server, Proxy(server.url, model) as proxy:
        return probe_url(
            proxy.url, skip=ONLY, quick=quick, expect=expect, time_budget_s=80_000, request_timeout_s=80_000
        )


def test_a_whole_fingerprint_is_small():
    report = record(MadeUpModel())
    fingerprint = report["facts"]["fidelity"]
    assert (troubles(report), statuses(report, "fidelity")) == ({}, ["pass"])
    assert (len(fingerprint["prompts"]), fingerprint["tokens"]) == (32, 1920)
    assert 0.001 < fingerprint["noise"] < 0.004
    assert len(json.dumps(report, indent=2)) < 400_000


@pytest.mark.parametrize("path", ["cached", "batched"])
def test_a_path_that_computes_wrongly_fails(path):
    (found,) = findings(record(MadeUpModel(faulty=path)), "fidelity")
    assert (found["status"], found["component"]) == ("fail", path)


def test_prompts_keep_to_the_context():
    report = record(MadeUpModel(), context=512)
    assert troubles(report) == {}
    assert 200 < max(prompt["input_tokens"] for prompt in report["facts"]["fidelity"]["prompts"]) < 492


@pytest.mark.parametrize("refuses", [lambda body: body["logprobs"] > 5, lambda body: "cache_salt" in body])
def test_a_server_that_takes_less_is_asked_for_less(refuses):
    report = record(MadeUpModel(spoil=lambda exchange, _: refuses(exchange.body) and (400, "no")), quick=True)
    assert (troubles(report), statuses(report, "fidelity")) == ({"quick": "warn"}, ["pass"])


def placeholders(every):
    """As llama.cpp gives them for the tokens of a speculative step."""

    def spoil(_, logprobs):
        for number in range(len(logprobs["tokens"])):
            if every(number):
                logprobs["token_logprobs"][number], logprobs["top_logprobs"][number] = 0.0, {}

    return spoil


def canned(_, logprobs):
    logprobs["token_logprobs"] = [-0.5] * len(logprobs["tokens"])
    logprobs["top_logprobs"] = [{token: -0.5, " b": -2.0, " c": -3.0} for token in logprobs["tokens"]]


@pytest.mark.parametrize(
    ("spoil", "words", "is_kept"),
    [
        (lambda *_: (400, "logprobs are not supported with speculative decoding"), "speculative decoding", False),
        (lambda *_: (404, "Not Found"), "HTTP 404", False),
        (lambda _, logprobs: logprobs.clear(), "no top log-probabilities", False),
        (lambda _, logprobs: logprobs.update(tokens=["token_id:7"] * 20), "match their text", False),
        (canned, "the same few values", False),
        (placeholders(lambda number: number % 8), "408 of 480 tokens", False),
        (placeholders(lambda number: number > 14), "in full: 120 of 480 tokens", True),
    ],
)
def test_without_true_log_probabilities_it_says_that_it_could_not_be_made(spoil, words, is_kept):
    report = record(MadeUpModel(spoil=spoil), quick=True)
    assert (report["verdict"], troubles(report)) == ("accepted", {"quick": "warn", "fidelity": "unknown"})
    assert all(text in text_of(report, "fidelity") for text in ("could not be made", words))
    assert ("fidelity" in report["facts"]) == is_kept


def test_a_limit_on_the_divergence_needs_a_fingerprint():
    report = record(MadeUpModel(spoil=canned), quick=True, expect={"max_kl_divergence": 0.05})
    assert (report["verdict"], statuses(report, "fidelity")) == ("incomplete", ["unknown"])


def test_text_that_comes_without_log_probabilities_keeps_its_place():
    """llama.cpp streams a draft's tokens so. The second " a" must not be taken for the first."""
    listed = {"tokens": [" a"], "token_logprobs": [-0.5], "top_logprobs": [{" a": -0.5, " b": -2.0}]}
    streamed = Reply(started=0, tokens=[])
    parser = StreamParser(streamed, 3)
    for logprobs in (None, None, listed):
        parser.feed(f"data: {json.dumps({'choices': [{'text': ' a', 'logprobs': logprobs}]})}\n\n".encode(), 0)
    assert [each.count("=") for each in positions(streamed.tokens, " a a a")] == [0, 0, 2]


def test_a_server_that_has_refused_log_probabilities_is_not_asked_again():
    def refuse(call):
        call.refusal = (400, "logprobs are not supported") if call.body.get("logprobs") else None

    report = record(model := MadeUpModel(), server_script=refuse)
    assert (troubles(report), model.seen) == ({"fidelity": "unknown"}, set())


def test_nan_in_a_batch_is_a_fault():
    def spoil(exchange, logprobs):
        if exchange.body["cache_salt"] != model.salts[0]:
            logprobs["token_logprobs"][1] = None

    model = MadeUpModel(spoil=spoil)
    assert record(model, quick=True)["verdict"] == "rejected"


@pytest.mark.heavy
def test_real_llama_cpp_with_flags_that_the_recipe_does_not_show(tmp_path, demo_kit):
    hiding = f"import os, sys\nos.execv({str(demo_kit.server)!r}, [*sys.argv, *os.environ['HIDDEN'].split()])"
    engine = llama_engine(demo_kit, command=[script(tmp_path, hiding, "wrapper")], version="3c585b3")
    recipe = llama_recipe(tmp_path, demo_kit, engine, tests=FEW_TOKENS | {"skip": ONLY, "request_timeout_s": 300})

    def run_with(hidden, *flags):
        return run(recipe, "--quick", *flags, env={"HIDDEN": hidden}, timeout=600).run

    healthy = run_with("")
    assert statuses(healthy, "fidelity") == ["pass"]
    assert statuses(run_with("-fa off -ub 96", "--baseline", healthy["folder"]), "regression") in ([], ["pass"])
    faulty = run_with("--rope-freq-base 200000", "--baseline", healthy["folder"])
    assert [found["component"] for found in findings(faulty, "regression", "fail")] == ["fidelity"]
    assert "alone against cached" in (tmp_path / faulty["folder"] / "report.html").read_text()
