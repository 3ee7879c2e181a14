"""Whatever questions a run took, its saved recipe opens again. Other large files are still refused."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preflight.core.errors import InputError
from preflight.core.report import Facts
from preflight.recipe.jobs import load_jobs
from preflight.recipe.overrides import Overrides
from preflight.recipe.questions import MAX_QUESTIONS
from preflight.report.store.recipe import resolved_recipe
from tests.support.program import preflight
from tests.support.recipes import SMALL_TESTS, run
from tests.support.scripted import Scripted

HEAD = "model: {id: made/up, format: bf16}\ngpus: none\nengines: [{name: vllm, version: 0.35.0}]\ntests:\n"
QUESTION = "  - {prompt: What is the capital of France, expect: Paris}\n"


def load(path, text=None):
    if text is not None:
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_jobs([str(path)], Overrides())[0]


def test_a_run_with_the_most_questions_that_a_file_may_have(tmp_path):
    lines = (json.dumps({"prompt": f"{n}. The capital of Japan?", "expect": "Tokyo"}) for n in range(MAX_QUESTIONS))
    (tmp_path / "more.jsonl").write_text("\n".join(lines))
    with Scripted() as server:
        recipe = server.recipe(tmp_path, tests=SMALL_TESTS | {"answers_file": "more.jsonl", "pass_mark": 0.0001})
        assert run(recipe, "--url", server.url, "--quick").code == 0
    (saved,) = (tmp_path / "logs").rglob("recipe.yaml")
    assert load(saved).tests == load(recipe).tests
    assert preflight("plan", saved).code == preflight("plan", recipe).code != 2


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0") | st.sampled_from(" \n\x85\u2028'#")))
def test_any_text_comes_back_from_a_large_saved_recipe(tmp_path_factory, text):
    folder = tmp_path_factory.getbasetemp()
    (folder / "any.jsonl").write_text(json.dumps({"prompt": f"a{text}z", "expect": "null"}))
    job = load(folder / "any.yaml", HEAD + "  answers_file: any.jsonl\n")
    saved = resolved_recipe(job, Facts(), str) + "#" * 70_000
    assert load(folder / "saved.yaml", saved).tests == job.tests


def test_a_large_recipe_in_utf_16(tmp_path):
    text = HEAD + "  answers:\n" + QUESTION * 4000
    assert len(load(tmp_path / "box.yaml", text.encode("utf-16")).tests.answers) == 4000


BOMB = "  - &a0 [x, x]\n" + "".join(f"  - &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        (QUESTION * 20_001, "20,000 questions"),
        (QUESTION + "description: " + "x" * 300_000, "the limit is 256.0 KiB"),
        (QUESTION + "  tools: true\n" + "#" * 300_000, "the limit is 256.0 KiB"),
        ("  - [" + "x," * 5_000_000 + "]", "too large"),
        (BOMB, "once its aliases are expanded"),
        ("  - " + "[" * 500_000, "nested more than 32 deep|maximum nesting depth"),
        (QUESTION * 5000 + "  - {prompt: x, expcet: y}", ":5006: unknown key 'expcet'"),
        (QUESTION * 5000 + "  - {prompt: x}}", ":5006: broken YAML"),
        (QUESTION * 5000 + "  - \x01", ":5006: not plain text"),
        (QUESTION * 10_001 + "  answers_file: more.csv", "together with the recipe's own"),
    ],
    ids=range(10),
)
def test_the_limits_and_the_messages_hold_in_a_large_recipe(tmp_path, rest, words):
    (tmp_path / "more.csv").write_text("prompt,expect\n" + "x,y\n" * MAX_QUESTIONS)
    with pytest.raises(InputError, match=words):
        load(tmp_path / "box.yaml", HEAD + "  answers:\n" + rest)
