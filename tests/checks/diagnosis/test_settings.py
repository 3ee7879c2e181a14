"""Flags and variables that a recipe gives in `command` or `runtime_args`."""

import pytest

from preflight.checks.diagnosis.changes import changed, changes_for
from preflight.checks.diagnosis.settings import passed_over
from preflight.pipeline.secrets import redactor_for
from preflight.recipe.changed import changed_recipe
from preflight.recipe.jobs import load_jobs
from preflight.recipe.overrides import Overrides

HEAD = "model: {id: made/up, format: bf16}\ngpus: {arch: sm_120, count: 2}\nengines:\n"
ENTRY = "  - name: vllm\n    version: 0.35.0\n    image: made/up:1\n"
MODULE = "python3 -m vllm.entrypoints.cli.main serve"


def jobs_of(folder, text):
    (path := folder / "box.yaml").write_text(text)
    return load_jobs([str(path)], Overrides())


def remedy_for(job, text):
    (change,) = (each for each in changes_for(job, None, ["engine-died"]) if each.text == text)
    return changed_recipe(job, changed(job, [change]), [], redactor_for(job), otherwise="as it was run")


@pytest.mark.parametrize(
    ("key", "before", "text", "after"),
    [
        ("runtime_args", "--ipc host -e BAD=1 -e GOOD=1", "unset BAD", "--ipc host -e GOOD=1"),
        ("runtime_args", "--env=BAD=1 --ipc host", "unset BAD", "--ipc host"),
        ("runtime_args", "-eBAD=1 --env BAD", "unset BAD", ""),
        ("runtime_args", "-e NCCL_P2P_DISABLE=0", "set NCCL_P2P_DISABLE=1", ""),  # or it would override `env`
        ("command", "numactl -m 0 env GOOD=1 BAD=1 vllm", "unset BAD", "numactl -m 0 env GOOD=1 vllm"),
        ("command", f"{MODULE} --seed 1 --block-size 32", "remove --seed 1", f"{MODULE} --block-size 32"),
        ("command", "/run.sh -x --kv-cache-dtype fp8 --seed 1", "remove --seed 1", "/run.sh -x --kv-cache-dtype fp8"),
    ],
)
def test_they_are_searched_and_left_out_of_the_changed_recipe(tmp_path, key, before, text, after):
    (job,) = jobs_of(tmp_path, f"{HEAD}{ENTRY}    {key}: {before}\n")
    (saved,) = jobs_of(tmp_path, remedy_for(job, text))
    assert getattr(saved.engine, key) == after.split()


def test_a_comment_stays_with_its_variable(tmp_path):
    lines = ("-e GOOD=1  # good", "-e BAD=1  # bad", "--ipc host  # shared")
    (job,) = jobs_of(tmp_path, f"{HEAD}{ENTRY}    runtime_args:\n" + "".join(f"      - {line}\n" for line in lines))
    text = remedy_for(job, "unset BAD")
    for part in ('"GOOD=1",  # good', "# bad (of a setting that was removed)", '"host",  # shared'):
        assert part in text


@pytest.mark.parametrize(
    "keys", [("runtime_args: -e BAD=0", "runtime_args: -e BAD=1"), ("", "command: env BAD=1 vllm")]
)
def test_of_two_entries_with_the_same_args_the_rejected_one_is_changed(tmp_path, keys):
    first, second = jobs_of(tmp_path, HEAD + "".join(f"{ENTRY}    {each}\n" for each in keys))
    saved = jobs_of(tmp_path, remedy_for(second, "add --enforce-eager"))
    assert [job.engine.args for job in saved] == [first.engine.args, ["--enforce-eager"]]


def test_what_cannot_be_searched_is_listed(tmp_path):
    keys = "    command: ./serve.sh --fast\n    runtime_args: --env-file a.env -e GOOD=1\n"
    (job,) = jobs_of(tmp_path, HEAD + ENTRY + keys)
    assert not [each for each in changes_for(job, None, ["engine-died"]) if "--fast" in each.text]
    assert list(dict(passed_over(job.engine, ["VLLM_MADE_UP"]))) == ["--fast", "--env-file", "VLLM_MADE_UP"]
