"""Keeps the GPU's tensors on PyTorch's `meta` device, where they have a shape and a type but no values."""

import re
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._device import DeviceContext
from torch.utils._python_dispatch import TorchDispatchMode

from . import blame

aten = torch.ops.aten
_META = torch.device("meta")
_CUDA = torch.device("cuda", 0)
_GET_DEVICE = torch.Tensor.device.__get__
_NEED_CUDA = re.compile(r"humming|^flashinfer\b")  # modules that refuse a tensor unless its device says `cuda`
_LARGE_BYTES = 1 << 24
# The answers under which an engine's checks of its weights pass: nothing is NaN, and scales that should be equal are.
_VERDICTS = {aten.any.default: False, aten.all.default: True}


def install() -> None:
    plain_init = DeviceContext.__init__
    DeviceContext.__init__ = lambda self, device: plain_init(self, _moved(device))
    torch.Tensor.is_cuda = property(lambda tensor: tensor.is_meta)
    torch.Tensor.is_pinned = lambda tensor, *args: not tensor.is_meta
    _Placement().__enter__()
    _Operators().__enter__()


def _moved(device: Any) -> Any:
    if isinstance(device, torch.device):
        return _META if device.type == "cuda" else device
    return _META if type(device) is int or (isinstance(device, str) and device.startswith("cuda")) else device


def _caller() -> str:
    """The module whose code called into PyTorch."""
    frame = sys._getframe(2)
    while (module := str(frame.f_globals.get("__name__"))).startswith("torch.") and frame.f_back:
        frame = frame.f_back
    return module


class _Placement(TorchFunctionMode):
    """Sends to `meta` what is meant for the GPU, and pins no memory."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if "device" in kwargs:
            kwargs["device"] = _moved(kwargs["device"])
        kwargs.pop("pin_memory", None)
        if func == _GET_DEVICE and args[0].is_meta and _NEED_CUDA.search(_caller()):
            return _CUDA
        if "cuda_view" in name:  # the GPU's view of pinned memory
            return torch.empty_like(args[0], device=_META)
        if name == "new_tensor" and args[0].is_meta:
            made = func(*args, **kwargs)
            made.written = args[-1]  # as counts for `repeat_interleave`, these values decide a shape
            return made
        if name == "repeat_interleave" and isinstance(counts := getattr(args[-1], "written", None), list):
            kwargs["output_size"] = sum(counts) if len(counts) > 1 else None
        elif name == "to" and len(args) > 1:
            args = (args[0], _moved(args[1]), *args[2:])
        elif name == "cuda":
            return args[0].to(_META)
        elif name in ("pin_memory", "record_stream"):
            return args[0]
        elif name in ("tolist", "numpy") and args[0].is_meta:
            args = (args[0].cpu(), *args[1:])
        return func(*args, **kwargs)


def _signature(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.shape, value.stride(), value.dtype, value.is_meta
    return tuple(map(_signature, value)) if isinstance(value, (list, tuple)) else (type(value), value)


class _Operators(TorchDispatchMode):
    """Guesses the values that are read back, and the results of operators that only the GPU has."""

    def __init__(self) -> None:
        super().__init__()
        self._results: dict[object, Any] = {}

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if "device" in kwargs:
            kwargs["device"] = _moved(kwargs["device"])
        tensors = [each for each in (*args, *kwargs.values()) if isinstance(each, torch.Tensor)]
        source = next((each for each in tensors if each.is_meta), None)
        if source is None or (func.namespace == "aten" and (func.is_view or torch.Tag.inplace_view in func.tags)):
            return _on_host(func, args, kwargs)
        if (guess := _guess(func, source, args, kwargs)) is not None:
            blame.note_guess()
            return guess
        if func.namespace == "aten" and func._schema.name.endswith("_"):  # in place, so only values would change
            return args[0]
        try:
            return self._remembered(func, args, kwargs)
        except NotImplementedError:
            blame.note_guessed_shape()
            results = [torch.empty_like(source) for _ in func._schema.returns]
            return tuple(results) if len(results) > 1 else results[0] if results else None

    def _remembered(self, func: Any, args: Any, kwargs: Any) -> Any:
        """Meta kernels are slow Python, and an engine calls the same ones for each of thousands of experts."""
        key = (func, _signature(args), _signature(tuple(kwargs.items())), torch.get_default_dtype())
        if known := self._results.get(key):
            return torch.empty_strided(*known[:2], dtype=known[2], device=_META)
        result = func(*args, **kwargs)
        if isinstance(result, torch.Tensor) and result.is_meta and not func._schema.is_mutable:
            self._results[key] = _signature(result)
        return result


def _on_host(func: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    if func is aten.zeros.default and kwargs.get("device") != _META:
        shape = func(*args, **{**kwargs, "device": _META})
        if shape.nbytes > _LARGE_BYTES:  # fresh pages from the kernel are zero already, and cost nothing until written
            return torch.empty(shape.shape, dtype=shape.dtype, device="cpu")
    return func(*args, **kwargs)


def _guess(func: Any, source: Any, args: Any, kwargs: Any) -> Any:
    """None for an operator whose result does not depend on values."""
    if func in _VERDICTS:
        return torch.tensor(_VERDICTS[func], device="cpu")
    if func is aten.sum.default and source.dtype == torch.bool:
        return torch.tensor(0, device="cpu")
    if func in (aten.equal.default, aten.allclose.default, aten.is_nonzero.default):
        return True
    if func is aten._local_scalar_dense.default:
        return True if source.dtype == torch.bool else 1.0 if source.is_floating_point() else 1
    if func is aten._to_copy.default and kwargs.get("device", _META) != _META:
        return torch.ones(source.shape, dtype=kwargs.get("dtype", source.dtype), device="cpu")
    if func is aten._unique2.default:
        return source.new_empty(1), torch.empty_like(source, dtype=torch.long), source.new_empty(1, dtype=torch.long)
    return None
