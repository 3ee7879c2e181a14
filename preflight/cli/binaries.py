"""`preflight binaries`."""

from typing import Annotated

import typer

from preflight.cli.options import JsonOption, StrictOption, parse_arch
from preflight.core.errors import parse


def binaries(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="A library, executable, wheel, folder, environment or image.")
    ],
    arch: Annotated[
        list[str],
        typer.Option("--arch", metavar="A", help="A GPU architecture, such as sm_120. Repeat it for a fleet."),
    ],
    driver: Annotated[
        str | None,
        typer.Option(
            "--driver", metavar="V", help="The driver's version. By default this machine's, if it has such a GPU."
        ),
    ] = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show which kernels cannot run on these GPUs. Needs no GPU, and runs nothing that it reads."""
    from preflight.cli.output import finish
    from preflight.commands.binaries import binaries_report
    from preflight.core.findings import strictly
    from preflight.knowledge.cuda import driver_version
    from preflight.report.terminal.binaries import print_binaries

    words = [word for text in arch for word in text.replace(";", ",").split(",")]
    report = binaries_report(
        paths, list(filter(None, map(parse_arch, words))), parse("--driver", driver_version, driver)
    )
    if strict:
        report = report.model_copy(update={"findings": tuple(strictly(report.findings))})
    finish(report, print_binaries, as_json=as_json)
