"""What `preflight pin` wrote, on the terminal."""

from rich.console import Console

from preflight.core.findings import Status, Verdict
from preflight.core.pin_report import PinReport
from preflight.report.terminal.console import plain, print_findings


def print_pins(console: Console, report: PinReport) -> None:
    """Never prints "accepted", because nothing was tested."""
    for recipe in report.recipes:
        console.print(plain(f"{recipe.path}: {'written' if recipe.changes else 'unchanged'}", "bold"))
        for change in recipe.changes:
            for sign, value, style in (("-", change.old, "red"), ("+", change.new, "green")):
                if value:
                    console.print(plain(f"  {sign} {change.key}: {value}", style))
    print_findings(console, report.findings)
    left = any(found.rule == "unpinned" and found.status is Status.WARN for found in report.findings)
    done = report.verdict is Verdict.ACCEPTED and not left
    console.print("\nPinned. No engine was started." if done else "\nNot everything was pinned.")
