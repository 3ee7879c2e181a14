"""The sections of findings. Those that many runs share are given once, with where they were found."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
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
    status_span,
    worst_first,
)
from preflight.core.findings import Finding, Status
from preflight.core.util.text import comma_list, counted

_MAX_WORDINGS = 4  # of one rule, where there are several hosts
_MAX_HOSTS = 12


class Placed(NamedTuple):
    finding: Finding
    host: str | None = None
    column: str | None = None


def reasons(placed: Sequence[Placed]) -> Iterator[Block]:
    return _diagnoses([each for each in placed if each.finding.blocks])


def warnings(placed: Sequence[Placed]) -> Iterator[Block]:
    return _diagnoses([each for each in placed if each.finding.status is Status.WARN])


def waivers(placed: Sequence[Placed]) -> Iterator[Block]:
    return _diagnoses([each for each in placed if each.finding.status is Status.WAIVED])


def unchecked(placed: Sequence[Placed]) -> Iterator[Block]:
    unknown = [each for each in placed if each.finding.status is Status.UNKNOWN]
    if required := sum(each.finding.required for each in unknown):
        yield Prose(f"See the reasons above for {counted(required, 'required check')} that could not be made.")
    rows: list[tuple[Cell, ...]] = []
    for kind in _grouped([each for each in unknown if not each.finding.required], _kind):
        alike = [kind] if _many_hosts(kind) else _grouped(kind, lambda found: found.message)
        rows += [(code(rule_of(some[0].finding)), _example(some), where(some)) for some in alike]
    if rows:
        yield Table(("Check", "Why not", "Where"), rows)


def others(findings: Sequence[Finding]) -> Iterator[Block]:
    """Those that no other section holds."""
    quiet = [found for found in findings if found.status in (Status.PASS, Status.INFO, Status.SKIPPED)]
    rows = [(status_span(found.status), code(found.rule), found.message) for found in sorted(quiet, key=worst_first)]
    if rows:
        yield Table(("Result", "Check", "Finding"), rows)


def where(placed: Sequence[Placed]) -> str | None:
    hosts: dict[str | None, dict[str, None]] = defaultdict(dict)
    for each in placed:
        hosts[each.column].update({each.host: None} if each.host else {})
    columns: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for column, some in hosts.items():
        columns[tuple(some)] += [column] if column else []
    parts = [
        ": ".join(filter(None, (comma_list(names), comma_list(some, _MAX_HOSTS)))) for some, names in columns.items()
    ]
    return "; ".join(filter(None, parts)) or None


def _example(placed: Sequence[Placed]) -> Span:
    first = placed[0]
    differ = any(each.finding.message != first.finding.message for each in placed)
    return Span(first.finding.message, note=f"as on {first.host}; the details differ" if differ else None)


def _kind(found: Finding) -> Hashable:
    return found.status, found.rule, found.component, found.waiver and (found.waiver.reason, found.waiver.until)


def _many_hosts(placed: Sequence[Placed]) -> bool:
    return len({each.host for each in placed}) > 1


def _grouped(placed: Sequence[Placed], key: Callable[[Finding], Hashable]) -> list[list[Placed]]:
    groups = defaultdict(list)
    for each in placed:
        groups[key(each.finding)].append(each)
    return list(groups.values())


def _diagnoses(placed: Sequence[Placed]) -> Iterator[Block]:
    for kind in _grouped(sorted(placed, key=lambda each: worst_first(each.finding)), _kind):
        if not _many_hosts(kind) and len({each.column for each in kind}) == 1:
            yield from (Diagnosis(each.finding, where([each])) for each in kind)
            continue
        wordings = _grouped(kind, lambda found: found.message)
        shown = wordings[:_MAX_WORDINGS] if _many_hosts(kind) else wordings
        yield from (Diagnosis(alike[0].finding, where(alike)) for alike in shown)
        if rest := [each for alike in wordings[len(shown) :] for each in alike]:
            yield Prose(f"{counted(len(rest), 'more finding')} of {rule_of(rest[0].finding)}. {where(rest)}.")
