"""`preflight demo`: an ordinary run of the shipped recipe `demo`, after its engine and model are set up."""

from preflight.commands.demo.kit import set_up
from preflight.commands.run import run_jobs
from preflight.core.runs import Runs
from preflight.pipeline.options import RunOptions
from preflight.recipe.jobs import load_jobs
from preflight.recipe.overrides import Overrides
from preflight.recipe.shipped import shipped_folder
from preflight.report.terminal.progress import Progress


def run_demo(options: RunOptions, progress: Progress) -> Runs:
    jobs = load_jobs([str(shipped_folder() / "demo.yaml")], Overrides(), launching=True)
    return run_jobs(jobs, options, progress, prepare=lambda: set_up(progress, offline=options.offline))
