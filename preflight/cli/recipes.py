"""`preflight recipes`."""

from typing import Annotated

import typer

from preflight.cli.options import JsonOption


def recipes(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Print this one.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the shipped recipes, or print one."""
    from preflight.core.report import Report
    from preflight.recipe.shipped import find_shipped, read_recipe, shipped_files
    from preflight.report.store.serialize import to_json
    from preflight.report.terminal.console import make_console
    from preflight.report.terminal.recipes import print_recipes, summary_of

    paths = shipped_files() if name is None else [find_shipped(name)]
    if as_json:
        summaries = [summary_of(path, read_recipe(path)) for path in paths]
        print(to_json(Report().as_json() | {"facts": {"recipes": summaries}}), end="")
    elif name is None:
        print_recipes(make_console(), {path.stem: read_recipe(path) for path in paths})
    else:
        print(paths[0].read_text(encoding="utf-8"), end="")
