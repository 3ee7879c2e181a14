"""Whether the weights fit the cards."""

import re

from preflight.checks.predictions import predicted_failure
from preflight.core.config.job import Job
from preflight.core.config.recipe import Gpus
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.findings import Finding, Status
from preflight.core.names import EngineName, Format
from preflight.core.util.args import amount, canonical, value_of
from preflight.core.util.release import is_within, release_of
from preflight.core.util.text import byte_size, counted
from preflight.knowledge.catalogue import finding
from preflight.knowledge.flags import Arguments, EngineFlags
from preflight.knowledge.gpus import largest_gpu

RULE = "memory-fit"
_GIB = 2**30
_USABLE_SHARE = 0.97  # our estimate of what the CUDA context and the activations leave of a GPU
_PIPELINE = ("--pipeline-parallel-size", "-pp", "--pp-size")
_CONTEXT = ("--prefill-context-parallel-size", "-pcp")
# Flags that move an amount out of the cards, or shrink the weights by an amount, that is not known here.
_MOVES_WEIGHTS = re.compile(r"--(?:(?!cpu-offload-gb|kv-|.*-kv|.*kvcache).*offload.*|kt-.*|dwdp-size)")
_RESHAPES = re.compile("layers|experts|hidden|intermediate|quant|architectures")  # in an override of the model's config
_QUANTIZES = ("--quantization", "-q", "--quantization-config", "--torchao-config")
_FOUR_BIT = {Format.NVFP4, Format.NVFP4_A16, Format.MXFP4, Format.AWQ, Format.GPTQ, Format.INT4, Format.W4A8}
_GPU_LAYERS = ("--n-gpu-layers", "--gpu-layers", "-ngl")
_KEEPS_ON_HOST = ("--cpu-moe", "-cmoe", "--n-cpu-moe", "-ncmoe", "--override-tensor", "-ot", "--rpc")
_ALL_LAYERS = 99  # the customary value for "all"


def check_memory(
    job: Job, checkpoint: Checkpoint, tensor_parallel: int, replicas: int, memory_bytes: int | None, *, planning: bool
) -> list[Finding]:
    if not job.gpus:
        return []
    if not checkpoint.size_bytes or not checkpoint.size:
        message = "the size of the weights is not known"
        return [finding(RULE, Status.UNKNOWN, message, fix="name the model by its hub id, or add its weights")]
    each, assumption = _card_memory(job.gpus, memory_bytes)
    if not each:
        message = f"the memory of an {job.gpus.arch} card is not known"
        return [finding(RULE, Status.UNKNOWN, message, fix="set gpus.memory_gib in the recipe")]
    args, card = job.engine.args, largest_gpu(job.gpus.arch)
    shared = bool(card and card.shared)
    cards = _cards_per_copy(job, job.gpus, checkpoint, tensor_parallel, replicas)
    offloaded = 0 if shared else amount(args, "--cpu-offload-gb") * _GIB
    allowed, usual = _shares(job)
    share = min(allowed or usual, _USABLE_SHARE)
    about = "about " if checkpoint.size.basis == "estimate" else ""
    weights = f"the weights ({about}{byte_size(checkpoint.size_bytes)})"
    room = f"{counted(cards, 'card')} of {byte_size(each)}"
    room += f" with {byte_size(offloaded)} offloaded from each" if offloaded else ""
    room += ", shared with the host" if shared else ""
    if checkpoint.size_bytes <= cards * (each * share + offloaded):
        status = Status.INFO if assumption or about else Status.PASS
        return [finding(RULE, status, f"{weights} fit {room}{assumption}")]
    shrunk = _quantized_share(job, checkpoint)
    least = checkpoint.size.least_bytes * shrunk
    relief = _relief(job)
    if not relief and least > cards * (each + offloaded):
        sure = shrunk == 1 and job.engine.name is not EngineName.LLAMACPP
        need = f"they need {checkpoint.size_bytes * shrunk / (cards * (each + offloaded)):.0%} of that memory"
        status = Status.FAIL if sure else predicted_failure(planning)
        return [finding(RULE, status, f"{weights} do not fit {room}{assumption}", cause=need)]
    if not relief and allowed and least > cards * (each * allowed + offloaded):
        flag = EngineFlags.of(job.engine.name).memory.share[0]
        message = f"{weights} do not fit the {allowed:.0%} that {flag} allows of {room}{assumption}"
        return [finding(RULE, predicted_failure(planning), message, fix=f"raise {flag}, or use more GPUs")]
    if shrunk < 1:
        relief = relief or "the engine quantizes the weights as it loads them, to a size that is not known here"
    cause = relief or f"they need more than {share:.0%} of the memory, which leaves little or none for the KV cache"
    return [finding(RULE, Status.WARN, f"{weights} may not fit {room}{assumption}", cause=cause)]


