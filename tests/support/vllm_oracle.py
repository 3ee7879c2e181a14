"""Run by vLLM's own interpreter: prints what its code says of its kernels, as JSON on the last line."""

import importlib
import inspect
import json
import pkgutil
import re
from contextlib import suppress
from pathlib import Path


def load(package):
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        try:
            yield importlib.import_module(module.name)
        except ImportError:  # a library for another maker's hardware
            continue


def concrete(base):
    for subclass in base.__subclasses__():
        name = subclass.__name__
        if not inspect.isabstract(subclass) and not name.startswith(("_", "Fake", "Requant")) and "Base" not in name:
            yield subclass
        yield from concrete(subclass)


def load_definers(*bases):
    """The models' own kernels and methods are scattered, and importing every model would take minutes."""
    root = Path(importlib.import_module("vllm").__file__).parent
    for path in (*root.glob("models/**/*.py"), *root.glob("model_executor/layers/**/*.py")):
        if re.search(rf"^class \w+\([^:]*(?:{'|'.join(bases)})", path.read_text(), re.MULTILINE):
            module = ".".join(path.relative_to(root.parent).with_suffix("").parts)
            if not re.search(r"\.(amd|xpu|cpu)\.", module):
                with suppress(ImportError):
                    importlib.import_module(module)


def is_named_in_table(method):
    """The table names a method or a scheme only if it holds neither a kernel nor a class of experts."""
    source = "".join(inspect.getsource(each) for each in method.__mro__ if each.__module__.startswith("vllm"))
    return not re.search(r"self\.experts_cls\b|self\.\w*kernel = (?!None)|self\.\w+ = init_\w+_kernel", source)


def ignores_activations(kernel):
    return inspect.getsource(kernel.executed_activation_key).rstrip().endswith("return None")


def backends(oracle):
    for module in load(oracle):
        if lookup := vars(module).get("backend_to_kernel_cls"):
            (enumeration,) = [each.annotation for each in inspect.signature(lookup).parameters.values()]
            for backend in enumeration:
                try:
                    yield backend.value, [experts.__name__ for experts in lookup(backend)]
                except (ImportError, ValueError):  # NONE, or another maker's hardware
                    continue


def main():
    from vllm.model_executor.kernels.linear.base import LinearKernel
    from vllm.model_executor.layers.fused_moe.fused_moe_method_base import FusedMoEMethodBase
    from vllm.model_executor.layers.fused_moe.modular_kernel import FusedMoEExperts
    from vllm.model_executor.layers.quantization import DEPRECATED_QUANTIZATION_METHODS, QUANTIZATION_METHODS
    from vllm.model_executor.layers.quantization.base_config import QuantizeMethodBase
    from vllm.model_executor.layers.quantization.compressed_tensors.schemes import CompressedTensorsScheme
    from vllm.model_executor.layers.quantization.modelopt import QUANT_ALGOS
    from vllm.model_executor.layers.quantization.quark.schemes import QuarkScheme
    from vllm.model_inspection import LayerBackend, format_layer_backends

    list(load("vllm.model_executor.kernels.linear"))
    list(load("vllm.model_executor.layers.fused_moe.experts"))
    load_definers("Method", "Experts", "LinearKernel", "Scheme")
    methods = [each for base in (QuantizeMethodBase, CompressedTensorsScheme, QuarkScheme) for each in concrete(base)]
    chosen = list(backends("vllm.model_executor.layers.fused_moe.oracle"))

    def row(kind, backend, *modules, **details):
        names = tuple(f"model.layers.{index}.{module}" for index in range(4) for module in modules)
        return LayerBackend(kind, backend, tuple(details.items()), names)

    rows = [
        row("attention", "FLASHINFER", "self_attn.attn", kv_cache="fp8"),
        row("linear", "FlashInferCutlassNvFp4LinearKernel", "self_attn.qkv_proj", "self_attn.o_proj"),
        row("linear", "unquantized", "mlp.gate", w="bfloat16"),
        row("moe", "MarlinExperts", "mlp.experts", w="nvfp4", a="none"),
    ]
    facts = {
        "linear": {kernel.__name__: ignores_activations(kernel) for kernel in concrete(LinearKernel)},
        "moe": [experts.__name__ for experts in concrete(FusedMoEExperts)],
        "backends": chosen,
        "methods": {
            method.__name__: "moe" if issubclass(method, FusedMoEMethodBase) else "linear"
            for method in methods
            if is_named_in_table(method) and not re.search("Unquantized|KVCache", method.__name__)
        },
        "loads": [*QUANTIZATION_METHODS, *(f"modelopt/{algorithm}" for algorithm in QUANT_ALGOS)],
        "deprecated": DEPRECATED_QUANTIZATION_METHODS,
        "table": format_layer_backends(rows),
    }
    print(json.dumps(facts))


if __name__ == "__main__":
    main()
