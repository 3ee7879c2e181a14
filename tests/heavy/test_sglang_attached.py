"""`run --url --log` on a real SGLang that is already up."""

import sys

import pytest

from preflight.commands.demo.kit import MODEL, MODEL_COMMIT
from tests.support.program import findings, preflight, statuses
from tests.support.recipes import FEW_TOKENS, write_recipe
from tests.support.sglang import cpu_engine, without_network

pytestmark = pytest.mark.heavy
ATTACH = """
import json
from preflight import api
with api.serve("box.yaml", offline=True) as engine:
    runs = [api.run(recipe, url=engine.url, log=engine.log, offline=True) for recipe in ("box.yaml", "other/box.yaml")]
print(json.dumps([each.runs[0].as_json() for each in runs]))
"""


def test_its_log_is_tied_to_it_and_its_settings_are_held_against_the_recipe(tmp_path):
    engine = cpu_engine(tmp_path, "--max-running-requests 4")
    other = engine | {"args": f"{engine['args']} --context-length 4096 --kv-cache-dtype fp8_e4m3"}
    keys = {
        "model": {"id": MODEL, "revision": MODEL_COMMIT, "format": "bf16"},
        "tests": FEW_TOKENS | {"request_timeout_s": 300},
    }
    (tmp_path / "other").mkdir()
    write_recipe(tmp_path / "other", engines=[other], **keys)
    assert preflight("fetch", write_recipe(tmp_path, engines=[engine], **keys), timeout=600).code == 0
    result = without_network([sys.executable, "-c", ATTACH], tmp_path)
    assert result.code == 0, result.err
    same, different = result.json
    assert (same["verdict"], statuses(same, "log-origin"), statuses(same, "effective-settings")) == (
        "accepted",
        ["pass"],
        ["pass"],
    )
    assert {found["component"] for found in findings(different, "effective-settings", "fail")} == {
        "context",
        "kv_cache",
    }
