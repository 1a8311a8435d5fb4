"""C = A x B^T, plain and grouped by expert. A block computes one tile of C."""

from dataclasses import dataclass

import torch
import triton
import triton.language as tl
from torch import Tensor

from rooftile_collect.triton_kernels.launch import Launch

# Rows of tiles that are launched together, so that they share operands in L2.
BAND = 8


@dataclass(frozen=True)
class GemmTiling:
    tile_m: int
    tile_n: int
    tile_k: int
    stages: int
    warps: int

    def options(self, k: int) -> dict[str, int]:
        return {
            "tile_m": self.tile_m,
            "tile_n": self.tile_n,
            "tile_k": self.tile_k,
            "whole_steps": k % self.tile_k == 0,
            "num_stages": self.stages,
            "num_warps": self.warps,
        }


@triton.jit
def _multiply_tile(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    first_row: tl.tensor,
    end_row: tl.tensor,
    first_col: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    tile_m: tl.constexpr,
    tile_n: tl.constexpr,
    tile_k: tl.constexpr,
    whole_steps: tl.constexpr,
) -> None:
    rows = first_row + tl.arange(0, tile_m)
    cols = first_col + tl.arange(0, tile_n)
    depth = tl.arange(0, tile_k)
    # Rows and columns past the edge read the last one again, and are not stored.
    left = a + tl.minimum(rows, end_row - 1).to(tl.int64)[:, None] * k + depth[None, :]
    right = b + tl.minimum(cols, n - 1).to(tl.int64)[None, :] * k + depth[:, None]
    sums = tl.zeros((tile_m, tile_n), tl.float32)
    for done in range(0, k, tile_k):
        if whole_steps:
            x = tl.load(left + done)
            w = tl.load(right + done)
        else:
            x = tl.load(left + done, depth[None, :] < k - done, 0.0)
            w = tl.load(right + done, depth[:, None] < k - done, 0.0)
        sums = tl.dot(x, w, sums)
    inside = (rows[:, None] < end_row) & (cols[None, :] < n)
    tl.store(
        c + rows.to(tl.int64)[:, None] * n + cols[None, :], sums.to(c.dtype.element_ty), inside
    )


@triton.jit
def _gemm(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    band: tl.constexpr,
    tile_m: tl.constexpr,
    tile_n: tl.constexpr,
    tile_k: tl.constexpr,
    whole_steps: tl.constexpr,
) -> None:
    per_band = band * tl.cdiv(n, tile_n)
    top = tl.program_id(0) // per_band * band
    height = tl.minimum(band, tl.cdiv(m, tile_m) - top)
    within = tl.program_id(0) % per_band
    row = (top + within % height) * tile_m
    col = within // height * tile_n
    _multiply_tile(a, b, c, row, m, col, n, k, tile_m, tile_n, tile_k, whole_steps)


@triton.jit
def _grouped_gemm(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    tiles: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    tile_m: tl.constexpr,
    tile_n: tl.constexpr,
    tile_k: tl.constexpr,
    whole_steps: tl.constexpr,
) -> None:
    entry = tiles + 4 * tl.program_id(0)
    weights = b + tl.load(entry).to(tl.int64) * n * k
    row = tl.load(entry + 1)
    end_row = tl.load(entry + 2)
    col = tl.load(entry + 3) * tile_n
    _multiply_tile(a, weights, c, row, end_row, col, n, k, tile_m, tile_n, tile_k, whole_steps)


def gemm(a: Tensor, b: Tensor, c: Tensor, tiling: GemmTiling) -> Launch:
    """`a` is [m, k] and `b` is [n, k]."""
    (m, k), n = a.shape, b.shape[0]
    blocks = triton.cdiv(m, tiling.tile_m) * triton.cdiv(n, tiling.tile_n)
    return Launch(_gemm, (blocks,), (a, b, c, m, n, k), tiling.options(k) | {"band": BAND})


def grouped_gemm(a: Tensor, b: Tensor, c: Tensor, loads: list[int], tiling: GemmTiling) -> Launch:
    """`b` is [experts, n, k]. The rows of `a` are sorted by expert, `loads` of them for each.

    An expert's tiles are launched together, column by column.
    """
    _, n, k = b.shape
    tiles = []
    start = 0
    for expert, load in enumerate(loads):
        tiles += [
            (expert, row, start + load, col)
            for col in range(triton.cdiv(n, tiling.tile_n))
            for row in range(start, start + load, tiling.tile_m)
        ]
        start += load
    # Beside arrays that have only a shape, the table still needs its values.
    table = torch.tensor(tiles, dtype=torch.int32, device="cpu" if a.is_meta else a.device)
    return Launch(_grouped_gemm, (len(tiles),), (a, b, c, table, n, k), tiling.options(k))
