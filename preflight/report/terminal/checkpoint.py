"""A checkpoint on the terminal."""

from rich.console import Console

from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.report import Report
from preflight.core.util.text import byte_size
from preflight.report.terminal.console import print_findings, print_table, print_verdict

_SIZE_NOTES = {"files": "", "index": " (as the index says)", "estimate": " (estimated from the config)"}


def print_report(console: Console, report: Report) -> None:
    if report.facts.checkpoint:
        print_checkpoint(console, report.facts.checkpoint)
        console.print()
    print_findings(console, report.findings)
    print_verdict(console, report)


def print_checkpoint(console: Console, checkpoint: Checkpoint) -> None:
    traits = {"MoE": checkpoint.moe, "MLA": checkpoint.mla, "GDN": checkpoint.gdn}
    total = sum(checkpoint.tensor_types.values()) or 1
    note = _SIZE_NOTES[checkpoint.size.basis] if checkpoint.size else ""
    rows = {
        "formats": ", ".join(checkpoint.formats) or "unknown",
        "method": checkpoint.method,
        "read from": checkpoint.source,
        "model type": checkpoint.model_type,
        "traits": ", ".join(name for name, present in traits.items() if present),
        "KV cache": checkpoint.kv_cache,
        "size": byte_size(checkpoint.size_bytes) + note if checkpoint.size_bytes else None,
        "tensor types": ", ".join(f"{name} {count / total:.1%}" for name, count in checkpoint.tensor_types.items()),
    }
    print_table(console, ("", ""), [row for row in rows.items() if row[1]])
    if checkpoint.parts:
        console.print()
        parts = [(part.role, part.component, part.format, part.activations) for part in checkpoint.parts]
        print_table(console, ("model", "component", "weights", "activations"), parts)
