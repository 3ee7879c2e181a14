"""Our command lines and the shipped recipes, read by the engines' own argument parsers."""

import fnmatch
import json
import os
import re
import subprocess
import zipfile

import pytest

from preflight.commands.demo.kit import LLAMA_CPP_BUILD
from preflight.core.util.args import setting_name
from preflight.core.util.release import is_within, release_of
from preflight.engines import ENGINES
from preflight.engines.base import Target
from preflight.knowledge.remedies import EngineRemedies
from tests.support.sglang import installed
from tests.support.shipped import arguments, jobs_of
from tests.support.wheels import llamacpp_for_cuda
from tools.check_signatures import WHEELS, download

pytestmark = pytest.mark.heavy

VLLM = """
import dataclasses, typing
from vllm.config.cache import CacheDType
from vllm.config.kernel import LinearBackend, MoEBackend
from vllm.config.speculative import SpeculativeConfig, SpeculativeMethod
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.model_executor.model_loader import LoadFormats
from vllm.reasoning import ReasoningParserManager
from vllm.tokenizers.registry import _VLLM_TOKENIZERS
from vllm.tool_parsers import ToolParserManager
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.v1.attention.backends.registry import AttentionBackendEnum
import vllm.envs
parser = FlexibleArgumentParser()
serve = ServeSubcommand().subparser_init(parser.add_subparsers(dest="subparser"))
def parse(argv):
    a = parser.parse_args(argv)
    draft = a.speculative_config or {}
    # The parser takes any word for these, and the engine looks it up later.
    one_of(a.tool_call_parser, ToolParserManager.list_registered())
    one_of(a.reasoning_parser, ReasoningParserManager.list_registered())
    one_of(a.load_format, literals(LoadFormats))
    one_of(a.kv_cache_dtype, literals(CacheDType))
    one_of(a.moe_backend, literals(MoEBackend))
    one_of(a.linear_backend, literals(LinearBackend))
    one_of(a.attention_backend, AttentionBackendEnum.__members__)
    one_of(a.tokenizer_mode, ["auto", *_VLLM_TOKENIZERS])
    one_of(draft.get("method"), literals(SpeculativeMethod))
    one_of(draft.get("moe_backend"), literals(MoEBackend))
    for key in draft:
        one_of(key, [field.name for field in dataclasses.fields(SpeculativeConfig)])
    sizes = a.tensor_parallel_size, a.pipeline_parallel_size, a.data_parallel_size
    return a.model_tag, a.served_model_name[0], a.host, a.port, *sizes
def literals(kind):
    return [kind] if isinstance(kind, str) else [word for inner in typing.get_args(kind) for word in literals(inner)]
options = list(serve._option_string_actions)
known = list(vllm.envs.environment_variables)
"""
SGLANG = """
import argparse, re
from sglang.srt import environ
from sglang.srt.server_args import ServerArgs
from sglang.srt.speculative.spec_info import SpeculativeAlgorithm
from sglang.srt.utils import network
parser = argparse.ArgumentParser()
ServerArgs.add_cli_args(parser)
def parse(argv):
    assert argv[0] == "serve"
    a = parser.parse_args(argv[1:])
    one_of(a.speculative_algorithm, SpeculativeAlgorithm.__members__)
    return a.model_path, a.served_model_name, a.host, a.port, a.tp_size, a.pp_size, a.dp_size
options = list(parser._option_string_actions)
known = [*dir(environ.Envs), *re.findall("SGLANG_[A-Z_]+", open(network.__file__).read())]
"""
REPORT = """
import contextlib, io, json, sys
def one_of(word, words):
    if word and word not in words:
        sys.exit(f"unknown: {word}")
def answer(argv):
    with contextlib.redirect_stderr(io.StringIO()) as err:
        try:
            return parse(argv)
        except SystemExit as end:
            return f"{err.getvalue().rpartition('error:')[2][:300]} {end}"
print(json.dumps([{name: answer(argv) for name, argv in json.loads(sys.argv[1]).items()}, options, known]))
"""
RELEASES = {"vllm": ("0.36.0", VLLM), "sglang": ("1.0.1", SGLANG)}
SPELLINGS = {
    "vllm": ["", "-tp 2 -pp 2", "--tensor_parallel_size=2 -dp 2", "--pipeline-parallel 4 --por 1"],
    "sglang": ["", "--tp 2 --pp-size 2", "--tensor-parallel-size=2 --dp 2", "--tp 4 --por 1"],
}
MISTAKES = ["--made-up", "--kv-cache-dtype made-up", "--tool-call-parser made-up", "--reasoning-parser made-up"]


def candidates(name, release):
    known = EngineRemedies.of(name).candidates
    return [each for each in known if is_within(release_of(release), each.since, each.before)]


def added_flags(name, release):
    return [" ".join(f"{flag} {value}" for flag, value in each.add.items()) for each in candidates(name, release)]


def unknown_names(name, release, flags, variables):
    """Of the flags and variables that `diagnose` sets or takes away. NCCL's are not the engine's to know."""
    names = {word for each in candidates(name, release) for word in (*each.add, *each.env, *each.drop)}
    known = [*flags, *variables]
    return {
        word for word in names if not word.startswith("NCCL_") and not fnmatch.filter(known, word.partition(".")[0])
    }


