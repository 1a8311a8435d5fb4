"""The Triton kernels, each over a sweep of tilings."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rooftile_collect import kernel_cases, triton_operators
from rooftile_collect.cases import Case
from rooftile_collect.machine import Machine
from rooftile_collect.machine_code import machine_code_of
from rooftile_collect.results import Cells
from rooftile_collect.triton_kernels import rowwise
from rooftile_collect.triton_kernels.attention import AttentionTiling
from rooftile_collect.triton_kernels.gemm import GemmTiling
from rooftile_collect.triton_operators import Program
from rooftile_collect.triton_twins import module_of

GEMM_TILINGS = (
    GemmTiling(128, 128, 64, 3, 4),
    GemmTiling(128, 256, 64, 3, 8),
    GemmTiling(256, 128, 32, 4, 8),
    GemmTiling(128, 128, 32, 4, 4),
    GemmTiling(128, 128, 64, 2, 8),
    GemmTiling(128, 64, 64, 4, 4),
    GemmTiling(64, 128, 32, 2, 4),
    GemmTiling(64, 64, 64, 4, 4),
    GemmTiling(32, 128, 64, 4, 4),
)
# Each series varies one thing, so that its cost shows alone.
SERIES_TILINGS = tuple(
    dict.fromkeys(
        (
            *(GemmTiling(64, 64, 32, stages, 4) for stages in (1, 2, 3, 5)),
            *(GemmTiling(128, 128, 64, stages, 8) for stages in (1, 3, 4, 5)),
            *(GemmTiling(64, 64, depth, 3, 4) for depth in (16, 64, 128)),
            *(GemmTiling(128, 128, depth, 3, 4) for depth in (16, 32)),
            *(GemmTiling(128, 64, 32, 3, warps) for warps in (2, 4, 8)),
            *(GemmTiling(64, 128, 64, 3, warps) for warps in (4, 8)),
            *(GemmTiling(64, width, 64, 3, 4) for width in (16, 32, 256)),
            *(GemmTiling(height, 64, 64, 3, 4) for height in (16, 32, 128, 256)),
            *(GemmTiling(32, 32, depth, 3, 2) for depth in (16, 32, 128)),
            *(GemmTiling(16, 32, 32, stages, 2) for stages in (1, 2, 4)),
        )
    )
)
GROUPED_TILINGS = (
    GemmTiling(16, 128, 64, 4, 4),
    GemmTiling(64, 64, 64, 2, 4),
    GemmTiling(64, 128, 64, 4, 4),
    GemmTiling(128, 128, 64, 3, 8),
)
FORWARD_TILINGS = (
    AttentionTiling(128, 64, 3, 8),
    AttentionTiling(128, 128, 2, 8),
    AttentionTiling(64, 64, 3, 4),
    AttentionTiling(64, 32, 2, 4),
)
BACKWARD_TILINGS = (
    AttentionTiling(16, 64, 2, 4),
    AttentionTiling(32, 64, 2, 8),
    AttentionTiling(32, 32, 3, 4),
)
NORM_WARPS = (4, 8, 16)

_GEMMS = (
    *((4096, 4096, 4096), (1024, 1024, 1024), (8192, 8192, 256)),
    *((2208, 5008, 3008), (128, 28672, 4096)),
)
# Many waves, one wave at most, weights from DRAM, and little but the ends of blocks.
_SERIES_GEMMS = ((4096, 4096, 2048), (512, 1024, 4096), (64, 16384, 4096), (4096, 4096, 128))
# Experts, rows for each, n and k: the layers of Mixtral 8x7B and of Qwen3 30B-A3B.
_GROUPED = (
    (8, 1024, 4096, 14336),
    (8, 16, 28672, 4096),
    (128, 256, 1536, 2048),
    (128, 8, 2048, 768),
)
# Batch, tokens, heads, KV heads and head size.
_FORWARD = (
    (1, 8192, 32, 8, 128),
    (1, 2048, 32, 8, 128),
    (16, 256, 32, 8, 128),
    (8, 2048, 16, 16, 64),
)
_BACKWARD = ((1, 4096, 16, 16, 128), (8, 512, 16, 16, 128), (4, 2048, 16, 16, 64))
_ROWS = tuple(itertools.product((1, 64, 4096, 16384), (4096, 7168)))


@dataclass(frozen=True)
class Entry:
    benchmark: str
    file: str
    shape: Cells
    tiling: Cells
    build: Callable[[Machine], Program]


def _gemm_entries(*, small: bool) -> Iterator[Entry]:
    def shape(batch: int, m: int, n: int, k: int) -> Cells:
        return {"op": "gemm", "batch": batch, "m": m, "n": n, "k": k, "layout": "nt"}

    def plain(benchmark: str, m: int, n: int, k: int, tiling: GemmTiling) -> Entry:
        build = partial(triton_operators.product, m=m, n=n, k=k, tiling=tiling)
        return Entry(benchmark, "gemm.csv", shape(1, m, n, k), dataclasses.asdict(tiling), build)

    for sizes in [(40, 48, 64)] if small else _GEMMS:
        for tiling in GEMM_TILINGS[:1] if small else GEMM_TILINGS:
            yield plain("triton_gemm", *sizes, tiling)
    for tiling in SERIES_TILINGS[:1] if small else SERIES_TILINGS:
        one_block = (tiling.tile_m, tiling.tile_n, 8192)
        for sizes in [(40, 48, 64)] if small else (one_block, *_SERIES_GEMMS):
            yield plain("triton_tilings", *sizes, tiling)
    # With even loads, the grouped product computes a batch of equal ones.
    for experts, m, n, k in [(3, 8, 48, 64)] if small else _GROUPED:
        for tiling in GROUPED_TILINGS[:1] if small else GROUPED_TILINGS:
            cells: Cells = dataclasses.asdict(tiling) | {"implementation": "grouped"}
            build = partial(
                triton_operators.grouped_product, loads=[m] * experts, n=n, k=k, tiling=tiling
            )
            yield Entry("triton_experts", "gemm.csv", shape(experts, m, n, k), cells, build)


def _attention_entries(dtype: str, *, small: bool) -> Iterator[Entry]:
    for op, make, shapes, tilings in (
        ("attention_prefill", triton_operators.attention_forward, _FORWARD, FORWARD_TILINGS),
        ("attention_backward", triton_operators.attention_backward, _BACKWARD, BACKWARD_TILINGS),
    ):
        for sizes in [(1, 24, 2, 2, 64)] if small else shapes:
            for tiling in tilings[:1] if small else tilings:
                yield Entry(
                    "triton_attention",
                    "attention_prefill.csv",
                    kernel_cases.attention_shape(op, sizes, dtype),
                    dataclasses.asdict(tiling),
                    partial(make, sizes=sizes, tiling=tiling),
                )


def _rowwise_entries(*, small: bool) -> Iterator[Entry]:
    for rows, cols in [(4, 64)] if small else _ROWS:
        for warps in NORM_WARPS[:1] if small else NORM_WARPS:
            shape: Cells = {"op": "add_norm", "rows": rows, "cols": cols}
            build = partial(triton_operators.add_norm, rows=rows, cols=cols, warps=warps)
            yield Entry("triton_norm", "rowwise.csv", shape, {"warps": warps}, build)
    for rows, cols in kernel_cases.rowwise_sizes(small=small):
        shape = {"op": "silu_mul", "rows": rows, "cols": cols}
        build = partial(triton_operators.silu_mul, rows=rows, cols=cols)
        yield Entry("rowwise", "rowwise.csv", shape, {"warps": rowwise.GATE_WARPS}, build)


def entries(dtype: str, *, small: bool) -> list[Entry]:
    return [
        *_gemm_entries(small=small),
        *_attention_entries(dtype, small=small),
        *_rowwise_entries(small=small),
    ]


def cases(machine: Machine, *, small: bool) -> Iterator[Case]:
    def case(entry: Entry) -> Case:
        cells = {"stack": "triton"} | entry.shape | entry.tiling
        made = kernel_cases.kernel_case(
            machine, entry.benchmark, entry.file, cells, lambda: entry.build(machine).operation()
        )
        return dataclasses.replace(made, variant=_variant(entry))

    return map(case, entries(machine.dtype_name, small=small))


def _variant(entry: Entry) -> str:
    tiling = (entry.tiling.get(key) for key in ("tile_m", "tile_n", "tile_k", "stages", "warps"))
    return "/".join(map(str, (entry.benchmark, entry.shape["op"], *tiling)))


def compile_share(machine: Machine, share: int, shares: int) -> None:
    """Compiles and disassembles every `shares`th tiling for the GPU, into Triton's cache."""
    everything = entries(machine.dtype_name, small=False)
    own = list(dict.fromkeys(map(_variant, everything)))[share::shares]
    for entry in everything:
        if _variant(entry) in own:
            program = entry.build(machine.without_memory())
            for launch in (*program.setup, *program.launches):
                if cubin := module_of(launch.compile())["binary_file"]:
                    machine_code_of(Path(cubin))
