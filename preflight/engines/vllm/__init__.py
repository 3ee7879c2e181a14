"""vLLM."""

from collections.abc import Sequence

from preflight.core.names import EngineName
from preflight.core.util.args import has_flag
from preflight.engines.base import Engine, Shards, Target, default


class Vllm(Engine):
    name = EngineName.VLLM
    title = "vLLM"
    executable = "vllm"
    environment = {
        "VLLM_NO_USAGE_STATS": "1",
        "VLLM_HOST_IP": "127.0.0.1",
        "VLLM_CONFIGURE_LOGGING": "1",
        "VLLM_LOGGING_LEVEL": "INFO",  # up to 0.34 each kernel choice is a line at this level; 0.35 prints a table
    }
    api_key_variable = "VLLM_API_KEY"
    key_flags = ("--api-key", "--hf-token")
    model_flags = ("--model", "--revision")
    address_flags = ("--host", "--port", "--uds")
    parallel_flags = {
        "tensor": ("--tensor-parallel-size", "-tp"),
        "pipeline": ("--pipeline-parallel-size", "-pp"),
        "data": ("--data-parallel-size", "-dp"),
        "context": ("--prefill-context-parallel-size", "-pcp"),
    }
    expert_parallel_flag = "--enable-expert-parallel"
    experts_span_replicas = True
    python_package = "vllm"
    variable_prefixes = ("VLLM_",)
    unrehearsed_flags = {
        "no weights are loaded": ("--load-format", "--model-loader-extra-config", "--cpu-offload-gb"),
        "no allocator is stood in": ("--enable-sleep-mode",),
        "it needs other processes": ("--kv-transfer-config", "--ec-transfer-config", "--numa-bind"),
    }
    stand_in_lines = (
        "Failed to set DeepGEMM PDL",
        "KV cache scaling factor 1.0",  # this and the next two are about the scales of dummy weights
        "does not provide a q scaling factor",
        "Using uncalibrated q_scale",
        "precompiled kernels are missing",
        "Failed to connect to NVIDIA artifactory",  # only where the recipe says that there are no cubins
        "Found ulimit of",
        "Found duplicate keys",  # a config file's settings are given as flags too
        "Model loading took",
    )
    needs_serve = True
    module = "vllm.entrypoints.openai.api_server"
    replaces_module = True
    server_image = "vllm-openai"
    model_is_positional = True
    modelscope_variable = "VLLM_USE_MODELSCOPE"
    node_count_flags = ("--nnodes", "-n")
    other_gpu_settings = (
        "--omni",  # vLLM-Omni places each stage as its --deploy-config says, or else as the model's default one does
        *("--data-parallel-size-local", "-dpl", "--data-parallel-rank", "-dpn", "--data-parallel-external-lb", "-dpe"),
        "VLLM_DP_SIZE",
    )

    def _leading_arguments(self, command: Sequence[str], args: Sequence[str], target: Target) -> list[str]:
        serve = [] if command[-1] == "serve" else ["serve"]
        return [*serve, target.model_path, *default(args, target.model_name, "--served-model-name")]

    def shards(self, args: Sequence[str], tensor_parallel: int, replicas: int) -> Shards:
        experts = 1 if has_flag(args, self.expert_parallel_flag, "-ep") else tensor_parallel * replicas
        return Shards(tensor_parallel, tensor_parallel, experts)
