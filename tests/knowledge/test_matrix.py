from itertools import combinations

import pytest

from preflight.core.arch import Arch
from preflight.core.facts.matrix import MatrixRow, Traits
from preflight.core.names import EngineName, Format
from preflight.core.util.release import release_of
from preflight.knowledge import versions
from preflight.knowledge.matrix import ARCHES, SupportMatrix, shipped_rows


@pytest.mark.parametrize(
    "line",
    [
        "vllm 0.30.0 12.0 nvfp4 linear native flashinfer-cutlass",
        "vllm 0.35.0 12.1 nvfp4 moe native flashinfer-cutlass",
        "vllm 0.35.0 12.0 nvfp4-a16 linear weight-only marlin",
        "vllm 0.35.0 10.0 nvfp4 moe native flashinfer-trtllm",
        "vllm 0.31.0 9.0 nvfp4 linear weight-only marlin",
        "vllm 0.32.0 9.0 nvfp4 linear weight-only humming",
        "vllm 0.33.0 11.0 nvfp4 moe native cutlass",
        "vllm 0.34.0 11.0 nvfp4 moe weight-only marlin",
        "vllm 0.35.0 12.0 mxfp4 moe weight-only marlin",
        "vllm 0.35.0 12.0 fp8-block moe native deepgemm",
        "vllm 0.35.0 9.0 fp8-block linear native flashinfer-deepgemm",
        "vllm 0.36.0 9.0 fp8-block linear native flashinfer-deepgemm",
        "vllm 0.35.0 8.9 fp8-block linear weight-only marlin",
        "vllm 0.35.0 12.0 int8 linear unsupported -",
        "vllm 0.31.0 12.0 nvfp4 kv_cache unsupported -",
        "vllm v0.32.0+cu129 12.0 nvfp4 kv_cache native -",
        "vllm 0.35.0 11.0 nvfp4 kv_cache unsupported -",
        "vllm 0.35.0 12.0 FP8_E4M3 kv_cache native -",
        "vllm 0.35.0 12.0 auto attention native flash-attention",
        "vllm 0.35.0 7.5 nvfp4 linear unknown -",
        "vllm 0.29.9 12.0 nvfp4 linear unknown -",
        "vllm nightly 12.0 nvfp4 linear unknown -",
        "vllm 0.40.0 11.0 nvfp4 moe weight-only marlin",
        "sglang 0.5.19 12.0 nvfp4 linear native flashinfer-cutlass",
        "sglang 1.0.1 12.0 fp8-block linear native cutlass",
        "sglang 1.0.1 12.0 mxfp4 moe native flashinfer-cutlass",
        "sglang 0.5.19 12.1 int8 linear unsupported -",
        "sglang 1.0.1 12.0 int8 linear unsupported -",
        "sglang 1.0.1 9.0 int8 linear native cutlass",
        "sglang 1.0.1 9.0 nvfp4 kv_cache unsupported -",
        "sglang 0.5.20 12.0 pcie-ipc all_reduce unsupported -",
        "sglang 0.5.21 12.0 pcie-ipc all_reduce native pcie-ipc",
        "trtllm 1.2.1 12.0 nvfp4 linear native -",
        "trtllm 1.4.0rc1 12.0 fp8-block linear undocumented -",
        "trtllm 1.4.0rc1 12.0 awq linear undocumented -",
        "trtllm 1.4.0rc1 11.0 nvfp4 linear unknown -",
        "llamacpp b9222 12.0 gguf moe native -",
        "llamacpp 1234567 12.0 gguf linear native -",
        "llamacpp b9222 12.0 nvfp4 linear unsupported -",
    ],
)
def test_cells(line):
    engine, version, arch, format, layer, support, kernel = line.split()
    found = SupportMatrix(EngineName(engine), version).cell(Arch(arch), format, layer)
    assert (found.support, found.kernel or "-") == (support, kernel)


