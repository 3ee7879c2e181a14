"""From the hosts' folders to the joined report and the terminal."""

import io
from pathlib import Path

import pytest
from rich.console import Console

from preflight.checks.fleet.cross_host import check_across_hosts
from preflight.checks.fleet.table import fleet_table
from preflight.checks.serving.untested import not_offered
from preflight.commands.fleet.results import Results
from preflight.commands.fleet.spool import HostError, HostState
from preflight.core.config.job import Job
from preflight.core.facts.fleet import FleetReport
from preflight.core.findings import Status
from preflight.knowledge.catalogue import finding
from preflight.report.store.saved import read_runs
from preflight.report.store.serialize import to_json
from preflight.report.terminal.fleet import print_fleet
from tests.support.fleet import host_run
from tests.support.inprocess import preflight_here

JOB = Job(
    name="box",
    source=Path("box.yaml"),
    model={"id": "made/up", "format": "bf16"},
    gpus={"arch": "sm_120", "count": 2},
    engine={"name": "vllm", "version": "0.35.0"},
)
DONE = HostState(done=True)
CUT_SHORT = finding("fleet-no-report", Status.UNKNOWN, "Ansible ended", required=True)


def returned(folder, text, entry="vllm", host="a"):
    path = folder / "hosts" / host / "box/20260115T100000Z" / entry / "report.json"
    path.parent.mkdir(parents=True)
    path.write_text(text)


def saved(run):
    return to_json(run.as_json())


def results(folder, jobs=(JOB,)):
    return Results(folder, {"a": folder / "hosts/a"}, jobs, lambda text: text.replace("hush", "*"), strict=False)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "no report came back"),
        (saved(host_run("a"))[:200], "damaged"),
        (saved(host_run("a", fails="engine-died")).replace('"rejected"', '"accepted"'), "damaged"),
        (saved(host_run("a", recipe="other")), "not the one run that was asked for"),
        (saved(host_run("a", folder=None)), "not the one run that was asked for"),
    ],
    ids=["missing", "cut", "edited", "foreign", "plan"],
)
def test_a_bad_report_leaves_the_host_incomplete(tmp_path, text, words):
    if text:
        returned(tmp_path, text)
    report = results(tmp_path).save({"a": DONE}, CUT_SHORT, interrupted=False)
    assert (report.verdict, report.runs[0].findings[0].rule) == ("incomplete", "fleet-no-report")
    assert words in report.runs[0].findings[0].message
    assert [(kind.arch, kind.standing) for kind in report.fleet.kinds] == [("sm_120", "planned")]


def test_one_entrys_report_does_not_stand_for_anothers(tmp_path):
    returned(tmp_path, saved(host_run("its-hostname")))
    results(tmp_path, [JOB, JOB]).save({"a": DONE}, CUT_SHORT, interrupted=False)
    assert [(run.machine, run.verdict) for run in read_runs(tmp_path)] == [("a", "accepted"), ("a", "incomplete")]


def test_a_fleet_run_that_was_killed_reads_as_incomplete(tmp_path):
    results(tmp_path).save_unfinished()
    returned(tmp_path, saved(host_run("a")))
    assert [run.verdict for run in read_runs(tmp_path)] == ["incomplete"]


def test_a_lost_host_says_how_to_end_its_run(tmp_path):
    error = HostError(rule="fleet-unreachable", message="lost hush")
    state = HostState(done=True, error=error, running=True, remote_folder="/a b")
    found = results(tmp_path).save({"a": state}, CUT_SHORT, interrupted=False).runs[0].findings[0]
    assert (found.rule, found.message) == ("fleet-unreachable", "lost *; the run may still be going")
    assert found.fix.endswith("touch '/a b/stop'")


def test_a_page_that_cannot_be_saved_rules_out_acceptance(tmp_path):
    returned(tmp_path, saved(host_run("a")))
    (tmp_path / "report.html").mkdir()
    assert results(tmp_path).save({"a": DONE}, CUT_SHORT, interrupted=False).verdict == "incomplete"


def shown(by_host):
    runs = check_across_hosts(by_host, strict=False)
    console = Console(file=io.StringIO(), width=80, force_terminal=True, color_system=None, soft_wrap=True)
    print_fleet(console, FleetReport(runs=runs, fleet=fleet_table(runs), folder="logs/fleet/now"))
    return console.file.getvalue()


