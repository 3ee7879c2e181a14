"""The stage that reads the engine's log, and holds the engine's settings against the recipe."""

from collections.abc import Sequence
from pathlib import Path

from preflight.checks.kernels import check_kernels
from preflight.checks.log.origin import check_log_origin
from preflight.checks.log.starts import Judged, check_starts
from preflight.checks.serving.settings import check_settings
from preflight.core.errors import InputError, Unavailable
from preflight.core.facts.log import LogFacts, Start, summary
from preflight.core.facts.serving import LogTail
from preflight.core.findings import Finding, Status
from preflight.logscan.scanner import scan_starts
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.user_knowledge import UserKnowledge

_QUOTE_THE_LOGS_END = ("engine-start", "engine-died")
_NO_LOG = (Start(LogFacts()),)


def check_log(builder: ReportBuilder, path: Path, knowledge: UserKnowledge, following: LogTail | None = None) -> None:
    """`following` is for `--url` with a log. For `--url` without one, `path` does not exist."""
    job = builder.job
    try:
        starts: Sequence[Start] = _NO_LOG
        if path.exists():
            starts = scan_starts(path, engine=job.engine.name, extra=knowledge.signatures, one_run=following is None)
    except InputError as error:
        raise Unavailable("native-kernels", f"the engine's log cannot be read: {error}") from None
    faults: list[Finding] = []
    if following and builder.facts.engine:
        origin, foreign = check_log_origin(starts, builder.facts.engine, following)
        builder.add(origin)
        if (
            builder.judged([origin])[0].status is Status.UNKNOWN
        ):  # it can still speak against the server, but not for it
            faults = [] if foreign else [found for found in _judge(builder, starts, knowledge)[1] if _is_fault(found)]
            starts = _NO_LOG
    selections, findings = _judge(builder, starts, knowledge)
    if any(problem.status is Status.FAIL for problem in summary(starts).problems):
        # The root cause is named, and a crash's last lines are only the wrappers around it.
        endings = [found for found in builder.findings if found.rule in _QUOTE_THE_LOGS_END and found.evidence]
        builder.replace(endings, [found.model_copy(update={"evidence": ()}) for found in endings])
    builder.note(log=None if starts is _NO_LOG else summary(starts), selections=tuple(selections))
    builder.add(*dict.fromkeys([*faults, *findings]))
    builder.reached("native-kernels")


def _judge(builder: ReportBuilder, starts: Sequence[Start], knowledge: UserKnowledge) -> Judged:
    job, facts = builder.job, builder.facts

    def judge_start(start: Start) -> Judged:
        if not start.latest:  # its kernels and settings are not those of the server that was tested
            return [], []
        selections, findings = check_kernels(
            start.log,
            checkpoint=facts.checkpoint,
            arch=job.gpus.arch if job.gpus else None,
            job=job,
            cells=facts.matrix or (),
            extra=knowledge.kernels,
        )
        if facts.engine:
            findings = [*findings, *check_settings(job, start.log, facts.engine, facts.checkpoint)]
        return selections, findings

    return check_starts(starts, judge_start, args=job.engine.args)


def _is_fault(found: Finding) -> bool:
    return found.status in (Status.WARN, Status.FAIL)