@pytest.mark.parametrize(
    ("engine", "version", "coverage"),
    [
        ("vllm", "0.30.0rc1", "covered"),
        ("vllm", "0.35.2", "covered"),
        ("vllm", "0.36.0", "covered"),
        ("vllm", "0.37.0.dev1", "newer"),
        ("vllm", "0.4.0", "older"),
        ("sglang", "0.5.9", "older"),
        ("sglang", "1.0.1.post1", "covered"),
        ("sglang", "1.0.2", "newer"),
        ("trtllm", "latest", "unreadable"),
        ("llamacpp", "0a1b2c3", "covered"),
    ],
)
def test_a_version_is_classified(engine, version, coverage):
    assert versions.classify(EngineName(engine), version) == coverage


def can_both_hold(one, other):
    """A checkpoint has one dialect, model type and so on, but several formats and flags."""
    single = set(Traits.model_fields) - {"linear", "moe", "option"}
    shared = single & one.given.keys() & other.given.keys()
    return all(set(one.given[key]) & set(other.given[key]) for key in shared)


def overlap(one, other):
    starts = [release_of(row.since or "0.0") for row in (one, other)]
    return (
        all(set(getattr(one, key)) & set(getattr(other, key)) for key in ("arch", "layer", "format"))
        and one.covers(max(starts))
        and other.covers(max(starts))
        and can_both_hold(one.when, other.when)
    )


def is_a_models_exception(first, second):
    """A row about one model may precede a row about a cache format, and then overrules it."""
    return bool(first.when.model_type and second.when.kv_cache and not second.when.model_type)


@pytest.mark.parametrize("engine", EngineName)
def test_rows_of_equal_rank_never_contradict_each_other(engine):
    clashes = [
        (one, other)
        for one, other in combinations(shipped_rows(engine), 2)
        if one.rank == other.rank and (one.support, one.kernel) != (other.support, other.kernel) and overlap(one, other)
        if not is_a_models_exception(one, other)
    ]
    assert not clashes


@pytest.mark.parametrize("engine", EngineName)
def test_rows_stay_within_the_known_architectures_and_versions(engine):
    for row in shipped_rows(engine):
        assert set(row.arch) <= set(ARCHES)
        assert all(versions.classify(engine, end) == "covered" for end in (row.since, row.before) if end)


@pytest.mark.parametrize("engine", EngineName)
def test_no_row_calls_a_format_native_on_a_gpu_without_its_cores(engine):
    floors = {"nvfp4": (10, 0), "mxfp4": (10, 0), "mxfp8": (10, 0)} | dict.fromkeys(("fp8", "fp8-block"), (8, 9))
    for row in shipped_rows(engine):
        if row.support == "native" and {"linear", "moe"} & set(row.layer):
            assert not {"awq", "gptq", "int4", "nvfp4-a16"} & set(row.format)
            assert all(arch.capability >= floors.get(name, (0, 0)) for arch in row.arch for name in row.format), row


@pytest.mark.parametrize(("engine", "version"), [("vllm", "0.30"), ("vllm", "0.36"), ("sglang", "1.0.1")])
def test_sm_120_has_an_answer_for_the_usual_formats(engine, version):
    for format in set(Format) - {Format.INT8, Format.W4A8}:
        for layer in ("linear", "moe"):
            assert SupportMatrix(EngineName(engine), version).cell(Arch("sm_120"), format, layer).support != "unknown"


def test_a_users_row_beats_a_shipped_one_of_any_rank_within_its_versions():
    own = [MatrixRow(engine="vllm", before="0.33", arch="12.0", format="mxfp4", support="unsupported", source="ours")]

    def source(engine, version):
        return SupportMatrix(engine, version, own).cell(Arch("12.0"), "mxfp4", "moe", Traits(method="fp8")).source

    assert source(EngineName.VLLM, "0.32.0") == source(EngineName.VLLM, "0.11.0") == "ours"
    assert "ours" not in (source(EngineName.VLLM, "0.33.0"), source(EngineName.SGLANG, "0.5.22"))
