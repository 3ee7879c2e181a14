"""Hides the secrets that a report of an earlier release contains in plain text."""

from preflight.core.runs import RunReport
from preflight.knowledge.secrets.launch import build_redactor, hidden_launch, hidden_values
from preflight.report.store.text_fields import map_text_fields


def without_old_secrets(run: RunReport) -> RunReport:
    """Masks the launch and the quoted log lines. A report that has fingerprints was masked when it was written."""
    launch = run.facts.launch
    if launch is None or launch.fingerprints is not None:
        return run
    model = run.facts.model.id if run.facts.model else ""
    redact = build_redactor(hidden_values(launch.inherited | launch.env, launch.command), public=model)
    findings, log = map_text_fields((run.findings, run.facts.log), lambda _, text: redact(text))
    facts = run.facts.model_copy(update={"launch": hidden_launch(launch), "log": log})
    return run.model_copy(update={"findings": findings, "facts": facts})
