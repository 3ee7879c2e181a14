"""Whether a program gets the whole of a GPU that has MIG on. Some clouds force MIG, with one instance of full size."""

import re

from preflight.core.facts.host import Gpu
from preflight.core.util.text import byte_size
from preflight.knowledge import data

_WHOLE_MEMORY = 0.9  # MIG keeps a little back, and the next smaller profile has half


def why_not_whole(gpu: Gpu) -> str | None:
    """The rest of a sentence that begins "MIG is on,". None if the GPU has one instance, of full size."""
    if gpu.mig_devices is None:
        return "and its instances were not read, so a program may get only a part of the GPU"
    if not gpu.mig_devices:
        return "with no instance, so no program can use the GPU"
    if len(gpu.mig_devices) > 1:
        return f"and splits the GPU into {len(gpu.mig_devices)} instances"
    device, slices = gpu.mig_devices[0], data.load("knowledge/mig.yaml")["slices"]
    known = (int(count) for model, count in slices.items() if re.search(rf"\b(?:{model})\b", gpu.name, re.IGNORECASE))
    whole = next(known, gpu.mig_max_devices)
    if not whole or device.compute_slices is None:
        return "and the driver does not say how much of the GPU its one instance has"
    if device.compute_slices < whole:
        return f"and its one instance has {device.compute_slices} of the GPU's {whole} compute slices"
    if device.memory_bytes and gpu.memory_bytes and device.memory_bytes < _WHOLE_MEMORY * gpu.memory_bytes:
        return f"and its one instance has {byte_size(device.memory_bytes)} of the GPU's {byte_size(gpu.memory_bytes)}"
    return None
