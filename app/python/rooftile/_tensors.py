"""A kernel's arguments as Python holds them, such as PyTorch's tensors, as the text of --arg."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from rooftile._core import InputError
from rooftile._triton import ELEMENT_TYPES, Tensor, is_descriptor, leaves_of

# An integer tensor's contents go along if it has at most so many elements.
MOST_VALUES = 2**18
# An allocator's alignment, within which a view's start matters to the caches.
ALIGNMENT = 256


def is_tensor(value: Any) -> bool:
    return hasattr(value, "dtype") and hasattr(value, "shape") and not _is_numpy_number(value)


def _is_numpy_number(value: Any) -> bool:
    return hasattr(value, "itemsize") and not hasattr(value, "__len__")


def plain_number(value: Any) -> Any:
    return value.item() if hasattr(value, "dtype") and _is_numpy_number(value) else value


def layout_of(name: str, tensor: Any) -> Tensor:
    """Of a tensor of PyTorch's, on any device, or of a NumPy array."""
    if isinstance(tensor, Tensor):
        return tensor
    written = str(tensor.dtype).rpartition(".")[2]
    element = next((e for e, (_, other) in ELEMENT_TYPES.items() if written in (e, other)), None)
    if element is None:
        raise InputError(f"--arg {name}: a kernel takes no tensor of {tensor.dtype}")
    if not hasattr(tensor, "stride"):
        return Tensor(element, tensor.shape, [step // tensor.itemsize for step in tensor.strides])
    if not hasattr(tensor, "untyped_storage"):  # from triton.reinterpret
        return Tensor(element, tensor.shape, tensor.stride())
    layout = Tensor(element, tensor.shape, tensor.stride(), tensor.storage_offset())
    layout.storage_bytes = tensor.untyped_storage().size()
    return layout


def _values_of(tensor: Any, layout: Tensor) -> list[int]:
    """Its memory from the first element to the last, if that may decide addresses or bounds."""
    is_small = layout.element[0] in "iu" and 0 < layout.span() <= MOST_VALUES
    if not is_small or getattr(tensor, "is_meta", False) or not hasattr(tensor, "tolist"):
        return []
    if hasattr(tensor, "as_strided"):
        return [int(value) for value in tensor.as_strided([layout.span()], [1]).tolist()]
    return [int(value) for value in tensor.ravel().tolist()] if layout.is_contiguous() else []


def _listed(name: str, items: Iterable[object]) -> str:
    return f"{name}[{','.join(map(str, items))}]"


class _Array:
    def __init__(self, name: str, value: Any) -> None:
        self.name = name
        tensor = value.base if is_descriptor(value) else value
        self.layout = layout_of(name, tensor)
        self.values = _values_of(tensor, self.layout)
        self.block = value.block_shape if is_descriptor(value) else []
        if is_descriptor(value):
            self.layout = Tensor(
                self.layout.element, value.shape, value.strides, self.layout.offset
            )
        shares = hasattr(tensor, "untyped_storage") and not self.values
        self.memory = tensor.untyped_storage()._cdata if shares else name

    def text(self, arrays: Iterable[_Array]) -> str:
        layout = self.layout
        parts = [_listed(ELEMENT_TYPES[layout.element][1], layout.shape)]
        if not layout.is_contiguous():
            parts.append(_listed("strides", layout.strides))
        if self.block:
            parts.append(_listed("block", self.block))
        sharers = (other for other in arrays if other.memory == self.memory)
        owner = min(sharers, key=lambda other: other.layout.data_ptr())
        start = layout.data_ptr() - owner.layout.data_ptr() // ALIGNMENT * ALIGNMENT
        if self.values:
            parts.append(_listed("", self.values[: layout.span()]))
        elif owner is not self or start > 0:
            parts.append(_listed("in", [owner.name, start // layout.element_size()]))
        return ":".join(parts)


def _scalar_text(value: Any) -> str:
    if type(value).__module__.startswith("triton.language"):
        if hasattr(value, "value"):  # tl.constexpr
            return _scalar_text(value.value)
        if hasattr(value, "codegen_name"):
            return f"tl.{value.codegen_name()}"
    if hasattr(value, "cache_key"):
        return f"fn.{value.__name__}"
    return str(value)


def argument_items(arguments: Mapping[str, Any]) -> list[str]:
    """NAME=VALUE for each. A string is taken as that text already."""
    leaves = dict(leaf for name, value in arguments.items() for leaf in leaves_of(name, value))
    arrays = {
        name: _Array(name, value)
        for name, value in leaves.items()
        if is_descriptor(value) or is_tensor(value)
    }
    return [
        f"{name}={arrays[name].text(arrays.values()) if name in arrays else _scalar_text(value)}"
        for name, value in leaves.items()
    ]
