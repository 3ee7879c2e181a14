"""The test `fidelity`: records the server's fingerprint, and compares its paths with each other."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

from preflight.checks.fidelity.divergence import LEAST_PROMPTS, Divergence, nats, over_prompts
from preflight.checks.fidelity.noise import PATHS, between_paths, own_noise, path_apart
from preflight.core.blocks import Bar, Bars, Block, Charts, Prose, Table
from preflight.core.facts.probes.fidelity import Fingerprint
from preflight.core.findings import Finding, Status
from preflight.core.report import Facts, Report
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, Phase

if TYPE_CHECKING:
    from preflight.probes.runner import Runner

_SHARE_S, _LONGEST_S = 45, 55
_PROMPTS, _LEAST_PROMPTS = 32, 8
_PATH_WORDS = {"alone": "alone and uncached", "cached": "from the prefix cache", "batched": "in a batch"}
_SPECULATION = "run once without speculative decoding, if the engine gives no true log-probabilities with it"


def _most_prompts(quick: bool) -> int:
    return _LEAST_PROMPTS if quick else _PROMPTS


async def _run(runner: "Runner") -> None:
    from preflight.checks.fidelity.declared import declared_by
    from preflight.probes.fidelity.recorder import Recorder
    from preflight.probes.fidelity.recording import are_canned

    job, results = runner.job, runner.results
    not_made = partial(_not_made, required=job.expect.max_kl_divergence is not None)
    if runner.prober.client.refuses_logprobs:
        results.add(not_made("the server gives no log-probabilities"))
        return
    runner.announce("recording the fingerprint")
    budget, recorder = await runner.budget(_SHARE_S), Recorder(runner)
    if not job.tests.time_budget_s:
        budget = replace(budget, total_s=min(budget.total_s, _LONGEST_S))
    await runner.step("fidelity", recorder.record(budget, _LEAST_PROMPTS, _most_prompts(runner.pace.quick)))
    if recorder.refusal:
        results.add(not_made(f"a request for log-probabilities failed ({recorder.refusal})"))
    elif recorder.tokens_without > recorder.tokens:
        results.add(not_made(_lacking(recorder.tokens, recorder.tokens_without)))
    elif sum(bool(record.replies["alone"].positions) for record in recorder.records) < LEAST_PROMPTS:
        results.add(not_made("too few replies came with log-probabilities that match their text"))
    elif are_canned([each for record in recorder.records for each in record.replies["alone"].positions]):
        results.add(not_made("the log-probabilities are false, as the same few values come for most tokens"))
    else:
        fingerprint = Fingerprint(
            prompts=tuple(recorder.records),
            limit=job.expect.max_kl_divergence,
            noise=own_noise(recorder.records),
            tokens=recorder.tokens,
            tokens_without=recorder.tokens_without,
        )
        results.note(fidelity=fingerprint, declared=declared_by(job, results.facts.checkpoint))
        results.add(_check(fingerprint))


def _lacking(tokens: int, without: int) -> str:
    return f"{without:,} of {tokens + without:,} tokens came with no top log-probabilities, or with false ones"


def _not_made(why: str, *, required: bool) -> Finding:
    """A healthy server may give no log-probabilities, so only a recipe that limits the divergence requires them."""
    message = f"the fingerprint could not be made: {why}"
    return finding("fidelity", Status.UNKNOWN, message, required=required, fix=_SPECULATION)


def _check(fingerprint: Fingerprint) -> Finding:
    if apart := path_apart(fingerprint.prompts):
        message = f"the server computes other token probabilities {_PATH_WORDS[apart.path]}"
        message += f": a KL divergence of {apart.divergence} from its other paths"
        expected = f"about {nats(apart.others)}, as between those" if apart.others else None
        status = Status.FAIL if apart.far else Status.WARN
        return finding("fidelity", status, message, component=apart.path, expected=expected)
    if fingerprint.tokens_without:
        why = _lacking(fingerprint.tokens, fingerprint.tokens_without)
        message = f"the fingerprint could not be made in full: {why}; only the others were recorded"
        return finding("fidelity", Status.UNKNOWN, message, fix=_SPECULATION)
    noise = "it shows no noise" if fingerprint.noise is None else f"its noise is {nats(fingerprint.noise)}"
    message = f"recorded a fingerprint of {_extent(fingerprint)}; {noise}, and no path stands apart"
    return finding("fidelity", Status.PASS, message)


def _extent(fingerprint: Fingerprint) -> str:
    longest = max((prompt.input_tokens for prompt in fingerprint.prompts), default=0)
    return f"{fingerprint.tokens:,} tokens, from {counted(len(fingerprint.prompts), 'prompt')} of up to {longest:,}"


def _path_pairs(facts: Facts) -> list[tuple[str, Divergence]]:
    prompts = facts.fidelity.prompts if facts.fidelity else ()
    return [
        (f"{one} against {other}", found)
        for one, other in combinations(PATHS, 2)
        if (found := over_prompts(between_paths(prompts, one, other)))
    ]


def _tables(facts: Facts) -> Iterator[tuple[str, Table]]:
    if rows := [(name, str(found), f"{found.tokens:,}") for name, found in _path_pairs(facts)]:
        yield "Numerical noise", Table(("Requests", "KL divergence (99% interval)", "Tokens"), rows, figures=(2,))


def _section(facts: Facts) -> Iterator[Block]:
    if facts.fidelity:
        yield from (table for _, table in _tables(facts))
        bars = [Bar(name, each.mean, nats(each.mean), (each.low, each.high)) for name, each in _path_pairs(facts)]
        if bars and facts.fidelity.noise:
            title = "KL divergence between the server's own paths, nats a token"
            yield Charts([Bars(title, bars, limit=("its noise", facts.fidelity.noise))])
        yield Prose(
            f"report.json holds a fingerprint of {_extent(facts.fidelity)}. An error that all paths share shows only "
            "in a comparison with a trusted run.",
            small=True,
        )


def _left_out(report: Report) -> list[str]:
    """Without a fingerprint the test's own finding says so; with one, only a baseline shows that it is right."""
    compared = (section for each in report.facts.comparisons or () for section in each.sections)
    if any(section.title == "Fidelity" and section.rows for section in compared):
        return []
    return ["token probabilities against a trusted run"] if report.facts.fidelity else []


TEST = EngineTest(
    "fidelity",
    _run,
    phase=Phase.ALONE,
    sizes=lambda tests, quick: {"prompts of the fingerprint": _most_prompts(quick)},
    facts=("fidelity", "declared"),
    left_out=_left_out,
    terminal=_tables,
    handover={"Fidelity": _section},
)
