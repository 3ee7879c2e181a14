"""The kernel catalogue against the engines' own code."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from preflight.core.facts.matrix import matrix_name
from preflight.core.names import EngineName, Format
from preflight.knowledge.kernels import UNKNOWN, EngineKernels, KernelCatalogue
from preflight.knowledge.methods import EngineMethods
from tests.support.program import ROOT, findings, preflight

pytestmark = pytest.mark.heavy
# These put a scheme on their layer, and the table describes the scheme.
NEVER_IN_THE_TABLE = {"CompressedTensorsLinearMethod", "HummingNvFP4HadamardLinearMethod", "QuarkLinearMethod"}
SGLANG_METHODS = """
import json
from sglang.srt.layers.quantization import QUANTIZATION_METHODS
print(json.dumps(list(QUANTIZATION_METHODS)))
"""
SGLANG_CHOICES = """
import json
from sglang.srt.arg_groups import choices as c
linear = c.FP4_GEMM_RUNNER_BACKEND_CHOICES + c.FP8_GEMM_RUNNER_BACKEND_CHOICES
print(json.dumps({"linear": linear, "moe": c.MOE_RUNNER_BACKEND_CHOICES}))
"""


def ask(engine, *args):
    if not (engines := os.environ.get("PREFLIGHT_TEST_ENGINES")):
        pytest.skip(f"set PREFLIGHT_TEST_ENGINES to a folder with the virtual environment {engine}")
    env = {**os.environ, "VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1"}
    python = Path(engines, engine, "bin/python")
    done = subprocess.run([python, "-P", *args], env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module", params=["0.35.0", "0.36.0"])
def version(request):
    return request.param


@pytest.fixture(scope="module")
def vllm(version):
    return ask(f"vllm-{version}", ROOT / "tests/support/vllm_oracle.py")


@pytest.fixture
def catalogue(version):
    return KernelCatalogue(EngineName.VLLM, version)


@pytest.mark.parametrize("component", ["linear", "moe"])
def test_every_class_of_vllm_is_catalogued(vllm, catalogue, component):
    assert len(vllm[component]) > 50
    assert [name for name in vllm[component] if catalogue.kernel(component, name) == UNKNOWN] == []


def test_every_method_that_the_table_can_name_is_catalogued(vllm, catalogue):
    assert {"DequantLinearMethod", "INCLinearMethod"} <= vllm["methods"].keys()
    unknown = {name for name, component in vllm["methods"].items() if catalogue.kernel(component, name) == UNKNOWN}
    assert unknown - set(EngineKernels.of(EngineName.VLLM).wrappers) - NEVER_IN_THE_TABLE == set()


def test_the_methods_that_vllm_loads_are_those_listed(vllm, version):
    methods = EngineMethods.of(EngineName.VLLM)
    listed = {name for entry in methods.loads for name in entry.names if methods.entry(name, version)}
    # The flag takes the first for no value, and the second is renamed to `inc`.
    assert listed - {"none", "auto-round"} == set(map(matrix_name, vllm["loads"]))
    assert [name for name in vllm["loads"] if methods.entry(name, version).needs] == vllm["deprecated"]


def test_no_kernel_that_vllm_calls_weight_only_counts_as_native(vllm, catalogue):
    weight_only = [name for name, ignores_activations in vllm["linear"].items() if ignores_activations]
    assert "MarlinNvFp4LinearKernel" in weight_only
    for name in weight_only:
        assert "quantized" not in {catalogue.computes("linear", name, format) for format in Format}, name


def test_a_backend_and_its_classes_have_one_name(vllm, catalogue):
    assert len(vllm["backends"]) > 40
    for backend, classes in vllm["backends"]:
        assert catalogue.kernel("moe", backend) in {catalogue.kernel("moe", name) for name in classes}, backend


def test_a_table_from_vllms_formatter_is_judged(vllm, tmp_path):
    lines = ["Backends selected for ExampleForCausalLM (org/model):", *vllm["table"].splitlines()]
    log = tmp_path / "engine.log"
    log.write_text("".join(f"(EngineCore pid=7) INFO 01-02 03:04:05 [utils.py:9] {line}\r\n" for line in lines))
    result = preflight("logs", log, "--format", "nvfp4", "--arch", "sm_120", "--json")
    assert [(found["rule"], found["component"]) for found in findings(result.json, status="fail")] == [
        ("weight-only-fallback", "moe")
    ]
    kernels = {(each["component"], each["kernel"]) for each in result.json["facts"]["selections"]}
    assert kernels >= {("attention", "flashinfer"), ("kv_cache", "fp8"), ("linear", "flashinfer-cutlass")}


def test_no_method_that_sglang_loads_is_refused():
    loaded = ask("sglang-1.0.1", "-c", SGLANG_METHODS)
    assert "bitsandbytes" in loaded and "fbgemm_fp8" not in loaded
    assert [name for name in loaded if not EngineMethods.of(EngineName.SGLANG).entry(name, "1.0.1")] == []


def test_every_backend_of_sglang_is_catalogued():
    catalogue = KernelCatalogue(EngineName.SGLANG)
    for component, names in ask("sglang-1.0.1", "-c", SGLANG_CHOICES).items():
        assert [name for name in names if catalogue.kernel(component, name) == UNKNOWN] == ["auto"] * names.count(
            "auto"
        )
