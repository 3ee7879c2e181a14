"""The driver against the engine's build, with and without cuda-compat. The engines, images and GPUs are made up."""

import json
import tarfile

import pytest

from tests.support import cuda
from tests.support.hosts import SNAPSHOT
from tests.support.nvml import SERVER_EDITION, card
from tests.support.plans import config_only, outcome, plan
from tests.support.program import findings, statuses
from tests.support.recipes import made_up_checkpoint, run, script, write_recipe

R570, R575, R580, R595, R610 = "570.211.01", "575.57.08", "580.178.04", "595.91.07", "610.43.02"
PRO, GEFORCE = SERVER_EDITION, "NVIDIA GeForce RTX 5090"
ACCEPTED, TOO_OLD, PTX = (0,), (1, "fail driver-too-old"), (1, "fail ptx-toolchain")
THROUGH_COMPAT = (0, "warn driver-too-old")
UPSTREAM = {"image": "vllm/vllm-openai:v0.35.0"}
FLASHINFER = {"args": "--attention-backend FLASHINFER"}
REQUIRE = "cuda>=13.2 brand=nvidia,driver>=570,driver<571 brand=nvidia,driver>=580,driver<581"
# Answers as Docker's client does for the one image in its folder.
DOCKER = """
import pathlib, sys
here, args = pathlib.Path(__file__).parent, sys.argv[1:]
config = (here / "config.json").read_text()
if args[0] == "image":
    print(config if "--format" in args else '[{"Id": "%s", "Config": %s}]' % ("0" * 64, config))
elif args[0] == "export":
    sys.stdout.buffer.write((here / "image.tar").read_bytes())
elif "inspect" in args:
    sys.exit("No such container")
"""


def on(folder, driver, gpu=None, **keys):
    """The outcome of a plan for this driver and, if it is named, this GPU. The driver's advisories are left out."""
    flags = ["--driver", driver]
    if gpu:
        snapshot = SNAPSHOT.read_text()
        (folder / "host.json").write_text(snapshot.replace(SERVER_EDITION, gpu))
        flags += ["--host", folder / "host.json"]
    ignored = ("warn security-advisory", "warn made-up-host")
    return tuple(each for each in outcome(plan(folder, *flags, **keys)) if each not in ignored)


def with_ptx_attention(root, **keys):
    """As vLLM 0.35.0 is on sm_120: FlashAttention 2 is PTX 9.2 alone."""
    site = cuda.environment(root, **keys)
    ptx = cuda.with_ptx_version(cuda.module("compute_90"), 9, 2)
    cuda.library(site / "vllm/vllm_flash_attn/_vllm_fa2_C.abi3.so", ptx)
    return {"command": [str(root / "bin/vllm")]}


@pytest.mark.parametrize(
    "engine", [{"version": "0.36.0"}, {"version": "0.99.0"}, {"name": "sglang", "version": "2.0.0"}], ids=str
)
def test_a_newer_release_keeps_the_driver_check(tmp_path, engine):
    assert (on(tmp_path, R575, engine=engine), on(tmp_path, R595, engine=engine)) == (TOO_OLD, ACCEPTED)


def test_ptx_that_the_driver_cannot_compile_rejects_only_a_recipe_that_needs_it(tmp_path):
    assert on(tmp_path, R580) == PTX
    assert on(tmp_path, R580, engine=FLASHINFER) == (0, "warn ptx-toolchain")
    awq = config_only(
        tmp_path / "awq", "awq", quantization_config={"quant_method": "awq", "bits": 4, "group_size": 128}
    )
    assert on(tmp_path, R580, engine=FLASHINFER, model=awq) == PTX  # Marlin
    vision = config_only(tmp_path / "vision", vision_config={"hidden_size": 64})
    assert on(tmp_path, R580, engine=FLASHINFER, model=vision) == PTX
    assert on(tmp_path, R580, engine=with_ptx_attention(tmp_path / "env")) == PTX


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("-ac.backend=FLASHINFER", (0, "warn ptx-toolchain")),
        ("""--attention-config '{"backend": "FLASHINFER"}'""", (0, "warn ptx-toolchain")),
        ("""--kv-cache-dtype fp8 -ac '{"backend": "TRITON_ATTN"}'""", (0, "warn ptx-toolchain")),
        ("""-ac '{"backend": "FLASH_ATTN"}'""", PTX),
        ("""-ac '{"backend": null}'""", PTX),
    ],
)
def test_a_backend_counts_in_each_of_its_spellings(tmp_path, args, expected):
    assert on(tmp_path, R580, engine={"args": args}) == expected