def _shares(job: Job) -> tuple[float, float]:
    """Of a GPU, for the weights and the KV cache: what a flag allows, or 0, and the engine's default."""
    arguments, release = Arguments(job.engine), release_of(job.engine.version)
    memory = arguments.flags.memory
    allowed = 0 if arguments.has(memory.cache_size) else amount(job.engine.args, *memory.share)
    takes_all = memory.all_since and release and is_within(release, memory.all_since, None)
    return allowed, 1 if takes_all else memory.default_share


def _card_memory(gpus: Gpus, measured: int | None) -> tuple[float, str]:
    """One card's bytes, and what had to be assumed."""
    if known := measured or (gpus.memory_gib or 0) * _GIB:
        return known, ""
    if not (card := largest_gpu(gpus.arch)):
        return 0, ""
    assumption = f"; this assumes the largest {gpus.arch} card, the {card.name} ({card.source})"
    return card.memory_gib * _GIB, f"{assumption}: set gpus.memory_gib for another"


def _cards_per_copy(job: Job, gpus: Gpus, checkpoint: Checkpoint, tensor_parallel: int, replicas: int) -> int:
    """vLLM spreads the experts over its data-parallel ranks too. llama.cpp uses every card."""
    args = job.engine.args
    if job.engine.name is EngineName.LLAMACPP:
        return 1 if value_of(args, "--split-mode", "-sm") == "none" else gpus.count
    spread = replicas if checkpoint.moe and job.engine.name is EngineName.VLLM else 1
    return tensor_parallel * spread * (int(amount(args, *_PIPELINE)) or 1) * (int(amount(args, *_CONTEXT)) or 1)


def _quantized_share(job: Job, checkpoint: Checkpoint) -> float:
    """The least that is left of the weights' size if the engine quantizes them as it loads them."""
    method = canonical(value_of(job.engine.args, *_QUANTIZES) or "")
    if method in ("", "None", "unquant") or (checkpoint.method and method.startswith(checkpoint.method)):
        return 1
    if _FOUR_BIT.intersection(checkpoint.formats):
        return 1
    return (8 if "8" in method and "4" not in method else 4) / (8 if checkpoint.method else 16)


def _relief(job: Job) -> str | None:
    """Why the GPUs may hold less than the weights, by an amount that is not known."""
    arguments = Arguments(job.engine)
    if job.engine.name is EngineName.LLAMACPP:
        layers = arguments.value(_GPU_LAYERS) or "all"  # as the launch command has it
        all_layers = layers == "all" or (layers.isdecimal() and int(layers[:9]) >= _ALL_LAYERS)
        if all_layers and not arguments.has(_KEEPS_ON_HOST) and "GGML_CUDA_ENABLE_UNIFIED_MEMORY" not in job.engine.env:
            return None
        return "the recipe lets llama.cpp keep weights in host memory, where they run far slower"
    if moving := next((flag for flag, _ in arguments.given if _MOVES_WEIGHTS.fullmatch(flag)), None):
        return f"{moving} changes what the cards hold, by an amount that is not known here"
    if any(
        _RESHAPES.search(" ".join([*path, text]))
        for path, text in arguments.nested(arguments.flags.model_context.overrides)
    ):
        return "the recipe overrides the model's shape or format, so its size is not known here"
    if not arguments.complete:
        return "the engine's config file, which was not read, may offload weights or use more cards"
    return None
