"""What an engine's log shows."""

from collections.abc import Sequence
from typing import NamedTuple

from preflight.core.arch import Arch
from preflight.core.findings import Evidence, Status
from preflight.core.model import Fact
from preflight.core.names import EngineName, Format

# A run writes these lines into engine.log before and after it stops the engine. What lies between them is not judged.
STOP_MARK = "[preflight] stopping the engine; the lines below are not judged"
END_MARK = "[preflight] the engine has stopped"
MOST_WARNINGS = 20


class Choice(Fact):
    """A line that names a kernel or backend, as the engine spells it."""

    component: str  # attention, linear, moe, kv_cache, all_reduce, ...; draft_moe, vision_attention, ...
    name: str
    format: Format | None = None  # the weights' format, where the line shows it
    activations: str | None = None  # the activations that the kernel runs, where the line shows them
    modules: str | None = None  # the layers that it covers, where the line shows them
    evidence: Evidence


class Downgrade(Fact):
    """A line that says that quantized layers compute in higher precision. Only the checkpoint tells if that is bad."""

    component: str | None = None  # if the line names none: `draft` while a draft model loads, else None
    format: Format | None = None
    or_format: Format | None = None  # a second format, for which the engine prints the same line
    emulated: bool = False
    explicit: bool = False  # the line itself says that the checkpoint asked for quantized activations
    evidence: Evidence


class Problem(Fact):
    """A crash or a degradation, however many ranks printed it."""

    rule: str
    status: Status
    message: str
    fix: str | None = None
    asked_by: tuple[str, ...] = ()  # options that ask for it, as --flag or --flag=value
    evidence: tuple[Evidence, ...]


class LogFacts(Fact):
    engine: EngineName | None = None
    version: str | None = None
    arch: Arch | None = None  # where the log names the GPU
    lines: int = 0
    ready: bool = False  # the log reaches the end of the engine's start
    crashed: bool = False
    stopped: bool = False  # the start ended in a shutdown, from which the engine did not go on
    choices: tuple[Choice, ...] = ()
    downgrades: tuple[Downgrade, ...] = ()
    settings: dict[str, str] = {}  # the effective configuration, as the engine logs it
    kv_cache_tokens: int | None = None
    cuda_graphs: bool | None = None  # None where the log does not say
    problems: tuple[Problem, ...] = ()
    warnings: tuple[Evidence, ...] = ()  # those that no signature knows
    more_warnings: bool = False  # there are more than those listed


class Start(NamedTuple):
    """One start of one engine, in a log that may hold several."""

    log: LogFacts
    service: str = ""  # the container, pod or program that the lines' prefix names
    line: int = 1
    latest: bool = True  # False too for a service that is no engine


def summary(starts: Sequence[Start]) -> LogFacts:
    """The first engine's latest start, with the kernels and the problems of all starts."""
    if len(starts) == 1:
        return starts[0].log
    logs = [start.log for start in starts]
    warnings = list({each.text: each for log in logs for each in log.warnings}.values())
    together = {
        "crashed": any(log.crashed for log in logs),
        "choices": tuple(each for log in logs for each in log.choices),
        "downgrades": tuple(each for log in logs for each in log.downgrades),
        "problems": tuple({(p.rule, p.status, p.message): p for log in logs for p in log.problems}.values()),
        "warnings": tuple(sorted(warnings, key=lambda each: each.line or 0)[:MOST_WARNINGS]),
        "more_warnings": len(warnings) > MOST_WARNINGS or any(log.more_warnings for log in logs),
    }
    return next(start.log for start in starts if start.latest).model_copy(update=together)
