"""The arguments that choose recipes and override them, for `run`, `plan` and `fetch`."""

from pathlib import Path
from typing import Annotated

import typer

RecipesArgument = Annotated[
    list[str], typer.Argument(metavar="RECIPE...", help="A file, or a recipe's name: here, in ./recipes, or shipped.")
]
OutOption = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where the runs' folders go.")]
ImageOption = Annotated[str | None, typer.Option("--image", metavar="IMAGE", help="Use this image, not the recipe's.")]
VersionOption = Annotated[
    str | None, typer.Option("--engine-version", metavar="V", help="Expect this version; `tag` takes the image's.")
]
RuntimeOption = Annotated[str | None, typer.Option("--runtime", metavar="R", help="docker or podman.")]
ModelPathOption = Annotated[
    Path | None, typer.Option("--model-path", metavar="PATH", help="Use this checkpoint, not the recipe's.")
]
QuickOption = Annotated[bool, typer.Option("--quick", help="Shorter tests, for a first look.")]
SoakOption = Annotated[str | None, typer.Option("--soak", metavar="TIME", help="Keep the load up, as in 30m.")]
GpusOption = Annotated[
    str | None, typer.Option("--gpus", metavar="LIST", help="Use these GPUs: indices or UUIDs, as in 0,1; or none.")
]
