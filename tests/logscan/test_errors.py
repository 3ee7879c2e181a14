"""Crashes and their causes. The lines are made up, in the wording of the engines and their libraries."""

import pytest

from preflight.core.facts.log import MOST_WARNINGS, STOP_MARK
from tests.support.loglines import ANSWERED, ILLEGAL, MARLIN, READY, TRACEBACK, config, problems, sglang, vllm

DIED = vllm("EngineCore failed to start.", "ERROR")
WRAPPER = "RuntimeError: Engine core initialization failed. See root cause above. Failed core proc(s): {}"
OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
NCCL = "RuntimeError: NCCL error: unhandled cuda error (run with NCCL_DEBUG=INFO for details)"
CAUSES = {
    "no-gpu": [
        "RuntimeError: No CUDA GPUs are available",
        "RuntimeError: Failed to infer device type, please",
        "NVIDIA-SMI has failed because it could not reach the driver",
    ],
    "driver-too-old": [
        "RuntimeError: CUDA error: CUDA driver version is insufficient for CUDA runtime version",
        "ImportError: /opt/vllm/_C.abi3.so: undefined symbol: cuTensorMapEncodeTiled",
    ],
    "driver-library-mismatch": [
        "RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 803: system has unsupported display driver / "
        "cuda driver combination",
        "Failed to initialize NVML: Driver/library version mismatch",
        "ERROR: CUDA failed to initialize. [[ System has unsupported display driver / cuda driver combination ]]",
        "ERROR: CUDA failed to initialize. [[ Forward compatibility was attempted on non supported HW (error 804) ]]",
    ],
    "cuda-toolkit-too-old": ["RuntimeError: SM12x NVFP4 requires CUDA 13 or later."],
    "no-kernel-image": [
        "common.cuh:9: ggml was not compiled with any CUDA arch <= 750",
        "CUDA error (/src/launch.h:188): no kernel image is available for execution on the device",
        "mmq.cuh:26: ERROR: CUDA kernel mul_mat_q has no device code compatible with CUDA arch 1200.",
    ],
    "ptx-toolchain": [
        "torch.AcceleratorError: CUDA error: the provided PTX was compiled with an unsupported toolchain."
    ],
    "jit-compile-failed": [
        "'sm_121' is not a recognized processor for this target (ignoring processor)",
        "LLVM ERROR: Cannot select: intrinsic %llvm.nvvm.shfl",
        "ptxas-blackwell /tmp/a.ptx, line 9; error   : Instruction 'x' not supported on .target 'sm_120'",
        "RuntimeError: CUDA compiler and CUDA toolkit headers are incompatible",
        "nvcc fatal   : Unsupported gpu architecture 'compute_120a'",
        "Exception: Capture cuda graph failed: Internal Triton PTX codegen error:",
        "FileNotFoundError: [Errno 2] No such file or directory: 'ninja'",
        "tensor_fill.h:41:10: fatal error: curand_kernel.h: No such file or directory",
        "subprocess.CalledProcessError: Command '['/usr/bin/gcc', 'main.c']' returned non-zero exit status 1.",
    ],
    "missing-library": [
        "RuntimeError: Could not load libtorchcodec. Likely causes:",
        "ImportError: /opt/vllm/_C.abi3.so: undefined symbol: _ZN3c104cuda9SetDeviceEa",
        "./llama-server: error while loading shared libraries: libcudart.so.13: cannot open shared object file",
        "ModuleNotFoundError: No module named 'flashinfer'",
        "/usr/bin/python3: Error while finding module specification for 'sglang.launch_server' (ModuleNotFoundError)",
        "/opt/venv/bin/python: No module named vllm",
        "AttributeError: module 'triton.language' has no attribute 'constexpr_function'",
    ],
    "unsupported-on-arch": [
        "cudnnGraphNotSupportedError: No execution plans support the graph",
        "RuntimeError: none of the backends are usable on sm120",
        "RuntimeError: no suitable kernel for sm_121",
        'python: Matmul.cpp:3: f(): Assertion `false && "computeCapability not supported"` failed.',
        "[07/19/2026-23:34:55] [TRT] [E] Error Code 9: API Usage Error (Target GPU SM 120 is not supported)",
        "[TRT-LLM] [E] Failed to initialize executor on rank 0: this kernel requires SM100",
        "RuntimeError: Currently, block scaled fp8 gemm is not implemented for Blackwell",
        "NotImplementedError: No compiled cutlass_scaled_mm for a compute capability less than 120",
        "RuntimeError: Assertion error (csrc/apis/attention.hpp:9): Unsupported architecture",
        "[TensorRT-LLM][ERROR] Assertion failed: The attention sinks is only supported on SM90.",
        "ValueError: --enable-fp4-indexer requires SM100 GPUs with FP4 indexer support.",
        "NotImplementedError: No NvFp4 MoE backend supports the deployment configuration.",
    ],
    "unsupported-model": [
        "llama_model_load: error loading model: check_tensor_dims: tensor 'a' has wrong shape; expected 1, got 2",
        "  Value error, Model architectures ['NewForCausalLM'] are not supported for now. Supported architectures: x",
        "llama_model_load: error loading model: error loading model architecture: unknown model architecture: 'new'",
    ],
    "model-not-loaded": [
        "gguf_init_from_file: invalid magic number 4f44213c",
        "huggingface_hub.errors.GatedRepoError: 401 Client Error.",
        "OSError: It looks like the config file at 'config.json' is not a valid JSON file.",
    ],
    "bad-argument": [
        "llama_model_load: error loading model: device CUDA1 does not support split buffers",
        "vllm serve: error: argument --kv-cache-dtype: invalid choice: 'fp7'",
        "Error: No such option: --tp",
        "error: invalid argument: --flash",
    ],
    "port-in-use": [
        "OSError: [Errno 98] Address already in use",
        "docker: Error response from daemon: no endpoint: Bind for 127.0.0.1:8000 failed: port is already allocated",
        "ValueError: rpc_port at 30003 is not available in 30 seconds. rpc_port is used by a process already.",
    ],
    "out-of-memory": [
        OUT_OF_MEMORY,
        "CUDA error: out of memory",
        "ValueError: Free memory on device cuda:0 (3/95 GiB) on startup is less than desired GPU memory utilization",
    ],
    "kv-cache-too-small": [
        "ValueError: To serve at least one request with the model's max seq len (262144), 9 GiB KV cache is needed",
        "RuntimeError: Not enough memory. Please try to increase --mem-fraction-static.",
    ],
    "shared-memory-limit": [
        "RuntimeError: No valid triton configs. OutOfMemoryError: out of resource: triton_mm Required: 131072",
        "tvm.error.InternalError: Failed to set the allowed dynamic shared memory size to 163840",
    ],
    "illegal-memory-access": [ILLEGAL, "53.26.801.941 E CUDA error: an illegal memory access was encountered"],
    "illegal-instruction": [
        "RuntimeError: CUDA error: an illegal instruction was encountered",
        "run.sh: line 3:  4242 Illegal instruction     (core dumped) llama-server",
    ],
    "kernel-assertion": [
        "[MXFP8 gemm Runner] Failed to initialize cutlass MXFP8 gemm. Error: Error Internal",
        "RuntimeError: [FP4 gemm Runner] Failed to run cutlass FP4 gemm on sm120. Error: Error Internal",
        "ggml.c:1921: GGML_ASSERT(a->ne[0] == b->ne[0]) failed",
    ],
    "cuda-error": [
        "RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasGemmEx`",
        "cudaErrorUnknown: unknown error",
    ],
    "nccl-error": [
        "gpu-1:7:9 [0] misc/socket.cc:4 NCCL WARN socketProgress: Connection closed by remote peer gpu-2<5>",
        "gpu-1:7:9 [0] transport/p2p.cc:2 NCCL WARN failed to open CUDA IPC handle : 217 peer access is not supported",
        NCCL,
        "Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory",
        "RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:81] Timed out waiting 1800000ms for recv operation",
        "[rank1]:[E1225 10:00:00.1 ProcessGroupNCCL.cpp:6] Watchdog caught collective operation timeout",
    ],
    "engine-crash": [
        "cudnnBackendError: x",
        "KeyError: 'slot'",
        "Segmentation fault (core dumped)",
        "torch._dynamo.exc.Unsupported: x",
    ],
}


