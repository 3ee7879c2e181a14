"""The tables of the tests on the terminal."""

from rich.console import Console

from preflight.core.blocks import Span
from preflight.core.report import Facts
from preflight.probes.suite import TESTS
from preflight.report.terminal.console import plain, print_table


def print_measurements(console: Console, facts: Facts) -> None:
    for test in TESTS:
        for title, table in test.terminal(facts):
            console.print(plain(title, "bold"))
            rows = ([cell.text if isinstance(cell, Span) else cell for cell in row] for row in table.rows)
            print_table(console, table.headings, rows)
            console.print()