def test_a_hundred_hosts_take_a_line_each_and_shared_faults_are_told_once():
    def runs(number):
        name, rate = f"gpu{number:03}.example.org", 690 if number == 42 else 1000 + number % 7
        other = {"card": "NVIDIA L40S", "arch": "sm_89"} if number > 90 else {}
        fails = "engine-died" if 60 <= number < 80 else None
        return name, [host_run(name, rate, recipe=recipe, fails=fails, **other) for recipe in ("qwen", "glm", "kimi")]

    text = shown(dict(map(runs, range(1, 101))))
    lines = text.splitlines()
    rows = [line for line in lines if line.startswith("gpu")]
    assert len(rows) == 100
    assert len(lines) < 150
    assert max(map(len, lines)) <= 80
    assert [row.split()[:4] for row in rows if "*" in row] == [["gpu042.example.org", "accepted", "690", "*"]]
    assert (text.count("fail[engine-died]"), text.count("fail[gpus]"), text.count("warn[fleet-outlier]")) == (1, 1, 3)
    assert "REJECTED: 100 hosts: 30 rejected, 70 accepted" in text


def test_accepted_hosts_say_together_what_was_not_tested():
    notes = {"findings": [not_offered("images", "made up")]}
    text = shown({name: [host_run(name).model_copy(update=notes)] for name in "ab"})
    assert "Not tested (not offered): images: a, b" in " ".join(text.split()).replace(" and ", ", ")


def test_an_accepted_host_does_not_hide_its_warnings_waivers_and_idle_gpus():
    run = host_run("a")
    notes = [finding("kernel-gap", status, "made up") for status in (Status.WARN, Status.WAIVED)]
    run = run.model_copy(update={"findings": notes, "facts": run.facts.model_copy(update={"gpus": run.facts.gpus[:1]})})
    text = " ".join(shown({"a": [run]}).split())
    assert "warn[kernel-gap]: a waived[kernel-gap]: a some GPUs were in no run (--all-gpus tests all): a" in text
    assert fleet_table([run]).kinds[0].reason == "accepted on 1 of 1 host, only with a waiver for kernel-gap"
    assert fleet_table([run, host_run("b")]).kinds[0].reason == "accepted on 2 of 2 hosts"
    assert "some GPUs" not in shown({"b": [host_run("b")]})


def test_many_columns_are_split_and_a_name_stays_text():
    text = shown({"a\x1b[2J\n[red]": [host_run("a", recipe=f"model{number}") for number in range(8)]})
    assert max(map(len, text.splitlines())) <= 80
    assert (text.count("accepted 1,000"), text.count("a [red]"), "\x1b" in text) == (8, 2, False)


@pytest.mark.parametrize("given", [["."], ["hosts"], ["hosts/a"], [".", "hosts/a"]])
def test_report_names_a_host_as_the_fleet_does(tmp_path, given):
    returned(tmp_path, saved(host_run("its-hostname")))
    results(tmp_path).save({"a": DONE}, CUT_SHORT, interrupted=False)
    result = preflight_here("report", *(tmp_path / each for each in given), "--json", "--out", tmp_path / "page.html")
    assert (result.code, [run["machine"] for run in result.json["runs"]]) == (0, ["a"])


@pytest.mark.parametrize("given", ["hosts", "hosts/a", "hosts/a/box"])
@pytest.mark.parametrize("finished", [True, False])
def test_a_hosts_folder_is_incomplete_while_a_run_is_missing(tmp_path, given, finished):
    fleet = results(tmp_path / "then", [JOB, JOB])
    (tmp_path / "then").mkdir()
    fleet.save_unfinished()
    returned(tmp_path / "then", saved(host_run("a")))
    if finished:
        fleet.save({"a": DONE}, CUT_SHORT, interrupted=False)
    moved = (tmp_path / "then").rename(tmp_path / "now")
    result = preflight_here("report", moved / given, "--json", "--out", tmp_path / "page.html")
    assert (result.json["verdict"], len(result.json["runs"])) == ("incomplete", 2)


@pytest.mark.parametrize("hostnames", [("clone", "clone", "clone", "clone"), ("one", "two", "two", "one")])
@pytest.mark.parametrize(("old", "new"), [(".", "."), ("hosts", "hosts"), (".", "hosts/b"), ("hosts", "hosts/b/box")])
def test_compare_pairs_hosts_as_the_fleet_names_them(tmp_path, hostnames, old, new):
    names = iter(hostnames)
    for folder in (tmp_path / "old", tmp_path / "new"):
        for host, rate in (("a", 2000), ("b", 1000)):
            returned(folder, saved(host_run(host, rate, machine=next(names))), host=host)
        hosts = {host: folder / "hosts" / host for host in "ab"}
        Results(folder, hosts, [JOB], str, strict=False).save(dict.fromkeys(hosts, DONE), CUT_SHORT, interrupted=False)
    result = preflight_here("compare", tmp_path / "old" / old, tmp_path / "new" / new, "--json")
    pairs = [(each["old"]["machine"], each["new"]["machine"]) for each in result.json["facts"]["comparisons"]]
    assert pairs == ([("b", "b")] if "b" in new else [("a", "a"), ("b", "b")])
    assert not {"checksums", "regression"} & {f["rule"] for f in result.json["findings"] if f["status"] != "pass"}
