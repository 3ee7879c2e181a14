"""Logs as people keep them, and large ones. The lines are made up."""

import gzip
import json
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preflight.core.errors import InputError
from preflight.knowledge.signatures import shipped
from preflight.logscan import blocks
from preflight.logscan.scanner import strip_prefix
from tests.support.loglines import ANSWERED, ILLEGAL, MARLIN, READY, TRACEBACK, chosen, config, problems, scan_log, vllm
from tests.support.program import corpus

LINES = [
    config("quantization=fp8"),
    vllm("  moe       |    48 | MarlinExperts [w=nvfp4, a=none] | model.layers.[0-47].mlp.experts"),
    vllm("Gremlin seen", "WARNING"),
    *TRACEBACK,
    "KeyError: 'w13'",
]
TEXT = "".join(f"{line}\n" for line in LINES)


def each_line(change):
    return "".join(f"{change(line)}\n" for line in LINES).encode()


def coloured(line):
    line = line.replace("WARNING", "\x1b[33mWARNING\x1b[0m").replace("KeyError", "\x1b[1;35mKeyError\x1b[0m")
    return line.replace("(EngineCore pid=71)", "\x1b[0;36m(EngineCore pid=71)\x1b[0;0m")


KEPT = {
    "docker -t": each_line("2026-12-25T10:00:00.123456789Z {}".format),
    "Docker Desktop": each_line("2026-12-25 10:00:00.123 | {}".format),
    "compose": each_line("vllm-server-1  | {}".format),
    "compose -t": each_line("\x1b[36mllm_1  |\x1b[0m 2026-12-25T10:00:00.1Z {}".format),
    "journald": each_line("Dez 25 10:00:00 gpu-1 vllm[811]: {}".format),
    "journald iso": each_line("2026-12-25T10:00:00+0100 gpu-1 python3[811]: {}".format),
    "journald monotonic": each_line("[  196.312960] gpu-1 vllm[811]: {}".format),
    "journald json": each_line(lambda line: json.dumps({"_PID": "8", "MESSAGE": line})),
    "kubectl": each_line("[pod/llm-7d9f/vllm] 2026-12-25T10:00:00.1Z {}".format),
    "containerd": each_line("2026-12-25T10:00:00.1+01:00 stderr F {}".format),
    "json-file": each_line(lambda line: json.dumps({"log": coloured(line) + "\r\n", "stream": "stdout"})),
    "grep -n": "".join(f"{number}:{line}\n" for number, line in enumerate(LINES, 98)).encode(),
    "grep -n on docker -t": each_line("7:2026-12-25T10:00:00.1Z {}".format),
    "Ray": each_line("(pid=9, ip=10.0.0.2) {}".format),
    "Google Cloud": each_line("ERROR 2026-12-25T10:00:00.1Z [severity: ERROR] {}".format),
    "k9s": each_line("│ {:<130} │".format),
    "torchrun": each_line("[rank0]: {}".format),
    "colours": each_line(coloured),
    "redrawn bar": each_line("Loading:  5%|#| 1/20\rLoading: 10%|##| 2/20\r{}".format),
    "glued bar": TEXT.replace("(EngineCore", "Loading: 10%|##| 2/20 [00:01<00:09](EngineCore").encode(),
    "from a web page": TEXT.replace(" ", "\xa0").encode(),
    "CRLF": TEXT.replace("\n", "\r\n").encode(),
    "BOM": TEXT.encode("utf-8-sig"),
    "no last newline": TEXT.strip().encode(),
    "a hole from rotation": b"\0" * 5000 + TEXT.encode(),
    "a hole from a second writer": TEXT.encode().replace(b"\n", b"\n" + b"\0" * 5000, 1),
    "a hole of several blocks": bytes(5 << 20) + TEXT.encode(),
    "gzip": gzip.compress(TEXT.encode()),
}


@pytest.mark.parametrize("way", KEPT)
def test_a_kept_log_reads_as_the_clean_one(scan, way):
    clean = scan(*LINES)
    assert (problems(clean), len(clean.choices), len(clean.warnings)) == ([("engine-crash", "fail")], 2, 1)
    assert scan(KEPT[way]) == clean


def test_standard_input():
    code = "import pathlib, preflight.logscan.scanner as s; print(s.scan_starts(pathlib.Path('-'))[0].log.version)"
    done = subprocess.run([sys.executable, "-c", code], input=KEPT["gzip"], capture_output=True, check=True)
    assert done.stdout == b"0.35.0\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (random.Random(0).randbytes(4000), "binary"),
        (bytes(100), "binary"),
        (bytes(9000) + random.Random(0).randbytes(4000) + bytes(9000), "binary"),
        (TEXT.encode("utf-16-le"), "byte-order mark"),
        (KEPT["gzip"][:-20], "incomplete gzip"),
    ],
    ids=["random", "zeros", "sparse", "UTF-16", "cut gzip"],
)
def test_what_is_no_log_is_refused(scan, data, cause):
    with pytest.raises(InputError, match=cause):
        scan(data)


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="Is a directory"):
        scan_log(tmp_path)


