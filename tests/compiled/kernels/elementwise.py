"""Kernels that touch each element once."""

import triton
import triton.language as tl


@triton.jit
def gelu_and_rotate(x, y, angles, out, count, tile: tl.constexpr):
    at = tl.program_id(0) * tile + tl.arange(0, tile)
    inside = at < count
    first = tl.load(x + at, inside).to(tl.float32)
    second = tl.load(y + at, inside).to(tl.float32)
    angle = tl.load(angles + at, inside)
    gelu = first * (1 + tl.erf(first * 0.70710678)) / 2
    result = gelu * tl.cos(angle) - second * tl.sin(angle)
    tl.store(out + at, result.to(out.dtype.element_ty), inside)


@triton.jit
def embedding(table, tokens, out, width, tile: tl.constexpr):
    """A block copies the row of the table that its token names."""
    position = tl.program_id(0)
    token = tl.load(tokens + position).to(tl.int64)
    for start in range(0, width, tile):
        at = start + tl.arange(0, tile)
        row = tl.load(table + token * width + at, at < width)
        tl.store(out + position * width + at, row, at < width)


@triton.jit
def transpose(x, out, height, width, tile: tl.constexpr):
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    cols = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    inside = (rows < height) & (cols < width)
    tl.store(out + cols * height + rows, tl.load(x + rows * width + cols, inside), inside)
