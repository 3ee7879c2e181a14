"""How a log ends: in the middle of a start, in a death, at Preflight's stop, or in a script's error.

The logs are made up, in the formats of the engines and their launchers.
"""

import pytest

from preflight.core.facts.log import END_MARK, STOP_MARK
from tests.support.engine_logs import gemm, llamacpp, moe, sglang, trtllm, vllm
from tests.support.inprocess import preflight_here
from tests.support.loglines import ANSWERED, ILLEGAL, READY, TRACEBACK
from tests.support.outcome import outcome
from tests.support.program import findings

HEALTHY = ("accepted", set())
UNFINISHED = ("incomplete", set())
CRASH = ("rejected", {"engine-crash"})
FAULT = ("rejected", {"illegal-memory-access"})

KERNELS = (gemm("FlashInferCutlassNvFp4LinearKernel"), moe("FLASHINFER_CUTLASS"))
BUILT = "init engine (profile, create kv cache, warmup model) took 9 s"
SERVER = vllm(*KERNELS)
OFFLOADED = llamacpp("load_tensors: offloaded 29/29 layers to GPU").splitlines(keepends=True)
# Each engine's log up to its last step, and the line that ends its start.
STARTS = {
    "vllm": (vllm(*KERNELS, BUILT, ready=False), f"{READY}\n"),
    "sglang": (
        sglang("max_total_num_tokens=4096, x", READY, 'INFO: ::1:5 - "GET /model_info HTTP/1.1" 200 OK', ready=False),
        "[2026-01-02 03:04:05] The server is fired up and ready to roll!\n",
    ),
    "trtllm": (trtllm(ready=False), f"{READY}\n"),
    "llamacpp": ("".join(OFFLOADED[:-1]), OFFLOADED[-1]),
}
DEATHS = {
    "engine-crash": [
        "llm-1 exited with code 137",
        "Container llm exited with code 137",
        "container llm exited with code 1",
        "0123456789ab image Exited (137) 2 minutes ago llm",
        "0123456789ab image Restarting (1) 2 seconds ago llm",
        "dependency failed to start: container llm-1 exited (1)",
        '        "ExitCode": 137,',
        '        "ExitCode": 139,',
        "      Exit Code:    137",
        "      Exit Code:    1",
        "command terminated with exit code 137",
        "llm-7d9f   0/1   CrashLoopBackOff   3 (20s ago)   9m",
        "Jan 02 03:04:05 gpu-1 systemd[1]: llm.service: Main process exited, code=exited, status=137/n/a",
        "Jan 02 03:04:05 gpu-1 systemd[1]: llm.service: Failed with result 'signal'.",
        "srun: error: gpu-1: task 0: Exited with exit code 137",
        "srun: error: gpu-1: task 0: Exited with exit code 1",
        "2026-01-02 03:04:05,678 WARN exited: llm (exit status 1; not expected)",
        "2026-01-02 03:04:05,678 WARN exited: llm (terminated by SIGKILL; not expected)",
        "Killed",
        "Loading weights:  50%|#####     | 1/2 [00:01<00:01,  1.00it/s]Killed",
        "..........Killed",
        "[1]+  Killed                  serve",
        "[1]+  Exit 1                  serve",
        "zsh: killed     serve",
        "[1]  + killed     serve",
        "[1]    4242 killed     serve",
        "zsh: IOT instruction  serve",
        "[1]  + segmentation fault  serve",
        "zsh: floating point exception  serve",
        "fish: Job 1, 'serve' terminated by signal SIGKILL (Forced quit)",
        "fish: Job 1, 'serve' terminated by signal SIGABRT (Abort)",
        "      Exit Code:   137",
        "      Exit Code:\t1",
        "Exit code: 1",
        "Process 7 exited with code -9",
        "[1]  + exit 1     serve",
        "[1]+  Aborted                 serve",
        "[1]+  Segmentation fault      serve",
        "exit code 137",
        "exit status 137",
        "Process finished with exit code 137 (interrupted by signal 9: SIGKILL)",
        "make: *** [Makefile:2: serve] Error 137",
    ],
    "illegal-instruction": ["zsh: illegal hardware instruction  serve", "[1]+  Illegal instruction     serve"],
    "out-of-memory": [
        "      Reason:       OOMKilled",
        '        "OOMKilled": true,',
        "srun: error: gpu-1: task 0: Out Of Memory",
        "Memory cgroup out of memory: Killed process 7 (python3) total-vm:9kB",
        "MemoryError",
        "OSError: [Errno 12] Cannot allocate memory",
        "memory allocation of 1073741824 bytes failed",
        "ggml_aligned_malloc: insufficient memory (attempted to allocate 9.00 MB)",
        "ggml_backend_cuda_buffer_type_alloc_buffer: allocating 9.00 MiB on device 0: cudaMalloc failed: out of memory",
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.",
        "Failed to allocate 20.00 GiB for the cache",
        "[01/02/2026-03:04:05] [TRT] [E] Error Code 2: OutOfMemory (Requested size was 1024 bytes.)",
        "mmap: Cannot allocate memory",
        "[TRT] Requested amount of GPU memory (1024 bytes) could not be allocated.",
    ],
}
NO_DEATHS = [
    '        "OOMKilled": false,',
    '        "ExitCode": 0,',
    "0123456789ab image Exited (0) 2 minutes ago llm",
    "srun: error: gpu-1: task 0: Exited with exit code 143",
    "slurmstepd: error: *** JOB 1 ON gpu-1 CANCELLED AT 2026-01-02T03:04:05 ***",
    "Failed to allocate pinned memory, falling back to pageable memory",
    "      Exit Code:   0",
    "[1]  + exit 143   serve",
    "Loaded 137 tensors with code 137 of the table",
]


