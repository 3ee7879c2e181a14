"""The reports of `run`, `demo`, `plan` and `fetch`: one for each recipe and engine."""

import re
from typing import Any, Literal

from pydantic import computed_field

from preflight.core.config.job import Override
from preflight.core.findings import Verdict, worst
from preflight.core.names import EngineName
from preflight.core.report import Report


class RunReport(Report):
    recipe: str
    engine: EngineName
    engine_version: str  # as pinned
    state: Literal["running", "finished", "interrupted"]
    harness: str  # Preflight's version
    machine: str
    started: str
    duration_s: float
    strict: bool = False
    overrides: tuple[Override, ...] = ()
    folder: str | None = None

    @property
    def entry(self) -> int:
        """From 1, among the recipe's entries for this engine. The second has the folder `vllm-2`."""
        numbered = re.search(rf"(?:^|/){self.engine}-([0-9]{{1,4}})$", self.folder or "")
        return int(numbered[1]) if numbered else 1

    @property
    def label(self) -> str:
        return f"{self.recipe} on {self.engine} {self.engine_version}"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        return super().verdict if self.state == "finished" else Verdict.INCOMPLETE


class Runs(Report):
    runs: tuple[RunReport, ...]
    interrupted: bool = False

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        if self.interrupted:
            return Verdict.INCOMPLETE
        return worst((super().verdict, *(run.verdict for run in self.runs)))

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"runs": [run.as_json() for run in self.runs]}
