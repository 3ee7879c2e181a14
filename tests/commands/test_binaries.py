import hashlib
import os
import zipfile

import pytest

from preflight.commands.binaries import binaries_report
from preflight.core.arch import Arch
from preflight.core.errors import InputError
from tests.support import cuda
from tests.support.nvml import Nvml, card
from tests.support.program import findings, preflight, statuses

HOPPER = "sm_80 sm_90"


def report(*paths, arch="sm_120", driver=None):
    return binaries_report(list(map(str, paths)), list(map(Arch, arch.split())), driver).as_json()


def alarms(document):
    return [f"{f['status']} {f['rule']}" for f in document["findings"] if f["status"] in ("warn", "fail", "unknown")]


def test_one_module_that_skips_the_gpu_is_named(tmp_path):
    skipping = cuda.module("sm_80 sm_90 sm_100", "fused_step.cu")
    path = cuda.library(tmp_path / "lib.so", cuda.WIDE, skipping, "sm_90a", "sm_100f", "sm_80", "sm_89 compute_89")
    result = preflight("binaries", path, "--arch", "12.0", "--json")
    (library,) = result.json["facts"]["libraries"]
    assert (result.code, library["modules"]) == (0, 6)
    assert library["coverage"] == {"sm_120": {"native": 1, "jit": 1, "missing": 4}}
    assert alarms(result.json) == ["warn kernel-gap"]
    strict = preflight("binaries", path, "--arch", "sm_120", "--strict")
    assert strict.code == 1
    assert "fused_step.cu: built for sm_80, sm_90, sm_100; kernels: demo::scale_kernel" in strict.out


@pytest.mark.parametrize(
    ("targets", "arch", "warns"),
    [
        ("sm_90a sm_100f sm_120f", "sm_110", True),
        ("sm_90a sm_100f sm_120f", "sm_80", False),
        (HOPPER, "sm_120", True),
        ("sm_120a", "sm_121", True),
        ("sm_90a sm_100f", "sm_120", False),
    ],
)
def test_real_gaps_and_code_for_other_gpus(tmp_path, targets, arch, warns):
    path = cuda.library(tmp_path / "lib.so", "sm_80 sm_90 sm_100 sm_110 sm_120", targets)
    assert alarms(report(path, arch=arch)) == ["warn kernel-gap"] * warns


def test_a_library_without_code_is_fatal_alone_and_optional_beside_an_engine(tmp_path):
    site = cuda.environment(tmp_path / "env")
    extension = cuda.library(site / "extension/_ops.so", HOPPER)
    cuda.library(site / "vllm/vllm_flash_attn/_vllm_fa3_C.abi3.so", "sm_90a")
    cuda.library(site / "vllm/_new_C.abi3.so", "sm_100f")
    cuda.library(site / "nvidia/lib/libcublas.so.13", "sm_80 sm_90 sm_100", "sm_120")
    assert alarms(report(tmp_path / "env")) == ["warn kernel-gap"]
    assert alarms(report(extension)) == alarms(report(extension.parent)) == ["fail no-kernel-image"]
    cuda.library(site / "vllm/_C_stable_libtorch.abi3.so", HOPPER, HOPPER, "compute_90")
    cuda.library(site / "torch/lib/libtorch_cuda.so", HOPPER)
    assert alarms(report(site)) == ["warn kernel-gap", "fail torch-arch-unsupported", "fail no-kernel-image"]


