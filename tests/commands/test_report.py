"""`preflight report`, and the files that a run leaves for it."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from preflight.core.findings import Status
from preflight.core.runs import Runs
from preflight.knowledge.catalogue import finding
from tests.support.handover import SCHEMA1, fallback, hostile_run, needed, save, server_run
from tests.support.inprocess import preflight_here
from tests.support.program import findings, preflight, statuses
from tests.support.recipes import SERVES, made_up_checkpoint, run, script, write_recipe


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_leaves_artifacts_that_report_verifies_and_its_plan_is_no_acceptance(tmp_path):
    engine = {"name": "vllm", "version": "0.35.0", "command": [script(tmp_path, SERVES)]}
    model = {"id": str(made_up_checkpoint(tmp_path / "model")), "format": "bf16"}
    recipe = write_recipe(tmp_path, model=model, engines=[engine])
    done = run(recipe)
    assert done.code == 0
    folder = tmp_path / done.run["folder"]
    checked = subprocess.run([needed("sha256sum"), "-c", "SHA256SUMS"], cwd=folder, capture_output=True, check=True)
    assert checked.stdout.count(b": OK") == len(list(folder.iterdir())) - 1 == 5
    assert ElementTree.parse(folder / "junit.xml").getroot().get("failures") == "0"

    joined = preflight("report", tmp_path / "logs", cwd=tmp_path)
    assert (joined.code, "pass[checksums]" in joined.out) == (0, True)
    for text in (joined.out, (folder / "report.html").read_text(), (tmp_path / "handover.html").read_text()):
        assert "ACCEPTED" in text
        assert "No GPU was tested" in text

    (tmp_path / "run.json").write_text(done.out)
    assert statuses(preflight_here("report", "run.json", "--json").json, "checksums") == ["pass"]
    (tmp_path / "plan.json").write_text(preflight_here("plan", recipe, "--json").out)
    planned = preflight_here("report", "plan.json", "--markdown")
    assert (planned.code, "NOT AN ACCEPTANCE" in planned.out, "ccepted" in planned.out) == (3, True, False)


@pytest.mark.parametrize(
    ("other", "code"),
    [({}, 0), ({"state": "interrupted"}, 3), ({"state": "running"}, 3), ({"findings": (fallback(),)}, 1)],
)
def test_the_exit_code_is_the_worst_verdict_and_a_run_counts_once(tmp_path, other, code):
    first = save(tmp_path / "logs/a", server_run("a"))
    save(tmp_path / "logs/b", server_run("b").model_copy(update=other))
    before = contents(tmp_path)
    result = preflight_here("report", "logs", first, first / "report.json", "--json")
    assert (result.code, [each["machine"] for each in result.json["runs"]]) == (code, ["a", "b"])
    assert contents(tmp_path) == before


def test_findings_beside_the_runs_still_count(tmp_path):
    gap = finding("not-run", Status.UNKNOWN, "a host gave no answer", required=True)
    (tmp_path / "all.json").write_text(json.dumps(Runs(runs=(server_run(),), findings=(gap,)).as_json()))
    result = preflight_here("report", "all.json", "--markdown")
    assert (result.code, "a host gave no answer" in result.out) == (3, True)


def _without_its_failure(folder):
    report = json.loads((folder / "report.json").read_text())
    report |= {"verdict": "accepted", "findings": findings(report, status="pass")}
    (folder / "report.json").write_text(json.dumps(report))


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (_without_its_failure, "report.json has changed"),
        (lambda folder: (folder / "engine.log").unlink(), "engine.log is missing"),
        (lambda folder: (folder / "SHA256SUMS").write_text(""), "report.json is not listed"),
        (lambda folder: (folder / "SHA256SUMS").write_text("\0\0"), "line 1 is not a checksum"),
    ],
)
def test_a_folder_that_does_not_match_its_checksums_is_never_accepted(tmp_path, damage, why):
    found = [fallback()] if damage is _without_its_failure else []
    damage(save(tmp_path / "run", server_run("a", *found)))
    result = preflight_here("report", "run")
    assert result.code == 3
    assert why in result.out
    assert why in (tmp_path / "handover.html").read_text()


def test_a_moved_folder_with_a_signed_copy_in_it_still_matches(tmp_path):
    moved = shutil.move(save(tmp_path / "run", server_run()), tmp_path / "elsewhere")
    (moved / "signed.pdf").write_text("made up")
    (moved / "SHA256SUMS").write_text((moved / "SHA256SUMS").read_text(), encoding="utf-8-sig", newline="\r\n")
    result = preflight_here("report", moved, "--json")
    assert (result.code, statuses(result.json, "checksums")) == (0, ["pass"])


def test_the_runs_of_a_fleet_are_verified_after_its_folder_has_moved(tmp_path):
    own = server_run(folder="logs/fleet/then/hosts/a/vllm")
    folder = save(tmp_path / "moved/hosts/a/vllm", own)
    joined = Runs(runs=(own.model_copy(update={"machine": "name-in-the-inventory"}),))
    (tmp_path / "moved/report.json").write_text(json.dumps(joined.as_json()))
    assert statuses(preflight_here("report", "moved", "--json").json, "checksums") == ["pass"]
    (folder / "engine.log").write_text("edited")
    assert preflight_here("report", "moved", "--json").code == 3


def test_reports_of_the_first_release_are_handed_over_as_unverified():
    result = preflight_here("report", SCHEMA1 / "cpu", "--markdown")
    assert (result.code, "no SHA256SUMS came with 1 run" in result.out) == (0, True)
    assert preflight_here("report", SCHEMA1).code == 1


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--out", "run/report.html"], "a file in a run's folder"),
        (["--out", "link/report.html"], "a file in a run's folder"),
        (["--out", "run/report.json"], "JSON is printed by --json"),
        (["--out", "run/engine.log", "--markdown"], "ends in one of .md"),
        (["--out", "notes.md"], "notes.md exists"),
        (["--out", "alias.html"], "not a plain file"),
        (["--out", "notes.md/a.html"], "cannot write"),
        (["--out", "a.pdf"], "print the page from a browser"),
        (["--bundle", "--out", "a.html"], "ends in one of .tar.gz"),
        (["--bundle", "--markdown"], "choose"),
        (["--json", "--markdown"], "both be printed"),
        (["run/report.html"], "give a run's folder or its report.json"),
        (["absent"], "absent: No such file"),
    ],
)
def test_bad_usage_is_refused_and_nothing_is_lost(tmp_path, flags, reason):
    (tmp_path / "link").symlink_to(save(tmp_path / "run", server_run()))
    (tmp_path / "alias.html").symlink_to("run/report.html")
    (tmp_path / "notes.md").write_text("mine")
    before = contents(tmp_path)
    result = preflight_here("report", "run", *flags)
    assert (result.code, reason in result.err) == (2, True)
    assert contents(tmp_path) == before


def test_only_a_page_that_is_named_again_is_replaced(tmp_path):
    save(tmp_path / "run", hostile_run())
    for flags in ([], [], ["--out", "new/page.html"], ["--out", "new/page.html"], ["--out", "ticket.md", "--json"]):
        result = preflight_here("report", "run", *flags)
        assert (result.code, "\x1b" in result.out) == (1, False)
    written = {str(path.relative_to(tmp_path)) for path in contents(tmp_path) if path.parent.name != "run"}
    assert written == {"handover.html", "handover-2.html", "new/page.html", "ticket.md"}
    assert (tmp_path / "ticket.md").read_text().startswith("# Acceptance report")
