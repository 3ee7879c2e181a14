"""Flags that a model or a workaround needs, and flags against a version that `init` only assumed."""

import json

import pytest

from tests.support import cuda
from tests.support.nvml import card
from tests.support.plans import config_only, outcome, plan
from tests.support.program import corpus, findings, preflight, statuses
from tests.support.recipes import SERVES, made_up_checkpoint, run, script, write_recipe

YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32768}

ACCEPTED, HALF = (0,), (0, "warn flag-missing")
OFF = {"NCCL_P2P_DISABLE": "1"}
SGLANG = {"name": "sglang", "version": "1.0.1"}


def test_a_tool_test_without_a_parser_is_rejected(tmp_path):
    assert outcome(plan(tmp_path, tests={"tools": True})) == (1, "fail flag-missing")
    engine = {"args": "--enable-auto-tool-choice --tool-call-parser hermes"}
    assert outcome(plan(tmp_path, engine=engine, tests={"tools": True})) == ACCEPTED


@pytest.mark.parametrize(
    ("version", "args", "unquantized", "expected"),
    [
        ("0.5.20", "", "*.shared_experts*", ["fail"]),
        ("0.5.20", "--disable-shared-experts-fusion", "*.shared_experts*", []),
        ("0.5.20", "--ep-size 2", "*.shared_experts*", []),
        ("0.5.20", "", "lm_head", []),
        ("0.5.21", "", "*.shared_experts*", []),
    ],
)
def test_sglang_cannot_fuse_a_16_bit_shared_expert(tmp_path, version, args, unquantized, expected):
    quantization = {"quant_method": "modelopt", "quant_algo": "NVFP4", "group_size": 16, "ignore": [unquantized]}
    experts = {"n_routed_experts": 256, "n_shared_experts": 1, "moe_intermediate_size": 256}
    config = {"model_type": "glm_moe_dsa", "quantization_config": quantization, **experts}
    model, engine = config_only(tmp_path / "model", "nvfp4", **config), SGLANG | {"version": version, "args": args}
    result = plan(tmp_path, model=model, gpus={"count": 2}, engine=engine)
    assert (statuses(result.run, "flag-missing"), result.code) == (expected, len(expected))


@pytest.mark.parametrize(
    ("count", "engine", "expected"),
    [
        (2, {"env": OFF}, HALF),
        (2, {"env": {"NCCL_P2P_LEVEL": "LOC"}}, HALF),
        (2, SGLANG | {"env": OFF}, HALF),
        (2, {"env": OFF, "args": "--disable-custom-all-reduce"}, ACCEPTED),
        (2, {}, ACCEPTED),
        (4, {"env": OFF}, ACCEPTED),  # above two PCIe GPUs the engine turns it off by itself
    ],
)
def test_half_of_the_p2p_workaround_warns(tmp_path, count, engine, expected):
    assert outcome(plan(tmp_path, gpus={"count": count}, engine=engine)) == expected


def test_a_run_warns_of_the_half_workaround_and_starts_the_engine(tmp_path, nvml):
    model = {"id": str(made_up_checkpoint(tmp_path / "model")), "format": "bf16"}
    engine = {"name": "vllm", "version": "0.35.0", "command": [script(tmp_path, SERVES)]}
    recipe = write_recipe(tmp_path, model=model, gpus={"arch": "sm_120", "count": 2}, engines=[engine])
    result = run(recipe, env=nvml.machine(card(0), card(1)) | OFF)
    (warning,) = findings(result.run, "flag-missing", "warn")
    assert "--disable-custom-all-reduce" in warning["fix"] and result.run["facts"]["engine"]


def initialised(folder, command, *flags):
    recipe = folder / "drafted.yaml"
    drafted = preflight("init", "--offline", "--arch", "sm_120", "--out", recipe, *flags, stdin=command.encode())
    assert drafted.code == 0, drafted.err
    return recipe


def planned(recipe, *flags):
    return preflight("plan", recipe, "--offline", "--json", *flags, env={"PATH": ""})


def test_an_assumed_version_neither_rejects_nor_clears_a_removed_flag(tmp_path):
    model = config_only(tmp_path / "model")["id"]
    recipe = initialised(tmp_path, f"sglang serve --model-path {model} --cuda-graph-max-bs 8")
    assert outcome(planned(recipe)) == (3, "unknown flag-refused")
    assert outcome(planned(recipe, "--driver", "575.57.08"))[:2] == (3, "unknown driver-too-old")
    assert outcome(planned(recipe, "--engine-version", "1.0.1")) == (1, "fail flag-refused")
    assert outcome(planned(recipe, "--engine-version", "0.5.19")) == (0, "warn flag-deprecated")


def test_an_assumed_version_alone_is_no_obstacle(tmp_path):
    model = config_only(tmp_path / "model")["id"]
    assert outcome(planned(initialised(tmp_path, f"sglang serve --model-path {model}"))) == ACCEPTED


def test_pin_ends_the_assumption(tmp_path):
    model = config_only(tmp_path / "model")["id"]
    cuda.environment(tmp_path / "env")
    recipe = initialised(tmp_path, f"{tmp_path}/env/bin/vllm serve {model} --swap-space 4")
    assert preflight("pin", recipe, "--offline", "--update").code == 0
    assert outcome(planned(recipe)) == (1, "fail flag-refused")


def test_the_corpus_command_for_an_old_sglang(tmp_path):
    command = (corpus("failing") / "old-sglang-command.sh").read_text()
    recipe = initialised(tmp_path, command, "--format", "fp8-block")
    result = planned(recipe, "--model-path", corpus("checkpoints") / "qwen-qwen3-32b-fp8")
    assert outcome(result) == (3, "unknown flag-refused")


@pytest.mark.parametrize(
    ("name", "code", "status", "flag"),
    [
        ("glm52-sglang-fusion", 1, "fail", "--disable-shared-experts-fusion"),
        ("p2p-off-custom-all-reduce-on", 0, "warn", "--disable-custom-all-reduce"),
    ],
)
def test_the_corpus_recipes_that_lack_a_flag(name, code, status, flag):
    result = planned(corpus("failing") / f"{name}.yaml")
    (found,) = findings(result.run, "flag-missing", status)
    assert (result.code, flag in found["fix"]) == (code, True)


@pytest.mark.parametrize(
    "flag",
    [["--rope-scaling", json.dumps(YARN)], ["--hf-overrides", json.dumps({"rope_scaling": YARN})]],
    ids=["old", "new"],
)
@pytest.mark.parametrize(("tokens", "assumed", "code"), [(131072, True, 3), (131072, None, 1), (262144, True, 1)])
def test_an_assumed_version_does_not_reject_a_context_that_yarn_covers(tmp_path, flag, tokens, assumed, code):
    engine = {"version_assumed": assumed, "args": ["--max-model-len", str(tokens), *flag]}
    assert plan(tmp_path, engine=engine).code == code
