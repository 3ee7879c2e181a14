"""An engine that ends without a Python exception. The lines are made up, in their programs' formats."""

import shutil
import subprocess
import sys

import pytest

from tests.support.loglines import ANSWERED, ILLEGAL, READY, TRACEBACK, config, problems, sglang, vllm

DEATHS = {
    "engine-crash": [
        "[gpu-1:7:0:7] Caught signal 7 (Bus error: nonexistent physical address)",
        " 1: [gpu-1:7:0:7] Caught signal 11 (Segmentation fault: address not mapped to object at address 0x8)",
        "[gpu-1:00007] *** Process received signal ***",
        "mpirun noticed that process rank 0 with PID 0 on node gpu-1 exited on signal 9 (Killed).",
        "mpirun detected that one or more processes exited with non-zero status, thus causing",
        "(RayWorkerWrapper pid=7, ip=192.0.2.1) *** SIGSEGV received at time=1 on cpu 3 ***",
        "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:",
        "  traceback : Signal 11 (SIGSEGV) received by PID 7",
        "srun: error: gpu-1: task 0: Aborted",
        "srun: error: gpu-1: tasks 0-3: Killed",
        "(raylet) A worker died. Worker exit type: SYSTEM_ERROR Worker exit detail: connection error code 2.",
        "Unhandled exception caught in c10/util/AbortHandler.h",
        "free(): invalid pointer",
        " 3: double free or corruption (out)",
        "*** stack smashing detected ***: terminated",
        "/app/src/llama-batch.cpp:12: this text is new",
        r"C:\llama.cpp\ggml\src\ggml-backend.cpp:12: this text is new",
        vllm("Worker VllmWorkerProcess pid 7 died, exit code: -11", "ERROR"),
        "RuntimeError: Process ApiServer_1 (PID: 7) died with exit code -9",
        "CRITICAL 12-25 10:00:00 [launcher.py:9] MQLLMEngine is already dead, terminating server process",
        "ERROR 12-25 10:00:00 [client.py:9] RuntimeError('Engine process (pid 7) died.')",
        "Exception in ModelTpServer:",
        sglang("Rust server hit a fatal error: a stage panicked"),
        sglang("MultiTokenizerRouter hit an exception: x"),
        vllm("DPSupervisor found 1 exited DP Servers."),
        vllm("Request r1 failed (engine dead)."),
        vllm("Exception occurred while running API servers: x", "ERROR"),
        sglang("Scheduler PP0 TP1 crashed: x"),
        sglang("Ray scheduler actor terminated with error: x"),
        sglang("[IpcModelLoader] Weight cache daemon (pid=7) died while this engine holds its weights via CUDA IPC."),
        "[12/25/2026-10:00:00] [TRT-LLM] [RANK 0] [E] Hang detected after 300 seconds.",
        "[12/25/2026-10:00:00] [TRT-LLM] [E] Failed to initialize RayExecutor: x",
        sglang("Scheduler 7 terminated with -11"),
        sglang("Scheduler or DataParallelController 7 terminated with 1"),
        'RuntimeError: a INTERNAL ASSERT FAILED at "/pytorch/c10/cuda/CUDACachingAllocator.cpp":9',
    ],
    "kernel-assertion": [
        "/app/ggml/src/ggml-impl.h:12: fatal error",
        'RuntimeError: a INTERNAL ASSERT FAILED at "/pytorch/aten/src/ATen/native/cuda/Gemm.cu":9',
    ],
    "illegal-instruction": ["[gpu-1:7:0:7] Caught signal 4 (Illegal instruction: illegal operand)"],
    "jit-compile-failed": ["python: /x/Layout.cpp:4: void mlir::triton::f(mlir::Value): Assertion `a && b' failed."],
    "out-of-memory": ["slurmstepd: error: Detected 1 oom-kill event(s) in StepId=1.0."],
}
NO_DEATHS = [
    "mpirun noticed that process rank 0 with PID 0 on node gpu-1 exited on signal 15 (Terminated).",
    "(raylet) *** SIGTERM received at time=1 on cpu 3 ***",
    vllm("Aborted request r1."),
    "Aborted!",
    "  traceback : Signal 15 (SIGTERM) received by PID 7",
    "/x/resource_tracker.py:9: UserWarning: resource_tracker: process died unexpectedly, relaunching.",
    vllm("Worker VllmWorkerProcess pid 7 died, exit code: -15", "ERROR"),
    vllm("[shutdown] MPClient: engine core exited unexpectedly; starting cleanup", "WARNING"),
    sglang("Scheduler 7 terminated with 0"),
    sglang("Scheduler or DataParallelController 7 terminated with -15"),
    sglang("Not enough host memory for request r1"),
    "/app/ggml/src/ggml.c:12:3: warning: unused variable",
    "/app/ggml/src/ggml.c:12: note: declared here",
    vllm("Received request r1: prompt: 'Why Caught signal 11 (Segmentation fault)?', params: x"),
]


