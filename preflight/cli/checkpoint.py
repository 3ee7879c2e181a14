"""`preflight checkpoint`."""

from typing import Annotated

import typer

from preflight.cli.options import JsonOption, OfflineOption


def checkpoint(
    target: Annotated[str, typer.Argument(metavar="PATH_OR_ID", help="A folder, a GGUF file or a hub id.")],
    revision: Annotated[
        str | None, typer.Option("--revision", metavar="R", help="A hub branch, tag or commit; by default main.")
    ] = None,
    file: Annotated[
        str | None,
        typer.Option("--file", metavar="F", help="Which GGUF file, if there are several. * matches any text."),
    ] = None,
    offline: OfflineOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show the format that a checkpoint really has, and check its files. No weights are downloaded."""
    from preflight.cli.output import finish
    from preflight.commands.checkpoint import inspect_checkpoint
    from preflight.report.terminal.checkpoint import print_report

    finish(inspect_checkpoint(target, revision=revision, file=file, offline=offline), print_report, as_json=as_json)
