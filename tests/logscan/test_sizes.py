"""A log's size never changes its result: the fast reader against one that parses each line. The logs are made up."""

import io
import json
import random
import re

import pytest

from preflight.core.facts.log import END_MARK, STOP_MARK
from preflight.logscan import blocks, routine, scanner
from preflight.logscan.foreign import ForeignPrefix
from preflight.logscan.matcher import Matcher
from preflight.logscan.prefilter import LOOK_AHEAD, Candidate
from preflight.logscan.scanner import read_candidate, scan_starts
from preflight.logscan.starts import Starts
from tests.support.loglines import ANSWERED, ILLEGAL, MARLIN, READY, TRACEBACK, config, problems, sglang, vllm

ROUTINE = [
    ANSWERED,
    f"(APIServer pid=71) {ANSWERED}",
    sglang(ANSWERED),
    'INFO:     127.0.0.1:4242 - "GET /health HTTP/1.1" 200 OK',
    'INFO:     127.0.0.1:4242 - "POST /v1/completions HTTP/1.1" 400 Bad Request',
    vllm("Engine 000: Avg prompt throughput: 12.5 tokens/s"),
    vllm("Engine 000: Avg prompt throughput: 12.5 tokens/s", "DEBUG"),
    sglang("Decode batch, #running-req: 12"),
    "0.01.002.003 I srv  update_slots: all slots are idle",
    "0.01.002.003 W slot update_slots: id  2 | task 230 | n_past was set to 3",
    "0.01.002.003 W srv  gremlin: seen\r0.01.002.003 W slot update_slots: n_past was set to 3",
    f"{ANSWERED} exit code 137",
    f"Loading: 10%\r{ANSWERED}",
    "nothing that is known, 12",
    vllm(f"Received request r1: prompt: '{ILLEGAL}', params: x"),
    "",
]
RARE = [
    [config()],
    [config(), vllm(MARLIN), READY],
    [sglang("server_args={'model_path': 'org/m'}"), READY],
    [vllm("Loading weights took 9 seconds")],
    [vllm("Gremlin seen", "WARNING")],
    [vllm("Goblin seen", "WARNING")],
    [*TRACEBACK, "KeyError: 'w13'"],
    ["ERROR:    Exception in ASGI application", *TRACEBACK, "ValueError: a request's"],
    [TRACEBACK[0], '  File "/x/site-packages/flashinfer/gemm.py", line 7, in run', "    run()", "RuntimeError: no"],
    ["RuntimeError: CUDA error:", "an illegal memory access was encountered"],
    ["RuntimeError: CUDA error: no kernel image", "is available for execution on the device"],
    ["torch.OutOfMemoryError: CUDA out of memory."],
    ["ModuleNotFoundError: No module named 'x'"],
    [vllm("EngineCore encountered a fatal error.", "ERROR")],
    ["KeyboardInterrupt"],
    ["INFO:     Shutting down"],
    ["llm-1 exited with code 137"],
    [STOP_MARK],
    [END_MARK],
]
PREFIXES = [
    [""],
    ["llm-1  | "],
    ["llm-1  | ", "llm-2  | ", "llm-12  | ", "proxy  | ", ""],
    ["\x1b[36mllm_1  |\x1b[0m ", "\x1b[33mllm_2  |\x1b[0m ", "llm\x1b[0m_3  | ", "llm\x1b[0m_4  | "],
    ["[pod/llm-7d9f/engine] ", "[pod/llm-7d8f/engine] "],
    ["Dec 25 10:00:00 vllm1 vllm1[811]: ", "Dec 25 10:00:00 vllm1 vllm2[812]: "],
]


def made_up(rng):
    """Runs of routine lines with any digits, from a few services, between the lines that matter."""
    prefixes, lines = rng.choice(PREFIXES), []
    for _ in range(rng.randrange(1, 25)):
        prefix = rng.choice(prefixes)
        lines += [prefix + line for line in rng.choice(RARE)]
        usual, speaking = rng.sample(ROUTINE, rng.randrange(1, 4)), rng.choices(prefixes, k=2)
        for _ in range(rng.choice([0, 0, 1, 3, 12])):
            line = re.sub(r"\d", lambda _: rng.choice("0123456789"), rng.choice(usual))
            lines.insert(len(lines) - rng.choice([0, 0, 0, 1]), rng.choice(speaking) + line)
    if rng.random() < 0.15:
        lines = [json.dumps({"log": f"{line}\n"}) for line in lines]
    return "".join(f"{line}\n" for line in ["first", *lines]).encode()


def read_line_by_line(path, matcher):
    """Without the search, the blocks and the shortcut."""
    text = b"".join(b"".join(blocks.blocks(io.BytesIO(line), "")) for line in io.BytesIO(path.read_bytes()))
    starts, foreign, end = Starts(str(path), None), ForeignPrefix(matcher.has_meaning), -1
    words = [each.encode() for each in matcher.texts]
    for number, raw in enumerate(text.split(b"\n")[:-1], 1):
        end += len(raw) + 1
        if texts := {index for index, each in enumerate(words) if each in raw}:
            read_candidate(Candidate(number, raw, texts, text[end : end + LOOK_AHEAD]), matcher, foreign, starts)
    return starts.finish(text.count(b"\n"))


@pytest.mark.parametrize("seed", range(6))
def test_the_fast_reader_finds_what_reading_each_line_finds(tmp_path, monkeypatch, seed):
    rng, path, matcher = random.Random(seed), tmp_path / "engine.log", Matcher(())
    for _ in range(30):
        path.write_bytes(made_up(rng))
        expected = read_line_by_line(path, matcher)
        for block in (1 << 20, rng.randrange(1, 2000)):
            monkeypatch.setattr(blocks, "BLOCK", block)
            monkeypatch.setattr(routine, "_MOST_REMEMBERED", rng.choice([0, 1 << 20]))
            monkeypatch.setattr(scanner, "_SMALL_BLOCK", rng.choice([0, 500, 1 << 20]))
            assert scan_starts(path) == expected


@pytest.mark.parametrize("line", ROUTINE)
def test_the_engines_usual_lines_take_the_shortcut(line):
    is_usual = not re.search("Received|gremlin|exit code", line)
    assert routine.Routine(Matcher(())).read(line.encode()).is_all == is_usual


def test_many_lines_of_another_prefix_do_not_change_the_engine(scan):
    assert scan(config(), *[sglang("Gremlin seen, falling back")] * 600).engine.value == "vllm"


def test_an_error_counts_behind_any_number_of_others(scan):
    others = [f"KeyError: '{'x' * (n // 20)}{'y' * (n % 20)}'" for n in range(300)]
    assert problems(scan(READY, *others, "Killed")) == [("engine-crash", "fail")]


@pytest.mark.parametrize("length", [100, 100_000, 5_000_000])
def test_a_prompt_of_any_length_is_passed_over(scan, length):
    prompt = vllm(f"Received request r1: prompt: '{'x ' * (length // 2)} {ILLEGAL}', params: x")
    assert problems(scan(READY, prompt, ANSWERED)) == []
    assert scan(READY, prompt, ILLEGAL).problems[0].evidence[0].line == 3
