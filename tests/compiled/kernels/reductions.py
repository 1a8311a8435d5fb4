"""Kernels that reduce rows or a whole array."""

import triton
import triton.language as tl


@triton.jit
def softmax(x, out, width, tile: tl.constexpr):
    """A block holds a whole row."""
    across = tl.arange(0, tile)
    at = tl.program_id(0) * width + across
    row = tl.load(x + at, across < width, -float("inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, (weights / tl.sum(weights)).to(out.dtype.element_ty), across < width)


@triton.jit
def layer_norm(x, gain, bias, out, width, epsilon, tile: tl.constexpr):
    """A block reads its row three times: for the mean, for the variance and to scale it."""
    x += tl.program_id(0).to(tl.int64) * width
    out += tl.program_id(0).to(tl.int64) * width
    sums = tl.zeros((tile,), tl.float32)
    for start in range(0, width, tile):
        at = start + tl.arange(0, tile)
        sums += tl.load(x + at, at < width, 0.0)
    mean = tl.sum(sums) / width
    squares = tl.zeros((tile,), tl.float32)
    for start in range(0, width, tile):
        at = start + tl.arange(0, tile)
        centred = tl.where(at < width, tl.load(x + at, at < width) - mean, 0.0)
        squares += centred * centred
    scale = tl.rsqrt(tl.sum(squares) / width + epsilon)
    for start in range(0, width, tile):
        at = start + tl.arange(0, tile)
        inside = at < width
        normal = (tl.load(x + at, inside) - mean) * scale
        result = normal * tl.load(gain + at, inside) + tl.load(bias + at, inside)
        tl.store(out + at, result.to(out.dtype.element_ty), inside)


@triton.jit
def sum_of_squares(x, total, count, tile: tl.constexpr):
    """Each block adds its share to one number."""
    at = tl.program_id(0) * tile + tl.arange(0, tile)
    values = tl.load(x + at, at < count, 0.0).to(tl.float32)
    tl.atomic_add(total, tl.sum(values * values))
