"""Whether the tensor-parallel size suits the model, by the rules in vLLM's and SGLang's source."""

from collections.abc import Iterator
from typing import NamedTuple

from preflight.core.config.job import Job
from preflight.core.facts.checkpoint import Checkpoint, Shape, Split
from preflight.core.findings import Finding, Status
from preflight.core.names import EngineName, Format
from preflight.core.util.args import amount, has_flag, value_of
from preflight.knowledge.catalogue import finding

RULE = "tensor-parallel"
_CHECKED_WHEN_LINEAR = (Format.FP8_BLOCK, Format.AWQ, Format.GPTQ, Format.INT4, Format.NVFP4, Format.NVFP4_A16)
_OVERRIDES = ("--hf-overrides", "--json-model-override-args", "--config", "--extra_llm_api_options")
_WIDTHS = {"attention": "the attention's output", "dense": "a dense layer", "experts": "an expert"}


class Ways(NamedTuple):
    """Among how many cards each component is divided."""

    attention: int
    dense: int
    experts: int


class Misfit(NamedTuple):
    text: str
    certain: bool
    experts: bool = False


def check_parallel(job: Job, checkpoint: Checkpoint, tensor_parallel: int, replicas: int) -> list[Finding]:
    if job.engine.name is EngineName.LLAMACPP or _ways(job, tensor_parallel, replicas) == (1, 1, 1):
        return []
    size = f"a tensor-parallel size of {tensor_parallel}"
    if not checkpoint.shape.heads:
        message = f"the config gives no number of attention heads to hold against {size}"
        return [finding(RULE, Status.UNKNOWN, message, fix="start the engine to find out")]
    if not (misfits := _misfits(job, checkpoint, tensor_parallel, replicas)):
        return [finding(RULE, Status.PASS, f"{size} suits the model")]
    # TensorRT-LLM's source was not read, and an override can change the model's shape or its layout.
    known = job.engine.name is not EngineName.TRTLLM and not has_flag(job.engine.args, *_OVERRIDES)
    certain = known and any(misfit.certain for misfit in misfits)
    sizes = [str(n) for n in range(1, max(tensor_parallel, 8) + 1) if not _misfits(job, checkpoint, n, replicas)]
    remedies = [f"use a tensor-parallel size that suits it ({', '.join(sizes)})"] if sizes else []
    if all(misfit.experts for misfit in misfits):
        flag = "--enable-expert-parallel" if job.engine.name is EngineName.VLLM else "--ep-size"
        remedies.append(f"keep the experts whole with {flag}")
    message = f"{size} {'does' if certain else 'may'} not suit the model: " + "; ".join(m.text for m in misfits)
    return [finding(RULE, Status.FAIL if certain else Status.WARN, message, fix=", or ".join(remedies) or None)]


def _ways(job: Job, size: int, replicas: int) -> Ways:
    args = job.engine.args
    if job.engine.name is EngineName.VLLM:
        return Ways(size, size, 1 if has_flag(args, "--enable-expert-parallel", "-ep") else size * replicas)

    def count(*names: str) -> int:
        return int(amount(args, *names)) or 1

    copies = count("--attention-context-parallel-size", "--attn-cp-size") * count(
        "--attention-data-parallel-size", "--attn-dp-size"
    )
    if has_flag(args, "--enable-dp-attention"):
        copies *= count("--data-parallel-size", "--dp-size", "--dp")
    whole = count("--expert-parallel-size", "--ep-size", "--ep", "--moe-expert-parallel-size")
    whole *= count("--moe-data-parallel-size", "--moe-dp-size")
    if value_of(args, "--moe-a2a-backend") not in (None, "none"):
        whole = size
    return Ways(max(size // copies, 1), int(amount(args, "--moe-dense-tp-size")) or size, max(size // whole, 1))


def _misfits(job: Job, checkpoint: Checkpoint, size: int, replicas: int) -> list[Misfit]:
    ways = _ways(job, size, replicas)
    splits = (
        _split_misfit(job, checkpoint, split, getattr(ways, split.component)) for split in checkpoint.shape.splits
    )
    return list(_head_misfits(checkpoint.shape, ways.attention)) or [misfit for misfit in splits if misfit]


def _head_misfits(shape: Shape, ways: int) -> Iterator[Misfit]:
    if shape.heads and shape.heads % ways:
        yield Misfit(f"its {shape.heads} attention heads cannot be divided by {ways}", True)
    if shape.kv_heads and shape.kv_heads % ways and ways % shape.kv_heads:
        yield Misfit(f"its {shape.kv_heads} KV heads can be neither divided among {ways} cards nor repeated", True)
    if shape.linear_heads and shape.linear_heads % ways:
        yield Misfit(f"its {shape.linear_heads} gated delta key heads cannot be divided by {ways}", False)


def _split_misfit(job: Job, checkpoint: Checkpoint, split: Split, ways: int) -> Misfit | None:
    # A width that is ragged on one card is no matter of the size. Engines pad FP4 experts.
    if split.width % (ways * split.group) == 0 or split.width % split.group:
        return None
    experts = split.component == "experts"
    if experts and split.format is Format.MXFP4:
        return None
    text = (
        f"{_WIDTHS[split.component]} is {split.width} wide, and a card's {split.width / ways:g} "
        f"is no multiple of {split.format}'s {split.group}"
    )
    if not experts:
        # A mixture of experts may keep its shared expert whole on every card.
        certain = split.format in _CHECKED_WHEN_LINEAR and not (checkpoint.moe and split.component == "dense")
        return Misfit(text, certain)
    # vLLM refines the blocks or pads. SGLang refuses, but for its Bailing models.
    bailing = (checkpoint.model_type or "").startswith("bailing")
    return Misfit(text, job.engine.name is EngineName.SGLANG and split.format is Format.FP8_BLOCK and not bailing, True)
