import subprocess

from tests.support.program import ROOT, findings, preflight


def test_an_interrupted_installation_does_not_count(tmp_path):
    half = tmp_path / "demo/llama.cpp-9222/bin/llama-server"
    half.parent.mkdir(parents=True)
    half.touch(0o755)
    result = preflight("demo", "--offline", "--json", cwd=tmp_path, env={"PREFLIGHT_CACHE": tmp_path})
    assert result.code == 3
    assert "not installed yet" in findings(result.run, "download")[0]["message"]


def test_an_interrupted_conversion_does_not_count(tmp_path, demo_kit):
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/llama.cpp-9222").symlink_to(demo_kit.server.parents[1])
    (tmp_path / "demo" / demo_kit.model.with_suffix(".incomplete").name).write_bytes(b"GGUF")
    env = {"PREFLIGHT_CACHE": tmp_path, "HF_HUB_CACHE": tmp_path / "hub"}
    result = preflight("demo", "--offline", "--json", cwd=tmp_path, env=env)
    assert result.code == 3
    assert "not in the cache" in findings(result.run, "download")[0]["message"]


def test_a_bare_make_lists_the_targets():
    listed = subprocess.run(
        ["make", "--no-print-directory"], cwd=ROOT, capture_output=True, text=True, check=True
    ).stdout
    assert {"demo", "preflight", "test", "lint"} <= {line.split()[0] for line in listed.splitlines()}


def test_make_passes_a_recipes_name_as_text(tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("bin/pip", ".installed"):
        (tmp_path / name).touch()
    (tmp_path / "bin/preflight").write_text('#!/bin/sh\nprintf "%s\\n" "$@"')
    (tmp_path / "bin/preflight").chmod(0o755)
    name = 'my "box"; $(shell echo a) `echo b`.yaml'
    argv = ["make", "-s", "preflight", f"VENV={tmp_path}", f"MODEL={name}", "ENGINE=vllm", "ARGS="]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["run", name, "--engine", "vllm"]