@pytest.fixture
def report(tmp_path):
    def run(*parts):
        path = tmp_path / "engine.log"
        path.write_text("".join(part if part.endswith("\n") else f"{part}\n" for part in parts))
        return preflight_here("logs", path, "--arch", "sm_120", "--json").json

    return run


@pytest.fixture
def judge(report):
    return lambda *parts: outcome(report(*parts))


@pytest.mark.parametrize("engine", STARTS)
def test_a_start_is_accepted_only_once_it_has_finished(judge, engine):
    start, end = STARTS[engine]
    assert judge(start) == judge(start, "KeyboardInterrupt") == judge(start, STOP_MARK) == UNFINISHED
    assert judge(start, end) == judge(start, ANSWERED) == HEALTHY


def test_the_finding_says_what_the_log_lacks(report):
    (found,) = findings(report(STARTS["vllm"][0]), "kernels-logged")
    assert "none says that it is ready" in found["message"] and "exit code" in found["fix"]


@pytest.mark.parametrize(("rule", "line"), [(rule, line) for rule, lines in DEATHS.items() for line in lines])
def test_a_start_that_ends_in_a_death_is_rejected(judge, rule, line):
    assert [judge(start, line) for start, _ in STARTS.values()] == [("rejected", {rule})] * len(STARTS)


@pytest.mark.parametrize("line", NO_DEATHS)
def test_a_line_that_only_looks_like_a_death(judge, line):
    assert (judge(STARTS["vllm"][0], line), judge(SERVER, line)) == (UNFINISHED, HEALTHY)


def test_an_allocation_that_the_engine_does_without_is_no_death(judge):
    start, end = STARTS["vllm"]
    assert judge(start, "Failed to allocate 20.00 GiB for the cache", end) == HEALTHY


EMBEDDED = STARTS["vllm"][0]
BAR = "Processed prompts:   0%|   | 0/1 [00:00<?, ?it/s]\rProcessed prompts: 100%|###| 1/1 [00:01<00:00, 1.20s/it]"
RESOLVED = "INFO 01-02 03:04:05 [model.py:5] Resolved architecture: ExampleForCausalLM"


def test_an_embedded_engine_finishes_its_start_without_a_server(judge):
    assert judge(EMBEDDED, BAR) == judge(RESOLVED, EMBEDDED) == HEALTHY
    assert judge(f"(APIServer pid=1) {RESOLVED}", EMBEDDED) == UNFINISHED
    assert judge(STARTS["trtllm"][0], "Processed requests: 100%|###| 1/1") == HEALTHY
    assert judge(STARTS["llamacpp"][0], "common_perf_print:        eval time =  9.00 ms /  9 runs") == HEALTHY


def traceback(*paths, error="KeyError: 'result'"):
    frames = [f'  File "{path}", line 9, in {"run" if n else "<module>"}\n    run()' for n, path in enumerate(paths)]
    return "\n".join([TRACEBACK[0], *frames, error])


SCRIPT = "/home/user/measure.py"
PACKAGES = "/opt/venv/lib/python3.12/site-packages"
CHAINED = "\nDuring handling of the above exception, another exception occurred:\n\n"
DIED = "ERROR 01-02 03:04:05 [core_client.py:9] Engine core proc EngineCore died unexpectedly, shutting down client."


@pytest.mark.parametrize(
    "ending",
    [
        [traceback(SCRIPT)],
        [traceback(SCRIPT, "/usr/lib/python3.12/pathlib.py", error="OSError: [Errno 28] No space left on device")],
        [traceback(SCRIPT, f"{PACKAGES}/pandas/core/frame.py")],
        [traceback(SCRIPT, error="ModuleNotFoundError: No module named 'pandas'")],
        [traceback(SCRIPT, error="AssertionError")],
        [traceback(*["/home/user/vllm/measure.py"] * 2)],
        [traceback(SCRIPT).replace("<module>", "save"), CHAINED, traceback(SCRIPT, error="TypeError: x")],
        [traceback(SCRIPT), DIED, "job-1 exited with code 1"],
    ],
)
def test_a_scripts_own_error_is_no_crash_of_the_engine(report, ending):
    found = report(EMBEDDED, BAR, *ending)
    assert (found["verdict"], found["facts"]["log"]["problems"]) == ("accepted", [])
    assert "Error" in found["facts"]["log"]["warnings"][0]["text"]