def test_a_wheel_gives_what_its_files_give(tmp_path):
    path = cuda.library(tmp_path / "_C.abi3.so", HOPPER)
    (tmp_path / "house").mkdir()
    with zipfile.ZipFile(tmp_path / "house/vllm-0.1-py3-none-any.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(path, "vllm/_C.abi3.so")
    for given in (wheel.filename, tmp_path / "house"):
        document = report(given)
        assert alarms(document) == ["fail no-kernel-image"]
        (library,) = document["facts"]["libraries"]
        assert library == report(path)["facts"]["libraries"][0] | {"path": f"{wheel.filename}/vllm/_C.abi3.so"}


def test_a_mixed_fleet_is_told_what_to_build_and_where_to_schedule(tmp_path):
    path = cuda.library(tmp_path / "lib.so", "sm_89 sm_120a")
    result = preflight("binaries", path, "--arch", "sm_120,sm_90", "--arch", "8.9", "--arch", "SM121", "--json")
    assert result.code == 1
    fix = findings(result.json, "no-kernel-image")[0]["fix"]
    assert 'TORCH_CUDA_ARCH_LIST="8.9 9.0 12.0 12.1"' in fix
    assert 'CMAKE_CUDA_ARCHITECTURES="89;90;120;121"' in fix
    assert findings(result.json, "gpu-scheduling")[0]["message"].endswith(
        "nvidia.com/gpu.compute.major in (8), or nvidia.com/gpu.compute.major=12 with nvidia.com/gpu.compute.minor=0"
        "; keep it off sm_90, sm_121"
    )


@pytest.mark.parametrize(
    ("ptx", "driver", "expected"),
    [
        ((9, 2), "575", ["warn security-advisory", "fail driver-too-old"]),
        ((9, 2), "580.178.04", ["warn ptx-toolchain"]),
        ((9, 2), "595.91.07", []),
        ((9, 0), "580.178.04", []),
        ((9, 9), "620.70.06", ["warn ptx-toolchain"]),
        ((9, 9), "700", ["unknown ptx-toolchain"]),
    ],
)
def test_ptx_against_the_driver(tmp_path, ptx, driver, expected):
    path = cuda.library(tmp_path / "lib.so", cuda.with_ptx_version(cuda.module("compute_90"), *ptx))
    assert alarms(report(path, driver=driver)) == expected


def test_the_hosts_driver_counts_only_for_gpus_that_the_host_has(tmp_path):
    path = cuda.library(tmp_path / "lib.so", cuda.WIDE)
    env = Nvml(tmp_path).machine(card(0), driver="575.57.08")
    assert statuses(preflight("binaries", path, "--arch", "sm_120", "--json", env=env).json, "driver-too-old") == [
        "fail"
    ]
    assert statuses(preflight("binaries", path, "--arch", "sm_90", "--json", env=env).json, "driver") == ["skipped"]


def test_the_stack_of_an_environment(tmp_path, monkeypatch):
    packages = ["nvidia_cuda_runtime-13.0.96", "nvidia_cudnn_cu13-9.24.0", "nvidia_nccl_cu13-2.30.7", "triton-3.8.0"]
    packages += [
        "flashinfer_python-0.7.6",
        "sgl_deep_gemm-0.3.0",
        "tensorrt_cu13-10.14",
        "nvidia_cutlass_dsl_libs_cu12-4",
    ]
    site = cuda.environment(tmp_path / "env", packages=packages)
    cuda.write(site / "flashinfer/comm/__init__.py", "from .ipc import PcieIpcAllReduceWorkspace\n")
    cuda.write(tmp_path / "env/bin/ninja", "made up")
    cuda.write(tmp_path / "cuda/bin/nvcc", "made up")
    cuda.write(tmp_path / "cuda/include/cuda.h", "#define CUDA_VERSION 13020\n")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "cuda"))
    document = report(tmp_path / "env")
    stack = document["facts"]["stack"]
    names = ("cuda_runtime", "cuda_toolkit", "cudnn", "nccl", "triton", "deepgemm", "tensorrt")
    assert [stack[name] for name in names] == ["13.0.96", "13.2", "9.24.0", "2.30.7", "3.8.0", "0.3.0", "10.14"]
    architectures = ["sm_80", "sm_90", "sm_100", "sm_110", "sm_120"]
    assert stack["torch"] == {"version": "2.14.0+cu130", "cuda": "13.0", "architectures": architectures}
    assert stack["flashinfer"] == {"version": "0.7.6", "cubin": None, "jit_cache": None, "pcie_ipc_all_reduce": True}
    assert alarms(document) == []

    cuda.write(tmp_path / "cuda/include/cuda.h", "#define CUDA_VERSION 12060\n")
    assert alarms(report(tmp_path / "env")) == ["warn cuda-toolkit-too-old"]
    (tmp_path / "cuda/bin/nvcc").unlink()
    assert alarms(report(tmp_path / "env")) == ["warn jit-tools"]
    (site / "flashinfer_cubin-0.7.6.dist-info").mkdir()
    (site / "nvidia_nccl_cu12-2.27.3.dist-info").mkdir()
    assert alarms(report(tmp_path / "env")) == ["warn cuda-mixed"]


