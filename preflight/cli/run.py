"""`preflight run`."""

from pathlib import Path
from typing import Annotated

import typer

from preflight.cli import jobs
from preflight.cli.options import (
    ArchOption,
    EngineOption,
    JsonOption,
    KnowledgeOption,
    OfflineOption,
    OrderOption,
    StrictOption,
)


def run(
    recipes: jobs.RecipesArgument,
    engine: EngineOption = None,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="Test a server that is already up.")] = None,
    log: Annotated[Path | None, typer.Option("--log", metavar="FILE", help="The log of the server at --url.")] = None,
    api_key: Annotated[
        str | None,
        typer.Option("--api-key", metavar="KEY", envvar="PREFLIGHT_API_KEY", help="The key that the server wants."),
    ] = None,
    image: jobs.ImageOption = None,
    engine_version: jobs.VersionOption = None,
    runtime: jobs.RuntimeOption = None,
    model_path: jobs.ModelPathOption = None,
    gpus: jobs.GpusOption = None,
    arch: ArchOption = None,
    quick: jobs.QuickOption = False,
    soak: jobs.SoakOption = None,
    all_gpus: Annotated[bool, typer.Option("--all-gpus", help="Test every GPU, with replicas of the engine.")] = False,
    order: OrderOption = None,
    baseline: Annotated[
        str | None,
        typer.Option("--baseline", metavar="RUN", help="Compare with this run; `last` is the last accepted one."),
    ] = None,
    out: jobs.OutOption = Path("logs"),
    offline: OfflineOption = False,
    knowledge: KnowledgeOption = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
) -> None:
    """Start each engine of a recipe, test it, and give a verdict."""
    from preflight import api
    from preflight.cli.output import finish_runs

    finish_runs(
        lambda: api.run(
            *recipes,
            engine=engine,
            url=url,
            log=log,
            api_key=api_key,
            image=image,
            engine_version=engine_version,
            runtime=runtime,
            model_path=model_path,
            gpus=gpus,
            arch=arch,
            quick=quick,
            soak=soak,
            all_gpus=all_gpus,
            order=order,
            baseline=baseline,
            out=out,
            offline=offline,
            knowledge=knowledge,
            strict=strict,
        ),
        as_json=as_json,
    )
