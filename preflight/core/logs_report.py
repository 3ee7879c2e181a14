"""The report of `preflight logs`."""

from pydantic import computed_field

from preflight.core.facts.kernels import Selection
from preflight.core.facts.log import LogFacts
from preflight.core.findings import Finding, Verdict, verdict_of
from preflight.core.model import Fact
from preflight.core.report import Facts, Report


class CheckedLog(Fact):
    source: str
    log: LogFacts
    selections: tuple[Selection, ...]
    findings: tuple[Finding, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)


class LogsFacts(Facts):
    logs: tuple[CheckedLog, ...] | None = None  # in place of `log`, where there are several files


class LogsReport(Report):
    facts: LogsFacts = LogsFacts()
