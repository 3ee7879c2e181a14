"""`preflight diagnose`."""

from pathlib import Path
from typing import Annotated

import typer

from preflight.cli import options


def diagnose(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help="A recipe, or the folder of a rejected run.")],
    engine: options.EngineOption = None,
    max_starts: Annotated[
        int, typer.Option("--max-starts", metavar="N", help="Start each engine at most this often; 24 by default.")
    ] = 24,
    time_limit: Annotated[
        str, typer.Option("--time-limit", metavar="TIME", help="Begin no trial after this long; 6h by default.")
    ] = "6h",
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Go on past a likely remedy, until the chance of luck is about 1%.")
    ] = False,
    image: options.ImageOption = None,
    engine_version: options.VersionOption = None,
    runtime: options.RuntimeOption = None,
    model_path: options.ModelPathOption = None,
    gpus: options.GpusOption = None,
    arch: options.ArchOption = None,
    quick: options.QuickOption = False,
    soak: options.SoakOption = None,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Rehearse each trial, and spend no start on one that is refused.")
    ] = False,
    out: options.OutOption = Path("logs"),
    offline: options.OfflineOption = False,
    knowledge: options.KnowledgeOption = None,
    strict: options.StrictOption = False,
    verbose: options.VerboseOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Find the fewest changes under which a rejected recipe passes."""
    flags = dict(locals())  # only the parameters, so this must come first

    from preflight import api
    from preflight.cli.output import finish_runs

    finish_runs(api.diagnose, recipes=[flags.pop("recipe")], **flags)