@pytest.mark.parametrize(("rule", "line"), [(rule, line) for rule, lines in CAUSES.items() for line in lines])
def test_an_error_has_one_rule(scan, rule, line):
    log = scan(line)
    assert (problems(log), log.crashed) == ([(rule, "fail")], True)


def test_eight_ranks_and_their_wrappers_are_one_problem(scan):
    ranks = [vllm(line, "ERROR", f"Worker_TP{rank}") for rank in range(8) for line in (*TRACEBACK, OUT_OF_MEMORY)]
    (problem,) = scan(*ranks, NCCL, DIED, *TRACEBACK, WRAPPER).problems
    assert (problem.rule, [(each.line, each.text) for each in problem.evidence]) == (
        "out-of-memory",
        [(4, OUT_OF_MEMORY)],
    )


def test_an_unknown_crash_quotes_the_first_real_exception(scan):
    log = scan(DIED, *TRACEBACK, "EOFError", *TRACEBACK, "KeyError: 'w13'", NCCL, *TRACEBACK, WRAPPER)
    assert [problem.message for problem in log.problems] == ["the engine crashed: KeyError: 'w13'"]
    assert not log.warnings


def test_the_cause_is_kept_while_other_ranks_go_on(scan):
    log = scan(OUT_OF_MEMORY, vllm(MARLIN, process="Worker_TP1"), DIED, WRAPPER)
    assert problems(log) == [("out-of-memory", "fail")]


