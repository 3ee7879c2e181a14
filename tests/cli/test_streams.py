"""Closed or full output changes no verdict, and on a full disk no saved file claims more than the exit code."""

import json
import os
import subprocess

import pytest

from tests.support.program import PREFLIGHT, findings
from tests.support.scripted import Scripted


def in_shell(redirections, *args, **options):
    """Exit code and standard error. Standard output is a pipe whose reader has gone, unless it is redirected."""
    reader, writer = os.pipe()
    os.close(reader)
    command = ["bash", "-c", f'exec "$@" {redirections}', "-", *PREFLIGHT, *map(str, args)]
    try:
        done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, timeout=120, **options)
    finally:
        os.close(writer)
    assert "Traceback" not in done.stderr
    assert "Exception ignored" not in done.stderr
    return done.returncode, done.stderr


@pytest.mark.parametrize("redirections", ["", "2>&1", ">&- 2>&- <&-", ">/dev/full", "--json >/dev/full 2>&1"])
def test_a_healthy_run_is_accepted_wherever_its_output_goes(tmp_path, redirections):
    with Scripted() as server:
        code, err = in_shell(redirections, "run", server.recipe(tmp_path), "--url", server.url, "--out", tmp_path)
    (report,) = tmp_path.rglob("report.json")
    assert (code, json.loads(report.read_text())["verdict"]) == (0, "accepted")
    assert ("No space left" in err) == (redirections == ">/dev/full")


def test_a_rejection_keeps_its_exit_code(tmp_path):
    (tmp_path / "made-up.log").write_text("RuntimeError: CUDA error: an illegal memory access was encountered\n")
    assert [in_shell(to, "logs", tmp_path / "made-up.log")[0] for to in ("", ">/dev/full")] == [1, 1]


@pytest.mark.parametrize("args", [["schema"], ["--help"], ["explain", "gpus"]])
def test_output_that_is_the_whole_result_must_not_be_lost_in_silence(args):
    assert in_shell("", *args) == (0, "")
    assert in_shell(">/dev/full", *args) == (2, "error: cannot write to standard output: No space left on device\n")


def test_closed_input_is_an_empty_log():
    assert in_shell("<&-", "logs", "-")[0] == 3


def test_no_file_says_accepted_when_the_disk_fills_at_any_point(tmp_path):
    """On a real, small file system in a mount namespace, with a little more room each time."""
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "none", disk], capture_output=True).returncode:
        pytest.skip("needs a mount namespace (unshare -rm)")
    script = 'mount -t tmpfs -o size=$1k none disk; "${@:3}"; code=$?; cp -r disk "$2"; exit $code'
    codes = []
    with Scripted() as server:
        run = [*PREFLIGHT, "run", server.recipe(tmp_path), "--url", server.url, "--out", "disk", "--json"]
        for size in (8, 24, 40, 56, 1024):
            kept = tmp_path / f"kept-{size}"
            command = ["unshare", "-rm", "bash", "-c", script, "-", str(size), kept, *run]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
            codes.append(done.returncode)
            verdicts = [json.loads(path.read_text())["verdict"] for path in kept.rglob("report.json")]
            assert verdicts == ["accepted" if done.returncode == 0 else "incomplete"]
            assert len(list(kept.rglob("report.html"))) == (done.returncode == 0)
            assert bool(findings(json.loads(done.stdout)["runs"][0], "harness-error")) == (done.returncode == 3)
    assert (codes[0], codes[-1]) == (3, 0)
