"""`preflight plan`."""

from pathlib import Path
from typing import Annotated

import typer

from preflight.cli import jobs
from preflight.cli.options import ArchOption, EngineOption, JsonOption, KnowledgeOption, OfflineOption, StrictOption


def plan(
    recipes: jobs.RecipesArgument,
    engine: EngineOption = None,
    arch: ArchOption = None,
    driver: Annotated[str | None, typer.Option("--driver", metavar="V", help="The server's NVIDIA driver.")] = None,
    host: Annotated[
        Path | None, typer.Option("--host", metavar="FILE", help="The server's snapshot, from `host --save`.")
    ] = None,
    image: jobs.ImageOption = None,
    engine_version: jobs.VersionOption = None,
    runtime: jobs.RuntimeOption = None,
    model_path: jobs.ModelPathOption = None,
    gpus: jobs.GpusOption = None,
    offline: OfflineOption = False,
    knowledge: KnowledgeOption = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
) -> None:
    """Check a recipe without a GPU or an engine, and print its launch command."""
    from preflight import api
    from preflight.cli.output import finish_runs

    finish_runs(
        lambda: api.plan(
            *recipes,
            engine=engine,
            arch=arch,
            driver=driver,
            host=host,
            image=image,
            engine_version=engine_version,
            runtime=runtime,
            model_path=model_path,
            gpus=gpus,
            offline=offline,
            knowledge=knowledge,
            strict=strict,
        ),
        as_json=as_json,
    )
