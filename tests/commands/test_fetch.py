"""Downloads, from a made-up hub."""

# ruff: noqa: F811 (fixtures are imported)

import signal
import subprocess

import pytest

from preflight.checkpoint.files import gguf_parts, transformers_files
from preflight.core.errors import InputError
from tests.support.fetching import fetch, hub, recipe, snapshot  # noqa: F401
from tests.support.processes import background, wait_for
from tests.support.program import PREFLIGHT, findings, preflight, statuses
from tests.support.recipes import everything_written, made_up_files, run

MIB = 2**20


def downloads(hub):
    return [request for request in hub.requests if "/resolve/" in request[0]]


def test_a_fetch_fills_the_hub_cache_once(tmp_path, hub, recipe):
    result = fetch(recipe, hub)
    assert (result.code, result.run["facts"]["model"]["commit"]) == (0, hub.commit)
    assert {path.name: path.read_bytes() for path in snapshot(tmp_path, hub).iterdir()} == made_up_files()
    assert fetch(recipe, hub).code == 0
    assert len(downloads(hub)) == 2

    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache("org/model", "model.safetensors", cache_dir=tmp_path / "hf/hub")
    assert cached == str(snapshot(tmp_path, hub) / "model.safetensors")


def test_a_run_resolves_the_revision_once_and_gives_the_engine_that_commit(tmp_path, hub, recipe):
    result = run(recipe, env=hub.env(tmp_path / "hf"))
    assert findings(result.run, "engine-start")[0]["evidence"][0]["text"] == str(snapshot(tmp_path, hub))
    assert sum("/revision/" in path for path, _ in hub.requests) == 1
    assert f"revision: {hub.commit}" in next(tmp_path.rglob("recipe.yaml")).read_text()


def test_offline_touches_no_network(tmp_path, hub, recipe):
    assert fetch(recipe, hub, "--offline").code == 3
    assert hub.requests == []
    fetch(recipe, hub)
    hub.requests.clear()
    assert statuses(run(recipe, "--offline", env=hub.env(tmp_path / "hf")).run, "download") == ["pass"]
    assert hub.requests == []


def test_a_plan_downloads_no_weights_and_leaves_the_offline_revision_alone(tmp_path, hub, recipe):
    fetch(recipe, hub)
    fetched = hub.commit
    hub.files |= made_up_files(4096)
    hub.requests.clear()
    assert preflight("plan", recipe, env=hub.env(tmp_path / "hf")).code == 0
    assert not (snapshot(tmp_path, hub) / "model.safetensors").exists()
    assert fetch(recipe, hub, "--offline").run["facts"]["model"]["commit"] == fetched


def test_the_wrong_format_is_found_before_the_weights_are_downloaded(tmp_path, hub, recipe):
    recipe.write_text(recipe.read_text().replace("bf16", "nvfp4"))
    assert statuses(run(recipe, env=hub.env(tmp_path / "hf")).run, "checkpoint-format") == ["fail"]
    assert not (snapshot(tmp_path, hub) / "model.safetensors").exists()


def test_an_interrupted_download_is_not_taken_for_whole_and_resumes(tmp_path, hub, recipe, monkeypatch):
    hub.files |= made_up_files(24 * MIB)
    hub.stall_after = 12 * MIB
    for name, value in hub.env(tmp_path / "hf").items():
        monkeypatch.setenv(name, str(value)) if value else monkeypatch.delenv(name, raising=False)
    with background(*PREFLIGHT, "fetch", recipe, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_for((snapshot(tmp_path, hub) / "config.json").exists)
        wait_for(lambda: any(path.stat().st_size > MIB for path in tmp_path.rglob("*.incomplete")))
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert fetch(recipe, hub, "--offline").code == 3
    recipe.write_text(recipe.read_text().replace("bf16", f"bf16\n  revision: '{hub.commit}'"))
    assert "lacks model.safetensors" in findings(fetch(recipe, hub, "--offline").run, "download")[0]["message"]
    assert fetch(recipe, hub).code == 0
    assert int(downloads(hub)[-1][1].removeprefix("bytes=").rstrip("-")) > MIB
    assert (snapshot(tmp_path, hub) / "model.safetensors").read_bytes() == hub.files["model.safetensors"]


def test_a_cached_file_that_was_cut_short_is_fetched_again(tmp_path, hub, recipe):
    fetch(recipe, hub)
    (snapshot(tmp_path, hub) / "model.safetensors").write_bytes(b"cut")
    assert fetch(recipe, hub, "--offline").code == 3
    assert fetch(recipe, hub).code == 0
    assert (snapshot(tmp_path, hub) / "model.safetensors").read_bytes() == hub.files["model.safetensors"]


def test_a_damaged_download_is_thrown_away(tmp_path, hub, recipe):
    hub.corrupt = True
    assert "arrived damaged" in findings(fetch(recipe, hub).run, "download")[0]["message"]
    assert not (snapshot(tmp_path, hub) / "model.safetensors").exists()


def test_a_gated_model_names_its_page_and_the_token(tmp_path, hub, recipe):
    hub.gated_token = "made-up-hub-token"
    result = fetch(recipe, hub)
    (found,) = findings(result.run, "download")
    assert (result.code, found["status"]) == (3, "unknown")
    assert f"{hub.url}/org/model" in found["fix"]
    assert "HF_TOKEN" in found["fix"]
    result = run(recipe, env=hub.env(tmp_path / "hf") | {"HF_TOKEN": hub.gated_token})
    assert statuses(result.run, "download") == ["pass"]
    assert hub.gated_token not in everything_written(result, tmp_path)


def test_too_little_disk_is_known_before_the_first_byte(hub, recipe):
    hub.claimed_sizes["model.safetensors"] = 2**60
    result = fetch(recipe, hub)
    assert (result.code, statuses(result.run, "disk-space"), downloads(hub)) == (3, ["unknown"], [])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("org/model", "org/other", "nor a model that the hub shows"),
        ("bf16", "bf16\n  revision: v9", "no such revision"),
    ],
)
def test_a_wrong_id_or_revision(hub, recipe, old, new, message):
    recipe.write_text(recipe.read_text().replace(old, new))
    assert message in findings(fetch(recipe, hub).run, "download", "unknown")[0]["message"]


def test_downloads_go_through_the_proxy_and_the_cache_answers_without_one(hub, recipe):
    closed = {"HF_ENDPOINT": "http://127.0.0.1:9", "no_proxy": None, "NO_PROXY": None}
    assert fetch(recipe, hub, **closed, http_proxy=hub.url).code == 0
    assert statuses(fetch(recipe, hub, **closed).run, "download") == ["info", "pass"]


def test_choosing_a_gguf_file():
    names = ["m-Q4_K_M.gguf", "mmproj-F16.gguf", "Q8/m-Q8-00002-of-00002.gguf", "Q8/m-Q8-00001-of-00002.gguf"]
    assert gguf_parts(names, "*q4_k_m*") == ["m-Q4_K_M.gguf"]
    assert gguf_parts(names, "m-Q8-00001-of-00002.gguf") == gguf_parts(names, "Q8/*") == sorted(names[2:])
    with pytest.raises(InputError, match=r"several GGUF models; set `file` to one of: Q8/m-Q8\.gguf, m-Q4_K_M\.gguf"):
        gguf_parts(names, None)


def test_pickled_weights_are_downloaded_only_where_there_are_no_others():
    assert transformers_files(["pytorch_model.bin", "config.json"]) == ["pytorch_model.bin", "config.json"]
    assert transformers_files(["pytorch_model.bin", "model.safetensors", "onnx/model.onnx"]) == ["model.safetensors"]
