"""Which changes apply to a recipe, and the changed recipe's text."""

import re

import pytest

from preflight.checks.diagnosis.advice import with_advice, without_advice
from preflight.checks.diagnosis.changes import changed, changes_for
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.findings import Status
from preflight.core.names import EngineName
from preflight.knowledge.catalogue import finding, rules
from preflight.knowledge.remedies import EngineRemedies, symptoms
from preflight.pipeline.secrets import redactor_for
from preflight.recipe.changed import changed_recipe
from preflight.recipe.jobs import load_jobs
from preflight.recipe.overrides import Overrides
from tests.support.recipes import made_up_checkpoint

SECRET = "sk-made-up-0123456789abcdef"
HEAD = """\
# the top
model: {id: ./model, format: bf16}  # the model
gpus: {arch: sm_120, count: 2}
engines:
"""
ENTRY = "  - name: vllm\n    version: 0.35.0  # the pin\n"
SHAPES = {
    "list": """\
    args:  # the flags
      # above the format
      - --kv-cache-dtype fp8  # beside the format
      - --seed
      - 1  # beside the seed
    # below the flags
    env:
      MADE_UP_FILE: /tmp/made-up
      NCCL_P2P_LEVEL: SYS  # beside the level
""",
    "flow": '    args: [--kv-cache-dtype, fp8, --seed=1, --made-up, \'{"a": "b # c"}\']  # the flags\n',
    "pasted": "    args: |\n      --kv_cache_dtype fp8  # beside the format\n      --seed 1\n    env:  # last\n",
    "folded": "    args: >-\n      --kv-cache-dtype fp8\n      --seed 1\n\n# the end\n",
    "plain": "    args: --kv-cache-dtype fp8 --seed 1  # the flags\n    command: ./bin/vllm\n    env:\n",
    "secret": f"    args: [--kv-cache-dtype, fp8, --api-key, {SECRET}]\n    env: {{HF_TOKEN: {SECRET}}}  # the token\n",
    "shared": "    args: &flags [--kv-cache-dtype, fp8]  # both\n  - {name: vllm, version: 0.36.0, args: *flags}\n",
}


def job_of(folder, entry):
    made_up_checkpoint(folder / "model")
    (path := folder / "box.yaml").write_text(HEAD + entry)
    return load_jobs([str(path)], Overrides())[0]


def texts(job, *seen):
    return [change.text for change in changes_for(job, None, seen)]


@pytest.mark.parametrize("engine", EngineName)
def test_the_data_names_only_known_rules_and_symptoms(engine):
    groups = symptoms().groups
    assert {name for names in groups.values() for name in names} <= rules().keys()
    for candidate in EngineRemedies.of(engine).candidates:
        assert {*candidate.cures, *candidate.never_for, *candidate.gives_up} <= {*rules(), *groups}


def test_the_finding_decides_what_comes_first_and_what_is_left_out(tmp_path):
    args = "-tp 2 --trust-remote-code --max-model-len 8192 --gpu-memory-utilization 0.7 --made-up 1"
    job = job_of(tmp_path, f"{ENTRY}    args: {args} --api-key {SECRET}\n    env: {{MADE_UP: {SECRET}x}}\n")
    assert texts(job, "nccl-error")[1:3] == ["add --disable-custom-all-reduce", "set NCCL_P2P_DISABLE=1"]
    cache = texts(job, "prefix-cache")
    assert cache.index("remove --made-up 1") < cache.index("add --no-enable-prefix-caching") < 8
    assert "remove --max-model-len 8192" not in texts(job, "out-of-memory")
    crash = texts(job, "illegal-memory-access")
    assert {"remove --made-up 1", "unset MADE_UP", "remove --max-model-len 8192"} <= set(crash)
    assert not re.search("-tp|trust|api-key|sk-|moe-backend|utilization 0.8", " ".join(crash))


@pytest.mark.parametrize(
    ("args", "seen", "first"),
    [
        ("--kv-cache-dtype nvfp4", "broken-output", "remove --kv-cache-dtype nvfp4 and add --kv-cache-dtype fp8"),
        ("--gpu-memory-utilization 0.8", "out-of-memory", "add --gpu-memory-utilization 0.7"),
        ("--max-num-batched-tokens 2048", "out-of-memory", "add --max-num-batched-tokens 1024"),
        ("--max-model-len 262144", "out-of-memory", "add --max-model-len 32768"),
    ],
)
def test_a_known_cure_is_among_the_first_three(tmp_path, args, seen, first):
    assert first in " ".join(texts(job_of(tmp_path, f"{ENTRY}    args: {args}\n"), seen)[:3])


