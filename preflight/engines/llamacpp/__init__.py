"""llama.cpp."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from preflight.core.facts.serving import Identity
from preflight.core.names import EngineName
from preflight.core.util.args import value_of
from preflight.engines.base import Engine, Target, default

_BUILD = re.compile(r"b?([0-9]{1,5})", re.IGNORECASE)
_COMMIT = re.compile(r"[0-9a-f]{7,40}", re.IGNORECASE)
_CUDA_DEVICE = re.compile(r"(?<![^\s=,])CUDA([0-9]{1,2})(?![^\s,])")
# The build number is a count of commits, so a shallow clone or a source archive gives 1 or 0.
_LOST_BUILD_NUMBERS = ("0", "1")


class LlamaCpp(Engine):
    name = EngineName.LLAMACPP
    title = "llama.cpp"
    executable = "llama-server"
    image_executable = "/app/llama-server"
    conda_package = "llama.cpp"
    has_pytorch = False
    reads_gguf_only = True
    api_key_variable = "LLAMA_API_KEY"
    key_flags = ("--api-key",)
    key_list_flag = "--api-key-file"
    model_flags = ("-m", "--model", "-mu", "--model-url", "-hf", "-hfr", "--hf-repo", "-dr", "--docker-repo")
    address_flags = ("--host", "--port", "--api-prefix")
    identity_paths = ("/props",)
    variable_prefixes = ("LLAMA_", "GGML_")
    tag_version = r"(?:^|-)(b[0-9]{4,5})(?:$|-)"  # such as server-cuda-b9222
    server_image = "llama.cpp:server"
    flag_variables = {
        f"LLAMA_ARG_{name.upper().replace('-', '_')}": f"--{name}"
        for name in ("model", "model-url", "hf-repo", "hf-file", "host", "port")
    }
    download_flags = ("-mu", "--model-url", "-dr", "--docker-repo")
    other_gpu_settings = (
        "--rpc",
        *(f"LLAMA_ARG_{name}" for name in ("DEVICE", "TENSOR_SPLIT", "SPLIT_MODE", "MAIN_GPU")),
    )

    def _leading_arguments(self, command: Sequence[str], args: Sequence[str], target: Target) -> list[str]:
        if target.gpu_count:  # left to itself it would move layers to the CPU until the rest fits
            placement = default(args, "999", "--n-gpu-layers", "--gpu-layers", "-ngl")
        else:  # a Vulkan build finds a GPU that CUDA_VISIBLE_DEVICES hides
            placement = default(args, "none", "--device", "-dev")
        return [
            *("--model", target.model_path),
            *default(args, target.model_name, "--alias", "-a"),
            *placement,
            *default(args, "4", "--log-verbosity", "--verbosity", "-lv", "--verbose", "-v"),  # shows where layers go
        ]

    def gpus_used(self, args: Sequence[str]) -> int | None:
        devices = value_of(args, "--device", "-dev")
        if devices == "none" or value_of(args, "--n-gpu-layers", "--gpu-layers", "-ngl") == "0":
            return 0
        # A draft model or some tensors may be on a further GPU. CUDA3 names the same GPU only if four are visible.
        named = max((int(number) + 1 for number in _CUDA_DEVICE.findall(" ".join(args))), default=1)
        if _CUDA_DEVICE.search(devices or ""):
            return named
        if shares := value_of(args, "--tensor-split", "-ts"):
            return max(named, len(re.split("[,/]", shares)))
        if value_of(args, "--split-mode", "-sm") == "none":
            main = value_of(args, "--main-gpu", "-mg") or ""
            return max(named, int(main) + 1 if re.fullmatch("[0-9]{1,2}", main) else 1)
        return None

    def first_key(self, keys: str) -> str:
        return keys.split(",")[0]

    def identify(self, documents: Mapping[str, Mapping[str, Any]]) -> Identity:
        props = documents.get("/props", {})
        build, _, commit = str(props.get("build_info", "")).removeprefix("b").partition("-")
        path = props.get("model_path")
        return Identity(
            version=f"b{build}" if _BUILD.fullmatch(build) and build not in _LOST_BUILD_NUMBERS else None,
            commit=commit if _COMMIT.fullmatch(commit) else None,
            model_path=path and str(path),
        )

    def check_pin(self, pin: str) -> None:
        if not _BUILD.fullmatch(pin) and not _COMMIT.fullmatch(pin):
            raise ValueError(f"'{pin}' is neither a build of llama.cpp, such as b9222, nor a commit")

    def matches_pin(self, pin: str, identity: Identity) -> bool | None:
        if build := _BUILD.fullmatch(pin):
            running = identity.version or identity.package_version
            return None if running is None else running.removeprefix("b") == build[1]
        if identity.commit is None:
            return None
        return identity.commit.startswith(pin.lower()) or pin.lower().startswith(identity.commit)
