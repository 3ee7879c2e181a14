import re
import shutil

import pytest

from preflight.core.config.recipe import Recipe
from preflight.knowledge.catalogue import rules
from preflight.recipe.shipped import shipped_files
from tools import write_docs


@pytest.fixture(scope="module")
def docs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    shutil.copy(write_docs.DOCS / "new-recipes.md", folder)
    assert write_docs.main([], folder) == 0
    return folder


def test_every_rule_key_and_recipe_has_a_row(docs):
    def first_cells(name):
        return set(re.findall(r"^\| \[?`([^`]+)`", (docs / name).read_text(), re.MULTILINE))

    schema = Recipe.model_json_schema()
    assert first_cells("rules.md") == set(rules())
    assert first_cells("recipe-keys.md") == {k for s in (schema, *schema["$defs"].values()) for k in s["properties"]}
    assert first_cells("new-recipes.md") >= {path.stem for path in shipped_files()}


def test_the_matrix_page_has_each_cell_under_its_gpu(docs):
    heading, _, *rows = (
        (docs / "support-matrix.md").read_text().split("## TensorRT-LLM")[1].split("\n\n")[1].split("\n")
    )
    row = next(row for row in rows if row.startswith("| `fp8-block`"))
    cells = dict(zip(heading.split(" | "), row.split(" | "), strict=True))
    assert (cells["sm_120"], cells["sm_90"], cells["sm_121"]) == ("undocumented", "native", "?")


def test_a_stale_page_fails_the_check_and_stays_as_it_is(docs, tmp_path, capsys):
    shutil.copytree(docs, tmp_path, dirs_exist_ok=True)
    assert write_docs.main(["--check"], tmp_path) == 0
    (tmp_path / "rules.md").write_text("old")
    assert write_docs.main(["--check"], tmp_path) == 1
    assert capsys.readouterr().err == "docs/rules.md is stale; run `python tools/write_docs.py`\n"
    assert (tmp_path / "rules.md").read_text() == "old"


def test_text_stays_in_its_cell():
    assert write_docs.escaped("a | b <c>\n`x|<y>` *") == r"a \| b \<c> `x\|<y>` \*"
