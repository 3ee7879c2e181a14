"""What each part of a comparison gives, and the rows that they share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from preflight.core.facts.compare import Judgement, Row, Section
from preflight.core.findings import Evidence, Status

Values = Mapping[str, str | None]


@dataclass(frozen=True)
class Effect:
    """A change in how the server does. FAIL is a regression, WARN may be one, and INFO is none."""

    component: str
    status: Status
    brief: str  # for the summary
    message: str
    fix: str | None = None
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True)
class Part:
    section: Section
    effects: list[Effect] = field(default_factory=list)
    doubts: list[tuple[str, str]] = field(default_factory=list)  # what the runs cannot tell, and why


def text_rows(old: Values | None, new: Values | None) -> tuple[Row, ...]:
    """A whole side of None was not recorded, which is no change; a value of None is something that is absent."""
    before, after = old or {}, new or {}
    names = [name for name in {**before, **after} if (before.get(name), after.get(name)) != (None, None)]
    if old is None or new is None:
        return tuple(unrecorded(name, before.get(name), after.get(name)) for name in names)
    return tuple(text_row(name, old.get(name), new.get(name)) for name in names)


def known_rows(old: Values, new: Values) -> tuple[Row, ...]:
    """For values that a run may simply not show."""
    pairs = ((name, old.get(name), new.get(name)) for name in {**old, **new})
    return tuple(text_row(*pair) if all(pair) else unrecorded(*pair) for pair in pairs if any(pair[1:]))


def text_row(name: str, old: str | None, new: str | None) -> Row:
    return Row(name=name, old=old, new=new, judgement="same" if old == new else "changed")


def unrecorded(name: str, old: str | None, new: str | None) -> Row:
    change = f"the {'new' if old else 'old'} run does not show it"
    return Row(name=name, old=old, new=new, change=change, judgement="incomparable")


def percent_change(old: float, new: float) -> float:
    return (new - old) / old * 100


def signed(percent: float) -> str:
    return f"{percent:+,.0f}%" if abs(percent) >= 10 else f"{percent:+.1f}%" if round(percent, 1) else "0%"


def figure(value: float) -> str:
    return f"{value:,.{0 if value >= 1000 else 1 if value >= 10 else 2}f}"


def figure_row(name: str, old: str, new: str, percent: float, judgement: Judgement, remark: str = "") -> Row:
    change = signed(percent) + (f" ({remark})" if remark else "")
    return Row(name=name, old=old, new=new, change=change, judgement=judgement, change_percent=round(percent, 2))


def unjudged_row(name: str, old: float, new: float, tolerance: float) -> Row:
    """For a figure of which each run has one sample, and so no spread."""
    percent = percent_change(old, new)
    if abs(percent) <= tolerance:
        return figure_row(name, figure(old), figure(new), percent, "same")
    return figure_row(name, figure(old), figure(new), percent, "changed", "not judged")
