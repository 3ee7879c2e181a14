"""The changes that are worth a start, by the checks that need none."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from preflight.checks.diagnosis.case import Case
from preflight.checks.diagnosis.changes import Change, changed, changes_for
from preflight.checks.diagnosis.faults import Fault, complaint, failures_in, forcing_flags, of_kind
from preflight.checks.diagnosis.search import Changes
from preflight.checks.matrix import check_matrix
from preflight.checks.recipe.flags import check_flags
from preflight.core.config.job import EngineConfig, Job
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.findings import Finding
from preflight.core.util.args import flags
from preflight.engines import ENGINES
from preflight.pipeline.secrets import redactor_for
from preflight.pipeline.user_knowledge import UserKnowledge


@dataclass(frozen=True)
class Candidates:
    job: Job
    checkpoint: Checkpoint | None
    knowledge: UserKnowledge
    skipped: dict[str, str]  # gets the changes that are left out, with the reasons

    def for_fault(self, fault: Fault, base: tuple[Change, ...]) -> Iterator[Change]:
        """Leaves out those that the support matrix or the release's flags rule out."""
        job = changed(self.job, base)
        redact = redactor_for(self.job)
        known = {found.message for found in self._predicted(job)}
        for each in changes_for(job, self.checkpoint, fault.seen):
            change = replace(each, text=redact(each.text))
            if any(change.names & earlier.names for earlier in base):
                continue
            tried = changed(job, [change])
            if job.config and not job.config.is_only_flags and change.drop & _names_in(job.config):
                self.skipped[change.text] = f"it is set in {job.config.path}, which is never changed"
            elif new := [found for found in self._predicted(tried) if found.message not in known]:
                self.skipped[change.text] = new[0].message
            else:
                yield change

    def named(self, case: Case) -> Changes | None:
        """A change of the flag that a finding names, or one under which the checks before the start stop refusing."""
        text, changes = complaint(case.fault.run), case.search.changes
        job = changed(self.job, case.base)
        refused = text and self._predicted(job)
        blamed = f"{text} {forcing_flags(case.fault.run)}"
        named = [change for change in changes if change.is_named_in(blamed)]
        named += [change for change in changes if refused and not self._predicted(changed(job, [change]))]
        named.sort(key=lambda change: bool(change.add))  # better to leave the choice to the engine
        return case.search.numbers_of(named[:1]) or None

    def _predicted(self, job: Job) -> list[Finding]:
        checkpoint = self.checkpoint
        found = check_flags(job, checkpoint, planning=True)
        if checkpoint:
            sizes = ENGINES[job.engine.name].effective_sizes(job.engine.args, job.gpus.count if job.gpus else 0)
            extra = self.knowledge.matrix
            found += check_matrix(job, checkpoint, tensor_parallel=sizes["tensor"], planning=True, extra=extra)[1]
        return of_kind("refusal", failures_in(found))


def _names_in(config: EngineConfig) -> set[str]:
    return {name for name, _ in flags([*config.flag, *config.words])}
