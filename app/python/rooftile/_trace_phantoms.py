"""The tensors of a trace, which have a layout and no memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._C._functorch import is_functorch_wrapped_tensor
from torch._subclasses.fake_tensor import FakeTensor
from torch.utils._python_dispatch import is_traceable_wrapper_subclass, transform_subclass

from rooftile._core import InputError
from rooftile._trace_values import Known, Layout, Source, given_source


class Memory:
    """What a tensor shares with its views. `source` is None if it has no known values."""

    def __init__(self, size: int, source: Source | None = None) -> None:
        self.size = size
        self.source = source


class Phantom(torch.Tensor):
    """A tensor that says it is on the CPU, which every build of PyTorch can differentiate.

    Meta tensors escape autocast. Fake ones make libraries take their paths for compilation, in
    which they build masks that an eager run leaves to the attention kernel.
    """

    __torch_function__ = torch._C._disabled_torch_function_impl
    memory: Memory

    @classmethod
    def of(cls, layout: Layout, memory: Memory) -> Phantom:
        if torch.is_inference_mode_enabled():
            # A view of an ordinary tensor must be an ordinary one.
            with torch.inference_mode(False):
                return cls.of(layout, memory)
        phantom: Phantom = torch.Tensor._make_wrapper_subclass(
            cls, layout.shape, layout.strides, layout.offset, dtype=layout.dtype, device="cpu"
        )
        phantom.memory = memory
        return phantom

    @classmethod
    def __torch_dispatch__(
        cls, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        """Outside a trace. A table that a library cached during one still has its values."""
        if func is torch.ops.aten._has_compatible_shallow_copy_type.default:
            return True
        args, kwargs = mapped(cls._real, (args, kwargs or {}), cls)
        return func(*args, **kwargs)

    def _real(self) -> torch.Tensor:
        if self.memory.source is None:
            raise InputError(
                "a traced tensor has no values, outside its trace or on another thread"
            )
        self.memory.source.step.run()
        return Known(Layout.of(self), self.memory.source).real()

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self.detach().clone().requires_grad_(self.requires_grad)

    def __repr__(self, **_: Any) -> str:
        return f"traced tensor(size={list(self.shape)}, dtype={self.dtype})"


class Twins:
    """The phantom that takes the place of each tensor from outside the trace."""

    def __init__(self) -> None:
        # By id: the tensor, which keeps that id in use, its twin and its gradient.
        self._known: dict[int, tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]] = {}

    def __call__(self, tensor: torch.Tensor) -> torch.Tensor:
        if isinstance(tensor, Phantom) or is_functorch_wrapped_tensor(tensor):
            return tensor
        if id(tensor) not in self._known:
            with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
                gradient = tensor.grad if tensor.is_leaf else None
                self._known[id(tensor)] = (tensor, self._twin(tensor), gradient)
        return self._known[id(tensor)][1]

    def restore_gradients(self) -> None:
        """A custom autograd function can reach a tensor that no module holds, past its twin."""
        for tensor, twin, gradient in self._known.values():
            if twin is not tensor and tensor.is_leaf and tensor.grad is not gradient:
                tensor.grad = gradient

    def _twin(self, tensor: torch.Tensor) -> torch.Tensor:
        if torch.nn.parameter.is_lazy(tensor):
            raise InputError("a lazy module has no shapes yet; call it once before tracing it")
        if is_traceable_wrapper_subclass(tensor):
            inner = [getattr(tensor, name) for name in tensor.__tensor_flatten__()[0]]
            if all(self(each) is each for each in inner):
                return tensor
            twin = transform_subclass(tensor, lambda _, each: self(each))
        elif tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
            raise InputError("sparse, nested and torch.quantized tensors cannot be traced")
        else:
            has_values = not tensor.is_meta and not isinstance(tensor, FakeTensor)
            layout = Layout.of(tensor)
            twin = Phantom.of(layout, Memory(layout.extent(), given_source(tensor, has_values)))
        if isinstance(tensor, torch.nn.Parameter):
            twin._is_param = True
        if type(tensor) in (torch.Tensor, torch.nn.Parameter):
            vars(twin).update(vars(tensor))
        twin.requires_grad = tensor.requires_grad
        return twin


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    """Those of an operator's arguments or results. This and `mapped` run for every operator, and
    take a tenth of the time of PyTorch's trees."""
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def mapped(change: Callable[[Any], Any], value: Any, kind: type = torch.Tensor) -> Any:
    """Arguments or results, with each item of that kind changed."""
    if isinstance(value, kind):
        return change(value)
    if type(value) in (list, tuple):
        return type(value)([mapped(change, item, kind) for item in value])
    if type(value) is dict:
        return {key: mapped(change, item, kind) for key, item in value.items()}
    return value
