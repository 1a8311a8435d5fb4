"""Makes PyTorch choose the operators for a trace's tensors that it would choose on a GPU."""

from __future__ import annotations

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from rooftile._trace_phantoms import mapped, tensors_in
from rooftile._trace_schemas import in_parts

aten = torch.ops.aten

_WIDEST_HEAD = 1024


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    dropout: float = 0.0,
    causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """FlashAttention, or the memory-efficient kernel for what that does not take."""
    if not _can_fuse(query, key, value, enable_gqa) or (causal and mask is not None):
        return in_parts(
            aten.scaled_dot_product_attention.default,
            query,
            key,
            value,
            mask,
            dropout,
            causal,
            scale=scale,
            enable_gqa=enable_gqa,
        )
    batch = torch.broadcast_shapes(query.shape[:-3], key.shape[:-3], value.shape[:-3])
    outer = (*batch, *query.shape[-3:-1])

    def by_heads(tensor: Tensor) -> Tensor:
        last = (1, *tensor.shape)[-3:]
        return tensor.expand(*batch, *last).reshape(-1, *last)

    heads = [by_heads(each) for each in (query, key, value)]
    if mask is None and query.dtype != torch.float32 and value.shape[-1] == key.shape[-1]:
        result = aten._scaled_dot_product_flash_attention(*heads, dropout, causal, scale=scale)
    else:
        if mask is not None and mask.dtype == torch.bool:
            mask = torch.where(mask, query.new_empty(()), -torch.inf)
        bias = None if mask is None else by_heads(mask.expand(*outer, key.shape[-2]))
        result = aten._scaled_dot_product_efficient_attention(
            *heads, bias, True, dropout, causal, scale=scale
        )
    return result[0].reshape(*outer, value.shape[-1])


def _can_fuse(query: Tensor, key: Tensor, value: Tensor, groups: bool) -> bool:
    """The unfused form takes the other calls, and so refuses the wrong ones in PyTorch's words."""
    if min(query.dim(), key.dim(), value.dim()) < 2 or 0 in (*query.shape, *key.shape):
        return False
    heads, kv_heads = ((1, *each.shape)[-3] for each in (query, key))
    return bool(
        query.dtype == key.dtype == value.dtype
        and query.dtype in (torch.float16, torch.bfloat16, torch.float32)
        and query.dim() >= key.dim()
        and query.shape[-1] == key.shape[-1]
        and max(key.shape[-1], value.shape[-1]) <= _WIDEST_HEAD
        and key.shape[-3:-1] == value.shape[-3:-1]
        and (heads % kv_heads == 0 if groups else kv_heads in (1, heads))
    )


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, shape: Any, weight: Any, epsilon: Any) -> Tensor:
        with torch._C._AutoDispatchBelowAutograd():
            result, scales = aten._fused_rms_norm(values, shape, weight, epsilon)
        context.save_for_backward(values, scales, weight)
        context.shape = shape
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Any, ...]:
        values, scales, weight = context.saved_tensors
        wanted = [context.needs_input_grad[0], context.needs_input_grad[2]]
        if torch.is_grad_enabled():
            # The fused gradient has no gradient of its own, which a penalty on it needs.
            result = in_parts(aten.rms_norm.default, values, context.shape, weight)
            inputs = list(itertools.compress((values, weight), wanted))
            found = iter(torch.autograd.grad(result, inputs, gradient, create_graph=True))
            return tuple(next(found) if each else None for each in context.needs_input_grad)
        of_values, of_weight = aten._fused_rms_norm_backward(
            gradient, values, context.shape, scales, weight, wanted
        )
        return of_values, None, of_weight, None


def _rms_norm(values: Tensor, shape: Any, weight: Any = None, epsilon: Any = None) -> Tensor:
    is_transformed = torch._C._are_functorch_transforms_active()
    if not is_transformed and (weight is None or weight.dtype == values.dtype):
        return _RmsNorm.apply(values, shape, weight, epsilon)
    return in_parts(aten.rms_norm.default, values, shape, weight, epsilon)


def _dropout(values: Tensor, share: float, training: bool) -> Tensor:
    if training and 0 < share < 1:
        return aten.native_dropout(values, share, training)[0]
    return in_parts(aten.dropout.default, values, share, training)


def _one_hot(indices: Tensor, classes: int = -1) -> Tensor:
    """Only on the CPU does PyTorch read the indices back to check them."""
    if classes < 0:
        return in_parts(aten.one_hot.default, indices, classes)
    return indices.new_zeros((*indices.shape, classes)).scatter_(-1, indices.unsqueeze(-1), 1)


