"""A traced module's calls, as the rows of an operator graph."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import torch
from torch.utils.flop_counter import flop_registry

from rooftile import _core
from rooftile._trace_phantoms import Memory, Phantom, tensors_in
from rooftile._trace_schemas import traits_of

COLLECTIVE_NAMESPACES = ("c10d", "_c10d_functional", "_dtensor")

# As the profiler writes them. Other types count only by their size.
_TYPES = {
    "bfloat16": "c10::BFloat16",
    "float16": "c10::Half",
    "float32": "float",
    "float64": "double",
    "complex64": "c10::complex<float>",
    "float8": "c10::Float8",
    "float4": "c10::Float4",
    "int8": "signed char",
}
_TYPES_BY_SIZE = {1: "bool", 2: "short", 4: "int", 8: "long", 16: "c10::complex<double>"}


class Kernel(NamedTuple):
    columns: dict[str, Any]
    flop: float = 0
    moved: float = 0
    stream: str = "compute"


def kernels_of(func: Any, arguments: dict[str, Any], results: Any) -> list[Kernel]:
    """`arguments` has every argument but the `out` ones, in the schema's order."""
    name = func._schema.name
    if func.namespace in COLLECTIVE_NAMESPACES and (kind := _core.collective_named(name)):
        return _collective(kind, arguments, results)
    given = [_described(each) for each in arguments.values()]
    made = [_described(each) for each in (results if isinstance(results, tuple) else [results])]
    if results is None:
        written = traits_of(func).written
        made = [_described(arguments[each]) for each in written if each in arguments]
    written_bytes = _core.torch_bytes(made)
    if written_bytes == 0 and func.namespace == "aten":
        return []
    known = _core.torch_kernels(name, given, made, torch.Tag.pointwise in func.tags)
    if known:
        return [
            Kernel(_columns(name, fields) | ({"share": share} if share != 1 else {}), flop, moved)
            for fields, share, flop, moved in known
        ]
    formula = flop_registry.get(func.overloadpacket)
    flop = _stated_flop(formula, func, arguments, results) if formula else 0
    return unknown_kernels(name, arguments, written_bytes, flop)


def unknown_kernels(name: str, arguments: Any, written: float = 0, flop: int = 0) -> list[Kernel]:
    """Of an operator that is taken to read each argument once, and to write `written` bytes."""
    moved = _core.torch_bytes([_described(each) for each in tensors_in(arguments)]) + written
    columns = {"kernel": name, "dram_bytes": round(moved)} | ({"flop": flop} if flop else {})
    return [Kernel(columns, flop, moved)] if moved else []


def _stated_flop(formula: Any, func: Any, arguments: dict[str, Any], results: Any) -> int:
    named = {each.name for each in func._schema.arguments if each.kwarg_only}
    return int(
        formula(
            *(value for name, value in arguments.items() if name not in named),
            **{name: value for name, value in arguments.items() if name in named},
            out_val=results,
        )
    )


def _described(value: Any) -> _core.TorchArgument:
    tensors = list(tensors_in(value))
    if not tensors:
        return [], [], "", "" if value is None else str(value)
    dtype = tensors[0].dtype
    written = _TYPES.get(str(dtype).removeprefix("torch.").partition("_")[0])
    return (
        [list(each.shape) for each in tensors],
        list(tensors[0].stride()) if len(tensors) == 1 else [],
        written or _TYPES_BY_SIZE[dtype.itemsize],
        "",
    )


def _columns(name: str, fields: dict[str, str]) -> dict[str, Any]:
    columns: dict[str, Any] = {"op": fields["op"]}
    columns |= {key: int(text) if text.isdigit() else text for key, text in fields.items()}
    if columns["op"] == "gemm" and columns["dtype"] == "fp32" and _uses_tf32("convolution" in name):
        columns["dtype"] = "tf32"
    return columns


def _uses_tf32(convolves: bool) -> bool:
    """By default cuDNN does, and cuBLAS does not."""
    backends = torch.backends
    if hasattr(backends.cudnn, "conv"):
        library = backends.cudnn.conv if convolves else backends.cuda.matmul
        return bool(library.fp32_precision == "tf32")
    return bool((backends.cudnn if convolves else backends.cuda.matmul).allow_tf32)


def _collective(kind: str, arguments: dict[str, Any], results: Any) -> list[Kernel]:
    library = torch.distributed
    if "process_group" in arguments:
        group = library.ProcessGroup.unbox(arguments["process_group"])
    else:
        group = library.distributed_c10d._resolve_process_group(arguments["group_name"])
    ranks = library.get_process_group_ranks(group)
    # The size is that of the whole buffer, which a gather makes and a scatter takes.
    size = max(
        sum(each.numel() * each.element_size() for each in tensors_in(value))
        for value in [*arguments.values(), results]
    )
    if len(ranks) == 1 or size == 0:
        return []
    columns = {"op": kind, "bytes": size, "gpus": 2 if kind == "send_recv" else len(ranks)}
    columns |= {"rank_stride": abs(ranks[1] - ranks[0]), "job_gpus": library.get_world_size()}
    return [Kernel(columns, stream="network" if arguments.get("async_op", True) else "compute")]


class Rows:
    """A row follows the one before it on its stream, and the other stream's writers of its
    tensors. A collective also follows the compute work issued before it, as PyTorch's do."""

    def __init__(self) -> None:
        self.rows: list[dict[str, Any]] = []
        self.flop = 0.0
        self.moved = 0.0
        self._latest: dict[str, str] = {}
        self._received: dict[Memory, str] = {}  # what a collective writes, until it is waited for
        self._numbers = itertools.count(1)

    def add(
        self,
        kernels: list[Kernel],
        path: str,
        name: str,
        read: list[Phantom],
        written: list[Phantom],
    ) -> None:
        for kernel in kernels:
            awaited = [self._latest.get("compute"), self._latest.get(kernel.stream)]
            if kernel.stream == "compute":
                awaited += [self._received.pop(each.memory, None) for each in read]
            own = f"{path}#{next(self._numbers)}"
            after = " ".join(dict.fromkeys(filter(None, awaited)))
            head = {"id": own, "after": after, "stream": kernel.stream, "name": name}
            self.rows.append(head | kernel.columns)
            self._latest[kernel.stream] = own
            if kernel.stream != "compute":
                self._received |= {each.memory: own for each in written}
            self.flop += kernel.flop
            self.moved += kernel.moved