def test_an_old_driver_explains_the_missing_gpu(scan):
    warning = "torch/cuda/__init__.py:1: UserWarning: CUDA initialization: The NVIDIA driver on your system is too old"
    assert problems(scan(warning, *TRACEBACK, "RuntimeError: No CUDA GPUs are available")) == [
        ("driver-too-old", "fail")
    ]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([READY], [("driver-too-old", "warn")]),
        ([*TRACEBACK, "KeyError: 'w13'"], [("driver-too-old", "warn"), ("engine-crash", "fail")]),
        ([*TRACEBACK, "RuntimeError: No CUDA GPUs are available"], [("driver-too-old", "fail")]),
    ],
)
def test_an_images_notice_about_the_driver_is_the_cause_only_of_a_missing_gpu(scan, after, expected):
    notice = "ERROR: This container was built for NVIDIA Driver Release 999.1 or later, but"
    assert problems(scan(notice, *after)) == expected


def test_an_old_pytorch_explains_the_missing_kernel(scan):
    warning = "A GPU with CUDA capability sm_120 is not compatible with the current PyTorch installation."
    log = scan(warning, "RuntimeError: CUDA error: no kernel image is available for execution on the device")
    assert (problems(log), len(log.problems[0].evidence)) == ([("torch-arch-unsupported", "fail")], 2)


def test_the_lack_of_a_gpu_explains_an_unknown_crash(scan):
    log = scan(vllm("No platform detected, vLLM is running on UnspecifiedPlatform"), *TRACEBACK, "KeyError: 'a'")
    assert problems(log) == [("no-gpu", "fail")]


def test_a_model_that_cannot_be_inspected_has_its_subprocesss_error(scan):
    frame = '  File "/x/vllm/model_executor/models/registry.py", line 9, in _run_in_subprocess'
    lines = [*TRACEBACK, frame, "RuntimeError: Error raised in subprocess:", *TRACEBACK * 2, "ImportError: no kernels"]
    last = "  Value error, Model architectures ['M'] failed to be inspected."
    assert problems(scan(*(vllm(line, "ERROR") for line in lines), last)) == [("missing-library", "fail")]


def test_an_exception_in_the_check_of_options_is_a_bad_argument(scan):
    frame = '  File "/opt/sglang/srt/arg_groups/kv_cache_hook.py", line 9, in check'
    assert problems(scan(*TRACEBACK, frame, "    assert ok", "AssertionError: no")) == [("bad-argument", "fail")]


def test_a_crash_stays_a_crash_after_a_restart(scan):
    log = scan(config(), READY, DIED, "KeyError: 'a'", "KeyboardInterrupt", config(), READY, ANSWERED)
    assert (problems(log), log.ready) == ([("engine-crash", "fail")], True)


def test_a_rejected_option_stays_a_failure_after_a_good_start(scan):
    assert problems(scan("vllm: error: unrecognized arguments: --x", config(), READY)) == [("bad-argument", "fail")]


def test_a_crash_after_an_orderly_restart_is_seen(scan):
    log = scan(config(), READY, "INFO:     Shutting down", config(), DIED, OUT_OF_MEMORY)
    assert problems(log) == [("out-of-memory", "fail")]


IMPORT = '  File "/opt/venv/lib/python3.12/site-packages/example/ops.py", line 3, in <module>'


@pytest.mark.parametrize(
    ("rule", "lines"),
    [
        ("bad-argument", ["vllm: error: unrecognized arguments: --x"]),
        ("bad-argument", [*TRACEBACK, '  File "/opt/sglang/srt/server_args.py", line 9, in f', "AssertionError: no"]),
        ("missing-library", [*TRACEBACK, "ImportError: libcudart.so.13: cannot open shared object file"]),
        ("missing-library", [*TRACEBACK, IMPORT, "    register()", "ValueError: 'x' is already used"]),
        ("engine-crash", [*TRACEBACK, IMPORT, *TRACEBACK[1:] * 3, "KeyError: 'x'"]),
        ("driver-library-mismatch", ["Failed to initialize NVML: Driver/library version mismatch"]),
    ],
)
def test_a_start_that_fails_before_its_banner_is_seen_after_an_orderly_stop(scan, rule, lines):
    assert problems(scan(config(), READY, "INFO:     Shutting down", *lines)) == [(rule, "fail")]


