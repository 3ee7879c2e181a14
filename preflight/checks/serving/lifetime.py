"""Findings for an engine that failed to start, or that died before Preflight stopped it."""

import signal
from collections.abc import Sequence

from preflight.core.findings import Evidence, Finding, Status
from preflight.knowledge.catalogue import finding

# The exit codes, of a shell and of Docker, for a command that never ran.
_CANNOT_EXECUTE = (125, 126, 127)
_SIGNALLED = 128


def exited_at_start(code: int, seconds: float, last_lines: Sequence[Evidence]) -> Finding:
    if code in _CANNOT_EXECUTE:
        message = f"the engine could not be executed (exit code {code})"
        return finding("engine-missing", Status.UNKNOWN, message, required=True, evidence=last_lines)
    message = f"the engine {_ended(code)} after {seconds:.0f} s, before it was ready"
    return finding("engine-start", Status.FAIL, message, evidence=last_lines)


def never_ready(timeout_s: float, last_answer: str, last_lines: Sequence[Evidence]) -> Finding:
    return finding(
        "engine-start",
        Status.FAIL,
        f"the engine was not ready after {timeout_s:g} s: {last_answer}",
        fix="see where its log ends; if it was still loading or compiling, raise start_timeout_s",
        evidence=last_lines,
    )


def died(code: int, last_lines: Sequence[Evidence]) -> Finding:
    return finding("engine-died", Status.FAIL, f"the engine {_ended(code)} during the tests", evidence=last_lines)


def unhealthy(answer: str, last_lines: Sequence[Evidence]) -> Finding:
    return finding("engine-died", Status.FAIL, f"after the tests, {answer}", evidence=last_lines)


def _ended(code: int) -> str:
    names = {_SIGNALLED + number: number.name for number in signal.Signals}
    return f"was ended by {names[code]}" if code in names else f"exited with code {code}"
