"""`preflight fetch` from a made-up hub."""

import pytest

from tests.support.hub import Hub
from tests.support.program import preflight
from tests.support.recipes import made_up_files, script, write_recipe


@pytest.fixture
def hub():
    with Hub("org/model", made_up_files() | {"README.md": b"#", "original/consolidated.pth": b"copy"}) as hub:
        yield hub


@pytest.fixture
def recipe(tmp_path):
    engine = {"name": "vllm", "version": "0.35.0", "command": [script(tmp_path, "import sys; print(sys.argv[2])")]}
    return write_recipe(tmp_path, model={"id": "org/model", "format": "bf16"}, engines=[engine])


def snapshot(tmp_path, hub):
    return tmp_path / "hf/hub/models--org--model/snapshots" / hub.commit


def fetch(recipe, hub, *flags, **env):
    return preflight("fetch", recipe, "--json", *flags, env=hub.env(recipe.parent / "hf") | env)
