"""The software stage of `plan` and `run`, on made-up environments that hold real GPU code."""

import os
import sys

import pytest

from preflight.binaries import tree
from preflight.checks.log.problems import check_problems
from preflight.checks.software.reconcile import reconcile
from preflight.core.arch import Arch
from preflight.core.config.job import Job
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.facts.software import Processor
from preflight.core.findings import Status
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.stages import software
from preflight.pipeline.stages.software import examine_software
from preflight.report.terminal.progress import Progress
from tests.support import cuda
from tests.support.loglines import scan_log
from tests.support.nvml import Nvml, card
from tests.support.program import findings, preflight
from tests.support.recipes import made_up_checkpoint, run, write_recipe

GDN = Checkpoint(formats=["nvfp4"], moe=False, gdn=True, model_type="qwen3_5")
MTP = ["--speculative-config", '{"method": "mtp", "num_speculative_tokens": 2}']
EVERYWHERE = "sm_80 sm_90 sm_100 sm_110 sm_120"
THOR_CRASH = (
    "RuntimeError: launch_gdn_decode_post_conv_mtp, "
    "/workspace/csrc/libtorch_stable/gdn/fused_gdn_decode_kernel.cu:412, "
    "GDN decode MTP post-conv kernel launch failed: no kernel image is available for execution on the device\n"
)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFLIGHT_CACHE", str(tmp_path / "cache"))


def examine(arch="sm_120", driver=None, planning=True, checkpoint=None, model_path=None, **engine):
    entry = {"name": "vllm", "version": "0.35.0", **engine}
    model = {"id": "made/up", "format": "bf16"}
    job = Job(name="box", source="box.yaml", model=model, model_path=model_path, gpus=None, engine=entry)
    builder = ReportBuilder(job, str)
    builder.note(checkpoint=checkpoint)
    found = examine_software(
        builder, Progress(), image=None, arch=arch and Arch(arch), driver=driver, planning=planning
    )
    return found, builder.facts


def alarms(found):
    return [f"{f.status.value} {f.rule}" for f in found if f.status in (Status.WARN, Status.FAIL, Status.UNKNOWN)]


def thor(root, version="0.28.0"):
    gaps = [cuda.module("sm_90a sm_100f sm_120f", name) for name in ("fused_gdn_decode_kernel.cu", "fused_step.cu")]
    cuda.environment(root, EVERYWHERE, *gaps, version=version)
    return {"arch": "sm_110", "command": [str(root / "bin/vllm")], "version": version, "args": MTP, "checkpoint": GDN}


def test_the_thor_crash_fails_a_plan_without_the_image(tmp_path):
    config = {"model_type": "qwen3_5_text", "layer_types": ["linear_attention"], "linear_num_value_heads": 16}
    model = {"id": str(made_up_checkpoint(tmp_path / "model", **config)), "format": "bf16"}
    engine = {"name": "vllm", "version": "0.28.0", "command": ["not-installed"], "args": MTP}
    result = preflight("plan", write_recipe(tmp_path, model=model, gpus={"arch": "sm_110"}, engines=[engine]), "--json")
    (failure,) = findings(result.run, "no-kernel-image", "fail")
    assert (result.code, "VLLM_GDN_DECODE_KERNEL=triton" in failure["fix"]) == (1, True)
    assert [found["required"] for found in findings(result.run, "gpu-code", "unknown")] == [False]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, ["fail no-kernel-image"]),
        ({"version": "0.29.0", "args": ["--speculative_config.method=mtp"]}, ["fail no-kernel-image"]),
        ({"planning": False}, ["warn no-kernel-image"]),
        ({"checkpoint": None}, ["warn no-kernel-image"]),
        ({"version": "0.30.0"}, []),
        ({"arch": "sm_121"}, []),
        ({"args": []}, []),
        ({"env": {"VLLM_GDN_DECODE_KERNEL": "triton"}}, []),
        ({"checkpoint": GDN.model_copy(update={"gdn": False})}, []),
        ({"checkpoint": GDN.model_copy(update={"model_type": "qwen3_next"})}, []),
    ],
)
def test_a_known_gap_needs_all_of_its_conditions(change, expected):
    recipe = {"arch": "sm_110", "version": "0.28.0", "image": "made/up", "args": MTP, "checkpoint": GDN}
    assert alarms(examine(**recipe | change)[0]) == ["unknown gpu-code", *expected]


