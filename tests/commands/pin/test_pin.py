"""`preflight pin` on a stand-in hub and made-up environments. tests/heavy has real images."""

import json
import shutil

import pytest
import yaml

from preflight.commands.pin import recipes
from tests.support.hub import Hub
from tests.support.inprocess import preflight_here
from tests.support.program import findings, statuses
from tests.support.recipes import made_up_checkpoint, made_up_files, write_recipe

ON_THE_HUB = """\
model: {id: org/model, format: bf16}  # shared
gpus: none
engines:
  - {name: llamacpp, version: b9222}
  - {name: llamacpp, version: b9222, model: {id: org/model}}
  - {name: llamacpp, version: b9222, model: {id: ./here}}
"""


def environment(root, *packages):
    """Made up: the records of an environment in which nothing can be run."""
    shutil.rmtree(root, ignore_errors=True)
    for name in packages:
        (root / f"lib/python3.12/site-packages/{name}.dist-info").mkdir(parents=True)
    (root / "bin").mkdir()
    (root / "pyvenv.cfg").write_text("include-system-site-packages = false\n")
    (root / "bin/python").write_text("made up\n")
    (root / "bin/vllm").write_text(f"#!{root}/bin/python\nfrom vllm.entrypoints.cli.main import main\n")
    (root / "bin/vllm").chmod(0o755)


def entry_of(recipe):
    return yaml.safe_load(recipe.read_text())["engines"][0]


@pytest.fixture
def recipe(tmp_path):
    environment(tmp_path / "env", "vllm-0.35.0", "flashinfer_python-0.7.8")
    engine = {"name": "vllm", "version": "0.35.0", "command": ["./env/bin/vllm"]}
    return write_recipe(
        tmp_path, model={"id": str(made_up_checkpoint(tmp_path / "m")), "format": "bf16"}, engines=[engine]
    )


def test_a_branch_becomes_a_commit_which_moves_only_when_asked(tmp_path, monkeypatch):
    path = tmp_path / "box.yaml"
    path.write_text(ON_THE_HUB)
    with Hub("org/model", made_up_files()) as hub:
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", hub.url)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hf"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)

        def pinned():
            return ON_THE_HUB.replace("org/model", f"org/model, revision: {hub.commit}")

        result = preflight_here("pin", path, "--json")
        assert (result.code, path.read_text()) == (0, first := pinned())
        keys = [change["key"] for change in result.json["recipes"][0]["changes"]]
        assert keys == ["model.revision", "engines[1].model.revision"]
        assert not any("/resolve/" in asked for asked, _ in hub.requests)

        hub.files["README.md"] = b"new"
        assert (preflight_here("pin", path, "--update").code, path.read_text()) == (0, first)
        moved = preflight_here("pin", path, "--revision", "main")
        assert (moved.code, path.read_text(), f"+ model.revision: {hub.commit}" in moved.out) == (0, pinned(), True)


def test_packages_are_pinned_fail_on_drift_and_move_on_when_asked(tmp_path, recipe):
    first = preflight_here("pin", recipe)
    assert (first.code, first.out.splitlines()[-1]) == (0, "Pinned. No engine was started.")
    assert entry_of(recipe)["packages"] == {"flashinfer": "0.7.8", "deepgemm": "none"}
    pinned, inode = recipe.read_text(), recipe.stat().st_ino
    assert ("box.yaml: unchanged" in preflight_here("pin", recipe).out, recipe.stat().st_ino) == (True, inode)

    environment(tmp_path / "env", "vllm-0.36.0+cu130", "flashinfer_python-0.8.0", "deep_gemm-2.1")
    again = preflight_here("pin", recipe, "--json")
    assert (again.code, statuses(again.json, "pin"), recipe.read_text()) == (1, ["skipped", "fail", "fail"], pinned)
    ran = preflight_here("run", recipe, "--out", tmp_path / "logs", "--json")
    assert findings(ran.run, "pin")[0]["message"] == "FlashInfer has drifted: it is 0.8.0, but the recipe pins 0.7.8"

    assert preflight_here("pin", recipe, "--update").code == 0
    entry = entry_of(recipe)
    assert (entry["version"], entry["packages"]) == ("0.36.0", {"flashinfer": "0.8.0", "deepgemm": "2.1"})


