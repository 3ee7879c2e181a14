"""The rule `log-origin`: a log that came with `--url` is evidence only if it is the live server's, and complete."""

from collections.abc import Sequence
from typing import NamedTuple

from preflight.checks.serving.identity import model_or_version
from preflight.core.facts.log import LogFacts, Start, summary
from preflight.core.facts.serving import Identity, LogTail
from preflight.core.findings import Finding, Status
from preflight.knowledge.catalogue import finding

RULE = "log-origin"


class Origin(NamedTuple):
    finding: Finding
    foreign: bool = False  # the log is certainly from another start, so even its errors do not count


def check_log_origin(starts: Sequence[Start], identity: Identity, tail: LogTail) -> Origin:
    log = summary(starts)
    if difference := _difference(log, identity):
        return Origin(_unknown(f"the log is not this server's: {difference}"), foreign=not tail.tied)
    if log.stopped and not tail.gained:
        return Origin(_unknown("the log is of an earlier start: it ends in a shutdown, and the server is up"), True)
    if log.stopped:
        return Origin(_unknown("the last start that the log shows has shut down, so it is not the one that answers"))
    if tail.gap:
        message = "the log was truncated during the tests and no rotated copy was found, so lines may be missing"
        return Origin(_unknown(message, fix="run again, and leave the log alone until the run is over"))
    began_in_tests = any(start.latest and start.line > tail.lines_before for start in starts)
    if began_in_tests and any(start.log.ready and not start.latest for start in starts):
        message = "the log shows a new start during the tests, so the results may come from two servers"
        return Origin(_unknown(message, fix="find out in engine.log why it restarted, and run again"))
    if not tail.tied:
        seen = "does not follow Preflight's requests" if tail.gained else "did not grow during the tests"
        return Origin(_unknown(f"the log {seen}, so it cannot show what this server runs", required=False))
    return Origin(finding(RULE, Status.PASS, "the log is this server's: it shows Preflight's own requests"))


def _difference(log: LogFacts, identity: Identity) -> str | None:
    logged_model = log.settings.get("model") or log.settings.get("model_path")
    pairs = {"version": (log.version, identity.version), "model": (logged_model, identity.model_path)}
    for what, (logged, stated) in pairs.items():
        if logged and stated and model_or_version(logged) != model_or_version(stated):
            return f"its {what} is {logged}, and the server's is {stated}"
    return None


def _unknown(message: str, *, required: bool = True, fix: str | None = None) -> Finding:
    return finding(RULE, Status.UNKNOWN, message, required=required, fix=fix)
