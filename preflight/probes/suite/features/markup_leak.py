"""The test `markup-leak`: no reply of any test has tags of thinking or of tool calls in its content."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from preflight.checks.serving import markup, untested
from preflight.core.findings import Finding, Status
from preflight.core.util.text import first_few
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, Phase

if TYPE_CHECKING:
    from preflight.probes.runner import Runner

_RULE = "markup-leak"


async def _run(runner: "Runner") -> None:
    client = runner.prober.client
    if client.api == "chat":
        runner.results.add(_check(client.markup.leaks, client.markup.replies, parsed=client.markup.parsed_thinking))
    else:
        runner.results.add(untested.not_offered(_RULE, "the completions API has no parsers"))


def _check(leaks: Mapping[str, int], replies: int, *, parsed: bool) -> Finding:
    """`parsed` says that the server has sent thinking apart from the content, so it has a reasoning parser."""
    if not leaks:
        return finding(_RULE, Status.PASS, f"no markup in the content of {replies} replies", required=True)
    message = f"{sum(leaks.values())} of {replies} replies have markup in their content: {first_few(list(leaks), 4)}"
    if parsed or not all(map(markup.of_thinking, leaks)):
        return finding(_RULE, Status.FAIL, message)
    return finding(_RULE, Status.WARN, message, required=True, cause="the engine seems to have no reasoning parser")


TEST = EngineTest(_RULE, _run, phase=Phase.LAST)
