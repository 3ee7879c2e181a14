"""`preflight compare`."""

from pathlib import Path
from typing import Annotated

import typer

from preflight.cli.options import JsonOption
from preflight.core.errors import parse


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The earlier run: a folder at any level, or a report.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The run to judge.")],
    tolerance: Annotated[
        str | None, typer.Option("--tolerance", metavar="PERCENT", help="A smaller change does not count. Default: 5.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show what changed between two runs, and whether anything got worse."""
    from preflight.cli.output import finish
    from preflight.commands.compare import compare_saved
    from preflight.core.facts.compare import DEFAULT_TOLERANCE_PERCENT
    from preflight.report.terminal.compare import print_comparisons

    percent = parse("--tolerance", _percent, tolerance)
    report = compare_saved(old, new, DEFAULT_TOLERANCE_PERCENT if percent is None else percent)
    finish(report, print_comparisons, as_json=as_json)


def _percent(text: str) -> float:
    number = text.strip().removesuffix("%").rstrip()
    if not number.replace(".", "", 1).isdecimal() or float(number) > 100:
        raise ValueError(f"'{text}' is not a percentage from 0 to 100; write it like 5 or 2.5%")
    if 0 < float(number) < 1 and "%" not in text:
        raise ValueError(f"{number} could be a share; write {number}% or {float(number) * 100:g}%")
    return float(number)
