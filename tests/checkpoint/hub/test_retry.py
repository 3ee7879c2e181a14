"""Downloads from a made-up hub that fails now and then."""

import subprocess
import sys
import time

import pytest

from preflight.checkpoint.files import transformers_files
from tests.support.fetching import fetch, hub, recipe, snapshot  # noqa: F401
from tests.support.program import preflight
from tests.support.recipes import made_up_files

# ruff: noqa: F811
WEIGHTS = "model.safetensors"
IMPATIENT = "from preflight.checkpoint.hub import retry; retry.RETRY_TIMEOUT_S = 1; import preflight.cli as c; c.main()"


def ranges(hub, name=WEIGHTS):
    return [asked for path, asked in hub.requests if name in path]


def fetch_impatiently(recipe, hub):
    """The real program, but it gives up after a second without progress."""
    env = {name: str(value) for name, value in hub.env(recipe.parent / "hf").items() if value}
    return subprocess.run([sys.executable, "-c", IMPATIENT, "fetch", recipe], env=env, capture_output=True, timeout=60)


@pytest.mark.parametrize("fault", [503, 408, "reset", "half", "half-without-length"])
def test_a_transient_fault_of_each_request_is_outlasted(tmp_path, hub, recipe, fault):
    hub.faults = {part: [fault] for part in ("/revision/", "/tree/", "config.json", WEIGHTS)}
    assert (fetch(recipe, hub).code, any(hub.faults.values())) == (0, False)
    assert {path.name: path.read_bytes() for path in snapshot(tmp_path, hub).iterdir()} == made_up_files()


def test_a_download_resumes_after_each_fault(hub, recipe):
    hub.faults = {WEIGHTS: ["half", "silence", 502]}
    assert fetch(recipe, hub, HF_HUB_DOWNLOAD_TIMEOUT=1).code == 0
    assert ranges(hub) == [None, *[f"bytes={len(hub.files[WEIGHTS]) // 2}-"] * 3]


def test_the_wait_that_the_hub_asks_for_is_kept(hub, recipe):
    hub.faults, began = {WEIGHTS: [429, 429]}, time.monotonic()
    assert (fetch(recipe, hub).code, time.monotonic() - began > 2) == (0, True)


def test_faults_in_reading_a_header_are_outlasted(tmp_path, hub):
    hub.files |= made_up_files(torch_dtype=None)  # so only the header tells the format
    healthy = preflight("checkpoint", hub.repo, "--json", env=hub.env(tmp_path / "hf"))
    hub.faults = {WEIGHTS: [500, "half-without-length"]}
    again = preflight("checkpoint", hub.repo, "--json", env=hub.env(tmp_path / "hf"))
    assert (again.json["findings"], hub.faults[WEIGHTS]) == (healthy.json["findings"], [])


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_is_not_repeated(hub, recipe, status):
    hub.faults = {WEIGHTS: [status]}
    assert (fetch(recipe, hub).code, len(ranges(hub))) == (3, 1)


def test_progress_restarts_the_retry_time_out(hub, recipe):
    hub.faults = {WEIGHTS: ["half"] * 5}
    assert (fetch_impatiently(recipe, hub).returncode, len(ranges(hub))) == (0, 6)


def test_the_same_bytes_again_are_no_progress(tmp_path, hub, recipe):
    hub.ignores_ranges, hub.faults = True, {WEIGHTS: ["half"] * 50}
    assert (fetch_impatiently(recipe, hub).returncode, len(ranges(hub)) < 5) == (3, True)
    hub.faults = {}
    assert fetch(recipe, hub).code == 0
    assert (snapshot(tmp_path, hub) / WEIGHTS).read_bytes() == hub.files[WEIGHTS]


def test_a_lasting_outage_ends_the_download_without_a_try_for_every_file(hub, recipe):
    hub.files |= {f"extra-{number}.json": b"%d" % number for number in range(40)}
    hub.faults = {"/resolve/": [503] * 500}
    done = fetch_impatiently(recipe, hub)
    assert (done.returncode, b"HTTP 503" in done.stdout, len(ranges(hub, "/resolve/")) < 40) == (3, True, True)


def test_of_two_layouts_only_the_one_that_no_engine_loads_is_left_out():
    kept = ["consolidated.safetensors", "model-00001-of-00001.safetensors", "params.json", "projector.pth"]
    assert transformers_files([*kept, "consolidated.00.pth"]) == kept
    assert transformers_files(["consolidated.00.pth"]) == ["consolidated.00.pth"]
