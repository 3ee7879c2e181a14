"""`preflight logs` on whole logs from SM120 and SM121 machines, which are outside samples."""

import json

from tests.support.inprocess import preflight_here
from tests.support.program import corpus, findings


def misses(folder, label):
    """How the result differs from the label."""
    options = ("--format", label["format"], "--arch", label["arch"], "--json")
    report = preflight_here("logs", folder / label["file"], *options).json
    alarms = [each for each in findings(report) if each["status"] in ("warn", "fail")]
    quoted = {evidence["line"] for each in alarms for evidence in each["evidence"]}
    if report["verdict"] not in label["verdicts"]:
        yield report["verdict"]
    yield from (f"line {line} is not quoted" for line in label.get("warned_lines", ()) if line not in quoted)
    yield from (each["rule"] for each in alarms if each["rule"] in label.get("not_rules", ()))


def test_each_log_comes_out_as_labelled():
    folder = corpus("whole-logs")
    labels = json.loads((folder / "index.json").read_text())
    assert labels
    assert [(label["file"], miss) for label in labels for miss in misses(folder, label)] == []