@pytest.mark.parametrize(("rule", "line"), [(rule, line) for rule, lines in DEATHS.items() for line in lines])
def test_a_death_fails_a_server_that_had_answered(scan, rule, line):
    assert problems(scan(READY, ANSWERED, line)) == [(rule, "fail")]


@pytest.mark.parametrize("line", NO_DEATHS)
def test_a_line_that_only_looks_like_one(scan, line):
    assert problems(scan(READY, ANSWERED, line)) == []


@pytest.mark.parametrize("shell", ["bash", "dash"])
@pytest.mark.parametrize("signal", ["SEGV", "BUS", "ABRT", "FPE", "TRAP", "KILL", "ILL", "TERM"])
def test_what_a_real_shell_says_of_a_signal(scan, shell, signal):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    script = f"ulimit -c 0; sh -c 'kill -{signal} $$'; true"
    said = subprocess.run([shell, "-c", script], capture_output=True, text=True, check=True, env={"LC_ALL": "C"})
    rules = {"ILL": ["illegal-instruction"], "TERM": []}.get(signal, ["engine-crash"])
    assert problems(scan(READY, ANSWERED, said.stderr)) == [(rule, "fail") for rule in rules]


@pytest.fixture(scope="module")
def leak():
    """What a real Python leaves behind when it is killed."""
    script = "import multiprocessing as m, os; lock = m.get_context('spawn').Lock(); os.kill(os.getpid(), 9)"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False).stderr
    assert "leaked" in said
    return said


@pytest.mark.parametrize(
    ("loading", "built"),
    [
        (sglang("Load weight begin. avail mem=90 GB"), sglang("max_total_num_tokens=4096, chunked_prefill_size=1")),
        (vllm("Loading weights took 9 seconds"), vllm("init engine (profile, create kv cache, warmup model) took 9 s")),
    ],
)
def test_a_leak_shows_a_death_only_in_the_middle_of_a_start(scan, leak, loading, built):
    assert problems(scan(loading, leak)) == [("engine-crash", "fail")]
    assert problems(scan(loading, "torch.OutOfMemoryError: CUDA out of memory.", leak)) == [("out-of-memory", "fail")]
    for lines in ([leak], [loading, built, leak], [loading, leak, built], [loading, "^CTraceback", leak]):
        assert problems(scan(*lines)) == []


def test_a_scheduler_that_is_killed_is_the_cause_only_where_there_is_no_other(scan):
    killed = [
        *TRACEBACK,
        "EOFError",
        *TRACEBACK,
        "RuntimeError: Rank 0 scheduler died during initialization (exit code: -9).",
    ]
    assert "was killed during its start" in scan(*killed).problems[0].message
    assert "this text is new" in scan(*TRACEBACK, "ValueError: this text is new", *killed).problems[0].message


def test_the_hierarchical_cache_does_not_fit_the_host(scan):
    log = scan("ValueError: Not enough host memory for DSA indexer hierarchical cache. Requesting 9 GB")
    assert problems(log) == [("out-of-memory", "fail")]


RUNPY = ['  File "<frozen runpy>", line 9, in _run_module_as_main', '  File "<frozen runpy>", line 8, in _run_code']
PROGRAMS = [
    ['  File "/opt/venv/bin/vllm", line 7, in <module>'],
    ['  File "/usr/local/bin/trtllm-serve", line 7, in <module>'],
    [*RUNPY, '  File "/x/python/sglang/launch_server.py", line 7, in <module>'],
    [*RUNPY, '  File "/x/vllm/entrypoints/openai/api_server.py", line 7, in <module>'],
]


def raised_in(frames, last="TypeError: this text is new"):
    return [TRACEBACK[0], *frames, "    main()", *TRACEBACK[1:], last]