def test_a_version_that_contradicts_the_environment_is_not_pinned(tmp_path, recipe):
    environment(tmp_path / "env", "vllm-0.34.0")
    result = preflight_here("pin", recipe)
    assert (result.code, "has vLLM 0.34.0, not 0.35.0" in result.out, "packages" in entry_of(recipe)) == (
        3,
        True,
        False,
    )


def test_packages_that_cannot_be_read_warn_unless_they_were_pinned(tmp_path, recipe):
    unpinned = shutil.copy(recipe, tmp_path / "unpinned.yaml")
    preflight_here("pin", recipe)
    (tmp_path / "env/bin/vllm").write_text("#!/bin/sh\n")
    never, before = (preflight_here("pin", path, "--update", "--json") for path in (unpinned, recipe))
    assert (never.code, statuses(never.json, "unpinned")) == (0, ["warn"])
    assert preflight_here("pin", unpinned).out.splitlines()[-1] == "Not everything was pinned."
    assert (before.code, before.json["recipes"][0]["changes"]) == (3, [])


def test_an_image_that_cannot_be_had_is_incomplete(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    engine = {"name": "vllm", "version": "0.35.0", "image": "a/b:1"}
    recipe = write_recipe(tmp_path, model={"id": "./m", "format": "bf16"}, engines=[engine])
    result = preflight_here("pin", recipe)
    assert (result.code, "docker is not installed" in result.out, entry_of(recipe)) == (3, True, engine)


def test_an_image_without_a_digest_is_pinned_by_its_id(tmp_path, monkeypatch):
    """On a made-up client, since Podman gives every image a digest. This one was built here, and is then pushed."""
    first, second, digest = (f"sha256:{digit * 64}" for digit in "123")
    engine = {"name": "llamacpp", "version": "b9222", "image": "own/llama:1"}
    recipe = write_recipe(tmp_path, model={"id": "./m.gguf", "format": "gguf"}, engines=[engine])
    monkeypatch.setenv("PATH", str(tmp_path))

    def pin(image_id, *flags, digests=()):
        (tmp_path / "docker").write_text(f"#!/bin/sh\necho '{json.dumps([{'Id': image_id, 'RepoDigests': digests}])}'")
        (tmp_path / "docker").chmod(0o755)
        return preflight_here("pin", recipe, *flags).code, entry_of(recipe)

    assert pin(first) == (0, engine | {"image_id": first})
    assert pin(second) == (1, engine | {"image_id": first})
    assert pin(second, "--update") == (0, engine | {"image_id": second})
    assert pin(second, digests=[f"own/llama@{digest}"]) == (0, pushed := engine | {"image": f"own/llama:1@{digest}"})
    assert pin(first, "--image", "own/llama:latest") == (3, pushed)
    moved = {"version": "b9300", "image": "own/llama:cuda-b9300", "image_id": first}
    assert pin(first, "--image", moved["image"]) == (0, engine | moved)


def test_a_recipe_inside_the_package_is_pinned_as_a_copy(tmp_path, recipe, monkeypatch):
    recipe.write_text(shipped := recipe.read_text().replace("./env", f"{tmp_path}/env"))
    monkeypatch.setattr(recipes, "PACKAGE", tmp_path)
    monkeypatch.chdir(tmp_path / "m")
    assert preflight_here("pin", recipe, "--json").json["recipes"][0]["path"] == "box.yaml"
    assert (recipe.read_text(), "packages" in entry_of(tmp_path / "m/box.yaml")) == (shipped, True)
    again = preflight_here("pin", recipe)
    assert (again.code, "would replace ./box.yaml" in again.err) == (2, True)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["absent.yaml"], "no such recipe"),
        (["--image", "a/b:1"], "as a local process"),
        (["--revision", "main"], "one model on the hub, and there are 0"),
        (["--revision", " "], "name a branch"),
        (["--engine", "sglang"], "no entry for sglang"),
    ],
)
def test_bad_usage_writes_nothing(recipe, words, reason):
    result = preflight_here("pin", recipe, *words)
    assert (result.code, reason in result.err, "packages" in entry_of(recipe)) == (2, True, False)