def test_the_library_outranks_the_version(tmp_path):
    nightly = thor(tmp_path / "nightly", "0.26.1rc1.dev1102")
    assert alarms(examine(**nightly)[0]) == ["warn kernel-gap", "fail no-kernel-image"]
    patched = thor(tmp_path / "patched")
    cuda.environment(tmp_path / "patched", EVERYWHERE, version="0.28.0")
    assert alarms(examine(**patched)[0]) == []


@pytest.mark.parametrize(
    ("recipe", "driver", "expected", "fix"),
    [
        ({}, "580.178.04", ["warn ptx-toolchain"], "R595"),
        ({}, "595.91.07", [], ""),
        ({}, "575.57.08", ["fail driver-too-old"], "R580"),
        ({"planning": False}, "575.57.08", ["warn driver-too-old"], "R580"),
        ({"env": {"VLLM_ENABLE_CUDA_COMPATIBILITY": "1"}}, "575.57.08", ["fail driver-too-old"], "R580"),
        ({"version": "0.36.0"}, "575.57.08", ["fail driver-too-old"], "R580"),
        ({"version": "1.4.0rc1"}, "575.57.08", ["fail driver-too-old"], "R580"),
        ({"version": "0.37.0+cu133"}, "595.91.07", ["warn ptx-toolchain"], "R610"),
        ({"version": "0.34.0"}, "580.178.04", [], ""),
        ({"version": "0.32.0", "image": "vllm/vllm-openai:v0.32.0-cu129"}, "575.57.08", [], ""),
        ({"name": "sglang", "version": "0.5.22"}, "575.57.08", ["fail driver-too-old"], "SGLang 0.5.19"),
        ({"name": "sglang", "version": "0.5.19+cu129"}, "575.57.08", [], ""),
        ({"version": "0.30.0", "args": ["--trust_remote_code"]}, None, ["warn security-advisory"], "0.31.0"),
        (
            {"version": "0.30.0", "args": ["--trust-remote-code"], "arch": None},
            None,
            ["warn security-advisory"],
            "0.31.0",
        ),
        ({"version": "0.31.0", "args": ["--trust-remote-code"]}, None, [], ""),
        ({"version": "0.30.0"}, None, [], ""),
    ],
)
def test_what_is_known_of_a_release_that_is_not_here(recipe, driver, expected, fix):
    found, facts = examine(driver=driver, **{"image": "made/up"} | recipe)
    assert (alarms(found), facts.stack) == (["unknown gpu-code", *expected], None)
    assert fix in " ".join(each.fix for each in found)


def test_a_run_fails_only_where_the_start_is_sure_to_be_wasted(tmp_path):
    site = cuda.environment(tmp_path)
    started = {"command": [str(tmp_path / "bin/vllm")], "planning": False}
    cuda.library(
        site / "vllm/vllm_flash_attn/_vllm_fa2_C.abi3.so", cuda.with_ptx_version(cuda.module("compute_90"), 9, 2)
    )
    cuda.library(site / "vllm/_other_C.abi3.so", "sm_80 sm_90")
    assert alarms(examine(driver="580.178.04", **started)[0]) == ["warn kernel-gap", "warn ptx-toolchain"]
    assert alarms(examine(driver="575.57.08", **started)[0]) == ["warn kernel-gap", "fail driver-too-old"]
    cuda.compat(tmp_path / "compat", branches=(575,))
    compat = {"LD_LIBRARY_PATH": str(tmp_path / "compat")}
    assert alarms(examine(driver="575.57.08", env=compat, **started)[0]) == [
        "warn kernel-gap",
        "warn driver-too-old",
        "warn ptx-toolchain",  # the GPU's edition is not known
    ]
    cuda.library(site / "vllm/_C_stable_libtorch.abi3.so", "sm_80 sm_90")
    assert "fail no-kernel-image" in alarms(examine(**started)[0])
    found, facts = examine(arch=None, **started)
    assert (found, facts.libraries, facts.stack.engines) == ([], None, {"vllm": "0.35.0"})


