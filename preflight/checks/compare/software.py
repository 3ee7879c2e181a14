"""Compares the software: the engine, its image, the model, and the packages around the engine."""

import hashlib

from preflight.checks.compare.rows import Values, known_rows, text_rows
from preflight.core.facts.compare import Row, Section
from preflight.core.facts.images import same_image
from preflight.core.facts.software import Manifest, Stack
from preflight.core.runs import RunReport
from preflight.engines import ENGINES

_HASH_LENGTH = 12
# A change of the key implies changes of these rows, so the list of likely causes leaves them out.
IMPLIED = {
    "engine": ("engine commit", "build commit", "hash of the binaries", "image", "image ID"),
    "image": ("image ID",),
    "model": ("model commit", "model file", "weights, bytes"),
}


def compare_pins(old: RunReport, new: RunReport) -> Section:
    rows = known_rows(_pins(old), _pins(new))
    return Section(title="Pins", rows=tuple(_across_stores(row, old, new) for row in rows))


def _across_stores(row: Row, old: RunReport, new: RunReport) -> Row:
    """One image has different IDs in different stores."""
    before, after = old.facts.image, new.facts.image
    if row.name != "image ID" or row.judgement != "changed" or not before or not after:
        return row
    if (same := same_image(before, after)) is None:
        return row.model_copy(update={"judgement": "incomparable", "change": "the IDs are of different kinds of store"})
    return row.model_copy(update={"judgement": "same", "change": "one image, under two IDs"}) if same else row


def compare_packages(old: RunReport, new: RunReport) -> Section:
    return Section(title="Packages", rows=text_rows(_packages(old.facts.stack), _packages(new.facts.stack)))


def _pins(run: RunReport) -> Values:
    engine, image, model, checkpoint = run.facts.engine, run.facts.image, run.facts.model, run.facts.checkpoint
    # The version that the engine reports outranks the recipe's. Adding a digest to a reference changes no image.
    return {
        "engine": f"{ENGINES[run.engine].title} {(engine and engine.version) or run.engine_version}",
        "engine commit": engine.commit if engine else None,
        "image": image.reference.partition("@")[0] if image else "none" if run.facts.launch else None,
        "image ID": image.id.removeprefix("sha256:")[:_HASH_LENGTH] if image else None,
        "model": model.id if model else None,
        "model commit": model.commit[:_HASH_LENGTH] if model and model.commit else None,
        "model file": model.path.rpartition("/")[2] if model and model.path and model.path.endswith(".gguf") else None,
        "format": ", ".join(checkpoint.formats) if checkpoint else None,
        "weights, bytes": f"{checkpoint.size_bytes:,}" if checkpoint and checkpoint.size_bytes else None,
    }


def _packages(stack: Stack | None) -> Values | None:
    if stack is None:
        return None
    flashinfer, torch = stack.flashinfer, stack.torch
    return {
        "FlashInfer": flashinfer.version if flashinfer else None,
        "FlashInfer cubin": flashinfer.cubin if flashinfer else None,
        "FlashInfer JIT cache": flashinfer.jit_cache if flashinfer else None,
        "DeepGEMM": stack.deepgemm,
        "nvcc": stack.nvcc and (stack.cuda_toolkit or "present"),
        "ninja": stack.ninja and "present",
        "PyTorch": torch.version if torch else None,
        "Triton": stack.triton,
        "NCCL": stack.nccl,
        "CUDA runtime": stack.cuda_runtime,
        "cuDNN": stack.cudnn,
        "TensorRT": stack.tensorrt,
        "cuda-compat": stack.cuda_compat.driver if stack.cuda_compat and stack.cuda_compat.enabled else None,
        "build commit": stack.build_commit,
        **(_build(stack.llamacpp) if stack.llamacpp else {}),
    }


def _build(manifest: Manifest) -> Values:
    hashes = " ".join(sorted(manifest.sha256.values()))
    return {
        "backends": ", ".join(manifest.backends) or None,
        "CUDA targets": " ".join(manifest.cuda_targets) or None,
        "CUDA toolkit": manifest.toolkit,
        "hash of the binaries": hashlib.sha256(hashes.encode(errors="replace")).hexdigest()[:_HASH_LENGTH],
    }
