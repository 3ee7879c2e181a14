"""`preflight pin`: writes into each recipe the digests and commits that its tags and branches point to today."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from preflight.commands.pin.engine import resolve_engine
from preflight.core.config.job import Job
from preflight.core.config.pins import is_commit
from preflight.core.config.recipe import EngineEntry, Recipe
from preflight.core.errors import InputError, Unavailable
from preflight.core.findings import Finding, Status
from preflight.core.pin_report import Change, PinnedRecipe, PinReport
from preflight.knowledge.catalogue import finding, unavailable
from preflight.knowledge.data import PACKAGE
from preflight.pipeline import interrupts
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.secrets import redactor_for
from preflight.pipeline.stages.checkpoint import find_weights
from preflight.recipe.document import key_path, validate
from preflight.recipe.editing import Value
from preflight.recipe.jobs import load_jobs
from preflight.recipe.overrides import Overrides
from preflight.recipe.rewriting import Edit, check_writable, rewrite
from preflight.recipe.shipped import find_recipe
from preflight.recipe.yamltree import Location, Tree, read_tree
from preflight.report.terminal.progress import Progress


@dataclass(frozen=True)
class PinOptions:
    overrides: Overrides
    revision: str | None = None
    update: bool = False
    offline: bool = False


@dataclass(frozen=True)
class _Entry:
    index: int
    written: EngineEntry  # as the file has it
    job: Job  # with the flags applied

    @property
    def model_at(self) -> Location:
        own = self.written.model
        return ("engines", self.index, "model") if own and (own.id or own.revision) else ("model",)


@dataclass(frozen=True)
class _File:
    tree: Tree
    target: Path
    entries: list[_Entry]


def pin_recipes(recipes: Sequence[str], options: PinOptions, progress: Progress) -> PinReport:
    """Every recipe is read before anything is pulled or written."""
    paths = {path.resolve(): path for path in map(find_recipe, recipes)}
    files = [_read(path, options) for path in paths.values()]
    _check_scope([entry for file in files for entry in file.entries], options)
    pinned, findings = [], list[Finding]()
    with interrupts.handled():
        for file in files:
            progress.heading(str(file.tree.path))
            changes, found = _pin(file, options, progress)
            pinned.append(PinnedRecipe(path=str(file.target if changes else file.tree.path), changes=changes))
            findings += found
    return PinReport(findings=tuple(dict.fromkeys(findings)), recipes=tuple(pinned))


def _read(path: Path, options: PinOptions) -> _File:
    # An upgrade of Preflight would replace a file inside the package. A copy here is found first by its name.
    target = Path(path.name) if PACKAGE.resolve() in path.resolve().parents else path
    if target != path and target.exists():
        raise InputError(f"{path} is part of Preflight, and its pinned copy would replace ./{target}; pin that one")
    check_writable(target)
    tree = read_tree(path)
    entries = [
        each for each in enumerate(validate(tree, Recipe).engines) if options.overrides.engine in (None, each[1].name)
    ]
    jobs = load_jobs([str(path)], options.overrides)
    return _File(tree, target, [_Entry(*entry, job) for entry, job in zip(entries, jobs, strict=True)])


def _check_scope(entries: Sequence[_Entry], options: PinOptions) -> None:
    options.overrides.check_scope([entry.job for entry in entries])
    if options.overrides.image and (local := [entry for entry in entries if not entry.written.image]):
        where = f"{local[0].job.source} starts {local[0].written.name} as a local process"
        raise InputError(f"--image: {where}; write the image into the recipe, and pin it then")
    models = {entry.job.model.id for entry in entries if entry.job.model_path is None}
    if options.revision is not None and len(models) != 1:
        raise InputError(f"--revision suits one model on the hub, and there are {len(models)}")


def _pin(file: _File, options: PinOptions, progress: Progress) -> tuple[tuple[Change, ...], list[Finding]]:
    """A model or an engine that cannot be resolved stays as it is, and the others are still pinned."""
    edits: dict[Location, Edit] = {}
    findings = []
    for entry in file.entries:
        job = entry.job
        if options.revision is not None:
            job = job.model_copy(update={"model": job.model.model_copy(update={"revision": options.revision})})
        builder = ReportBuilder(job, redactor_for(job))
        for resolve in (_model_edits, _engine_edits):
            try:
                edits |= {edit.location: edit for edit in resolve(entry, builder, options, progress)}
            except Unavailable as error:
                builder.add(unavailable(error))
        findings += [
            found.model_copy(update={"message": f"{job.name} on {job.engine.name}: {found.message}"})
            for found in builder.findings
            if found.status is not Status.PASS
        ]
    changes = [(edit, change) for edit in edits.values() if (change := _change(file.tree, edit))]
    if changes:
        with interrupts.deferred():
            rewrite(file.tree, [edit for edit, _ in changes], file.target)
    return tuple(change for _, change in changes), findings


def _model_edits(entry: _Entry, builder: ReportBuilder, options: PinOptions, progress: Progress) -> Iterator[Edit]:
    model = builder.job.model
    if builder.job.model_path:
        builder.add(finding("pin", Status.SKIPPED, "the model is a local path, which has no commit", component="model"))
    elif options.revision is not None or not is_commit(model.revision):
        progress.stage(f"asking what {model.revision} of {model.id} is")
        snapshot = find_weights(builder, offline=options.offline).snapshot
        assert snapshot
        yield Edit((*entry.model_at, "revision"), snapshot.commit, after="id")


def _engine_edits(entry: _Entry, builder: ReportBuilder, options: PinOptions, progress: Progress) -> Iterator[Edit]:
    pins = resolve_engine(builder, entry.written, progress, update=options.update, offline=options.offline)
    after = "version"
    for key, value in pins.items():
        yield Edit(("engines", entry.index, key), value, after)
        after = key if value else after


def _change(tree: Tree, edit: Edit) -> Change | None:
    old = tree.data
    for step in edit.location:
        old = old[step] if isinstance(step, int) else old.get(step)
    return None if old == edit.value else Change(key=key_path(edit.location), old=_shown(old), new=_shown(edit.value))


def _shown(value: Value) -> str | None:
    return ", ".join(f"{name} {item}" for name, item in value.items()) if isinstance(value, Mapping) else value