def test_the_model_decides_whether_flash_attention_is_on_the_path(tmp_path):
    gemma = config_only(tmp_path / "gemma", model_type="gemma4", vision_config={"hidden_size": 64})
    assert on(tmp_path, R580, model=gemma) == (0, "warn ptx-toolchain")  # Transformers runs its vision encoder
    mla = config_only(tmp_path / "mla", model_type="deepseek_v3", kv_lora_rank=512)
    assert (on(tmp_path, R580, model=mla), on(tmp_path, R595, model=mla)) == (PTX, ACCEPTED)


def test_a_gpu_as_small_as_a_geforce_needs_a_snapshot(tmp_path):
    keys = {"engine": UPSTREAM, "gpus": {"memory_gib": 24}}
    (found,) = findings(plan(tmp_path, "--driver", R580, **keys).run, "ptx-toolchain", "unknown")
    assert "`preflight host --save FILE`" in found["fix"] and "set gpus.memory_gib" not in found["fix"]


def test_a_library_without_code_rejects_only_a_recipe_that_needs_it(tmp_path):
    site = cuda.environment(tmp_path / "env")
    cuda.library(site / "vllm/vllm_flash_attn/_vllm_fa2_C.abi3.so", "sm_80 sm_90")
    engine = {"command": [str(tmp_path / "env/bin/vllm")]}
    assert on(tmp_path, R595, engine=engine) == (1, "fail kernel-gap")
    assert on(tmp_path, R595, engine=engine | FLASHINFER) == (0, "warn kernel-gap")


def test_missing_compilers_reject_only_a_recipe_that_needs_flashinfer(tmp_path):
    cuda.environment(tmp_path / "env", packages=["flashinfer_python-0.7.6"])
    engine = {"command": [str(tmp_path / "env/bin/vllm")], "env": {"CUDA_HOME": str(tmp_path)}}
    assert on(tmp_path, R595, engine=engine | FLASHINFER) == (1, "fail jit-tools")
    assert on(tmp_path, R595, engine=engine) == (0, "warn jit-tools")


@pytest.mark.parametrize("installed", [True, False])
@pytest.mark.parametrize("kind", ["empty", "another library", "cut short", "no link", "too old"])
def test_a_file_that_is_only_named_like_cuda_compat_does_not_help(tmp_path, kind, installed):
    library = cuda.compat(tmp_path / "compat", toolkit="12.9" if kind == "too old" else "13.2")
    if kind == "another library":
        cuda.library(library, "sm_120")
    elif kind == "no link":
        library.with_name("libcuda.so.1").unlink()
    elif kind != "too old":
        library.write_bytes(library.read_bytes()[: 0 if kind == "empty" else 200])
    engine = with_ptx_attention(tmp_path / "env") if installed else {}
    assert on(tmp_path, R570, PRO, engine=engine | {"env": {"LD_LIBRARY_PATH": str(library.parent)}}) == TOO_OLD


@pytest.mark.parametrize(
    ("driver", "gpu", "variables", "expected"),
    [
        (R570, PRO, ["LD_LIBRARY_PATH"], THROUGH_COMPAT),
        (R580, PRO, ["LD_LIBRARY_PATH"], ACCEPTED),
        (R580, PRO, ["VLLM_CUDA_COMPATIBILITY_PATH", "VLLM_ENABLE_CUDA_COMPATIBILITY"], ACCEPTED),
        (R570, PRO, ["VLLM_CUDA_COMPATIBILITY_PATH"], TOO_OLD),
        (R570, None, ["LD_LIBRARY_PATH"], (3, "unknown driver-too-old", "unknown ptx-toolchain")),
        (R575, PRO, ["LD_LIBRARY_PATH"], (1, "fail driver-library-mismatch", "fail driver-too-old")),
        (R570, GEFORCE, ["LD_LIBRARY_PATH"], (1, "fail driver-library-mismatch", "fail driver-too-old")),
        (R610, PRO, ["LD_LIBRARY_PATH"], (1, "fail driver-library-mismatch")),
    ],
)
def test_a_process_needs_cuda_compat_on_its_path(tmp_path, driver, gpu, variables, expected):
    folder = cuda.compat(tmp_path / "newer").parent
    env = {name: "1" if "ENABLE" in name else str(folder) for name in variables}
    assert on(tmp_path, driver, gpu, engine=with_ptx_attention(tmp_path / "env") | {"env": env}) == expected


