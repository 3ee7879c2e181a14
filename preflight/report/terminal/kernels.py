"""The chosen kernels on the terminal."""

from collections.abc import Sequence

from rich.console import Console

from preflight.core.facts.kernels import Selection
from preflight.report.terminal.console import print_table


def print_selections(console: Console, selections: Sequence[Selection]) -> None:
    if selections:
        ordered = sorted(selections, key=lambda selection: selection.component)
        rows = ((each.component, each.kernel, each.name, each.basis) for each in ordered)
        print_table(console, ("component", "kernel", "as the engine names it", "basis"), rows)
