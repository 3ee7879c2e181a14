"""Findings for requests that failed, and for replies that are not text."""

from preflight.core.facts.probes import FaultKind, Incident, Workaround
from preflight.core.findings import Finding, Status
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding

_TIMEOUT_FIX = "read the engine's log; if the server is only slow or queues its requests, raise tests.request_timeout_s"
_REPEATED = {
    "logprobs": "without `logprobs`: it broke twice with them and went through without, "
    "so later replies are not checked for NaN",
    "ignore_eos": "without `ignore_eos`: the server's parser cannot read past the end of the model's turn, "
    "so replies now end there",
    "grammar": "with a `grammar`: the model wrote bytes that are not UTF-8, for which this server gives an error",
}


def check_workaround(workaround: Workaround, test: str) -> Finding:
    which = "a request was" if workaround.requests == 1 else f"{workaround.requests:,} requests were"
    message = f"{which} repeated {_REPEATED[workaround.field]}. The failure was: {workaround.failure}"
    cause = "a known fault of this engine, which says nothing about the machine" if workaround.known else None
    status = Status.INFO if workaround.known else Status.WARN
    return finding("request-repeated", status, message, component=test, cause=cause)


def check_incident(incident: Incident, test: str, *, needs_tokens: int | None = None) -> Finding:
    """`needs_tokens` is the context length that the test's requests take."""
    fault, count = incident.fault, incident.count
    where = f"during {incident.during}" if count == 1 else f"the first during {incident.during}"
    expected = None
    if fault.kind is FaultKind.BROKEN:
        rule, what = "broken-output", "a reply is broken" if count == 1 else f"{count} replies are broken"
    elif fault.kind is FaultKind.CONTEXT:
        rule, what = "context-length", f"{counted(count, 'request')} did not fit the server's context"
        expected = f"a context of at least {needs_tokens:,} tokens for each request" if needs_tokens else None
    else:
        rule, what = "request-failed", f"{counted(count, 'request')} failed"
    return finding(
        rule,
        Status.FAIL,
        f"{what}{',' if count > 1 else ''} {where}: {fault.detail}",
        component=test,
        expected=expected,
        cause=fault.cause,
        fix=_TIMEOUT_FIX if fault.kind in (FaultKind.STALL, FaultKind.SLOW) else None,
        evidence=incident.log,
    )