class Parser:
    """One start of the engine's Python reads every line, since its imports take most of a minute."""

    def __init__(self, name, release=None):
        self.name, self.engine, (pinned, source) = name, ENGINES[name], RELEASES[name]
        self.release = release or pinned
        target = Target("/m", "org/m", "127.0.0.1", 20001, 4)
        lines = {job.name: arguments(job) for job in jobs_of(name)} | {
            args: self.engine.command_line([self.engine.executable], args.split(), target)[1:]
            for args in (*SPELLINGS[name], *MISTAKES, *added_flags(name, self.release))
        }
        env = {**self.engine.environment, "VLLM_TARGET_DEVICE": "cpu", "HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1"}
        argv = [installed(f"{name}-{self.release}") / "bin/python", "-c", source + REPORT, json.dumps(lines)]
        output = subprocess.run(argv, env=os.environ | env, stdout=subprocess.PIPE, check=True, timeout=600).stdout
        self.read, self.flags, self.variables = json.loads(output.splitlines()[-1])

    def meant(self, args, cards):
        sizes = self.engine.effective_sizes(args, cards)
        return ["/m", "org/m", "127.0.0.1", 20001, *(sizes.get(kind, 1) for kind in ("tensor", "pipeline", "data"))]


@pytest.fixture(scope="module", params=RELEASES)
def parser(request):
    return Parser(request.param)


def test_the_engine_reads_what_we_meant(parser):
    for args in SPELLINGS[parser.name]:
        assert parser.read[args] == parser.meant(args.split(), 4)
    assert set(parser.engine.environment) <= set(parser.variables)


def test_the_pinned_release_knows_all_that_the_recipes_give_it(parser):
    for job in jobs_of(parser.name):
        assert job.engine.version == parser.release, f"{job.name} pins a release that is not installed for this test"
        assert parser.read[job.name] == parser.meant(job.engine.args, job.gpus.count), job.name
        # Whole names, since the parsers would also take the start of another flag.
        assert {word for word in job.engine.args if word.startswith("--")} <= set(parser.flags), job.name
        assert set(job.engine.env) <= set(parser.variables), job.name


def test_the_engine_takes_every_change_that_diagnose_may_try(parser):
    for args in added_flags(parser.name, parser.release):
        assert parser.read[args] == parser.meant([], 4), args
    assert unknown_names(parser.name, parser.release, parser.flags, parser.variables) == set()


def test_the_previous_vllm_takes_every_change_too():
    parser = Parser("vllm", "0.35.0")
    for args in added_flags("vllm", "0.35.0"):
        assert parser.read[args] == parser.meant([], 4), args


@pytest.mark.parametrize(("name", "release"), [("vllm", "0.30.0"), ("sglang", "0.5.19")])
def test_the_oldest_release_declares_every_flag_and_variable_that_diagnose_adds(name, release):
    """It is not installed, so its source is read. Most flags are fields of a config class."""
    with zipfile.ZipFile(download(f"{name}=={release}", WHEELS)) as archive:
        paths = [
            path for path in archive.namelist() if re.search(r"(_args|arg_\w+|arg_groups/.*|envs|environ)\.py$", path)
        ]
        code = "".join(archive.read(path).decode() for path in paths)
    for word in {word for each in candidates(name, release) for word in (*each.add, *each.env)} - {"NCCL_P2P_DISABLE"}:
        flag = word.partition(".")[0].replace("--no-", "--")
        assert re.search(rf'"{flag}"|\n +{setting_name(flag)}(:| =)', code), word


def test_llama_cpp_takes_every_change_that_diagnose_may_try(demo_kit):
    release = f"b{LLAMA_CPP_BUILD}"
    for args in added_flags("llamacpp", release):
        subprocess.run([demo_kit.server, *args.split(), "--version"], capture_output=True, check=True, timeout=120)
    usage = subprocess.run([demo_kit.server, "--help"], capture_output=True, text=True, timeout=120).stdout
    library = next(llamacpp_for_cuda().rglob("libggml-cuda.so*")).read_bytes()
    variables = [name.decode() for name in re.findall(rb"GGML_CUDA_\w+", library)]
    assert unknown_names("llamacpp", release, re.findall(r"(?<!\S)--?[a-z][\w-]*", usage), variables) == set()


def test_nccl_reads_every_variable_that_diagnose_gives_it():
    library = next(installed("vllm-0.36.0").glob("lib/*/site-packages/nvidia/nccl/lib/libnccl.so.2")).read_bytes()
    every = (each for name in ENGINES for each in EngineRemedies.of(name).candidates)
    names = {word for each in every for word in (*each.env, *each.drop) if word.startswith("NCCL_")}
    assert names and not [name for name in names if name.encode() + b"\0" not in library]


def test_a_mistake_would_be_noticed(parser):
    for args in MISTAKES:
        assert "made-up" in parser.read[args], args


def test_llama_cpp_knows_all_that_the_recipes_give_it(demo_kit):
    def refusal(args):
        """It reads its flags in order, and ends at --version."""
        done = subprocess.run([demo_kit.server, *args, "--version"], capture_output=True, text=True, timeout=120)
        return done.stderr if done.returncode else None

    for job in jobs_of("llamacpp"):
        assert job.engine.version == f"b{LLAMA_CPP_BUILD}" and not job.engine.env
        assert refusal(arguments(job)) is None
    assert "made-up" in refusal(["--made-up"])
    assert "made-up" in refusal(["--cache-type-k", "made-up"])
