"""An engine on the CPU in a recipe that asks for a GPU."""

import pytest

from tests.support.engine_logs import checkpoint, llamacpp, run, sglang, vllm
from tests.support.program import corpus

GGUF = checkpoint("dense gguf ?")
FOUND = "  - CUDA0   : NVIDIA Example (32000 MiB, 31000 MiB free)"
CPU = "  - CPU     : Example CPU (64000 MiB, 64000 MiB free)"


def offloaded(share):
    return f"load_tensors: offloaded {share} layers to GPU"


def buffer(device):
    return f"load_tensors: {device} model buffer size =   136.40 MiB"


@pytest.mark.parametrize(
    ("lines", "args", "status", "verdict"),
    [
        ([FOUND, CPU, offloaded("31/31"), buffer("CPU_Mapped"), buffer("CUDA0")], [], "pass", "accepted"),
        ([FOUND, buffer("CUDA0")], [], "pass", "accepted"),
        ([FOUND, offloaded("20/31"), buffer("CUDA0")], ["-ngl", "20"], "pass", "accepted"),
        ([FOUND, offloaded("20/31"), buffer("CUDA0")], ["--n-gpu-layers=auto"], "pass", "accepted"),
        ([FOUND, offloaded("20/31"), buffer("CUDA0")], ["-ngl", "25"], "fail", "rejected"),
        ([FOUND, offloaded("20/31"), buffer("CUDA0")], [], "fail", "rejected"),
        ([FOUND, offloaded("0/31")], ["-ngl", "0"], "fail", "rejected"),
        ([offloaded("31/31"), buffer("CPU_Mapped")], [], "fail", "rejected"),
        ([FOUND, buffer("CUDA_Host")], [], "fail", "rejected"),
        ([CPU], [], "fail", "rejected"),
        ([FOUND, CPU], [], "unknown", "incomplete"),
        ([], [], "unknown", "incomplete"),
    ],
)
def test_llama_cpp_must_show_its_layers_on_the_gpu(tmp_path, lines, args, status, verdict):
    checked = run(tmp_path, llamacpp(*lines), GGUF, engine="llamacpp", args=args)
    assert (checked.only("gpu-offload").status.value, checked.verdict) == (status, verdict)


@pytest.mark.parametrize(
    ("engine", "text"), [("vllm", vllm(config="device_config=cpu, ")), ("sglang", sglang(device="cpu"))]
)
def test_other_engines_fail_on_the_cpu_too(tmp_path, engine, text):
    model = checkpoint("dense bf16 16bit")
    assert run(tmp_path, text, model, engine=engine).raised == [("gpu-offload", "fail", None)]
    assert run(tmp_path, text, model, engine=engine, arch=None).raised == []


def test_real_runs_on_the_cpu_fail_in_a_gpu_recipe(tmp_path):
    paths = sorted(corpus("cpu-runs").glob("*-ok-*.log"))
    assert paths
    for path in paths:
        engine = path.name.partition("-")[0].removesuffix("cpu")
        checked = run(tmp_path, path.read_text(), checkpoint("dense bf16 16bit"), engine=engine)
        assert checked.only("gpu-offload").status.value == "fail", path.name
