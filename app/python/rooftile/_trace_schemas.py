"""What an operator's schema says of its arguments and results."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import torch

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
# Operators that are one kernel on a GPU, and made of others elsewhere.
_FUSED = {"_fused_rms_norm"}
# Views whose schemas do not say so.
_UNSAFE_VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes"}
ALLOCATIONS = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty"}
ALLOCATIONS |= {"new_empty_strided"}


class Traits(NamedTuple):
    """What an operator's schema says, worked out once."""

    name: str
    is_composite: bool
    is_view: bool
    launches: bool
    written: list[str]  # the arguments that it changes
    returned: list[str | None]  # for each result, the argument that it is


@functools.cache
def traits_of(func: Any) -> Traits:
    name = func.overloadpacket.__name__
    is_view = func.is_view or name in _UNSAFE_VIEWS
    written = {each.name: each.alias_info for each in func._schema.arguments if is_written(each)}
    names = {frozenset(alias.before_set): argument for argument, alias in written.items()}
    is_composite = torch._C._dispatch_has_kernel(func.name()) and (
        torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), _COMPOSITE)
    )
    if func.namespace == "c10d":  # whose schemas leave out that they write their first argument
        written[func._schema.arguments[0].name] = None
    return Traits(
        name,
        is_composite and name not in _FUSED,
        is_view,
        not (is_view or name in ALLOCATIONS or torch.Tag.inplace_view in func.tags),
        list(written),
        [
            names.get(frozenset(each.alias_info.before_set)) if is_written(each) else None
            for each in func._schema.returns
        ],
    )


def is_written(argument: Any) -> bool:
    return argument.alias_info is not None and argument.alias_info.is_write


def in_parts(func: Any, *args: Any, **kwargs: Any) -> Any:
    """Runs a composite operator as eager PyTorch does. `decompose` takes the compiler's parts."""
    return func._op_dk(_COMPOSITE, *args, **kwargs)


def by_name(func: Any, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    """Every argument, in the schema's order."""
    return {
        name: args[place] if place < len(args) else kwargs.get(name, default)
        for place, (name, default) in enumerate(_defaults_of(func))
    }


@functools.cache
def _defaults_of(func: Any) -> list[tuple[str, Any]]:
    return [(each.name, each.default_value) for each in func._schema.arguments]


def call(kernel: Any, func: Any, arguments: dict[str, Any], device: str) -> Any:
    """Calls `kernel` with arguments for `func`, and has it make its results on that device."""
    here = {"device": torch.device(device), "pin_memory": None, "generator": None}
    args, kwargs = [], {}
    for each in func._schema.arguments:
        value = arguments[each.name]
        if each.name in here and func.namespace == "aten":
            value = here[each.name]
        if not each.kwarg_only:
            args.append(value)
        elif not each.has_default_value() or value is not each.default_value:
            kwargs[each.name] = value
    return kernel(*args, **kwargs)