@pytest.mark.parametrize("frames", PROGRAMS)
def test_an_exception_that_reaches_the_engines_program_ends_it(scan, frames):
    assert problems(scan(READY, ANSWERED, *raised_in(frames))) == [("engine-crash", "fail")]
    assert problems(scan(*raised_in(frames), config(), READY, ANSWERED)) == [("engine-crash", "fail")]


@pytest.mark.parametrize(
    "lines",
    [
        raised_in(['  File "/app/benchmark.py", line 7, in <module>']),
        raised_in([*PROGRAMS[0], '  File "/x/vllm/entrypoints/cli/benchmark/serve.py", line 7, in cmd']),
        raised_in(PROGRAMS[0], "KeyboardInterrupt"),
        ["INFO:     Shutting down", *raised_in(PROGRAMS[0])],
        ["--- Logging error ---", *TRACEBACK, "TypeError: x", "", "Call stack:", *PROGRAMS[0], *raised_in([])],
        ["--- Logging error ---", *TRACEBACK, "TypeError: x", "Call stack:", *PROGRAMS[0], "ValueError: a request's"],
    ],
)
def test_what_does_not_end_the_engines_program(scan, lines):
    assert problems(scan(READY, ANSWERED, *lines)) == []


def test_another_programs_ctrl_c_ends_once_the_engine_serves_again(scan):
    log = scan(READY, *TRACEBACK, "KeyboardInterrupt", ANSWERED, ILLEGAL)
    assert problems(log) == [("illegal-memory-access", "fail")]


@pytest.mark.parametrize(
    "stop",
    ["DPSupervisor received SIGTERM, shutting down.", "Received KeyboardInterrupt, shutting down API servers..."],
)
def test_the_servers_of_a_supervisor_that_stops_are_no_deaths(scan, stop):
    assert problems(scan(READY, ANSWERED, vllm(stop), vllm("DPSupervisor found 2 exited DP Servers."))) == []


def test_requests_that_drain_do_not_end_a_stop(scan):
    dead = vllm("EngineCore encountered an issue", "ERROR")
    assert problems(scan(READY, "INFO:     Shutting down", "KeyboardInterrupt", ANSWERED, dead)) == []


@pytest.mark.parametrize(
    "lines",
    [
        ['  File "/x/site-packages/huggingface_hub/a.py", line 7, in get', "RuntimeError: this text is new"],
        ["FileNotFoundError: [Errno 2] No such file or directory: '/lora/adapter_config.json'"],
    ],
)
def test_a_download_that_a_stop_cuts_short_is_no_new_start(scan, lines):
    assert problems(scan(READY, ANSWERED, "INFO:     Shutting down", TRACEBACK[0], *lines)) == []


def test_tensorrt_llm_survives_the_noise_of_an_import(scan):
    allocated = "[TensorRT-LLM][INFO] Allocated 6.4 GiB for max tokens in paged KV cache (1024)."
    assert problems(scan("AttributeError: this text is new", allocated)) == []


def test_a_start_that_goes_on_after_another_programs_interrupt_can_crash(scan):
    log = scan("KeyboardInterrupt", vllm("Model loading took 9 GiB"), "torch.OutOfMemoryError: CUDA out of memory.")
    assert problems(log) == [("out-of-memory", "fail")]


def test_a_requests_class_can_fail_a_start(scan):
    """vLLM builds one for the dummy input of some models."""
    log = scan(*TRACEBACK, "ValidationError: 1 validation error for ChatCompletionRequest")
    assert problems(log) == [("engine-crash", "fail")]


@pytest.mark.parametrize(
    "line",
    [
        "ModuleNotFoundError: import of time halted; None in sys.modules",
        "RuntimeError: Failed to load an adapter: Error while deserializing header: x",
    ],
)
def test_what_a_stop_cuts_short_is_no_new_start(scan, line):
    assert problems(scan(READY, "INFO:     Shutting down", *TRACEBACK, line)) == []


@pytest.mark.parametrize(
    "line",
    [
        "RuntimeError: invalid argument",
        "gpu-1:7:9 [0] a.cc:9 NCCL WARN Call to recv failed : Connection reset by peer",
        "gpu-1:7:9 [0] a.cc:9 NCCL WARN Call to bind failed: Address already in use",
    ],
)
def test_an_error_that_need_not_end_a_server_is_only_listed(scan, line):
    log = scan(READY, ANSWERED, line)
    assert (problems(log), len(log.warnings)) == ([], 1)
