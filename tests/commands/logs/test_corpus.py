"""`preflight logs` on outside samples, with no options."""

import json

import pytest

from tests.support.inprocess import preflight_here
from tests.support.program import corpus, findings

COMPONENTS = {
    "attention_backend": "attention",
    "linear_kernel": "linear",
    "moe_backend": "moe",
    "kv_cache_dtype": "kv_cache",
    "quantization": "quantization",
}


def judge(paths):
    logs = preflight_here("logs", *paths, "--json").json["facts"]["logs"]
    return dict(zip(paths, logs, strict=True))


def alarms(log):
    return sorted({found["rule"] for found in findings(log) if found["status"] in ("warn", "fail")})


@pytest.fixture(scope="module")
def cases():
    folder = corpus("logs")
    labels = json.loads((folder / "index.json").read_text())
    assert labels
    return list(zip(labels, judge([folder / label["file"] for label in labels]).values(), strict=True))


def test_the_problems_are_the_labelled_ones(cases):
    assert {label["file"]: alarms(log) for label, log in cases} == {
        label["file"]: sorted(label["problems"]) for label, _ in cases
    }


def test_the_labelled_selections_are_found(cases):
    missing = [
        (label["file"], key, name)
        for label, log in cases
        for key, name in label["selections"].items()
        if not any((each["component"], each["name"]) == (COMPONENTS[key], name) for each in log["selections"])
    ]
    assert missing == []


def test_every_logged_kernel_is_in_the_catalogue(cases):
    assert [each for _, log in cases for each in log["selections"] if each["kernel"] == "unknown"] == []


def test_a_whole_healthy_start_is_accepted(cases):
    verdicts = {log["verdict"] for label, log in cases if label["complete"] and not label["problems"]}
    assert verdicts == {"accepted"}


def test_healthy_runs_on_the_cpu_raise_nothing():
    # The one that asks for GPU layers without a GPU is not healthy.
    paths = [path for path in sorted(corpus("cpu-runs").glob("*-ok-*.log")) if "nogpu" not in path.name]
    assert len(paths) > 1
    assert {path.name: (alarms(log), log["verdict"]) for path, log in judge(paths).items()} == {
        path.name: ([], "accepted") for path in paths
    }
