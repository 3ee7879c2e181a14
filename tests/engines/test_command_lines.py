"""Each engine's command line. tests/heavy holds vLLM's and SGLang's against their own parsers."""

import shlex

import pytest

from preflight.core.facts.serving import Identity
from preflight.engines import ENGINES
from preflight.engines.base import Target

ADDRESS = "--host 127.0.0.1 --port 20001"


def command_line(name, args="", gpus=2, command=None):
    engine = ENGINES[name]
    target = Target("/m", "org/m", "127.0.0.1", 20001, gpus)
    return shlex.join(engine.command_line(command or [engine.executable], args.split(), target))


@pytest.mark.parametrize(
    ("name", "gpus", "expected"),
    [
        ("vllm", 2, "vllm serve /m --served-model-name org/m --tensor-parallel-size 2"),
        ("sglang", 2, "sglang serve --model-path /m --served-model-name org/m --log-level info --tp-size 2"),
        ("sglang", 0, "sglang serve --model-path /m --served-model-name org/m --log-level info"),
        ("trtllm", 2, "trtllm-serve /m --log_level info --tp_size 2"),
        ("llamacpp", 2, "llama-server --model /m --alias org/m --n-gpu-layers 999 --log-verbosity 4"),
        ("llamacpp", 0, "llama-server --model /m --alias org/m --device none --log-verbosity 4"),
    ],
)
def test_defaults(name, gpus, expected):
    assert command_line(name, gpus=gpus) == f"{expected} {ADDRESS}"


@pytest.mark.parametrize(
    ("name", "args", "sizes"),
    [
        ("vllm", "-pp 2", {"pipeline": 2}),
        ("vllm", "--tensor_parallel_size=1 -dp 2 --data-parallel-size-local 2", {"tensor": 1, "data": 2}),
        ("vllm", "--tensor-parallel 2 --decode-context-parallel-size 2", {"tensor": 2}),
        ("sglang", "--tp 2", {"tensor": 2}),
        ("sglang", "--tp 2 --dp 2 --enable-dp-attention", {"tensor": 2}),
        ("sglang", "--dp-size 2 --ep 2", {"data": 2}),
        ("trtllm", "--pp_size 2", {"pipeline": 2}),
    ],
)
def test_a_parallelism_flag_replaces_the_default(name, args, sizes):
    assert ENGINES[name].parallel_sizes(args.split()) == sizes
    assert command_line(name, args) == command_line(name, args, gpus=0)


def test_a_recipes_own_flags_replace_the_other_defaults():
    assert command_line("llamacpp", "-ngl 20 -a x -lv 5") == f"llama-server --model /m -ngl 20 -a x -lv 5 {ADDRESS}"


def test_a_module_as_the_command_has_no_subcommand():
    line = command_line("sglang", command=["python", "-m", "sglang.launch_server"])
    assert line.startswith("python -m sglang.launch_server --model-path /m ")


@pytest.mark.parametrize(
    ("name", "pin", "stated", "matches"),
    [
        ("vllm", "0.30", {"version": "0.30.0"}, True),
        ("vllm", "v0.35.0", {"version": "0.35.0+cu129"}, True),
        ("vllm", "0.35.0+cu130", {"version": "0.35.0+cu129"}, False),
        ("vllm", "0.30", {"version": "0.3.0"}, False),
        ("vllm", "0.35.0", {"version": "0.35.0rc1"}, False),
        ("vllm", "0.35.0", {}, None),
        ("llamacpp", "9222", {"version": "b9222"}, True),
        ("llamacpp", "b9222", {"version": "b9223", "package_version": "9222"}, False),
        ("llamacpp", "b9222", {"commit": "3c585b3"}, None),
        ("llamacpp", "3C585B3FF", {"commit": "3c585b3"}, True),
        ("llamacpp", "0000000", {"commit": "3c585b3"}, False),
    ],
)
def test_pins(name, pin, stated, matches):
    assert ENGINES[name].matches_pin(pin, Identity(**stated)) is matches


@pytest.mark.parametrize(
    ("build", "version", "commit"),
    [("b1-3c585b3", None, "3c585b3"), ("b0-unknown", None, None), ("b9222-abcdef12", "b9222", "abcdef12")],
)
def test_what_a_llama_cpp_build_states(build, version, commit):
    assert ENGINES["llamacpp"].identify({"/props": {"build_info": build}}) == Identity(version=version, commit=commit)


def test_sglangs_model_is_the_one_that_it_serves_now():
    at_start = {"/server_info": {"version": "1.0.1", "model_path": "/first"}}
    assert ENGINES["sglang"].identify(at_start).model_path == "/first"
    assert ENGINES["sglang"].identify(at_start | {"/model_info": {"model_path": "/second"}}).model_path == "/second"
