"""`preflight run`: an acceptance of an engine that is started here, or of a server that is already up."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from preflight.checks.identity import check_served_model
from preflight.checks.pins import check_pins
from preflight.core.errors import Unavailable
from preflight.core.host import Gpu
from preflight.core.job import Job
from preflight.core.runs import Runs
from preflight.pipeline.attached import attached
from preflight.pipeline.baseline import hold_against
from preflight.pipeline.batch import contained, take_in_turn
from preflight.pipeline.cards import look_at_cards
from preflight.pipeline.opening import begin, open_record, save_recipe
from preflight.pipeline.options import RunOptions
from preflight.pipeline.prediction import check_checkpoint, check_support, examine_checkpoint, format_not_read
from preflight.pipeline.preparation import prepared
from preflight.pipeline.probing import Cues
from preflight.pipeline.record import Halt, Record
from preflight.pipeline.replicas import run_replicas
from preflight.pipeline.secrets import api_key_of
from preflight.pipeline.trial import Trial
from preflight.pipeline.watching import watch_cards
from preflight.pipeline.weights import find_weights
from preflight.report.progress import Progress


def run_jobs(
    jobs: Sequence[Job], options: RunOptions, progress: Progress, prepare: Callable[[], object] | None = None
) -> Runs:
    """`prepare` comes first in each job, and may raise Unavailable as any stage does."""
    folders: dict[Path, Path] = {}
    used_cards: dict[str, Gpu] = {}

    def run(record: Record) -> None:
        with contained(record):
            begin(record, progress)
            if prepare:
                prepare()
            if options.url:
                _test_running_server(record, options.url, options, progress)
            else:
                _start_and_test(record, options, progress, used_cards)
        if options.baselines:
            hold_against(record, options.baselines)

    return take_in_turn(jobs, lambda job: open_record(job, options, folders), run)


def _start_and_test(record: Record, options: RunOptions, progress: Progress, used_cards: dict[str, Gpu]) -> None:
    trial = Trial(options.pace, options.extras, api_key_of(record.job) or options.api_key)
    with prepared(record, options, progress, used_cards) as ready:
        if options.all_gpus:
            run_replicas(record, trial, ready.commands, progress, ready.watch)
        else:
            with trial.started(record, ready.runtime, ready.commands[0], progress) as server:
                trial.test(record, server, progress, Cues(ready.watch.under_load))


def _test_running_server(record: Record, url: str, options: RunOptions, progress: Progress) -> None:
    job = record.job
    look_at_cards(record, url, options.order)
    commit = file = None
    try:
        weights = find_weights(record, offline=options.offline)
        commit = weights.commit
        file = weights.path.name if weights.is_gguf else None
        with suppress(Halt):  # the server is up, so its tests are not wasted
            checkpoint = examine_checkpoint(record, weights, downloaded=False)
            record.add(*check_checkpoint(job, checkpoint, weights_required=False))
            record.add(*check_support(record, checkpoint, options.extras, planning=False))
    except Unavailable as error:
        record.add(format_not_read(error))
    record.add(*check_pins(job, record.facts, attached=True))
    save_recipe(record)
    trial = Trial(options.pace, options.extras, options.api_key or api_key_of(job))
    cards = record.facts.host.gpus if record.facts.host else ()
    with (
        watch_cards(record, cards, options.order, own_engine=False) as watch,
        attached(record, trial, url, options.log, progress) as server,
    ):
        assert record.facts.engine
        record.add(check_served_model(job, record.facts.engine, commit, file))
        trial.test(record, server, progress, Cues(watch.under_load))
