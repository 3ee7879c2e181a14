"""`preflight pin`."""

from typing import Annotated

import typer

from preflight.cli import options
from preflight.core.errors import parse


def pin(
    recipes: options.RecipesArgument,
    engine: options.EngineOption = None,
    update: Annotated[
        bool, typer.Option("--update", help="Move the engine's pins to what its tag or environment is now.")
    ] = False,
    image: Annotated[str | None, typer.Option("--image", metavar="IMAGE", help="Move them to this image.")] = None,
    engine_version: Annotated[
        str | None, typer.Option("--engine-version", metavar="V", help="The version, if the image does not show it.")
    ] = None,
    revision: Annotated[
        str | None,
        typer.Option("--revision", metavar="REV", help="Move the model's pin to this branch, tag or commit."),
    ] = None,
    runtime: options.RuntimeOption = None,
    offline: options.OfflineOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Write the image's digest, the model's commit and the kernel packages' versions into a recipe."""
    from preflight.api.arguments import overrides_from
    from preflight.cli.output import finish
    from preflight.commands.pin.recipes import PinOptions, pin_recipes
    from preflight.report.terminal.pin import print_pins
    from preflight.report.terminal.progress import Progress

    overrides = overrides_from(engine, image, runtime, engine_version)
    pin_options = PinOptions(overrides, parse("--revision", _revision, revision), update, offline)
    with Progress() as progress:
        report = pin_recipes(recipes, pin_options, progress)
    finish(report, print_pins, as_json=as_json)


def _revision(text: str) -> str:
    if not text.strip() or ".." in text or text.strip().startswith("/"):
        raise ValueError("name a branch, a tag or a commit, such as main")
    return text.strip()
