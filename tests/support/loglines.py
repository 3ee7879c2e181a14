"""Made-up log lines, in the engines' formats."""

from preflight.core.facts.log import summary
from preflight.logscan.scanner import scan_starts

TRACEBACK = ["Traceback (most recent call last):", '  File "/app/model.py", line 7, in forward', "    run()"]
READY = "INFO:     Application startup complete."
ANSWERED = 'INFO:     127.0.0.1:4242 - "POST /v1/chat/completions HTTP/1.1" 200 OK'
MARLIN = "Using MarlinNvFp4LinearKernel for NVFP4 GEMM"
ILLEGAL = "RuntimeError: CUDA error: an illegal memory access was encountered"


def vllm(message, level="INFO", process="EngineCore"):
    return f"({process} pid=71) {level} 12-25 10:00:00 [core.py:12] {message}"


def sglang(message, rank=0):
    return f"[2026-12-25 10:00:00 TP{rank}] {message}"


def config(rest="speculative_config=None"):
    return vllm(f"Initializing a V1 LLM engine (v0.35.0) with config: model='org/m', {rest}")


def chosen(log):
    return [(choice.component, choice.name) for choice in log.choices]


def problems(log):
    """Those that warn or fail."""
    return [(problem.rule, problem.status.value) for problem in log.problems if problem.status.value != "info"]


def scan_log(path, **options):
    return summary(scan_starts(path, **options))
