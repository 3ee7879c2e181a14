"""Judges the load's figures against the recipe's floors and ceilings, and a soak by its drift."""

from collections.abc import Iterator
from statistics import fmean, median

from preflight.core.config.slo import Expect
from preflight.core.facts.probes import ClientLoad, LatencyStats, LoadLevel, ReplyLengths, Soak
from preflight.core.findings import Finding, Status
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding

_NOTABLE_DRIFT_PERCENT = 10
_SOAK_SHARE_OF_FLOOR = 0.85  # one request in eight is a question, whose short reply lowers the rate
_LEAST_BACKED_SHARE = 0.75  # of the tokens in `usage`; a few replies may be misjudged, but not a quarter of them
# Of the planned length. Replies that end with the model's turn warn below the first, and say nothing below the second.
_SHORT_SHARE, _TOO_SHORT_SHARE = 0.5, 0.1
_SILENT_DOUBT = "only tokens that printed nothing let it pass"
_SILENT_FIX = "lower tests.load.output_tokens to a length that the model reaches, or check how the server counts tokens"
_FLOORS = {"min_output_tokens_per_s": "output", "min_total_tokens_per_s": "total"}
_CEILINGS = {"max_ttft_p99_ms": "ttft", "max_tpot_p99_ms": "tpot", "max_itl_p99_ms": "itl"}


def prompts_too_short(counted_tokens: float, planned: int) -> bool:
    return counted_tokens < planned * 0.9 - 2


def replies_unfit(replies: ReplyLengths | None) -> bool:
    """Whether the replies were so miscounted or so short that the figures are invalid."""
    return replies is not None and (_overcounted(replies) or replies.mean < replies.planned * _TOO_SHORT_SHARE)


def _overcounted(replies: ReplyLengths) -> bool:
    return replies.mean < replies.mean_by_usage * _LEAST_BACKED_SHARE


def _shown_share(replies: ReplyLengths | None) -> float:
    """Of the tokens that the figures count. A pause may hold tokens or none, so the rest cannot keep a promise."""
    return 1 - replies.mean_silent / replies.mean if replies and replies.mean_silent else 1


def _check_lengths(rule: str, replies: ReplyLengths | None, where: str) -> list[Finding]:
    """Nothing where every reply had its planned length."""
    if replies is None:
        return []
    found = []
    if replies.mean < replies.mean_by_usage:
        message = (
            f"`usage` counts {replies.mean_by_usage:,.1f} output tokens a reply {where}, but the text that arrived "
            f"accounts for only {replies.mean:,.1f}"
        )
        status = Status.FAIL if _overcounted(replies) else Status.WARN
        message += ", so the figures are invalid" if status is Status.FAIL else "; the figures count the smaller number"
        fix = "check whether the server, its output parser or a proxy before it drops text or miscounts tokens"
        found.append(finding(rule, status, message, component="usage", fix=fix))
    if _shown_share(replies) < _LEAST_BACKED_SHARE:
        message = (
            f"the figures count {replies.mean:,.1f} output tokens a reply {where}, but {replies.mean_silent:,.1f} of "
            "them printed nothing: the stream only paused, as it does while a model repeats its end token"
        )
        found.append(finding(rule, Status.WARN, message, component="silent", fix=_SILENT_FIX))
    if replies.ended_early:
        share = replies.mean / replies.planned
        status = Status.UNKNOWN if share < _TOO_SHORT_SHARE else Status.WARN if share < _SHORT_SHARE else Status.INFO
        message = (
            f"the model ended its turn early in {counted(replies.ended_early, 'request')} {where}, and this server "
            f"cannot force it further; the figures count the {replies.mean:,.1f} tokens that a reply had on average, "
            f"not {replies.planned:,}"
        )
        fix = "" if status is Status.INFO else "lower tests.load.output_tokens to a length that the model reaches"
        found.append(finding(rule, status, message, required=status is Status.UNKNOWN, component="length", fix=fix))
    return found


def promised_rules(expect: Expect) -> list[str]:
    kinds = {"throughput": _FLOORS, "latency": _CEILINGS}
    return [rule for rule, keys in kinds.items() if any(getattr(expect, key) for key in keys)]


def check_level(level: LoadLevel) -> list[Finding]:
    where = f"at concurrency {level.concurrency}"
    lengths = _check_lengths("load", level.replies, where)
    return lengths if replies_unfit(level.replies) and not level.failed else [*_check_requests(level, where), *lengths]


def _check_requests(level: LoadLevel, where: str) -> list[Finding]:
    if level.failed:
        message = f"{counted(level.failed, 'request')} failed {where}, so its figures are invalid"
        return [finding("load", Status.FAIL, message)]
    work, lengths = level.workload, f"{level.mean_input_tokens:.0f} + {level.mean_output_tokens:.0f} tokens"
    done = f"{counted(level.requests, 'request')} of {lengths} {where}"
    if level.valid:
        message = f"{done}: {level.output_tokens_per_s:,.1f} output tokens/s"
        return [finding("load", Status.PASS, message, required=True)]
    if level.client.saturated:
        return [finding("load", Status.PASS, f"{done}, none failed", required=True), _saturated(level.client, where)]
    if level.mean_input_tokens and prompts_too_short(level.mean_input_tokens, work.input_tokens):
        message = f"{done}, but the prompts should have had {work.input_tokens} tokens, so the figures are invalid"
        return [
            finding("load", Status.UNKNOWN, message, required=True, fix="check whether the server truncates prompts")
        ]
    return [finding("load", Status.FAIL, f"replies were broken {where}, so its figures are invalid")]


