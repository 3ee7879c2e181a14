"""`preflight logs`."""

from pathlib import Path
from typing import Annotated

import typer

from preflight.cli.options import ArchOption, EngineOption, JsonOption, KnowledgeOption, StrictOption


def logs(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Engine logs; - is standard input.")],
    engine: EngineOption = None,
    format: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="F", help="The checkpoint's format; several for a mixed one, as fp8,nvfp4."),
    ] = None,
    checkpoint: Annotated[
        Path | None,
        typer.Option(
            "--checkpoint", metavar="PATH", help="The checkpoint's folder or GGUF file; weights are not needed."
        ),
    ] = None,
    arch: ArchOption = None,
    knowledge: KnowledgeOption = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
) -> None:
    """Read engine logs: the kernels chosen, fallbacks, and the root cause of a crash."""
    from preflight import api
    from preflight.cli.output import finish
    from preflight.report.terminal.logs import print_logs

    report = api.logs(
        *files, engine=engine, format=format or (), checkpoint=checkpoint, arch=arch, knowledge=knowledge, strict=strict
    )
    finish(report, print_logs, as_json=as_json)