# The operators whose parts depend on the device.
GPU_FORMS: dict[Any, Callable[..., Tensor]] = {
    aten.scaled_dot_product_attention.default: _attention,
    aten.rms_norm.default: _rms_norm,
    aten.dropout.default: _dropout,
    aten.one_hot.default: _one_hot,
}


def meta_kernel(func: Any) -> Any:
    """What finds the layouts of an operator's results."""
    if func is not aten._scaled_dot_product_efficient_attention_backward.default:
        return func

    def with_grouped_heads(*args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """PyTorch's own gives the keys' and values' gradients as many heads as the queries."""
        of_query, _, _, of_bias = func(*args, **kwargs)
        return of_query, torch.empty_like(args[2]), torch.empty_like(args[3]), of_bias

    return with_grouped_heads


# Of the operators that autocast treats on a GPU and not on the CPU, these take its format, and
# these their widest argument's. The others, such as softmax, the norms and pow, take fp32.
_NARROWED = {"convolution", "cudnn_convolution", "cudnn_convolution_transpose", "_convolution"}
_NARROWED |= {"addmv", "addr", "mv", "einsum", "chain_matmul", "linalg_multi_dot", "gru_cell"}
_NARROWED |= {"lstm_cell", "rnn_relu_cell", "rnn_tanh_cell", "_thnn_fused_gru_cell"}
_NARROWED |= {"_thnn_fused_lstm_cell", "_scaled_dot_product_flash_attention"}
_PROMOTED = {"addcdiv", "addcmul", "atan2", "bilinear", "cross", "dot", "vdot", "index_put"}
_PROMOTED |= {"scatter_add", "tensordot"}


@functools.cache
def _autocast_only_on_gpu() -> list[Any]:
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    names = (
        name.removeprefix("aten::").partition(".")
        for name in torch._C._dispatch_get_all_op_names()
        if name.startswith("aten::")
        and has_kernel(name, "AutocastCUDA")
        and not has_kernel(name, "AutocastCPU")
    )
    return [getattr(getattr(aten, name), overload or "default") for name, _, overload in names]


def _cast_for(func: Any, arguments: Any) -> Any:
    formats = (torch.float16, torch.bfloat16, torch.float32)
    name = func.overloadpacket.__name__
    is_wide = any(each.dtype == torch.float32 for each in tensors_in(arguments))
    is_narrow = name in _NARROWED or (name in _PROMOTED and not is_wide)
    dtype = torch.get_autocast_dtype("cpu") if is_narrow else torch.float32
    return mapped(lambda each: each.to(dtype) if each.dtype in formats else each, arguments)


@contextlib.contextmanager
def as_on_gpu() -> Iterator[None]:
    """PyTorch's tables belong to the whole process, so each change checks for this thread."""
    thread = threading.get_ident()

    def form(func: Any, *args: Any, **kwargs: Any) -> Any:
        if threading.get_ident() != thread:
            return in_parts(func, *args, **kwargs)
        return GPU_FORMS[func](*args, **kwargs)

    def cast(func: Any, *args: Any, **kwargs: Any) -> Any:
        keys = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCPU)
        with torch._C._ExcludeDispatchKeyGuard(keys):
            if threading.get_ident() == thread:
                args, kwargs = _cast_for(func, (args, kwargs))
            return func(*args, **kwargs)

    def on_cpu(function: Any, place: int) -> Any:
        """A module's autocast for "cuda" becomes one for the device that its tensors say."""

        def call(*args: Any, **kwargs: Any) -> Any:
            if threading.get_ident() != thread:
                return function(*args, **kwargs)
            kwargs.pop("device_type", None)
            return function(*args[:place], "cpu", *args[place + 1 :], **kwargs)

        return call

    with contextlib.ExitStack() as changes:
        library = changes.enter_context(torch.library._scoped_library("aten", "IMPL"))
        for func in GPU_FORMS:
            library.impl(func, functools.partial(form, func), "AutogradCPU")
        for func in _autocast_only_on_gpu():
            library.impl(func, functools.partial(cast, func), "AutocastCPU")
        for owner, name, place in [
            (torch.autocast, "__init__", 1),
            (torch, "is_autocast_enabled", 0),
            (torch, "set_autocast_enabled", 0),
            (torch, "get_autocast_dtype", 0),
            (torch, "set_autocast_dtype", 0),
        ]:
            changes.enter_context(
                mock.patch.object(owner, name, on_cpu(getattr(owner, name), place))
            )
        # oneDNN would take a recurrent layer whole, as one operator that no GPU has.
        changes.callback(torch._C._set_mkldnn_enabled, torch._C._get_mkldnn_enabled())
        torch._C._set_mkldnn_enabled(False)
        yield