def test_the_environment_is_found_behind_each_kind_of_command(tmp_path):
    root = tmp_path / "my env"
    cuda.environment(root)
    launcher = "\nfrom vllm.entrypoints.cli.main import main\n"
    cuda.write(root / "bin/vllm", f"#!/bin/sh\n'''exec' \"{root}/bin/python\" \"$0\" \"$@\"\n' '''{launcher}")
    cuda.write(root / "bin/by-path", f"#!/usr/bin/env python{launcher}")
    beside = '"$(dirname -- "$(realpath -- "$0")")"/\'python\''
    cuda.write(root / "bin/relocatable", f"#!/bin/sh\n'''exec' {beside} \"$0\" \"$@\"\n' '''{launcher}")
    (tmp_path / "linked").symlink_to(root / "bin/vllm")
    commands = [[root / "bin" / name] for name in ("vllm", "by-path", "relocatable")]
    for command in [*commands, [tmp_path / "linked"], [root / "bin/python", "-m", "vllm.entrypoints.cli.main"]]:
        found, facts = examine(command=list(map(str, command)))
        assert (alarms(found), len(facts.libraries)) == ([], 2), command
    wrapper = cuda.write(root / "bin/wrapper", '#!/bin/sh\nexec vllm "$@"\n')
    for command in [[wrapper], [root / "bin/python", wrapper], [sys.executable, "-m", "vllm"]]:
        found, facts = examine(command=list(map(str, command)))
        assert (alarms(found), found[0].required, facts.stack) == (["unknown gpu-code"], False, None), command


def test_the_layout_of_debians_python(tmp_path):
    """As in upstream images: no virtual environment, and packages under /usr/local."""
    site = cuda.environment(tmp_path / "made", python=tmp_path / "usr/bin/python3")
    os.renames(site, tmp_path / "usr/local/lib/python3.12/dist-packages")
    os.renames(tmp_path / "made/bin/vllm", tmp_path / "usr/local/bin/vllm")
    cuda.write(tmp_path / "usr/bin/python3.12", "made up").with_name("python3").symlink_to("python3.12")
    (tmp_path / "usr/local/lib/python3.10/dist-packages/vllm-0.8.5.dist-info").mkdir(parents=True)
    found, facts = examine(command=[str(tmp_path / "usr/local/bin/vllm")])
    assert (alarms(found), facts.stack.engines) == ([], {"vllm": "0.35.0"})


def test_an_editable_install_and_kernels_that_are_not_found(tmp_path):
    site = cuda.environment(tmp_path / "env")
    command = [str(tmp_path / "env/bin/vllm")]
    os.renames(site / "vllm", tmp_path / "checkout/vllm")
    assert alarms(examine(command=command)[0]) == ["unknown gpu-code"]
    origin = f'{{"url": "{(tmp_path / "checkout").as_uri()}", "dir_info": {{"editable": true}}}}'
    cuda.write(site / "vllm-0.35.0.dist-info/direct_url.json", origin)
    assert alarms(examine(command=command)[0]) == []


def test_a_library_is_read_again_only_once_it_has_changed(tmp_path, monkeypatch):
    site = cuda.environment(tmp_path)
    command, reads, read = [str(tmp_path / "bin/vllm")], [], tree.read_binary
    monkeypatch.setattr(tree, "read_binary", lambda *args, **keys: reads.append(args[1]) or read(*args, **keys))
    assert examine(command=command) == examine(command=command)
    assert len(reads) == 2
    cuda.library(site / "vllm/_C_stable_libtorch.abi3.so", "sm_80 sm_90")
    assert (alarms(examine(command=command)[0]), len(reads)) == (["fail no-kernel-image"], 3)
    for entry in (tmp_path / "cache/binaries").iterdir():
        entry.write_text("{cut")
    assert (alarms(examine(command=command)[0]), len(reads)) == (["fail no-kernel-image"], 5)


def test_a_tensorrt_engine_in_the_models_folder(tmp_path):
    cuda.write(tmp_path / "rank0.engine", b"ftrt" + bytes(60))
    found, _ = examine(name="trtllm", version="1.2.1", image="made/up", model_path=tmp_path)
    assert alarms(found) == ["unknown gpu-code", "warn tensorrt-engine"]


