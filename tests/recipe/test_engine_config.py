"""An engine's own config file counts as its flags. The models and files are made up."""

import pytest
import yaml

from preflight.core.errors import InputError
from preflight.core.report import Facts
from preflight.core.util.args import value_of
from preflight.engines import ENGINES
from preflight.knowledge.flags import Arguments
from preflight.pipeline.secrets import api_key_of
from preflight.recipe.jobs import load_jobs
from preflight.recipe.overrides import Overrides
from preflight.report.store.recipe import resolved_recipe
from tests.support.checkpoints import LLAMA, modelopt, quantized, write
from tests.support.inprocess import preflight_here

EXPERTS = LLAMA | {"model_type": "qwen3_moe", "num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 256}


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "m", EXPERTS | {"quantization_config": quantized(modelopt("NVFP4"))["quantization_config"]})

    def make(settings, args="--config own.yaml", count=1, **entry):
        (tmp_path / "own.yaml").write_text(settings)
        engine = {"name": "vllm", "version": "0.35.0", "args": args} | entry
        keys = {"model": {"id": "./m", "format": "nvfp4"}, "gpus": {"arch": "sm_120", "count": count}}
        (tmp_path / "r.yaml").write_text(yaml.safe_dump(keys | {"engines": [engine]}))
        return str(tmp_path / "r.yaml")

    return make


def job_of(path):
    return load_jobs([path], Overrides())[0]


def plan(path):
    return preflight_here("plan", path, "--offline", "--json").run


def said(run, status):
    return " ".join(f["message"] for f in run["findings"] if (f["rule"], f["status"]) == ("config-file", status))


def test_plan_judges_the_file_like_the_same_flags(recipe):
    def judged(run):
        return [(f["rule"], f["status"], f["message"]) for f in run["findings"] if f["rule"] != "config-file"]

    plain = plan(recipe("", "-tp 2 --max-model-len 4096", count=2))
    typed = plan(recipe("", "-tp 2 --moe-backend marlin --max-model-len 4096", count=2))
    filed = plan(
        recipe("tensor_parallel_size: 2\nmoe-backend: marlin\nmax-model-len: 4096\nport: 1\nmodel: a/b", count=2)
    )
    assert judged(filed) == judged(typed) != judged(plain)
    assert filed["facts"]["launch"]["command"][3:-4] == ["--served-model-name", "m", "--config", "own.yaml"]


@pytest.mark.parametrize(
    ("name", "version", "flag", "winner", "complete"),
    [
        ("vllm", "0.35.0", "--max-model-len", "2", True),
        ("sglang", "1.0.1", "--context-length", "2", True),
        ("trtllm", "1.2.1", "--max_seq_len", "1", True),
        ("trtllm", "1.3.0", "--max_seq_len", "2", True),
        ("trtllm", "1.3.0rc9", "--max_seq_len", "2", False),
    ],
)
def test_the_engines_own_order_decides_between_file_and_flag(recipe, name, version, flag, winner, complete):
    job = job_of(recipe(f"{flag[2:]}: 1", f"{flag} 2 --config own.yaml", name=name, version=version))
    assert (value_of(job.engine.args, flag), Arguments(job.engine).complete) == (winner, complete)
    assert job.launch_args == ["--config", "own.yaml", flag, "2"]


def test_a_key_of_tensorrt_llm_whose_effect_is_not_known_is_named(recipe):
    settings = "tensor_parallel_size: 2\nkv_cache_config: {dtype: fp8}\nmoe_config: {backend: TRTLLM}"
    path = recipe(settings, "--extra_llm_api_options=own.yaml", count=2, name="trtllm", version="1.2.1")
    entry = job_of(path).engine
    assert ENGINES[entry.name].parallel_sizes(entry.args) == {"tensor": 2} and not Arguments(entry).complete
    assert value_of(entry.args, "--kv_cache_dtype") == "fp8"
    assert "moe_config.backend is not predicted" in said(plan(path), "info")


def test_what_the_engine_will_not_take_from_the_file_is_a_warning(recipe):
    run = plan(recipe("tensor-parallel-size: 4\nenable-prefix-caching: false", count=2))
    assert "size of 4, but gpus.count replaces it with 2" in said(run, "warn") and "caching: false" in said(run, "warn")
    assert "--config own.yaml --tensor-parallel-size 2" in " ".join(run["facts"]["launch"]["command"])
    assert "ignores the file of --config=FILE" in said(plan(recipe("seed: 1", "--config=own.yaml")), "warn")


def test_a_containers_file_is_found_through_its_volume_or_stays_unread(recipe, tmp_path):
    keys = {"args": "--config /etc/llm/own.yaml", "image": "vllm/vllm-openai:v0.35.0"}
    mounted = job_of(recipe("seed: 7", runtime_args=f"-v {tmp_path}:/etc/llm:ro", **keys))
    assert (mounted.engine.args, mounted.launch_args) == (["--seed", "7"], ["--config", "/etc/llm/own.yaml"])
    assert not Arguments(job_of(recipe("seed: 7", **keys | {"args": f"--config {tmp_path}/own.yaml"})).engine).complete


def test_a_file_beside_the_recipe_is_found_from_any_folder(recipe, tmp_path, monkeypatch):
    path = recipe("seed: 7")
    monkeypatch.chdir(tmp_path / "m")
    assert job_of(path).launch_args == ["--config", str(tmp_path / "own.yaml")]


def test_a_flag_that_is_taken_out_does_not_come_back_through_the_file(recipe):
    job = job_of(recipe("moe-backend: marlin\nseed: 7"))
    changed = job.model_copy(update={"engine": job.engine.model_copy(update={"args": ["--seed", "7"]})})
    assert changed.launch_args == ["--seed", "7"]


def test_a_key_in_the_file_is_used_and_not_shown(recipe):
    path = recipe("api-key: made-up-s3cr3t")
    assert api_key_of(job_of(path)) == "made-up-s3cr3t"
    saved = resolved_recipe(job_of(path), Facts(), str)
    assert "s3cr3t" not in saved + str(plan(path)) and "own.yaml" in saved


@pytest.mark.parametrize(("settings", "message"), [("a: [", "own.yaml:1: broken YAML"), ("- a", "keys and values")])
def test_a_broken_file_is_named(recipe, settings, message):
    with pytest.raises(InputError, match=message):
        job_of(recipe(settings))


def test_the_launch_records_settings_that_stand_for_no_flag(recipe):
    text = (
        "{moe_config: {backend: CUTLASS}, cuda_graph_config: {batch_sizes: [1, 2]}, env_overrides: {LICENCE: hush-1}}"
    )
    path = recipe(text, "--extra_llm_api_options=own.yaml", name="trtllm", version="1.2.0")
    assert plan(path)["facts"]["launch"]["config"] == {
        "moe_config.backend": "CUTLASS",
        "cuda_graph_config.batch_sizes": "[1, 2]",
        "env_overrides.LICENCE": "[redacted]",
    }
