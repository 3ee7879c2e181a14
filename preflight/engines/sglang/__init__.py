"""SGLang."""

from collections.abc import Mapping, Sequence
from typing import Any

from preflight.core.facts.serving import Identity
from preflight.core.names import EngineName, Format
from preflight.core.util.args import amount, has_flag, value_of
from preflight.engines.base import Engine, Shards, Target, default, stated_version


class SGLang(Engine):
    name = EngineName.SGLANG
    title = "SGLang"
    executable = "sglang"
    environment = {"SGLANG_HOST_IP": "127.0.0.1"}
    nccl_defaults = {"NCCL_CUMEM_ENABLE": "0", "NCCL_NVLS_ENABLE": "0"}  # srt/entrypoints/engine.py
    key_flags = ("--api-key", "--admin-api-key", "--ssl-keyfile-password")
    model_flags = ("--model-path", "--model", "--revision")
    parallel_flags = {
        "tensor": ("--tp-size", "--tensor-parallel-size"),
        "pipeline": ("--pp-size", "--pipeline-parallel-size"),
        "data": ("--dp-size", "--data-parallel-size"),
    }
    expert_parallel_flag = "--ep-size"
    ready_paths = ("/ready", "/health")  # /health generates a token and takes a second; 0.5.19 has no /ready
    identity_paths = ("/server_info", "/model_info")
    python_package = "sglang"
    variable_prefixes = ("SGLANG_", "SGL_")
    unrehearsed_flags = {
        "no weights are loaded": ("--load-format", "--model-loader-extra-config", "--cpu-offload-gb"),
        "no allocator is stood in": ("--enable-memory-saver", "--enable-symm-mem"),
        "it needs other processes": ("--disaggregation-mode", "--numa-node", "--weight-cache-mode"),
    }
    stand_in_lines = ("nvidia-smi", "skip_tokenizer_init=True:", "Fail to set RLIMIT", "kill_process_tree called")
    needs_serve = True
    module = "sglang.launch_server"
    modelscope_variable = "SGLANG_USE_MODELSCOPE"
    other_gpu_settings = ("--num-gpus",)  # multimodal_gen/runtime/server_args/server_args.py

    def _leading_arguments(self, command: Sequence[str], args: Sequence[str], target: Target) -> list[str]:
        serve = [] if command[-1] in ("serve", self.module) else ["serve"]
        name = target.model_name.replace(":", "-")  # a colon would name a LoRA adapter
        return [
            *serve,
            *("--model-path", target.model_path),
            *default(args, name, "--served-model-name"),
            *default(args, "info", "--log-level"),
        ]

    def parallel_sizes(self, args: Sequence[str]) -> dict[str, int]:
        sizes = super().parallel_sizes(args)
        if has_flag(args, "--enable-dp-attention"):  # the data-parallel groups then lie inside the tensor-parallel one
            sizes.pop("data", None)
        return sizes

    def shards(self, args: Sequence[str], tensor_parallel: int, replicas: int) -> Shards:
        def size(*names: str) -> int:
            return int(amount(args, *names)) or 1

        attention_groups = size("--attention-context-parallel-size", "--attn-cp-size")
        attention_groups *= size("--attention-data-parallel-size", "--attn-dp-size")
        if has_flag(args, "--enable-dp-attention"):
            attention_groups *= size("--data-parallel-size", "--dp-size", "--dp")
        expert_groups = size("--expert-parallel-size", "--ep-size", "--ep", "--moe-expert-parallel-size")
        expert_groups *= size("--moe-data-parallel-size", "--moe-dp-size")
        if value_of(args, "--moe-a2a-backend") not in (None, "none"):
            expert_groups = tensor_parallel
        dense = int(amount(args, "--moe-dense-tp-size")) or tensor_parallel
        return Shards(max(tensor_parallel // attention_groups, 1), dense, max(tensor_parallel // expert_groups, 1))

    def refuses_partial_expert_blocks(self, format: Format, model_type: str) -> bool:
        return format is Format.FP8_BLOCK and not model_type.startswith("bailing")

    def identify(self, documents: Mapping[str, Mapping[str, Any]]) -> Identity:
        info = documents.get("/server_info", {})
        # /server_info has the model of the start, also after a weight update has swapped in another.
        path = documents.get("/model_info", {}).get("model_path") or info.get("model_path")
        return Identity(version=stated_version(info.get("version")), model_path=path and str(path))
