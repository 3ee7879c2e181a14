"""Runs the real program."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PREFLIGHT = [sys.executable, "-m", "preflight"]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def run(self):
        """The only run of a `run` or `plan`."""
        (run,) = self.json["runs"]
        return run


def preflight(*args, env=None, cwd=None, stdin=b"", timeout=120):
    """`env` adds to the environment; a value of None removes a variable."""
    merged = {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    done = subprocess.run(
        [*PREFLIGHT, *map(str, args)], env=merged, cwd=cwd, input=stdin, capture_output=True, timeout=timeout
    )
    result = Result(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert "Traceback (most recent call last):\n  File" not in result.err, result.err
    return result


def findings(report, rule=None, status=None):
    return [f for f in report["findings"] if rule in (None, f["rule"]) and status in (None, f["status"])]


def statuses(report, rule):
    return [finding["status"] for finding in findings(report, rule)]


def corpus(folder):
    """A folder of outside samples, which are not part of the project. The test is skipped where they are absent."""
    if not (root := os.environ.get("PREFLIGHT_CORPUS")):
        pytest.skip("PREFLIGHT_CORPUS names no corpus of outside samples")
    if not (path := Path(root, folder)).is_dir():
        pytest.skip(f"the corpus lacks {path}")
    return path
