"""Hides the secrets that a report of an earlier release spells out."""

from preflight.core.runs import RunReport
from preflight.knowledge.secrets.launch import build_redactor, hidden_launch, hidden_values
from preflight.report.store.text_fields import map_text_fields


def without_old_secrets(run: RunReport) -> RunReport:
    """In its launch, and in what it quotes of the log. A report that has fingerprints hid them when it was written."""
    launch = run.facts.launch
    if launch is None or launch.fingerprints is not None:
        return run
    model = run.facts.model.id if run.facts.model else ""
    redact = build_redactor(hidden_values(launch.inherited | launch.env, launch.command), public=model)
    findings, log = map_text_fields((run.findings, run.facts.log), lambda _, text: redact(text))
    facts = run.facts.model_copy(update={"launch": hidden_launch(launch), "log": log})
    return run.model_copy(update={"findings": findings, "facts": facts})
