"""Opening saved reports, those of the first release among them."""

import json

import pytest
import yaml

from preflight.core.config.recipe import Recipe
from preflight.core.errors import InputError
from preflight.recipe.jobs import load_jobs
from preflight.recipe.overrides import Overrides
from preflight.report.store import saved
from preflight.report.store.saved import read_runs
from tests.support.handover import SCHEMA1, save, server_run

TEXT = (SCHEMA1 / "gpu/report.json").read_text()
REPORT = json.loads(TEXT)


def holds(new, old):
    """Whether `new` has all that `old` has. Keys may have been added."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def changed(**keys):
    return json.dumps(REPORT | keys)


@pytest.mark.parametrize(("name", "verdict"), [("cpu", "accepted"), ("gpu", "rejected")])
def test_a_report_of_schema_1_opens_whole(name, verdict):
    (run,) = read_runs(SCHEMA1 / name)
    written = json.loads((SCHEMA1 / name / "report.json").read_text())
    assert run.verdict.value == verdict
    assert holds(run.as_json(), written | {"folder": str(SCHEMA1 / name)})


def test_a_recipe_of_schema_1_opens_whole():
    path = SCHEMA1 / "recipe.yaml"
    written = yaml.safe_load(path.read_text())
    assert holds(Recipe.model_validate(written).model_dump(mode="json"), written)
    first, second, third = load_jobs([str(path)], Overrides())
    assert [question.expect for question in first.tests.answers] == ["Paris", None, "Tokyo"]
    assert (second.model.id, second.tests.tools, second.tests.long_context) == ("example/model-NVFP4", False, 32768)
    assert (second.expect.min_output_tokens_per_s, second.expect.max_tpot_p99_ms) == (800, 40)
    assert (third.model.file, third.waivers[0].component) == ("model-Q4_K_M.gguf", "moe")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_that_windows_has_saved_opens(tmp_path, encoding):
    (tmp_path / "copy.json").write_text(TEXT, encoding=encoding, newline="\r\n")
    assert holds(read_runs(tmp_path / "copy.json")[0].as_json(), REPORT)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "not a report, or a damaged one"),
        (TEXT[: len(TEXT) // 2], "not a report, or a damaged one"),
        ("\0" * 4096, "not a report, or a damaged one"),
        ("[" * 100_000, "not a report, or a damaged one"),
        ("[]", "no schema number"),
        (changed(schema=True), "no schema number"),
        (changed(schema=2), "has schema 2, and needs a newer Preflight"),
        (changed(verdict="accepted"), "it says accepted, but its findings make it rejected"),
        (changed(verdict="accepted", findings=[]), "it has no findings"),
        (changed(findings=[{"rule": "load", "status": "fine", "message": ""}]), "damaged: findings.0.status"),
        (changed(facts={"load": 3}), "damaged: facts.load"),
        (changed(duration_s=float("nan")), "not finite"),
        (changed(duration_s="NaN"), "damaged: it holds a number that is not finite"),
        (changed(duration_s=7).replace('"duration_s": 7,', '"duration_s": 1e999,'), "not finite"),
        (json.dumps({"schema": 1, "verdict": "accepted", "findings": []}), "not the report of a run"),
        (json.dumps({"schema": 1, "verdict": "accepted", "runs": [REPORT]}), "it says accepted, but"),
        (json.dumps({"schema": 1, "verdict": "rejected", "runs": [REPORT | {"schema": 3}]}), "has schema 3"),
    ],
    ids=range(17),
)
def test_a_damaged_or_newer_report_is_refused_with_the_reason(tmp_path, text, reason):
    (tmp_path / "report.json").write_text(text)
    with pytest.raises(InputError, match=f"report.json: .*{reason}"):
        read_runs(tmp_path)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(saved, "MAX_BYTES", 2**20)
    (tmp_path / "big.json").write_text(TEXT + " " * 2**21)
    with pytest.raises(InputError, match=r"larger than 1.0 MiB"):
        read_runs(tmp_path / "big.json")


def test_a_run_that_lost_its_report_does_not_drop_out(tmp_path):
    save(tmp_path / "a", server_run())
    (save(tmp_path / "b", server_run()) / "report.json").unlink()
    (tmp_path / "b/engine.log").unlink()  # a run that is refused early has none
    with pytest.raises(InputError, match=r"b/report.json: No such file"):
        read_runs(tmp_path)


def test_no_run_drops_out_behind_a_link_or_below_a_saved_report(tmp_path):
    logs = save(tmp_path / "logs/a", server_run("a")).parent
    save(logs / "a/replica-1", server_run("part of a"))
    (logs / "b").symlink_to(save(tmp_path / "elsewhere", server_run("b")))
    (logs / "latest").symlink_to("a")
    (logs / "up").symlink_to("..")
    (logs / "report.json").write_text(json.dumps(server_run("saved").as_json()))
    assert [run.machine for run in read_runs(logs)] == ["saved", "a", "b"]