def test_a_prebuilt_tensorrt_engine(tmp_path):
    cuda.write(tmp_path / "rank0.engine", b"ftrt" + bytes(60))  # made up but for its first four bytes
    assert alarms(report(tmp_path)) == alarms(report(tmp_path / "rank0.engine")) == ["warn tensorrt-engine"]


@pytest.mark.parametrize("plugins", [False, True])
def test_the_manifest_of_llamacpp(tmp_path, plugins):
    server = cuda.llamacpp(tmp_path, cuda="sm_89 sm_120a", plugins=plugins)
    for given in (server, tmp_path):
        document = report(given)
        manifest = document["facts"]["stack"]["llamacpp"]
        assert alarms(document) == []
        assert manifest["sha256"]["llama-server"] == hashlib.sha256(server.read_bytes()).hexdigest()
        assert (manifest["cuda_targets"], manifest["backends"]) == (["sm_89", "sm_120a"], ["cpu", "cuda"])
        assert (manifest["cpu_features"], manifest["cpu_variants"]) == (
            ([], ["haswell"]) if plugins else (["sse3"], [])
        )
        assert manifest["compilers"]
        assert manifest["toolkit"].startswith("13.")
    (failure,) = findings(report(server, arch="sm_121"), status="fail")
    assert 'CMAKE_CUDA_ARCHITECTURES="121"' in failure["fix"]


def test_a_path_without_gpu_code_says_so(tmp_path):
    result = preflight("binaries", "/bin/sh", tmp_path, "--arch", "sm_120")
    assert (result.code, "there is no GPU code in /bin/sh and 1 more" in result.out) == (3, True)
    assert report("/bin/sh", cuda.library(tmp_path / "lib.so", cuda.WIDE))["verdict"] == "accepted"


@pytest.mark.parametrize("name", ["cut.so", "empty.so", "pointer.so", "cut.whl", "notes.md"])
def test_a_file_that_cannot_be_read_is_unknown_and_the_others_are_still_checked(tmp_path, name):
    good = cuda.library(tmp_path / "lib.so", cuda.WIDE)
    contents = {"cut.so": good.read_bytes()[:-100], "empty.so": b"", "cut.whl": b"PK\3\4"}
    bad = cuda.write(tmp_path / name, contents.get(name, b"version https://git-lfs.github.com/spec/v1\n"))
    document = report(good, bad)
    assert (document["verdict"], statuses(document, "gpu-code")) == ("incomplete", ["unknown", "pass"])
    assert report(tmp_path)["verdict"] == ("accepted" if name == "notes.md" else "incomplete")


def test_a_folder_with_links_pipes_and_odd_names(tmp_path):
    folder = tmp_path / "a [b] *"
    real = cuda.library(folder / os.fsdecode(b"lib\x1b[31m\xff.so.1"), HOPPER)
    (folder / "lib.so").symlink_to(real.name)
    (folder / "loop").symlink_to(".")
    (folder / "self.so").symlink_to("self.so")
    (folder / "libc.so").write_text("/* GNU ld script */")
    os.mkfifo(folder / "pipe.so")
    assert len(preflight("binaries", folder, "--arch", "sm_120", "--json").json["facts"]["libraries"]) == 1
    result = preflight("binaries", folder, "--arch", "sm_120")
    assert (result.code, "\x1b" in result.out) == (1, False)
    with pytest.raises(InputError, match="pipe"):
        report(folder / "pipe.so")


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["gone.so", "--arch", "sm_120"], "gone.so does not exist"),
        (["/bin/sh", "--arch", "sm_120", "--driver", "13.0"], "--driver"),
    ],
)
def test_bad_usage(args, said):
    result = preflight("binaries", *args)
    assert (result.code, said in result.err) == (2, True)
