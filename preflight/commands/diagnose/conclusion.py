"""How a diagnosis ends."""

from collections.abc import Sequence

from preflight.checks.diagnosis.changes import Change
from preflight.core.facts.remedy import Outcome
from preflight.core.findings import Finding
from preflight.core.runs import RunReport
from preflight.core.util.text import counted, joined


class Concluded(Exception):
    """Ends the search, from any depth."""

    def __init__(
        self, outcome: Outcome, summary: str, changes: Sequence[Change] = (), run: RunReport | None = None
    ) -> None:
        self.outcome, self.summary, self.changes, self.run = outcome, summary, changes, run


def remedied(changes: Sequence[Change], run: RunReport, *, confirmed: bool) -> Concluded:
    summary = f"with {counted(len(changes), 'change')} a whole run is {run.verdict.value}"
    if unchecked := [found for found in run.findings if found.blocks]:
        summary += f" ({rule_names(unchecked)} could not be checked)"
    if confirmed:
        return Concluded("cured", f"{summary}, and the fault is gone", changes, run)
    summary += (
        ". This is the likely remedy, but it is not confirmed: a fault that strikes only some starts could give the "
        "same results. Add --confirm to the same command to settle that, usually in seven more starts or fewer"
    )
    return Concluded("likely", summary, changes, run)


def rule_names(findings: Sequence[Finding]) -> str:
    return joined(list(dict.fromkeys(found.rule for found in findings)))
