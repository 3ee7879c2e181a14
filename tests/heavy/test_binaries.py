"""Published wheels, with cuobjdump as the reference for the counts; a real environment; and images in real Podman."""

import os
import re
import shutil
import subprocess
import tarfile
from collections import Counter

import pytest

from preflight.binaries.blob import Blob
from preflight.binaries.elf import Elf
from preflight.binaries.fatbin import read_modules
from preflight.core.names import EngineName
from preflight.knowledge.releases import default_build
from tests.support import cuda, wheels
from tests.support.podman import Podman
from tests.support.program import findings, preflight, statuses
from tests.support.recipes import made_up_checkpoint, write_recipe

pytestmark = pytest.mark.heavy


def scan(path, arch, *flags, **options):
    document = preflight("binaries", path, "--arch", arch, "--json", *flags, **options).json
    return document, {
        library["path"].rpartition("/")[2].split(".")[0]: library for library in document["facts"]["libraries"]
    }


def alarms(document):
    return [f"{f['status']} {f['rule']}" for f in document["findings"] if f["status"] in ("warn", "fail", "unknown")]


@pytest.mark.parametrize(
    ("wheel", "name", "arch"),
    [
        (("vllm", "0.28.0", "aarch64"), "vllm/_C_stable_libtorch.abi3.so", "sm_110"),
        (("vllm", "0.35.0"), "vllm/_C_stable_libtorch.abi3.so", "sm_120"),
        (("vllm", "0.35.0"), "vllm/_moe_C_stable_libtorch.abi3.so", "sm_120"),
        (("vllm", "0.35.0"), "vllm/vllm_flash_attn/_vllm_fa2_C.abi3.so", "sm_120"),
        (("vllm", "0.35.0"), "vllm/vllm_flash_attn/_vllm_fa3_C.abi3.so", "sm_120"),
        (("vllm", "0.8.5"), "vllm/_C.abi3.so", "sm_120"),
        (("vllm", "0.8.5"), "vllm/_moe_C.abi3.so", "sm_120"),
        (("sglang-kernel", "0.4.10"), "sgl_kernel/sm100/common_ops.abi3.so", "sm_120"),
        (("sglang-kernel", "0.4.10"), "sgl_kernel/flash_ops.abi3.so", "sm_120"),
        (None, "lib/libggml-cuda.so", "sm_120"),
    ],
)
def test_the_counts_are_cuobjdumps(wheel, name, arch):
    path = (wheels.libraries(*wheel) if wheel else wheels.llamacpp_for_cuda()) / name
    dump = subprocess.run([wheels.cuobjdump(), path], capture_output=True, text=True, check=True).stdout
    listed = re.findall(r"Fatbin (elf|ptx) code:\n=+\narch = sm_(\w+)", dump)
    theirs = Counter(f"{'sm' if kind == 'elf' else 'compute'}_{target}" for kind, target in listed)
    with path.open("rb") as file:
        blob = Blob(file.fileno())
        section = Elf(blob).section(".nv_fatbin")
        modules = read_modules(blob, section.offset, section.size)
    assert Counter(str(image.target) for module in modules for image in module) == theirs
    (library,) = scan(path, arch)[1].values()
    assert library["coverage"][arch]["native"] == sum(theirs[f"sm_{arch[3:]}{suffix}"] for suffix in ("", "a", "f"))


@pytest.mark.parametrize(("version", "open_gap"), [("0.28.0", True), ("0.29.0", True), ("0.30.0", False)])
def test_the_thor_gap_in_the_published_wheels(version, open_gap):
    document, libraries = scan(wheels.wheel("vllm", version, "aarch64"), "sm_110")
    core = libraries["_C_stable_libtorch"]
    gaps = {gap["source"]: gap for gap in core["gaps"]}
    warned = " ".join(f["message"] + f["fix"] for f in findings(document, "kernel-gap", "warn"))
    assert (document["verdict"], "fused_kda_decode_kernel.cu" in warned) == ("accepted", True)
    assert ("fused_gdn_decode_kernel.cu" in gaps, "VLLM_GDN_DECODE_KERNEL=triton" in warned) == (open_gap, open_gap)
    assert core["cuda"] == default_build(EngineName.VLLM, version).cuda
    if version == "0.28.0":
        assert (core["modules"], core["coverage"]["sm_110"]["missing"]) == (108, 23)
        gap = gaps["fused_gdn_decode_kernel.cu"]
        assert gap["targets"] == ["sm_80", "sm_86", "sm_89", "sm_90a", "sm_100f", "sm_120f"]
        assert gap["kernels"] == ["gdn_decode_post_conv_mtp_kernel"]


def test_a_healthy_wheel_is_accepted_in_a_few_lines():
    folder = wheels.libraries("vllm", "0.35.0")
    document, libraries = scan(folder, "sm_120", "--driver", "595.91.07")
    assert (document["verdict"], alarms(document)) == ("accepted", [])
    core, fa2, fa3 = (libraries[name] for name in ("_C_stable_libtorch", "_vllm_fa2_C", "_vllm_fa3_C"))
    assert (core["modules"], core["coverage"]["sm_120"]["missing"], len(core["gaps"])) == (118, 31, 31)
    assert (fa3["targets"], fa2["targets"]) == (["sm_90a"], ["sm_80", "compute_80"])
    build = default_build(EngineName.VLLM, "0.35.0")
    assert (fa2["ptx"], core["cuda"]) == ({"sm_120": build.ptx.version}, build.cuda) == ({"sm_120": "9.2"}, "13.2")
    assert len(preflight("binaries", folder, "--arch", "sm_120").out.splitlines()) < 20
    assert alarms(scan(folder, "sm_120", "--driver", "580.178.04")[0]) == ["warn ptx-toolchain"]


