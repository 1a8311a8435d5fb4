"""The calls of a traced module that do not arrive as plain operators."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors
from torch.utils._python_dispatch import _disable_current_modes

from rooftile._core import InputError
from rooftile._trace_dispatch import Recorder, is_faking
from rooftile._trace_modules import Modules
from rooftile._trace_phantoms import Twins, mapped


class Calls(TorchFunctionMode):
    """Takes the calls that would reach a device, a real tensor or a tensor's memory without an
    operator. Its presence also turns off the fused layers that nn.Transformer has for inference."""

    def __init__(self, twins: Twins, modules: Modules, recorder: Recorder) -> None:
        super().__init__()
        self._twins = twins
        self._modules = modules
        self._recorder = recorder

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if is_faking():
            return func(*args, **(kwargs or {}))
        args, kwargs = mapped(self._twins, (args, kwargs or {}))
        if isinstance(func, torch._ops.HigherOrderOperator):
            return self._higher_order(func, args)
        if func in (Tensor.__deepcopy__, Tensor.cuda, Tensor.pin_memory):
            return args[0]
        if func in (Tensor.tolist, Tensor.numpy, Tensor.__array__):
            real = self._recorder.values_of(args[0], f"{func.__name__}()")
            with _disable_current_modes():
                return func(real.clone(), *args[1:], **kwargs)
        if func in (torch.tensor_split, Tensor.tensor_split):
            args = (args[0], *self._numbers(args[1:], "tensor_split()"))
        elif func in (torch.tensor, torch.as_tensor) and args and not isinstance(args[0], Tensor):
            args = self._numbers(args, "torch.tensor()")
        elif func is Tensor.to:
            args = tuple("cpu" if _is_device(each) else each for each in args)
        if func is not torch.device and ("device" in kwargs or func in _device_constructors()):
            kwargs["device"] = "cpu"
        return func(*args, **kwargs)

    def _higher_order(self, func: Any, args: Any) -> Any:
        if func.name() == "flex_attention":
            query, key, value, _, mask = args[:5]
            return self._flex_attention(query, key, value, mask)
        if func.name() == "cond":
            condition, if_true, if_false, operands = args
            with self:
                return (if_true if condition else if_false)(*operands)
        raise InputError(f"{self._modules.where()}: {func.name()} cannot be traced")

    def _flex_attention(self, query: Tensor, key: Tensor, value: Tensor, mask: Any) -> Any:
        """As attention over the keys that the block mask leaves the mean query."""
        partial, full, block = mask[2], mask[4], mask[-2]
        counts = self._numbers([each for each in (partial, full) if each is not None], "BlockMask")
        with _disable_current_modes():
            blocks = float(torch.tensor(counts, dtype=torch.float64, device="cpu").sum(0).mean())
        keys = max(1, round(blocks * block))
        seen = (_FirstKeys.apply(each, keys) for each in (key, value))
        result = torch.nn.functional.scaled_dot_product_attention(query, *seen, enable_gqa=True)
        sums = query.new_empty(query.shape[:-1], dtype=torch.float32)
        return result, sums, sums

    def _numbers(self, args: Any, asker: str) -> Any:
        def listed(tensor: Tensor) -> Any:
            real = self._recorder.values_of(tensor, asker)
            with _disable_current_modes():
                return real.tolist()

        return mapped(listed, args)


def _is_device(value: Any) -> bool:
    return type(value) in (str, int, torch.device)


class _FirstKeys(torch.autograd.Function):
    """A slice whose gradient launches nothing, since the attention kernel writes all of it."""

    @staticmethod
    def forward(context: Any, keys: Tensor, count: int) -> Tensor:
        context.shape = keys.shape
        return keys[..., :count, :]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient.new_empty(context.shape), None


@contextlib.contextmanager
def triton_recorded(recorder: Recorder) -> Iterator[None]:
    """A Triton kernel is recorded as an unknown operator, and is never launched."""
    library = sys.modules.get("triton.runtime.jit")
    if library is None:
        yield
        return
    thread = threading.get_ident()
    launcher = library.KernelInterface.__getitem__

    def recording(kernel: Any, grid: Any) -> Any:
        if threading.get_ident() != thread:
            return launcher(kernel, grid)
        while hasattr(kernel, "fn"):  # a tuner and heuristics wrap the function
            kernel = kernel.fn

        def record(*args: Any, **kwargs: Any) -> None:
            given = [*args, *kwargs.values()]
            tensors = [each.base if hasattr(each, "block_shape") else each for each in given]
            recorder.record_foreign(f"triton::{kernel.__name__}", tensors)

        return record

    with mock.patch.object(library.KernelInterface, "__getitem__", recording):
        yield