def test_a_clients_earlier_mistake_is_not_the_cause(scan):
    log = scan(READY, "ValueError: bad image", ANSWERED, vllm("EngineCore encountered a fatal error."), "KeyError: 'a'")
    assert [evidence.text for evidence in log.problems[0].evidence] == ["KeyError: 'a'"]


def test_a_fault_on_the_gpu_fails_although_the_server_answers(scan):
    assert problems(scan(READY, ILLEGAL, ANSWERED)) == [("illegal-memory-access", "fail")]


def test_an_error_that_the_engine_survives_warns(scan):
    log = scan(OUT_OF_MEMORY, READY)
    assert (problems(log), log.crashed) == ([("out-of-memory", "warn")], False)


def test_a_handled_message_excuses_only_its_own_traceback(scan):
    log = scan(sglang("NVLink detection failed. This is normal"), "a", "b", "c", *TRACEBACK, "KeyError: 'a'")
    assert problems(log) == [("engine-crash", "fail")]


CHAINED = ["", "During handling of the above exception, another exception occurred:", ""]
NO_CRASH = {
    "Ctrl-C while serving": [
        READY,
        "INFO:     Shutting down",
        *TRACEBACK,
        "asyncio.CancelledError",
        DIED,
        "OSError: x",
    ],
    "Ctrl-C while loading": [config(), *TRACEBACK, "asyncio.CancelledError", *CHAINED, *TRACEBACK, "KeyboardInterrupt"],
    "SIGTERM": [
        sglang("SIGTERM received. Draining requests and shutting down..."),
        *TRACEBACK,
        "SystemError: 0",
        "Killed",
    ],
    "Ctrl-C during an import": ["^CTraceback (most recent call last):", IMPORT, "    import x", "KeyboardInterrupt"],
    "Python's own end": [
        READY,
        "INFO:     Shutting down",
        "ImportError: sys.meta_path is None, Python is likely shutting down",
    ],
    "a bad request": [READY, *TRACEBACK, "ValueError: top_p must be in (0, 1]"],
    "a long prompt": [*TRACEBACK, "ValueError: This model's maximum context length is 8192 tokens. However"],
    "a caught chain": ["Exception ignored in: <f>", *TRACEBACK, "KeyError: 1", *CHAINED, *TRACEBACK, "TypeError: x"],
    "no NVLink": [sglang("NVLink detection failed. This is normal"), *TRACEBACK, "pynvml.NVMLError: Not Supported"],
    "a warning's traceback": [
        vllm(line, "WARNING") for line in (*TRACEBACK, "ModuleNotFoundError: No module named 'x'")
    ],
    "an optional import": [*TRACEBACK, "ImportError: libz.so: cannot open shared object file", vllm(MARLIN)],
    "a prompt": [vllm(f"Received request r1: prompt: '{ILLEGAL} {MARLIN} {STOP_MARK}', params: x")],
    "quoted source": ['    raise RuntimeError("FlashInfer requires GPUs with sm75 or higher")'],
    "a remark on SM100": [sglang("Use x as MoE runner backend on SM120 (trtllm-gen MoE kernels are SM100-only)")],
    "no InfiniBand": ["gpu-1:7:9 [1] misc/ibvwrap.cc:2 NCCL WARN Call to ibv_open_device failed"],
    "after the stop mark": [READY, STOP_MARK, DIED, ILLEGAL],
}


@pytest.mark.parametrize("case", NO_CRASH)
def test_no_crash(scan, case):
    log = scan(*NO_CRASH[case])
    assert (problems(log), log.crashed) == ([], False)


def test_a_prompt_cannot_end_the_reading(scan):
    assert scan(*NO_CRASH["a prompt"], ILLEGAL).crashed


