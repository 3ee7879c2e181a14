"""`preflight diagnose` on real llama.cpp, with faults that its own flags cause."""

from pathlib import Path

import pytest

from tests.support.faulty_engine import diagnose
from tests.support.recipes import llama_engine, llama_recipe, run

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize(
    ("flags", "changes", "outcome"),
    [
        ("--rope-freq-base 1", ["remove --rope-freq-base 1"], "likely"),  # it starts, and talks nonsense
        # It does not start: a quantized V cache needs flash attention. A refusal cannot be luck.
        ("--flash-attn off --cache-type-v q8_0", ["remove --cache-type-v q8_0", "remove --flash-attn off"], "cured"),
    ],
)
def test_the_guilty_flag_is_found(tmp_path, demo_kit, flags, changes, outcome):
    engine = llama_engine(demo_kit, "--batch-size", "256", "--seed", "1", *flags.split(), "--no-warmup")
    result = diagnose(llama_recipe(tmp_path, demo_kit, engine))
    remedy = result.run["facts"]["remedy"]
    assert (result.code, remedy["outcome"]) == (1, outcome), remedy
    assert len(remedy["changes"]) == 1 and remedy["changes"][0] in changes
    assert remedy["starts"] <= 6
    assert run(Path(remedy["recipe"])).code == 0