def test_a_scripts_error_before_the_engine_is_built_leaves_the_start_unfinished(judge):
    assert judge(vllm(*KERNELS, ready=False), traceback(SCRIPT)) == UNFINISHED
    assert judge(traceback(SCRIPT, error="ModuleNotFoundError: No module named 'vllm'"))[1] == {"missing-library"}


@pytest.mark.parametrize(
    ("ending", "result"),
    [
        ([traceback(SCRIPT, f"{PACKAGES}/vllm/entrypoints/llm.py"), BAR], CRASH),
        ([traceback(SCRIPT, "/src/vllm/v1/engine/core.py", "/usr/lib/python3.12/queue.py")], CRASH),
        ([traceback("/opt/venv/bin/vllm")], CRASH),
        ([traceback(SCRIPT, error="  ...\nKeyError: 'w13'")], CRASH),
        (["KeyError: 'w13'"], CRASH),
        ([TRACEBACK[0], "KeyError: 'w13'"], CRASH),
        ([traceback(SCRIPT, error=ILLEGAL)], FAULT),
        ([traceback(f"{PACKAGES}/vllm/llm.py"), CHAINED, traceback(SCRIPT)], ("rejected", {"missing-library"})),
        ([DIED, traceback(SCRIPT)], CRASH),
    ],
)
def test_the_engines_error_in_a_script_is_a_crash(judge, ending, result):
    assert judge(EMBEDDED, BAR, *ending) == result


def test_a_clients_error_does_not_excuse_a_servers_crash(judge):
    assert judge(SERVER, traceback(SCRIPT), DIED) == CRASH


NOISE = [DIED, *TRACEBACK, ILLEGAL, "WARNING: the socket is closed", "Killed"]


def test_a_runs_shutdown_is_neither_judged_nor_listed(report):
    found = report(SERVER, STOP_MARK, *NOISE, END_MARK)
    assert (found["verdict"], found["facts"]["log"]["warnings"]) == ("accepted", [])


@pytest.mark.parametrize(
    ("second", "result"),
    [
        ([SERVER], HEALTHY),
        ([SERVER, STOP_MARK, *NOISE], HEALTHY),
        ([SERVER, ILLEGAL], FAULT),
        ([SERVER, STOP_MARK, SERVER, ILLEGAL], FAULT),
        ([STARTS["vllm"][0]], UNFINISHED),
        ([SERVER.partition("\n")[2], ILLEGAL], FAULT),
        (["[2026-01-02 03:04:05 TP0] Scheduler hit an exception: x"], CRASH),
        (
            [*TRACEBACK, "ImportError: libcudart.so.13: cannot open shared object file"],
            ("rejected", {"missing-library"}),
        ),
        ([END_MARK, ILLEGAL], FAULT),
    ],
    ids=["healthy", "a run", "a fault", "a third", "cut", "no banner", "another engine", "no import", "one line"],
)
def test_a_log_that_is_joined_to_a_runs_log_is_judged(judge, second, result):
    assert judge(SERVER, STOP_MARK, *NOISE, *second) == result


LAST_WORDS = {
    "vllm": "INFO:     Application shutdown complete.",
    "sglang": "[2026-01-02 03:04:05] Gracefully exiting... Remaining number of requests 0. Remaining requests [].",
    "trtllm": "INFO:     Finished server process [7]",
    "llamacpp": "0.07.546.103 I srv    operator(): operator(): cleaning up before exit...",
}
EXITING = [
    "Exception ignored in: <function f>",
    *TRACEBACK,
    "TypeError: x",
    "asyncio.exceptions.CancelledError",
    "Killed",
]


@pytest.mark.parametrize("engine", STARTS)
@pytest.mark.parametrize(("crash", "result"), [([ILLEGAL], FAULT), ([*TRACEBACK, "KeyError: 'w13'"], CRASH)])
def test_a_bare_crash_counts_after_a_finished_shutdown_that_has_no_end_mark(judge, engine, crash, result):
    run = [*STARTS[engine], STOP_MARK, *NOISE[1:], LAST_WORDS[engine], *EXITING]
    assert judge(*run) == judge(*run, *crash, END_MARK) == HEALTHY
    assert judge(*run, *crash) == judge(*run, *crash, *run, END_MARK) == result


@pytest.mark.parametrize("start", ['Request r1 JSON body: {"prompt":"', 'response_body={{"text":"'])
def test_the_bodies_that_vllm_logs_are_not_its_words(judge, start):
    assert judge(SERVER, f"(APIServer pid=1) INFO 01-02 03:04:05 [logger.py:9] {start}{ILLEGAL} OOMKilled") == HEALTHY


@pytest.mark.parametrize(("ending", "result"), [(ANSWERED, HEALTHY), (ILLEGAL, FAULT)])
def test_lines_that_powershell_appended_to_a_plain_log_are_read(judge, ending, result):
    assert judge(SERVER, *[ANSWERED] * 100, f"{ending}\r\n".encode("utf-16-le").decode()) == result
