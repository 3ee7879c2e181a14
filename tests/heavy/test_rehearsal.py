"""Upstream's engines on stood-in GPUs. Starts that can share one import of the engine do."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from preflight.checkpoint.reader import read_checkpoint
from preflight.checks.kernels import check_kernels
from preflight.core.arch import Arch
from preflight.core.names import EngineName
from preflight.core.util.grouping import group_by
from preflight.knowledge.devices import stood_in_gpu
from preflight.rehearsal.log import read_log
from preflight.rehearsal.session import Setup, Start, rehearse
from tests.support.plans import config_only
from tests.support.podman import podman  # noqa: F401
from tests.support.program import ROOT, Result, corpus, findings, preflight, statuses
from tests.support.recipes import write_recipe
from tests.support.sglang import installed

pytestmark = pytest.mark.heavy
SMALL = {"architectures": ["LlamaForCausalLM"], "num_hidden_layers": 2}
BLOCK_FP8 = {"quant_method": "fp8", "activation_scheme": "dynamic", "weight_block_size": [128, 128]}
NO_NVCC = ("CUDA_HOME", "/nowhere")
NO_DEEPGEMM = {"forced-fp8block-moe-marlin-sm_120.log": ("VLLM_USE_DEEP_GEMM", "0")}  # the index leaves this out
# These have no log of a rehearsal: INT8 fails only when it is launched, and bitsandbytes is refused.
WITHOUT_LOG = {"qwen2-1.5b-w8a8-int8": "loaded", "unsloth-llama-3-8b-instruct-bnb-4bit": "refused"}


def vllm(version="0.36.0", arch="sm_120", **keys):
    return Setup(EngineName.VLLM, str(installed(f"vllm-{version}") / "bin/python"), stood_in_gpu(Arch(arch)), **keys)


def small(folder, quantization=None, **config):
    return Path(config_only(folder, **SMALL | config, quantization_config=quantization)["id"])


def table(log):
    return [line.partition("]   ")[2].split() for line in log.splitlines() if "]   " in line and " | " in line]


def judged(rehearsal, folder, arch):
    log, caught = read_log(rehearsal, EngineName.VLLM, ())
    selections, found = check_kernels(log, checkpoint=read_checkpoint(folder), arch=Arch(arch))
    fallback = any(each.rule == "weight-only-fallback" and each.blocks for each in found)
    kernels = {(each.component, each.kernel) for each in selections if each.component != "mla_prefill"}  # 0.35 omits it
    return kernels, fallback, caught, log.problems


@pytest.mark.parametrize("version", ["0.35.0", "0.36.0"])
def test_the_corpus_gives_its_tables(version):
    """The logs are of 0.36.0, whose classes have other names. 0.35.0 gets each checkpoint with its default flags."""
    logs, checkpoints = corpus("rehearsed"), corpus("checkpoints")
    entries = [each for each in json.loads((logs / "index.json").read_text()) if each["reaches"] == "the layer table"]
    groups = group_by(entries, lambda e: (e["arch"], NO_NVCC if e["without_nvcc"] else NO_DEEPGEMM.get(e["file"])))
    if version != "0.36.0":
        groups = {("sm_120", None): [each for each in groups["sm_120", None] if not each["args"]]}
    for (arch, variable), group in groups.items():
        others = WITHOUT_LOG if (arch, variable) == ("sm_120", None) else {}
        starts = [Start(checkpoints / each["checkpoint"], each["args"]) for each in group]
        starts += [Start(checkpoints / name) for name in others]
        results = rehearse(vllm(version, arch, env=dict([variable] if variable else [])), starts)
        assert [each.outcome for each in results[len(group) :]] == list(others.values())
        for entry, start, result in zip(group, starts, results, strict=False):
            name, text = entry["file"], (logs / entry["file"]).read_text()
            assert (result.outcome, result.version) == ("loaded", version), (name, result.detail)
            assert version != "0.36.0" or table(result.log) == table(text) != [], name
            kernels, fallback, caught, problems = judged(result, start.model, arch)
            assert kernels == judged(result.model_copy(update={"log": text}), start.model, arch)[0], name
            assert (fallback, caught) == (entry["fallback"], []), name
            assert variable or not [each for each in problems if each.status in ("warn", "fail")], name


def test_the_engines_refusals_and_the_rehearsals_own_troubles_are_kept_apart(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    for name in ("HOME", "TMPDIR", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(scratch))
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    setup, plain = vllm(count=2), small(tmp_path / "plain")
    remote = small(tmp_path / "remote", model_type="made_up", auto_map={"AutoConfig": "own.Config"})
    (remote / "own.py").write_text("print('own code' + '!')")
    for name in ("options.yaml", "options.conf"):
        (tmp_path / name).write_text("linear-backend: humming")
    fp8, humming = small(tmp_path / "fp8", BLOCK_FP8), ["--linear-backend", "humming"]
    unknown = small(tmp_path / "unknown", architectures=["MadeUpForCausalLM"])
    gptq = {"quant_method": "gptq", "bits": 4, "group_size": 128, "desc_act": True, "sym": True}
    fbgemm = {"quant_method": "fbgemm_fp8", "activation_scale_ub": 1200.0}
    per_tensor = {"quant_method": "fp8", "activation_scheme": "static"}
    experts = small(tmp_path / "experts", model_type="mixtral", architectures=["MixtralForCausalLM"])
    (mistral := tmp_path / "mistral").mkdir()
    shape = {"dim": 1024, "n_layers": 2, "head_dim": 128, "hidden_dim": 4096, "n_heads": 8, "n_kv_heads": 8}
    (mistral / "params.json").write_text(
        json.dumps(shape | {"norm_eps": 1e-5, "rope_theta": 1e6, "vocab_size": 1024, "max_position_embeddings": 4096})
    )
    cases = [
        (Start(small(tmp_path / "fbgemm", fbgemm)), "refused", "fbgemm_fp8 is deprecated"),
        (Start(small(tmp_path / "gptq", gptq)), "refused", "desc_act=True"),
        (Start(small(tmp_path / "heads", num_attention_heads=1, num_key_value_heads=1)), "refused", "tensor parallel"),
        (Start(plain, ["--no-such-flag"]), "refused", "--no-such-flag"),
        (Start(plain, ["--attention-backend", "FLASHMLA"]), "refused", "is not valid"),
        (Start(plain, ["--block-size", "7"]), "refused", "No valid attention backend"),
        (Start(small(tmp_path / "tensor", per_tensor), ["--linear-backend", "marlin"]), "loaded", ""),
        (Start(plain, ["--hf-config-path", "made-up/absent"]), "broken", ""),
        (Start(experts, ["--data-parallel-size", "2", "--enable-expert-parallel"]), "loaded", ""),
        (Start(mistral), "loaded", ""),
        (Start(plain, ["--pipeline-parallel-size", "2"]), "loaded", ""),
        (Start(fp8, ["--config", str(tmp_path / "options.yaml"), *humming]), "loaded", ""),
        (Start(fp8, ["--config", str(tmp_path / "options.conf"), *humming]), "refused", "yaml/yml"),
        (Start(unknown, ["--model-impl", "vllm"]), "refused", "not supported"),
        (Start(remote), "refused", "trust_remote_code"),
    ]
    results = rehearse(setup, [start for start, _, _ in cases])
    for (start, outcome, words), result in zip(cases, results, strict=True):
        assert result.outcome == outcome and words in result.detail, (start, result.detail)
    assert "own code!" not in results[-1].log
    assert list(scratch.iterdir()) == []


def marlin_recipe(folder):
    model = {"id": str(small(folder / "model", BLOCK_FP8)), "format": "fp8-block"}
    engine = {"name": "vllm", "version": "0.36.0", "command": [str(installed("vllm-0.36.0") / "bin/vllm")]}
    engines = [{**engine, "args": "--linear-backend marlin"}]
    return write_recipe(folder, model=model, gpus={"arch": "sm_120"}, engines=engines)


def assert_rejected_for_marlin(result):
    assert (result.code, statuses(result.run, "rehearsal")[0]) == (1, "pass"), findings(result.run, "rehearsal")
    assert "Marlin" in findings(result.run, "weight-only-fallback", "fail")[0]["message"]
    assert not findings(result.run, "matrix-weight-only")


def test_the_installed_wheel_rehearses_once_and_then_remembers(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", tmp_path / "site", *tmp_path.glob("*.whl")], check=True)
    argv = [sys.executable, "-m", "preflight", "plan", marlin_recipe(tmp_path), "--rehearse", "--json"]
    for cached in (False, True):
        done = subprocess.run(argv, cwd=tmp_path / "site", capture_output=True, text=True)  # -m looks there first
        result = Result(done.returncode, done.stdout, done.stderr)
        assert_rejected_for_marlin(result)
        assert result.run["facts"]["rehearsal"]["cached"] is cached


def test_a_containers_result_is_kept_only_while_its_variables_and_volumes_are_known(tmp_path, podman):  # noqa: F811
    """The engine is made up. test_precision.py has the real one in a container."""
    results = "".join(f'\npreflight-rehearsal {{"outcome": "{each}"}}\n' for each in ("imported", "loaded"))
    (folder := tmp_path / "bin").mkdir()
    (folder / "python3").write_text(f"#!/bin/sh\necho '{results}'")
    (folder / "python3").chmod(0o755)
    engine = {"name": "vllm", "version": "0.36.0", "command": [str(folder / "vllm")], "mounts": [str(folder)]}
    engine |= {"image": podman.make_image("localhost/shell:1", ["/bin/sh"]), "runtime": "podman"}
    model = config_only(tmp_path / "model")

    def cached(runtime_args, *values):
        engines = [engine | {"runtime_args": runtime_args}]
        recipe = write_recipe(tmp_path, model=model, gpus={"arch": "sm_120"}, engines=engines)
        runs = (preflight("plan", recipe, "--rehearse", "--json", env={"VLLM_MADE_UP": each}).run for each in values)
        return [each["facts"]["rehearsal"]["cached"] for each in runs]

    assert cached([], "0", "1") == [False, True]
    assert cached(["-e", "VLLM_MADE_UP"], "0", "1", "1") == [False, False, True]
    assert cached(["-v", "patches:/patches"], "0", "0") == [False, False]


def test_sglangs_kernels_are_read_from_its_layers(tmp_path):
    env = installed("sglang-1.0.1")
    if not (kernels := env.with_name("sglang-kernels")).is_dir():
        pytest.skip(f"{kernels} is missing; .ci/run installs it")
    variables = {
        "PYTHONPATH": f"{kernels}:{kernels}/nvidia_cutlass_dsl/dsl_packages",
        "SGLANG_SKIP_SGL_KERNEL_VERSION_CHECK": "1",
    }
    experts = {"model_type": "qwen3_moe", "architectures": ["Qwen3MoeForCausalLM"], "moe_intermediate_size": 1024}
    nvfp4 = {"quant_method": "modelopt", "quant_algo": "NVFP4", "group_size": 16, "ignore": ["lm_head", "*.gate"]}
    model = {"id": str(small(tmp_path / "model", nvfp4, num_experts=8, **experts)), "format": "nvfp4"}
    engine = {"name": "sglang", "version": "1.0.1", "command": [str(env / "bin/sglang")], "env": variables}
    (options := tmp_path / "options.yaml").write_text("moe-runner-backend: marlin")
    engines = [engine | {"args": ["--config", str(options)]}]
    recipe = write_recipe(tmp_path, model=model, gpus={"arch": "sm_120", "count": 2}, engines=engines)
    result = preflight("plan", recipe, "--rehearse", "--json", timeout=900)
    assert statuses(result.run, "rehearsal")[0] == "pass", findings(result.run, "rehearsal")
    rehearsed = {
        (each["component"], each["kernel"])
        for each in result.run["facts"]["selections"]
        if each["basis"] == "rehearsed"
    }
    assert rehearsed >= {("attention", "flashinfer"), ("linear", "flashinfer-cutlass"), ("moe", "marlin")}
    assert [(each["rule"], each["component"]) for each in findings(result.run, status="fail")] == [
        ("weight-only-fallback", "moe")
    ]
