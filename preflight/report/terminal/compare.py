"""Two runs side by side, on the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from preflight.core.facts.compare import Comparison, Row, Section, Side
from preflight.core.findings import Verdict
from preflight.core.report import Report
from preflight.core.util.text import excerpt
from preflight.report.terminal.console import VERDICT_STYLES, plain, print_findings

_STYLES = {"worse": "bold red", "better": "green", "changed": "cyan", "incomparable": "yellow"}
_VERDICTS = {Verdict.ACCEPTED: "NO REGRESSION", Verdict.INCOMPLETE: "INCOMPARABLE", Verdict.REJECTED: "REGRESSION"}
_MAX_ROWS = 40
_CELL_LENGTH = 100


def print_comparisons(console: Console, report: Report) -> None:
    comparisons = report.facts.comparisons or ()
    for comparison in comparisons:
        _print_sections(console, comparison)
    print_findings(console, report.findings)
    console.print()
    for comparison in comparisons:
        name = f"{comparison.new.recipe} on {comparison.new.engine} at {comparison.new.machine}: "
        _print_summary(console, comparison, name if len(comparisons) > 1 else "")
    if [comparison.verdict for comparison in comparisons] != [report.verdict]:
        console.print(Text.assemble("In all: ", _verdict(report.verdict)))


def print_comparison(console: Console, comparison: Comparison) -> None:
    """Prints no findings, since the run prints them with its own."""
    _print_sections(console, comparison)
    _print_summary(console, comparison, "")
    console.print()


def _print_summary(console: Console, comparison: Comparison, name: str) -> None:
    console.print(Text.assemble(_verdict(comparison.verdict), ": ", plain(name + comparison.summary)))


def _verdict(verdict: Verdict) -> Text:
    return plain(_VERDICTS[verdict], VERDICT_STYLES[verdict])


def _print_sections(console: Console, comparison: Comparison) -> None:
    _print_side(console, "old", comparison.old)
    _print_side(console, "new", comparison.new)
    console.print()
    unchanged = []
    for section in comparison.sections:
        rows = section.shown_rows
        if rows or section.note:
            _print_section(console, section, rows)
        else:
            unchanged.append(section.title.lower())
    if unchanged:
        console.print(plain(f"Unchanged: {', '.join(unchanged)}", "dim"), end="\n\n")


def _print_side(console: Console, name: str, side: Side) -> None:
    where = f", in {side.folder}" if side.folder else ""
    console.print(Text.assemble(plain(f"{name}: ", "bold"), plain(f"{side.label}, {side.verdict.value}{where}")))


def _print_section(console: Console, section: Section, rows: Sequence[Row]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in (section.title, "old", "new", "", ""):
        table.add_column(plain(heading), overflow="fold")
    for row in rows[:_MAX_ROWS]:
        name, old, new = (plain(excerpt(cell or "-", _CELL_LENGTH)) for cell in (row.name, row.old, row.new))
        table.add_row(name, old, new, plain(row.judgement, _STYLES.get(row.judgement, "dim")), plain(row.change))
    console.print(table if rows else plain(section.title, "bold"), soft_wrap=False)
    if len(rows) > _MAX_ROWS:
        console.print(plain(f"and {len(rows) - _MAX_ROWS} more; --json lists them all", "dim"))
    if section.note:
        console.print(plain(section.note, "yellow"))
    console.print()
