"""`preflight fetch`."""

from preflight.cli import options


def fetch(
    recipes: options.RecipesArgument,
    engine: options.EngineOption = None,
    image: options.ImageOption = None,
    runtime: options.RuntimeOption = None,
    offline: options.OfflineOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Pull a recipe's images and download its weights, for `run --offline`."""
    from preflight.api.arguments import overrides_from
    from preflight.cli.output import finish
    from preflight.commands.fetch import fetch_jobs
    from preflight.recipe.jobs import load_jobs
    from preflight.report.terminal.progress import Progress
    from preflight.report.terminal.runs import print_fetches

    chosen = load_jobs(recipes, overrides_from(engine, image, runtime))
    with Progress() as progress:
        runs = fetch_jobs(chosen, progress, offline=offline)
    finish(runs, print_fetches, as_json=as_json, interrupted=runs.interrupted)