def test_a_wheel_from_before_blackwell_is_rejected():
    document, libraries = scan(wheels.libraries("vllm", "0.8.5"), "sm_120")
    counts = [
        (libraries[name]["coverage"]["sm_120"]["missing"], libraries[name]["modules"]) for name in ("_C", "_moe_C")
    ]
    assert (counts, statuses(document, "no-kernel-image")) == ([(55, 56), (10, 10)], ["fail", "fail"])
    assert "paged_attention_v1.cu" in [gap["source"] for gap in libraries["_C"]["gaps"]]  # an LZ4 image


def test_sglangs_kernels_run_on_12_0_and_not_on_12_1():
    folder = wheels.libraries("sglang-kernel", "0.4.10")
    document, libraries = scan(folder, "sm_120")
    assert (alarms(document), libraries["flash_ops"]["targets"]) == ([], ["sm_80", "sm_86", "sm_90a"])
    (failure,) = findings(scan(folder, "sm_121")[0], status="fail")
    assert failure["evidence"][0]["source"].endswith("sm100/common_ops.abi3.so")


def test_llamacpp_from_conda_forge():
    document, _ = scan(wheels.llamacpp_for_cuda() / "bin/llama-server", "sm_120")
    manifest = document["facts"]["stack"]["llamacpp"]
    assert manifest["cuda_targets"] == ["sm_86", "sm_89", "sm_120a", "sm_121a", "compute_80"]
    assert (document["verdict"], manifest["toolkit"], manifest["cpu_features"]) == ("accepted", "13.0", ["sse3"])


def plan(folder, engine, *flags, **options):
    model = {"id": str(folder / "model"), "format": "bf16"}
    if not (folder / "model").exists():
        made_up_checkpoint(folder / "model")
    recipe = write_recipe(
        folder, model=model, gpus={"arch": "sm_120"}, engines=[{"name": "vllm", "version": "0.35.0", **engine}]
    )
    return preflight("plan", recipe, "--json", *flags, **options).run


def test_an_installed_vllm(tmp_path):
    root = wheels.HOME.parent / "vllm-0.35.0"
    if not root.is_dir() or not shutil.which("nvcc"):
        pytest.skip(f"needs vLLM in {root}, and nvcc")
    document, _ = scan(root, "sm_120")
    assert (document["verdict"], alarms(document)) == ("accepted", [])
    asked = "import torch; print(torch.__version__, torch._C._cuda_getArchFlags())"
    version, *archs = subprocess.check_output([root / "bin/python", "-c", asked], text=True).split()
    assert document["facts"]["stack"]["torch"] == {"version": version, "cuda": "13.0", "architectures": archs}
    planned = plan(
        tmp_path, {"command": [str(root / "bin/vllm")]}, "--driver", "580.178.04", env={"PREFLIGHT_CACHE": tmp_path}
    )
    assert (planned["verdict"], statuses(planned, "ptx-toolchain")) == ("rejected", ["fail"])
    assert planned["facts"]["stack"] == document["facts"]["stack"] | {"python": str(root / "bin/python")}


@pytest.fixture
def podman(tmp_path_factory):
    podman = Podman(tmp_path_factory.mktemp("p"))
    yield podman
    podman("rmi", "--all", "--force")


def test_an_image_is_read_without_being_started_and_only_once(tmp_path, podman):
    root = tmp_path / "root"
    site = cuda.environment(root / "opt/venv", "sm_80 sm_90", python="/opt/venv/bin/python")
    os.link(
        site / "vllm/_C_stable_libtorch.abi3.so",
        cuda.write(root / "cache/vllm/x", "").with_name("_C_stable_libtorch.abi3.so"),
    )
    cuda.compat(root / "usr/local/cuda-13.2/compat", "590.44.01", "13.1", (575, 580))
    (root / "usr/local/cuda").symlink_to("/usr/local/cuda-13.2")
    with tarfile.open(tmp_path / "image.tar", "w") as tar:
        tar.add(root, ".")
    settings = ["--change", "ENV PATH=/opt/venv/bin:/usr/bin", "--change", "ENV VLLM_BUILD_COMMIT=0123abc"]
    podman("import", "--quiet", *settings, tmp_path / "image.tar", "localhost/made-up:1")
    calls = tmp_path / "calls"
    cuda.write(tmp_path / "bin/podman", f'#!/bin/sh\necho "$1" >> {calls}\nexec {shutil.which("podman")} "$@"\n')
    cuda.write(tmp_path / "bin/docker", "#!/bin/sh\nexit 1\n")
    env = podman.env | {"PREFLIGHT_CACHE": tmp_path / "cache", "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    for _ in range(2):
        scanned, _ = scan("localhost/made-up:1", "sm_120", "--driver", "575", env=env)
        planned = plan(tmp_path, {"image": "localhost/made-up:1", "runtime": "podman"}, "--driver", "575", env=env)
        for document in (scanned, planned):
            assert (statuses(document, "no-kernel-image"), statuses(document, "driver-too-old")) == (
                ["fail"],
                ["unknown"],
            )
            stack = document["facts"]["stack"]
            assert (stack["build_commit"], stack["engines"]) == ("0123abc", {"vllm": "0.35.0"})
    verbs = Counter(calls.read_text().split())
    assert (verbs["export"], verbs["run"], verbs["start"], podman.containers()) == (2, 0, 0, [])
    assert preflight("binaries", "localhost/absent:1", "--arch", "sm_120", env=env).code == 2
