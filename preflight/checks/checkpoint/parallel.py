"""Whether the model's heads and layer widths can be split by the tensor-parallel size."""

from collections.abc import Iterator
from typing import NamedTuple

from preflight.core.config.job import Job
from preflight.core.facts.checkpoint import Checkpoint, Shape, Split
from preflight.core.findings import Finding, Status
from preflight.core.names import Format
from preflight.core.util.args import has_flag
from preflight.engines import ENGINES
from preflight.knowledge.catalogue import finding

RULE = "tensor-parallel"
_CHECKED_WHEN_LINEAR = (Format.FP8_BLOCK, Format.AWQ, Format.GPTQ, Format.INT4, Format.NVFP4, Format.NVFP4_A16)
_OVERRIDES = ("--hf-overrides", "--json-model-override-args", "--config", "--extra_llm_api_options")
_WIDTHS = {"attention": "the attention's output", "dense": "a dense layer", "experts": "an expert"}


class Mismatch(NamedTuple):
    text: str
    certain: bool
    experts: bool = False


def check_parallel(job: Job, checkpoint: Checkpoint, tensor_parallel: int, replicas: int) -> list[Finding]:
    engine = ENGINES[job.engine.name]
    if engine.shards(job.engine.args, tensor_parallel, replicas) == (1, 1, 1):
        return []
    size = f"a tensor-parallel size of {tensor_parallel}"
    if not checkpoint.shape.heads:
        message = f"the config gives no number of attention heads to compare with {size}"
        return [finding(RULE, Status.UNKNOWN, message, fix="start the engine to find out")]
    if not (mismatches := _mismatches(job, checkpoint, tensor_parallel, replicas)):
        return [finding(RULE, Status.PASS, f"{size} suits the model")]
    # An override can change the model's shape or its layout.
    known = engine.shards_verified and not has_flag(job.engine.args, *_OVERRIDES)
    certain = known and any(mismatch.certain for mismatch in mismatches)
    sizes = [str(n) for n in range(1, max(tensor_parallel, 8) + 1) if not _mismatches(job, checkpoint, n, replicas)]
    remedies = [f"use a tensor-parallel size that suits it ({', '.join(sizes)})"] if sizes else []
    if all(mismatch.experts for mismatch in mismatches):
        remedies.append(f"keep the experts whole with {engine.expert_parallel_flag}")
    message = f"{size} {'does' if certain else 'may'} not suit the model: " + "; ".join(m.text for m in mismatches)
    return [finding(RULE, Status.FAIL if certain else Status.WARN, message, fix=", or ".join(remedies) or None)]


def _mismatches(job: Job, checkpoint: Checkpoint, size: int, replicas: int) -> list[Mismatch]:
    shape, shards = checkpoint.shape, ENGINES[job.engine.name].shards(job.engine.args, size, replicas)
    splits = (_split_mismatch(job, checkpoint, split, getattr(shards, split.component)) for split in shape.splits)
    return list(_head_mismatches(shape, shards.attention)) or [mismatch for mismatch in splits if mismatch]


def _head_mismatches(shape: Shape, shards: int) -> Iterator[Mismatch]:
    if shape.heads and shape.heads % shards:
        yield Mismatch(f"its {shape.heads} attention heads cannot be divided by {shards}", True)
    if shape.kv_heads and shape.kv_heads % shards and shards % shape.kv_heads:
        yield Mismatch(f"its {shape.kv_heads} KV heads can be neither divided among {shards} GPUs nor repeated", True)
    if shape.linear_heads and shape.linear_heads % shards:
        yield Mismatch(f"its {shape.linear_heads} gated delta key heads cannot be divided by {shards}", False)


def _split_mismatch(job: Job, checkpoint: Checkpoint, split: Split, shards: int) -> Mismatch | None:
    # If even the whole width is no multiple of the group, the tensor-parallel size is not to blame.
    if split.width % (shards * split.group) == 0 or split.width % split.group:
        return None
    experts = split.component == "experts"
    if experts and split.format is Format.MXFP4:  # engines pad these
        return None
    text = (
        f"{_WIDTHS[split.component]} is {split.width} wide, and a GPU's {split.width / shards:g} "
        f"is no multiple of {split.format}'s {split.group}"
    )
    if not experts:
        # A mixture of experts may keep its shared expert whole on every GPU.
        certain = split.format in _CHECKED_WHEN_LINEAR and not (checkpoint.moe and split.component == "dense")
        return Mismatch(text, certain)
    refused = ENGINES[job.engine.name].refuses_partial_expert_blocks(split.format, checkpoint.model_type or "")
    return Mismatch(text, refused, experts=True)