@pytest.mark.parametrize(
    ("rule", "line"),
    [
        (
            "kernel-tactics-failed",
            "2026-12-25 10:00:00,319 - WARNING - autotuner.py:485 - flashinfer.jit: [Autotuner]: Skipping tactic R 15, "
            "due to failure while profiling: [TensorRT-LLM][ERROR] Assertion failed: Error Internal",
        ),
        ("all-reduce-fallback", vllm("FlashInfer PCIe IPC all-reduce does not support world_size=3; sizes", "WARNING")),
        (
            "all-reduce-fallback",
            sglang("CustomAllReduceV2 is disabled because your platform lacks GPU P2P capability or P2P test failed."),
        ),
        (
            "all-reduce-fallback",
            "0.01.002.003 W internal AllReduce init failed; falling back to meta-backend butterfly",
        ),
        ("all-reduce-fallback", "NCCL init failed (unhandled system error); falling back to internal AllReduce"),
        ("cuda-graphs-off", vllm("CUDAGraphMode.FULL is not supported with X; setting cudagraph_mode=NONE", "WARNING")),
        ("cuda-graphs-off", vllm("CUDA graphs are not supported with X. Overriding cudagraph_mode FULL to NONE.")),
        ("cuda-graphs-off", vllm("MoonEP: Disabling CUDA Graphs since it is eager-only.")),
        ("all-reduce-fallback", "[TRT-LLM] [I] cudaDeviceCanAccessPeer failed for device: 0 peerDevice: 1"),
        ("kernel-tactics-failed", "[TRT-LLM] [W] [Autotuner] New tuning error occurs:Total failed profiling tactics"),
        ("cuda-graphs-off", vllm("DeepEP: Disabling CUDA Graphs since its kernels do not fit them")),
        ("all-reduce-fallback", vllm("Custom allreduce is disabled because of missing custom allreduce library")),
        ("kernels-disabled", vllm("FlashInfer kernels are disabled: flashinfer-cubin is not installed", "WARNING")),
        ("torch-arch-unsupported", "Found GPU0 NVIDIA RTX PRO 6000 which is of compute capability (CC) 12.0."),
        ("no-gpu", "ggml_cuda_init: failed to initialize CUDA: no CUDA-capable device is detected"),
        (
            "driver-too-old",
            "ggml_cuda_init: failed to initialize CUDA: CUDA driver version is insufficient for CUDA runtime version",
        ),
    ],
)
def test_a_degradation_warns_once(scan, rule, line):
    log = scan(*[line] * 8)
    assert (problems(log), len(log.problems[0].evidence), log.crashed) == ([(rule, "warn")], 1, False)


@pytest.mark.parametrize(
    ("rule", "line"),
    [
        ("slower-kernel", vllm("Falling back to the Triton GDN spec decode path: the layout is interleaved")),
        ("slower-kernel", vllm("Layer 'a' is not supported by X. Falling back to Moe WNA16 kernels.", "WARNING")),
        ("slower-kernel", vllm("--block-size 256 precluded higher-priority backend(s) X", "WARNING")),
        ("all-reduce-fallback", "0.01.002.003 W NCCL not compiled in; falling back to internal AllReduce."),
        ("slower-kernel", "[TensorRT-LLM][WARNING] Fall back to unfused MHA for headSize = 64 in sm_120."),
        (
            "slower-kernel",
            sglang("--fp8-gemm-backend=deep_gemm cannot serve [32, 32] block FP8 weights; using Triton."),
        ),
        ("untuned-kernel", "[TRT-LLM] [W] [AutoTuner] x using the fallback tactic, due to cache miss on input shapes"),
        ("kernels-disabled", vllm("DeepGEMM kernels are disabled: nvcc is missing", "WARNING")),
    ],
)
def test_another_kernel_of_the_same_precision_is_only_noted(scan, rule, line):
    assert [(problem.rule, problem.status.value) for problem in scan(line).problems] == [(rule, "info")]


def test_unknown_warnings_are_listed_once_each(scan):
    log = scan(
        *(vllm(f"Gremlin {rank} seen", "WARNING", f"Worker_TP{rank}") for rank in range(8)),
        sglang("No such gadget. Falling back to the widget."),
        "lib.py:3: UserWarning: old",
        vllm("All is well"),
    )
    assert [each.line for each in log.warnings] == [1, 9, 10]
    assert not log.problems and not log.more_warnings


def test_the_list_of_warnings_is_capped(scan):
    log = scan(*(vllm("x" * length, "WARNING") for length in range(1, 99)))
    assert (len(log.warnings), log.more_warnings) == (MOST_WARNINGS, True)


def test_evidence_is_redacted_printable_and_short(scan):
    (problem,) = scan(f"KeyError: api_key='hunter2hunter2' \x07 {'z' * 5000}").problems
    assert "hunter2" not in problem.model_dump_json()
    assert problem.evidence[0].text.isprintable() and len(problem.evidence[0].text) <= 300