def test_the_three_failures_of_llamacpp_are_kept_apart(tmp_path, monkeypatch):
    server = cuda.llamacpp(tmp_path / "build", features=("sse3", "avx2"), cuda="sm_120")
    build = {"name": "llamacpp", "version": "b9222", "command": [str(server)]}

    def outcome(flags="pni avx2", architecture="qwen3moe", **keys):
        monkeypatch.setattr(software, "this_processor", lambda: Processor(machine="x86_64", flags=flags.split()))
        checkpoint = Checkpoint(formats=["gguf"], moe=False, model_type=architecture)
        return alarms(examine(checkpoint=checkpoint, **build | keys)[0])

    assert outcome() == outcome(arch=None) == []
    assert outcome(flags="pni") == ["fail illegal-instruction"]
    assert outcome(flags="pni", planning=False) == ["warn illegal-instruction"]
    assert outcome(arch="sm_90", planning=False) == ["fail no-kernel-image"]
    assert outcome(architecture="qwen3") == ["fail unsupported-model"]
    os.renames(tmp_path / "build/libggml-cuda.so", tmp_path / "moved/libggml-cuda.so")
    assert outcome() == ["fail missing-library"]
    assert outcome(env={"LD_LIBRARY_PATH": str(tmp_path / "moved")}) == []
    assert outcome(command=[str(cuda.llamacpp(tmp_path / "cpu"))]) == ["fail no-kernel-image"]
    assert outcome(command=["/usr/bin/env", str(server)]) == ["unknown gpu-code"]


def observed(tmp_path, text):
    return check_problems(scan_log(cuda.write(tmp_path / "engine.log", text)))


def test_predictions_give_way_to_an_engine_that_served(tmp_path):
    predictions, _ = examine(planning=False, **thor(tmp_path) | {"args": [*MTP, "--trust-remote-code"]})
    assert alarms(predictions) == ["warn kernel-gap", "warn no-kernel-image", "warn security-advisory"]
    assert alarms(reconcile(predictions, [], served=True)) == ["warn security-advisory"]
    assert (
        reconcile(predictions, observed(tmp_path, "torch.OutOfMemoryError: CUDA out of memory.\n"), served=False)
        == predictions
    )


def test_a_crash_is_tied_to_the_gap_that_predicted_it(tmp_path):
    predictions, _ = examine(planning=False, **thor(tmp_path))
    (tied,) = [f for f in reconcile(predictions, observed(tmp_path, THOR_CRASH), served=False) if f not in predictions]
    assert tied.message.startswith("this is what crashed the engine")
    assert "VLLM_GDN_DECODE_KERNEL=triton" in tied.fix
    assert [evidence.source.rpartition("/")[2] for evidence in tied.evidence] == [
        "_C_stable_libtorch.abi3.so",
        "engine.log",
    ]
    nameless = observed(
        tmp_path, "RuntimeError: CUDA error: no kernel image is available for execution on the device\n"
    )
    suspects = [f for f in reconcile(predictions, nameless, served=False) if f not in predictions]
    assert ["likely cause" in found.message for found in suspects] == [True, True]


def test_a_run_starts_the_engine_and_ties_its_crash(tmp_path):
    """The made-up engine dies with the words of the real crash."""
    root = tmp_path / "env"
    engine = {key: value for key, value in thor(root).items() if key in ("command", "version")}
    (root / "bin/python").unlink()
    (root / "bin/python").symlink_to(sys.executable)
    (site,) = root.glob("lib/*/site-packages")
    cuda.write(site / "vllm/entrypoints/cli/main.py", f"raise SystemExit({THOR_CRASH!r})")
    model = {"id": str(made_up_checkpoint(tmp_path / "model")), "format": "bf16"}
    recipe = write_recipe(tmp_path, model=model, gpus={"arch": "sm_110"}, engines=[{"name": "vllm", **engine}])
    result = run(recipe, env=Nvml(tmp_path).machine(card(0, "11 0")))
    assert (result.code, len(findings(result.run, "no-kernel-image", "fail"))) == (1, 1)
    tied = ["crashed the engine" in gap["message"] for gap in findings(result.run, "kernel-gap")]
    assert (tied, len(result.run["facts"]["libraries"])) == ([True, False], 2)
