"""`preflight matrix`."""

from typing import Annotated

import typer

from preflight.cli.options import ArchOption, EngineOption, JsonOption, KnowledgeOption, parse_arch
from preflight.core.errors import parse


def matrix(
    engine: EngineOption = None,
    engine_version: Annotated[
        str | None, typer.Option("--engine-version", metavar="V", help="By default the newest that is known.")
    ] = None,
    arch: ArchOption = None,
    format: Annotated[
        str | None, typer.Option("--format", metavar="F", help="A format, such as nvfp4, or any name in that column.")
    ] = None,
    knowledge: KnowledgeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show which engine runs which format on which GPU."""
    from preflight.cli.output import finish
    from preflight.commands.matrix import matrix_report
    from preflight.core.names import EngineName
    from preflight.pipeline.user_knowledge import read_user_knowledge
    from preflight.report.terminal.matrix import print_matrix

    name = parse("--engine", EngineName, engine)
    report = matrix_report(name, engine_version, parse_arch(arch), format, read_user_knowledge(knowledge).matrix)
    finish(report, print_matrix, as_json=as_json)
