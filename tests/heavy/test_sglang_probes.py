"""The tests that depend on an engine's own words and limits, on the makers' SGLang."""

import json
import shutil

import pytest

from preflight.checkpoint.hub import snapshots, transfer
from preflight.commands.demo.kit import MODEL, MODEL_COMMIT
from tests.support.probing import troubles
from tests.support.program import statuses
from tests.support.recipes import SMALL_TESTS, write_recipe
from tests.support.sglang import cpu_engine, run_without_network

pytestmark = pytest.mark.heavy


def test_a_model_without_a_chat_template_is_accepted_on_a_context_that_its_load_nearly_fills(tmp_path):
    snapshot = snapshots.resolve(MODEL, MODEL_COMMIT)
    transfer.download(snapshot, ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"])
    model = shutil.copytree(snapshot.folder, tmp_path / "base")
    tokenizer = json.loads((model / "tokenizer_config.json").read_text())
    del tokenizer["chat_template"]
    (model / "tokenizer_config.json").write_text(json.dumps(tokenizer))
    load = {"concurrency": [2], "requests": 2, "input_tokens": 360, "output_tokens": 16}
    recipe = write_recipe(
        tmp_path,
        model={"id": str(model), "format": "bf16"},
        engines=[cpu_engine(tmp_path, "--context-length 384")],
        tests=SMALL_TESTS | {"load": load, "max_answer_tokens": 32, "request_timeout_s": 300},
    )
    result = run_without_network(recipe)
    shutil.rmtree(model)
    assert (result.code, troubles(result.run)) == (0, {}), result.out
    assert statuses(result.run, "answers-under-load") == ["pass"]
    assert result.run["facts"]["load"][0]["workload"]["api"] == "completions"
