import pytest

from preflight.checks.recipe.flags import check_flags
from tests.support.matrix_cases import checkpoint, job


def found(engine, args, **keywords):
    return [f"{f.status.value} {f.rule}" for f in check_flags(job(*engine.split(), args=args, **keywords))]


@pytest.mark.parametrize(
    ("engine", "args", "expected"),
    [
        ("sglang 1.0.1", "--disable-cuda-graph", ["fail flag-refused"]),
        ("sglang 1.2.0", "--disable-cuda-graph", ["fail flag-refused"]),
        ("sglang 1.0.0rc1", "--disable-cuda-graph", ["warn flag-refused"]),
        ("sglang 0.5.22", "--disable-cuda-graph", []),
        ("sglang 1.0.1", "--disable-cuda-graph-padding --cuda-graph-max-bs-decode 8", []),
        ("sglang 0.5.19", "--cuda-graph-max-bs=8", ["warn flag-deprecated"]),
        ("sglang 0.5.20", "--cuda-graph-max-bs=8", ["fail flag-refused"]),
        ("sglang 1.0.1", "--kv-cache-dtype fp8", ["fail flag-refused"]),
        ("sglang 1.0.1", "--kv-cache-dtype fp8 --kv-cache-dtype fp8_e4m3", []),
        ("vllm 0.35.0", "--kv-cache-dtype fp8 --disable-cuda-graph", []),
        ("vllm 0.32.0", "--disable-log-requests", ["fail flag-refused"]),
        ("vllm 0.34.0", "--mamba_cache_mode align", []),
        ("vllm 0.35.0", "--mamba_cache_mode align", ["fail flag-refused"]),
        ("llamacpp b9222", "--draft-max 8", ["fail flag-refused"]),
        ("llamacpp b10884", "--no-mmap", ["fail flag-refused"]),
        ("llamacpp b9222", "--no-mmap", []),
        ("llamacpp b6000", "--draft-max 8", []),
        ("llamacpp 1234567", "--draft-max 8", ["warn flag-refused"]),
    ],
)
def test_retired_flags(engine, args, expected):
    assert found(engine, args) == expected


def test_a_refused_flag_names_its_replacement():
    (finding,) = check_flags(job("sglang", "1.0.1", args="--disable-cuda-graph"))
    assert finding.message == "SGLang 1.0.1 does not start with --disable-cuda-graph"
    assert finding.fix == "use --disable-decode-cuda-graph --disable-prefill-cuda-graph"


@pytest.mark.parametrize(
    ("engine", "args", "expected"),
    [
        ("vllm 0.35.0", "", ["warn flag-missing"]),
        ("vllm 0.35.0", "--tool-call-parser hermes", ["warn flag-missing"]),
        ("vllm 0.35.0", "--enable-auto-tool-choice", ["fail flag-missing"]),
        ("vllm 0.35.0", "--enable-auto-tool-choice --tool-call-parser=hermes", []),
        ("vllm 0.35.0", "--enable-auto-tool --tool_call_p hermes", []),
        ("vllm 0.35.0", "--enable-auto-tool-choice --config serve.yaml", ["info flag-missing"]),
        ("sglang 1.0.1", "", ["warn flag-missing"]),
        ("sglang 1.0.1", "--tool-call-parser auto", []),
        ("trtllm 1.2.1", "", ["warn flag-missing"]),
        ("trtllm 1.2.1", "--tool_parser qwen3", []),
        ("llamacpp b9222", "", []),
    ],
)
def test_tool_flags(engine, args, expected):
    assert found(engine, args, tests={"tools": True}) == expected


def test_gpt_oss_needs_no_parser_in_vllm():
    assert not found("vllm 0.35.0", "", tests={"tools": True}, model="openai/gpt-oss-120b")
    assert not check_flags(job(tests={"tools": True}), checkpoint("experts mxfp4 16bit", model_type="gpt_oss"))


@pytest.mark.parametrize(
    ("engine", "args", "tests", "fails"),
    [
        ("vllm 0.35.0", "--max-model-len 32768", {"long_context": 32768}, False),
        ("vllm 0.35.0", "--max-model-len 32K", {"long_context": 32768}, False),
        ("vllm 0.35.0", "--max-model-len 32k", {"long_context": 32768}, True),
        ("vllm 0.35.0", "--max-model 8192", {"long_context": 32768}, True),
        ("vllm 0.35.0", "--max-model-len -1", {"long_context": 32768}, False),
        ("vllm 0.35.0", "--max-model-len auto", {"long_context": 32768}, False),
        ("vllm 0.35.0", "--max-model-len 1280", {}, False),
        ("vllm 0.35.0", "--max-model-len 1279", {}, True),
        ("sglang 1.0.1", "--context-length 32Ki", {"long_context": 32768}, False),
        ("sglang 1.0.1", "--context-length 4096", {"load": {"input_tokens": 4000}}, True),
        ("trtllm 1.2.1", "--max_seq_len 1024", {}, True),
        ("llamacpp b9222", "-c 0", {}, False),
        ("llamacpp b9222", "-c 1100", {}, False),
        ("llamacpp b9222", "-c 1024", {}, True),
        ("llamacpp b9222", "-c 1024 --context-shift", {"load": {"input_tokens": 900}}, False),
    ],
)
def test_context(engine, args, tests, fails):
    assert found(engine, args, tests=tests) == ["fail context-too-short"] * fails
