"""The sections that list findings. A finding that many runs share is shown once, with its hosts and runs."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from preflight.core.blocks import (
    Block,
    Cell,
    Diagnosis,
    Prose,
    Span,
    Table,
    code,
    rule_of,
    section,
    status_span,
    worst_first,
)
from preflight.core.findings import Finding, Status
from preflight.core.util.grouping import group_by
from preflight.core.util.text import comma_list, counted

_MAX_MESSAGES = 4  # different messages shown for one rule, if several hosts have it
_MAX_HOSTS = 12


class Located(NamedTuple):
    """A finding, and the host and run that it belongs to."""

    finding: Finding
    host: str | None = None
    column: str | None = None


def reasons(located: Sequence[Located]) -> Iterator[Block]:
    return _diagnoses([each for each in located if each.finding.blocks])


def warnings_and_waivers(located: Sequence[Located]) -> Iterator[Block]:
    by_status = group_by(located, lambda each: each.finding.status)
    yield from section("Warnings", _diagnoses(by_status[Status.WARN]))
    yield from section("Waivers", list(_diagnoses(by_status[Status.WAIVED])) or [Prose("Nothing was waived.")])


def unchecked(located: Sequence[Located]) -> Iterator[Block]:
    unknown = [each for each in located if each.finding.status is Status.UNKNOWN]
    if required := sum(each.finding.required for each in unknown):
        yield Prose(f"See the reasons above for {counted(required, 'required check')} that could not be made.")
    rows: list[tuple[Cell, ...]] = []
    for group in group_by((each for each in unknown if not each.finding.required), _rule_key).values():
        same = [group] if _many_hosts(group) else group_by(group, lambda each: each.finding.message).values()
        rows += [(code(rule_of(row[0].finding)), _example(row), where(row)) for row in same]
    if rows:
        yield Table(("Check", "Why not", "Where"), rows)


def others(findings: Sequence[Finding]) -> Iterator[Block]:
    """The findings that no other section shows: passed, informational or not applicable."""
    quiet = [found for found in findings if found.status in (Status.PASS, Status.INFO, Status.SKIPPED)]
    rows = [(status_span(found.status), code(found.rule), found.message) for found in sorted(quiet, key=worst_first)]
    if rows:
        yield Table(("Result", "Check", "Finding"), rows)


def where(located: Sequence[Located]) -> str | None:
    """Such as "my-model on vllm 0.35.0: gpu1, gpu2". Runs that have the same hosts are listed together."""
    hosts: dict[str | None, dict[str, None]] = defaultdict(dict)
    for each in located:
        hosts[each.column].update({each.host: None} if each.host else {})
    columns: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for column, names in hosts.items():
        columns[tuple(names)] += [column] if column else []
    pairs = ((comma_list(labels), comma_list(names, _MAX_HOSTS)) for names, labels in columns.items())
    return "; ".join(": ".join(filter(None, pair)) for pair in pairs if any(pair)) or None


def _example(located: Sequence[Located]) -> Span:
    first = located[0]
    differ = any(each.finding.message != first.finding.message for each in located)
    return Span(first.finding.message, note=f"as on {first.host}; the details differ" if differ else None)


def _rule_key(located: Located) -> Hashable:
    found = located.finding
    return found.status, found.rule, found.component, found.waiver and (found.waiver.reason, found.waiver.until)


def _many_hosts(located: Sequence[Located]) -> bool:
    return len({each.host for each in located}) > 1


def _diagnoses(located: Sequence[Located]) -> Iterator[Block]:
    for group in group_by(sorted(located, key=lambda each: worst_first(each.finding)), _rule_key).values():
        if not _many_hosts(group) and len({each.column for each in group}) == 1:
            yield from (Diagnosis(each.finding, where([each])) for each in group)
            continue
        by_message = list(group_by(group, lambda each: each.finding.message).values())
        shown = by_message[:_MAX_MESSAGES] if _many_hosts(group) else by_message
        yield from (Diagnosis(same[0].finding, where(same)) for same in shown)
        if rest := [each for same in by_message[len(shown) :] for each in same]:
            yield Prose(f"{counted(len(rest), 'more finding')} of {rule_of(rest[0].finding)}. {where(rest)}.")
