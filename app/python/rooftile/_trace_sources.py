"""How the values of an operator's results follow from those of its arguments."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from rooftile._trace_phantoms import Phantom, mapped, tensors_in
from rooftile._trace_schemas import ALLOCATIONS, call, traits_of
from rooftile._trace_values import MOST_BYTES, Known, Layout, Source, Step, source_of

aten = torch.ops.aten


def note_sources(
    func: Any, arguments: dict[str, Any], fresh: list[Phantom], changed: list[Phantom]
) -> None:
    """Says how to work out what the call makes and changes, if that can be done."""
    name = traits_of(func).name
    takes_layout = name.endswith("_like") or name.startswith("new_")
    outputs = fresh + changed
    inputs: Iterable[Phantom] = [] if takes_layout else tensors_in(arguments)
    if func.namespace != "aten" or any(each.memory.source is None for each in inputs):
        for place, phantom in enumerate(outputs):
            is_fresh = place < len(fresh)
            assumed = (
                _assumed_source(func, arguments, place, Layout.of(phantom)) if is_fresh else None
            )
            phantom.memory.source = assumed
        return
    known = mapped(
        lambda each: Known(Layout.of(each), None if takes_layout else each.memory.source), arguments
    )
    needs: list[Known] = []
    mapped(needs.append, known, Known)
    step = Step(
        functools.partial(_work_out, func, known, [Layout.of(each) for each in fresh]),
        (each.source.step for each in needs if each.source),
        f"{name} is drawn once, with a fixed seed"
        if torch.Tag.nondeterministic_seeded in func.tags
        else "",
    )
    for place, phantom in enumerate(outputs):
        phantom.memory.source = Source(step, place) if phantom.memory.size <= MOST_BYTES else None


def _work_out(
    func: Any, known: dict[str, Any], layouts: list[Layout]
) -> list[torch.UntypedStorage]:
    traits = traits_of(func)
    if traits.name in ALLOCATIONS:
        return [Known(layout, None).real().untyped_storage() for layout in layouts]
    arguments = mapped(Known.real, known, Known)
    # Other steps may still need a storage as it was before this call changed it.
    for name in traits.written:
        arguments[name] = mapped(
            lambda each: Layout.of(each).over(each.untyped_storage().clone()), arguments[name]
        )
    changed = list(tensors_in([arguments[name] for name in traits.written]))
    results = tensors_in(call(func, func, arguments, "cpu"))
    fresh = (each for each in results if not any(each is other for other in changed))
    made = [layout.storage_of(each) for layout, each in zip(layouts, fresh, strict=True)]
    return made + [each.untyped_storage() for each in changed]


def _assumed_source(
    func: Any, arguments: dict[str, Any], place: int, layout: Layout
) -> Source | None:
    """Of result `place` of an operator whose input has no values, where a rule can stand in."""
    packet = func.overloadpacket
    if packet in (aten.isnan, aten.isinf):
        return source_of(layout, lambda: torch.zeros(()), "no value is taken to be NaN or infinite")
    if (packet, place) not in _CHOICES or layout.dtype != torch.int64:
        return None
    scores = arguments["self"]
    axis = -1 if packet is aten.multinomial else arguments.get("dim")
    choices = scores.numel() if axis is None or scores.dim() == 0 else scores.shape[axis]
    keeps_axis = len(layout.shape) == scores.dim() > 0 and axis is not None
    return source_of(
        layout,
        lambda: _even_choices(layout.shape, axis if keeps_axis else None, choices),
        f"{packet.__name__} has no values to choose by, so its choices, such as a router's of "
        "experts, are taken to be spread evenly",
    )


# The results that are indices into their operator's input.
_CHOICES = {
    *((packet, 1) for packet in (aten.topk, aten.sort, aten.max, aten.min)),
    *((packet, 0) for packet in (aten.argmax, aten.argmin, aten.multinomial)),
}


def _even_choices(shape: Sequence[int], axis: int | None, choices: int) -> torch.Tensor:
    """Each row's choices follow the last row's, round and round. A whole order moves on by one."""
    if axis is None:
        return torch.arange(torch.Size(shape).numel()).reshape(shape) % choices
    others = list(shape)
    count = others.pop(axis)
    starts = torch.arange(torch.Size(others).numel()) * (count if count < choices else 1)
    chosen = (starts[:, None] + torch.arange(count)) % choices
    return chosen.reshape(*others, count).movedim(-1, axis)