@pytest.mark.parametrize(
    ("driver", "gpu", "keys", "expected"),
    [
        (R580, PRO, {}, ACCEPTED),
        (R570, PRO, {}, THROUGH_COMPAT),
        (R575, PRO, {}, TOO_OLD),
        (R580, GEFORCE, {"engine": UPSTREAM | FLASHINFER}, (*TOO_OLD, "warn ptx-toolchain")),
        (R580, GEFORCE, {"engine": UPSTREAM | {"runtime": "podman"}}, PTX),
        (R580, GEFORCE, {"engine": UPSTREAM | {"env": {"NVIDIA_DISABLE_REQUIRE": "1"}}}, PTX),
        (R595, GEFORCE, {}, ACCEPTED),
        (R580, None, {}, (3, "unknown driver-too-old", "unknown ptx-toolchain")),
        (R580, None, {"gpus": {"memory_gib": 96}}, ACCEPTED),  # no GeForce has that much
        (R580, PRO, {"engine": {"image": "made/up"}}, (3, "unknown ptx-toolchain")),
    ],
)
def test_an_image_that_is_not_here(tmp_path, driver, gpu, keys, expected):
    assert on(tmp_path, driver, gpu, **{"engine": UPSTREAM} | keys) == expected


def image(folder, *, real_compat=True):
    """The variables under which Docker has an image of vLLM on a CUDA 13.2 base."""
    root, client = folder / "image", folder / "client"
    with_ptx_attention(root / "opt/venv", python="/opt/venv/bin/python")
    library = cuda.compat(root / "usr/local/cuda-13.2/compat")
    if not real_compat:
        library.write_bytes(b"")
    (root / "usr/local/cuda").symlink_to("cuda-13.2")
    cuda.write(client / "config.json", json.dumps({"Env": ["PATH=/opt/venv/bin", f"NVIDIA_REQUIRE_CUDA={REQUIRE}"]}))
    with tarfile.open(client / "image.tar", "w") as tar:
        tar.add(root, ".")
    script(client, DOCKER, "docker")
    return {"PATH": str(client)}


@pytest.mark.parametrize(
    ("driver", "gpu", "real_compat", "expected"),
    [
        (R580, PRO, True, ACCEPTED),
        (R570, PRO, True, THROUGH_COMPAT),
        (R570, PRO, False, TOO_OLD),
        (R580, GEFORCE, True, (*TOO_OLD, "fail ptx-toolchain")),
        (R595, GEFORCE, True, ACCEPTED),
    ],
)
def test_the_container_toolkit_turns_an_images_cuda_compat_on(tmp_path, driver, gpu, real_compat, expected):
    env = image(tmp_path, real_compat=real_compat)
    assert on(tmp_path, driver, gpu, engine={"image": "made/up"}, env=env) == expected


@pytest.mark.parametrize(("gpu", "warnings"), [(PRO, []), (GEFORCE, ["warn"])])
def test_a_run_reports_which_libcuda_the_container_gets(tmp_path, nvml, gpu, warnings):
    """The made-up client's container exits at once."""
    model = {"id": str(made_up_checkpoint(tmp_path / "model")), "format": "bf16"}
    engine = {"name": "vllm", "version": "0.35.0", "image": "made/up"}
    recipe = write_recipe(tmp_path, model=model, gpus={"arch": "sm_120"}, engines=[engine])
    report = run(recipe, "--offline", env=nvml.machine(card(0, name=gpu), driver=R580) | image(tmp_path)).run
    assert statuses(report, "ptx-toolchain") == statuses(report, "driver-too-old") == warnings
    assert report["facts"]["stack"]["cuda_compat"]["enabled"] is (gpu == PRO)
    assert findings(report, "engine-start")
