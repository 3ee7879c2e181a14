"""The files that a finished run leaves: its final report.json, and the handover beside it."""

from contextlib import suppress
from hashlib import sha256
from importlib import import_module
from pathlib import Path

from preflight.core.runs import RunReport, Runs
from preflight.report.store.folder import ENGINE_LOG, JUNIT, PAGE, RECIPE, REPORT, write_atomically
from preflight.report.store.serialize import to_json


def warm_up() -> None:
    """Imports what `write_artifacts` needs. Call it while waiting for the engine, so that the run ends sooner."""
    for name in ("store.checksums", "handover.junit", "handover.single_run"):
        import_module(f"preflight.report.{name}")
    import_module("preflight.report.handover.html").stylesheet()


def write_artifacts(folder: Path, run: RunReport) -> None:
    """Writes all the files or none, and report.json last, so that no file says `accepted` if saving fails."""
    from preflight.core.util.digest import sha256_of
    from preflight.report.handover.html import to_html
    from preflight.report.handover.junit import to_junit
    from preflight.report.handover.single_run import single_run_handover
    from preflight.report.store.checksums import SUMS, as_list, files_in

    own, document = (PAGE, JUNIT, SUMS), to_json(run.as_json())
    try:
        digests = {name: sha256_of(folder / name) for name in files_in(folder) if name not in (*own, REPORT)}
        digests[REPORT] = sha256(document.encode()).hexdigest()
        signed = {
            name: value for name, value in sorted(digests.items()) if Path(name).name in (REPORT, RECIPE, ENGINE_LOG)
        }
        write_atomically(folder / PAGE, to_html(single_run_handover(Runs.model_construct(runs=(run,)), signed)))
        write_atomically(folder / JUNIT, to_junit(run))
        (folder / SUMS).write_bytes(as_list(digests | {name: sha256_of(folder / name) for name in (PAGE, JUNIT)}))
        write_atomically(folder / REPORT, document)
    except BaseException:
        for name in own:
            with suppress(OSError):
                (folder / name).unlink()
        raise