def test_an_empty_log_shows_nothing(scan):
    log = scan(b"")
    assert (log.lines, log.engine, log.ready, log.problems) == (0, None, False, ())


@pytest.mark.parametrize(
    "prefix",
    [
        "INFO [nvfp4.py:231]",
        "(EngineCore pid=...) INFO [nvfp4.py:231]",
        "(Worker_TP3_EP3) INFO nvfp4.py:231]",
        ":41:04 [nvfp4.py:231]",
        "[TP0]",
        "[01:41:01 DP1 TP0]",
        "[07/19/2026-23:34:55] [TRT] [I]",
    ],
)
def test_a_prefix_that_was_shortened_for_a_report(scan, prefix):
    assert chosen(scan(f"{prefix} Using 'MARLIN' NvFp4 MoE backend.")) == [("moe", "MARLIN")]


def test_strip_prefix():
    assert strip_prefix(f"llm-1  | {vllm('Loading  weights')}\r\n") == "Loading weights"
    assert strip_prefix("\rLoading 5%\rLoading 10%") == "Loading 10%"


@pytest.mark.parametrize(
    "flood",
    [ANSWERED, vllm("Using CutlassNvFp4LinearKernel for NVFP4 GEMM"), vllm("Gremlin seen", "WARNING")],
    ids=["requests", "kernels", "warnings"],
)
def test_a_flood_hides_no_rare_line(scan, monkeypatch, flood):
    monkeypatch.setattr(blocks, "BLOCK", 20_000)
    many = [flood] * 4000
    log = scan(READY, *many, vllm(MARLIN), ILLEGAL, *many)
    (marlin,) = (choice for choice in log.choices if "Marlin" in choice.name)
    assert (marlin.evidence.line, log.problems[0].evidence[0].line, log.lines) == (4002, 4003, 8003)


def test_a_flood_of_two_kernel_lines_hides_no_third(scan, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 100_000)
    names = ["CutlassNvFp4LinearKernel", "FlashInferCutlassNvFp4LinearKernel"]
    many = [vllm(f"Using {name} for NVFP4 GEMM") for name in names] * 2500
    log = scan(*many, vllm(MARLIN), *many)
    assert chosen(log) == [("linear", name) for name in (*names, "MarlinNvFp4LinearKernel")]


def test_kernel_lines_that_all_differ_are_all_read(scan):
    rng = random.Random(0)
    names = ["".join(rng.choices("GHIJKLMNOP", k=12)) + "Kernel" for _ in range(1000)]
    log = scan(*(vllm(f"Using {name} for NVFP4 GEMM") for name in names))
    assert [name for _, name in chosen(log)] == names


def test_an_error_that_was_survived_many_times_can_be_the_last(scan, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 100_000)
    error = "torch.OutOfMemoryError: CUDA out of memory."
    assert problems(scan(*[error, ANSWERED] * 2000)) == [("out-of-memory", "warn")]
    assert problems(scan(*[error, ANSWERED] * 2000, error)) == [("out-of-memory", "fail")]


@pytest.mark.parametrize("offset", [-20, 0, 20])
def test_an_overlong_line_is_searched_throughout(scan, monkeypatch, offset):
    monkeypatch.setattr(blocks, "BLOCK", 100_000)
    monkeypatch.setattr(blocks, "LONGEST_LINE", 200_000)
    log = scan(vllm(MARLIN), "." * (200_000 - 45 + offset) + ILLEGAL + "." * 400_000)
    assert (chosen(log), log.lines) == ([("linear", "MarlinNvFp4LinearKernel")], 2)
    assert [(problem.rule, problem.evidence[0].line) for problem in log.problems] == [("illegal-memory-access", 2)]


WORDS = sorted({text for signature, _ in shipped() for text in signature.contains})


@given(st.lists(st.sampled_from([*WORDS, *LINES]) | st.sampled_from(['{"', "\n", "\r", "(", "]", "'", "=", "9", "é"])))
def test_any_mix_of_known_words_is_read(tmp_path_factory, words):
    path = tmp_path_factory.mktemp("mix") / "engine.log"
    path.write_text("".join(words), encoding="utf-8")
    log = scan_log(path)
    assert all(1 <= each.line <= log.lines for problem in log.problems for each in problem.evidence)
    assert log.crashed == any(status == "fail" for _, status in problems(log))


def test_real_runs_on_a_cpu():
    expected = {
        "llamacpp-9222-fail-missing-model": "model-not-loaded",
        "sglang-0.5.22-fail-use-cpu-engine": "missing-library",
        "sglang-1.0.1-official-nogpu": "no-gpu",
        "vllm-0.35.0-official-nogpu": "no-gpu",
        "vllmcpu-0.32.0-fail-max-model-len": "bad-argument",
    }
    for path in corpus("cpu-runs").glob("*.log"):
        log = scan_log(path)
        assert path.name.startswith(log.engine.value)
        assert [rule for rule, status in problems(log) if status == "fail"] == [
            *filter(None, [expected.get(path.stem)])
        ]
        assert log.ready == ("-ok-" in path.name)