def check_promises(level: LoadLevel, expect: Expect, *, shortened: bool) -> Iterator[Finding]:
    """`level` is that of the highest concurrency."""
    doubt = "--quick shortened the load" if shortened else None if level.valid else "the figures are invalid"
    where = f"at concurrency {level.concurrency}"
    shown = _shown_share(level.replies)
    for key, name in _FLOORS.items():
        if floor := getattr(expect, key):
            rate = getattr(level, f"{name}_tokens_per_s")
            message = f"{rate:,.1f} {name} tokens/s {where}; the floor is {floor:,.10g}"
            flattered = name == "total" and _total_rate_at_full_length(level) < floor <= rate
            early = "replies that ended early raise the prompts' share of the tokens" if flattered else None
            silent = _SILENT_DOUBT if rate - level.output_tokens_per_s * (1 - shown) < floor <= rate else None
            yield _promise("throughput", name, message, rate >= floor, doubt or early or silent)
    for key, name in _CEILINGS.items():
        if ceiling := getattr(expect, key):
            spread: LatencyStats | None = getattr(level, f"{name}_ms")
            if spread is None:
                yield _promise("latency", name, f"{name.upper()} {where}", False, doubt or "no reply was long enough")
            else:
                message = f"p99 {name.upper()} is {spread.p99:,.1f} ms {where}; the ceiling is {ceiling:,.10g}"
                silent = _SILENT_DOUBT if name == "tpot" and ceiling * shown < spread.p99 <= ceiling else None
                yield _promise("latency", name, message, spread.p99 <= ceiling, doubt or silent)


def _total_rate_at_full_length(level: LoadLevel) -> float:
    """The least that it would be if no reply ended early. Longer replies never lower the output rate by much."""
    if not (level.replies and level.replies.ended_early):
        return level.total_tokens_per_s
    return level.output_tokens_per_s * (1 + level.mean_input_tokens / level.replies.planned)


def _promise(rule: str, component: str, message: str, kept: bool, doubt: str | None) -> Finding:
    if doubt:
        message, fix = f"not judged, since {doubt}: {message}", "run the recipe's whole load, with valid figures"
        return finding(rule, Status.UNKNOWN, message, required=True, component=component, fix=fix)
    return finding(rule, Status.PASS if kept else Status.FAIL, message, required=True, component=component)


def check_soak(soak: Soak, expect: Expect) -> list[Finding]:
    lengths = _check_lengths("soak", soak.replies, "during the soak")
    return lengths if replies_unfit(soak.replies) and not soak.failed else [*_check_windows(soak, expect), *lengths]


def _check_windows(soak: Soak, expect: Expect) -> list[Finding]:
    done = f"{counted(soak.requests, 'request')} in {soak.duration_s:,.0f} s at concurrency {soak.concurrency}"
    limit = expect.max_drift_percent
    if soak.failed:
        return [finding("soak", Status.FAIL, f"{soak.failed} failed of {done}")]
    if soak.duration_s < soak.planned_s or soak.drift_percent is None:
        return [finding("soak", Status.UNKNOWN, f"it ended early, after {done}", required=True)]
    if soak.client.saturated:
        status = Status.UNKNOWN if limit or promised_rules(expect) else Status.PASS
        message = f"{done}, none failed; the drift could not be measured"
        return [finding("soak", status, message, required=True), _saturated(soak.client, "during the soak")]
    if broken := list(_broken_in_soak(soak, expect)):
        return broken
    message = f"{done}; the output rate drifted by {soak.drift_percent:+.1f}%"
    if -soak.drift_percent <= (limit or _NOTABLE_DRIFT_PERCENT):
        return [finding("soak", Status.PASS, message, required=True)]
    expected = f"a fall of at most {limit:g}%" if limit else None
    return [finding("soak", Status.FAIL if limit else Status.WARN, message, required=True, expected=expected)]


def _broken_in_soak(soak: Soak, expect: Expect) -> Iterator[Finding]:
    """A card that throttles within the first window shows no drift, so the last third must keep the promises too."""
    late = soak.last_third
    rate, floor = fmean(window.output_tokens_per_s for window in late), expect.min_output_tokens_per_s
    if floor and rate < floor * _SOAK_SHARE_OF_FLOOR:
        message = f"{rate:,.1f} output tokens/s in the soak's last third; the floor is {floor:,.10g}"
        yield finding("soak", Status.FAIL, message)
    for name, ceiling in (("ttft", expect.max_ttft_p99_ms), ("tpot", expect.max_tpot_p99_ms)):
        p99s = [spread.p99 for window in late if (spread := getattr(window, f"{name}_ms"))]
        if ceiling and p99s and median(p99s) > ceiling:
            message = f"p99 {name.upper()} is {median(p99s):,.1f} ms in the soak's last third"
            yield finding("soak", Status.FAIL, f"{message}; the ceiling is {ceiling:,.10g}")


def _saturated(client: ClientLoad, where: str) -> Finding:
    message = (
        f"Preflight could not keep up {where}, so the figures are invalid: it used {client.cpu_share:.0%} of a core "
        f"and was late {client.late_share:.0%} of the time"
    )
    return finding("client-saturated", Status.WARN, message)
