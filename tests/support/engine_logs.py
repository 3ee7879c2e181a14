"""Made-up start logs in the engines' formats, and the kernel checks run on one."""

from dataclasses import dataclass
from pathlib import Path

from preflight.checks.kernels import check_kernels
from preflight.checks.log.problems import check_problems
from preflight.checks.matrix import check_matrix
from preflight.core.arch import Arch
from preflight.core.config.job import Job
from preflight.core.facts.checkpoint import Checkpoint, Part
from preflight.core.findings import verdict_of
from tests.support.loglines import scan_log

VERSIONS = {"vllm": "0.35.0", "sglang": "1.0.1", "trtllm": "1.2.0", "llamacpp": "b9222"}
ATTENTION = "model.layers.[0-3].self_attn.{qkv_proj,o_proj}"
DENSE = "model.layers.[0-3].mlp.{gate_up_proj,down_proj}"
EXPERTS = "model.layers.[0-3].mlp.experts"
VISION = "visual.blocks.[0-3].mlp.linear_fc1"
NO_FP4 = "Your GPU does not have native support for FP4 computation but FP4 quantization is being used."
NO_FP8 = NO_FP4.replace("FP4", "FP8")


def vllm(*lines, version="0.32.0", config="", ready=True):
    echo = f"Initializing a V1 LLM engine (v{version}) with config: model='org/model', {config}dtype=torch.bfloat16"
    end = ["Starting vLLM server on http://127.0.0.1:8000"] if ready else []
    text = "".join(f"(EngineCore pid=7) INFO 01-02 03:04:05 [core.py:9] {line}\n" for line in (echo, *lines, *end))
    return text + ("INFO:     Application startup complete.\n" if ready else "")


def table(*rows, model="ExampleForCausalLM"):
    """Each row is a kind, a backend and its modules."""
    lines = [f"  {kind:<9} |     4 | {backend} | {modules}" for kind, backend, modules in rows]
    return [f"Backends selected for {model} (org/model):", "  layer     | count | backend | modules", *lines]


def moe(backend, kind="NvFp4"):
    return f"Using '{backend}' {kind} MoE backend out of potential backends: ['FLASHINFER_CUTLASS', 'MARLIN']."


def gemm(kernel):
    return f"Using {kernel} for NVFP4 GEMM"


def sglang(*lines, ready=True, **settings):
    automatic = dict.fromkeys(("fp4_gemm_runner_backend", "fp8_gemm_runner_backend", "moe_runner_backend"), "auto")
    echo = {"model_path": "org/model", "device": "cuda", "attention_backend": "flashinfer", **automatic, **settings}
    end = ["The server is fired up and ready to roll!"] if ready else []
    return "".join(f"[2026-01-02 03:04:05] {line}\n" for line in (f"server_args={echo}", *lines, *end))


def trtllm(*lines, backend="CUTLASS", ready=True):
    echo = f"PyTorchConfig(attn_backend='TRTLLM', moe_backend='{backend}', kv_cache_dtype='auto')"
    text = f"[01/02/2026-03:04:05] [TRT-LLM] [I] {echo}\n"
    text += "".join(f"[01/02/2026-03:04:05] [TRT-LLM] [W] {line}\n" for line in lines)
    return text + ("INFO:     Application startup complete.\n" if ready else "")


def llamacpp(*lines):
    whole = ("log_info: verbosity = 4", *lines, "srv  main: server is listening on http://127.0.0.1:8080")
    return "".join(f"0.00.001.002 I {line}\n" for line in whole)


def checkpoint(*parts):
    """Each part is written `[role] component format activations`."""
    keys = ("activations", "format", "component", "role")
    found = [Part(**dict(zip(keys, [None if w == "?" else w for w in p.split()[::-1]], strict=False))) for p in parts]
    formats = sorted({part.format for part in found})
    return Checkpoint(formats=formats, moe=any(part.component == "experts" for part in found), parts=found)


@dataclass
class KernelResult:
    selections: list
    findings: list

    @property
    def verdict(self):
        return verdict_of(self.findings).value

    @property
    def raised(self):
        """What calls for attention."""
        loud = (found for found in self.findings if found.status.value in ("warn", "fail", "unknown"))
        return [(found.rule, found.status.value, found.component) for found in loud]

    def only(self, rule):
        (found,) = [found for found in self.findings if found.rule == rule]
        return found

    def kernels(self, component):
        return [(each.kernel, each.basis) for each in self.selections if each.component == component]


def run(folder, text, model, *, engine="vllm", arch="sm_120", count=1, args=(), env=None, pins=None, extra=()):
    """What a run concludes from this log."""
    path = Path(folder, "engine.log")
    path.write_text(text)
    job = Job(
        name="example",
        source=path,
        model={"id": "org/model", "format": list(model.formats) if model else ["bf16"]},
        gpus=arch and {"arch": arch, "count": count},
        engine={"name": engine, "version": VERSIONS[engine], "args": list(args), "env": env or {}},
        expect={"kernels": pins or {}},
    )
    cells = check_matrix(job, model, tensor_parallel=count, planning=False)[0] if model else ()
    log = scan_log(path, engine=job.engine.name)
    selections, found = check_kernels(
        log, checkpoint=model, arch=arch and Arch(arch), job=job, cells=cells, extra=extra
    )
    return KernelResult(selections, [*check_problems(log, args=job.engine.args), *found])
