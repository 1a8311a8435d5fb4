"""The values of traced tensors, which are worked out only when a module asks for them.

Masks, positions and lengths decide a model's branches and shapes. Each tensor that follows from
known values alone therefore remembers how it was made. One that follows from weights has no values.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch

# No larger tensor is worked out.
MOST_BYTES = 2**30


class Layout(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    dtype: torch.dtype

    @classmethod
    def of(cls, tensor: torch.Tensor) -> Layout:
        return cls(tuple(tensor.shape), tensor.stride(), tensor.storage_offset(), tensor.dtype)

    def extent(self) -> int:
        """The bytes from the start of its storage to its last element's end."""
        last = sum((size - 1) * step for size, step in zip(self.shape, self.strides, strict=True))
        return 0 if 0 in self.shape else int((self.offset + last + 1) * self.dtype.itemsize)

    def over(self, storage: torch.UntypedStorage) -> torch.Tensor:
        empty = torch.empty(0, dtype=self.dtype, device=storage.device)
        return empty.set_(storage, self.offset, self.shape, self.strides)

    def storage_of(self, values: torch.Tensor) -> torch.UntypedStorage:
        storage = torch.UntypedStorage(self.extent(), device="cpu")
        self.over(storage).copy_(values)
        return storage


class Step:
    """Makes some storages from those of earlier steps, at most once."""

    def __init__(
        self,
        make: Callable[[], list[torch.UntypedStorage]],
        needs: Iterable[Step] = (),
        assumption: str = "",
    ) -> None:
        self.make = make
        self.needs = list(needs)
        self.assumption = assumption
        self.made: list[torch.UntypedStorage] | None = None

    def run(self) -> list[str]:
        """Returns the assumptions that it newly rests on. A chain can be too long to recurse."""
        assumptions = []
        pending = [self]
        while pending:
            step = pending[-1]
            missing = [each for each in step.needs if each.made is None]
            pending.extend(missing)
            if not missing and pending.pop().made is None:
                step.made = step.make()
                assumptions += [step.assumption] if step.assumption else []
        return assumptions


class Source(NamedTuple):
    """One of the storages that a step makes."""

    step: Step
    place: int = 0

    def storage(self) -> torch.UntypedStorage:
        assert self.step.made is not None
        return self.step.made[self.place]


class Known(NamedTuple):
    """A tensor as it was when an operator took it. Without a source, only its layout matters."""

    layout: Layout
    source: Source | None

    def real(self) -> torch.Tensor:
        if self.source is not None:
            return self.layout.over(self.source.storage())
        return self.layout.over(torch.UntypedStorage(self.layout.extent()).fill_(0))


def source_of(layout: Layout, make: Callable[[], torch.Tensor], assumption: str = "") -> Source:
    return Source(Step(lambda: [layout.storage_of(make())], (), assumption))


def given_source(tensor: torch.Tensor, has_values: bool) -> Source | None:
    """Of a tensor from outside the trace."""
    is_weight = isinstance(tensor, torch.nn.Parameter) and tensor.numel() > 1
    is_number = tensor.dtype.is_floating_point or tensor.dtype.is_complex
    layout = Layout.of(tensor)
    if is_weight or layout.extent() > MOST_BYTES:
        return None
    if has_values:
        return Source(Step(lambda: [tensor.untyped_storage().cpu()]))
    if is_number:
        return None
    assumption = (
        f"the module asked for the values of a meta or fake {layout.dtype} tensor of shape "
        f"{list(layout.shape)}, which are taken to be all 1 (a CPU tensor's own would be used)"
    )
    flat = Layout((layout.extent() // layout.dtype.itemsize,), (1,), 0, layout.dtype)
    return source_of(flat, lambda: torch.ones(()), assumption)
