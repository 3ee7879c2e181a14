"""An engine's keys stay off its command line. Every key here is made up."""

import json
import urllib.error
import urllib.request
from pathlib import Path

import psutil
import pytest
import yaml

from preflight import api
from tests.support.processes import background_run, wait_for
from tests.support.program import findings
from tests.support.recipes import (
    everything_written,
    llama_engine,
    llama_recipe,
    made_up_checkpoint,
    run,
    script,
    write_recipe,
)

KEY = "made-up-key-0123456789"
NOTES_ITS_CONFIG = """
import json, os, sys, time
config = sys.argv[sys.argv.index("--config") + 1]
seen = [sys.argv, open(config).read(), oct(os.stat(os.path.dirname(config)).st_mode)]
open("draft", "w").write(json.dumps(seen))
os.rename("draft", "seen.json")
time.sleep(int(os.environ.get("SECONDS_TO_LIVE", 0)))
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr("tempfile.tempdir", None)
    return tmp_path / "tmp"


def recipe_for(folder, name, args):
    engine = {"name": name, "version": "1.0.1", "command": [script(folder, NOTES_ITS_CONFIG)], "args": args}
    model = {"id": str(made_up_checkpoint(folder / "made-up")), "format": "bf16"}
    return write_recipe(folder, model=model, engines=[engine])


def status_with(url, key):
    request = urllib.request.Request(f"{url}/props", headers={"Authorization": f"Bearer {key}"})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as answer:
            return answer.status
    except urllib.error.HTTPError as refusal:
        return refusal.code


def test_llamacpp_wants_the_keys_that_no_command_line_shows(tmp_path, demo_kit, temporary):
    recipe = llama_recipe(tmp_path, demo_kit, llama_engine(demo_kit, "--api-key", f"{KEY},{KEY}-2"))
    with api.serve(recipe, out=tmp_path / "logs") as engine:
        lines = [" ".join(child.cmdline()) for child in psutil.Process().children(recursive=True)]
        assert any("--api-key-file" in line for line in lines) and not any(KEY in line for line in lines)
        assert [status_with(engine.url, key) for key in (KEY, f"{KEY}-2", "wrong")] == [200, 200, 401]
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "args", "config"),
    [
        ("sglang", "--api-key ${MY_KEY} --admin-api-key=made-up-2", {"api-key": KEY, "admin-api-key": "made-up-2"}),
        ("sglang", "--api-key old --config own.yaml --api-key ${MY_KEY}", {"page-size": 16, "api-key": KEY}),
        ("vllm", "--api_key ${MY_KEY} made-up-2 --enforce-eager", {"api-key": [KEY, "made-up-2"]}),
    ],
)
def test_the_keys_are_in_a_private_config_file_that_is_then_removed(tmp_path, temporary, name, args, config):
    (tmp_path / "own.yaml").write_text("page-size: 16\n")
    result = run(recipe_for(tmp_path, name, args), cwd=tmp_path, env={"MY_KEY": KEY})
    argv, content, mode = json.loads((tmp_path / "seen.json").read_text())
    assert (yaml.safe_load(content), argv.count("--config"), mode) == (config, 1, "0o40700")
    for text in (" ".join(argv), everything_written(result, tmp_path)):
        assert KEY not in text and "made-up-2" not in text
    assert list(temporary.iterdir()) == []


def test_a_config_file_that_cannot_be_read_is_named(tmp_path, temporary):
    result = run(recipe_for(tmp_path, "sglang", f"--config gone.yaml --api-key {KEY}"), cwd=tmp_path)
    assert result.code == 3
    assert "gone.yaml: No such file" in findings(result.run, "engine-start")[0]["message"]


def test_a_killed_harness_leaves_no_key_file(tmp_path, temporary, monkeypatch):
    monkeypatch.setenv("SECONDS_TO_LIVE", "60")
    with background_run(recipe_for(tmp_path, "sglang", f"--api-key {KEY}"), cwd=tmp_path) as harness:
        wait_for((tmp_path / "seen.json").exists)
        assert [path.name for path in Path(temporary).glob("*/*")] == ["keys.yaml"]
        harness.kill()
        harness.communicate()
        wait_for(lambda: not list(temporary.iterdir()))