def test_a_number_is_lowered_under_any_name_of_its_flag(tmp_path):
    job = job_of(tmp_path, "  - {name: llamacpp, version: b9222, args: -ub 128}\n")
    assert "remove -ub 128 and add --ubatch-size 64" in texts(job, "out-of-memory")


@pytest.mark.parametrize("engine", ["vllm, version: 0.35.0", "sglang, version: 1.0.1"])
def test_another_kv_format_is_tried_for_a_recipe_that_names_none(tmp_path, engine):
    job = job_of(tmp_path, f"  - {{name: {engine}}}\n")
    checkpoint = Checkpoint(formats=(), moe=True, kv_cache="fp8")
    tried = " ".join(change.text for change in changes_for(job, checkpoint, ["broken-output"]))
    assert "--kv-cache-dtype bfloat16" in tried and "--kv-cache-dtype fp8" in tried
    assert "--moe-backend triton" in tried or "sglang" in engine


@pytest.mark.parametrize(
    ("version", "flag"), [("0.5.20", "--disable-cuda-graph"), ("1.0.1", "--disable-decode-cuda-graph")]
)
def test_each_release_gets_its_own_spelling(tmp_path, version, flag):
    job = job_of(tmp_path, f"  - {{name: sglang, version: {version}}}\n")
    assert [text.split()[1] for text in texts(job, "engine-died") if "cuda-graph" in text] == [flag]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_changed_recipe_keeps_its_comments_and_runs_from_elsewhere(tmp_path, shape):
    job = job_of(tmp_path, ENTRY + SHAPES[shape])
    wanted = ("kv.cache.dtype", "enforce-eager", "P2P_DISABLE")
    changes = [each for each in changes_for(job, None, ["engine-died"]) if re.search("|".join(wanted), each.text)]
    new = changed(job, changes)
    text = changed_recipe(job, new, ["a note"], redactor_for(job), otherwise="as it was run")
    assert all(comment in text for comment in re.findall(r"# [a-z ]+$", job.source.read_text(), re.MULTILINE))
    assert SECRET not in text and "# - a note" in text
    if shape == "shared":  # an edit would change the other engine too
        assert text.endswith("as it was run")
        return
    (path := tmp_path / "model/elsewhere.yaml").write_text(text)
    (saved,) = load_jobs([str(path)], Overrides())
    assert (saved.model_path, saved.engine.command) == (job.model_path, job.engine.command)
    assert "--enforce-eager" in saved.engine.args and "fp8" not in saved.engine.args
    assert saved.engine == new.engine or (shape == "secret" and "${API_KEY}" in saved.engine.args)


@pytest.mark.parametrize(("layer", "other"), [("moe", "linear"), ("linear", "moe")])
def test_the_advice_for_a_fallback_names_only_that_layers_backend(tmp_path, layer, other):
    (path := tmp_path / "made-up.yaml").write_text(HEAD.replace("./model, format: bf16", "a/b, format: nvfp4") + ENTRY)
    (job,) = load_jobs([str(path)], Overrides())
    found = finding("weight-only-fallback", Status.FAIL, "made up", component=layer, fix="Mend it.")
    (advised,) = with_advice([found], job, Checkpoint(formats=("nvfp4",), moe=True))
    assert f"--{layer}-backend" in advised.fix and f"--{other}-backend" not in advised.fix
    assert without_advice([advised]) == [found]


def test_a_start_that_hangs_on_several_gpus_tries_p2p_first(tmp_path):
    assert texts(job_of(tmp_path, ENTRY), "engine-start")[:2] == ["set NCCL_P2P_DISABLE=1", "add --enforce-eager"]


def test_tensorrt_llm_is_given_nothing_that_its_parser_could_refuse():
    """No release of it is installed for the tests of the parsers."""
    for candidate in EngineRemedies.of(EngineName.TRTLLM).candidates:
        assert not candidate.add and all(name.startswith("NCCL_") for name in candidate.env)
