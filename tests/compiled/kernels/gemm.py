"""Matrix products through pointers: c[m, n] = a[m, k] x b[k, n]."""

import triton
import triton.language as tl


@triton.jit
def locate(tile, tiles_down, tiles_across, band: tl.constexpr):
    """Walks down a band of tile rows before it moves right, so that neighbours share operands."""
    top = tile // (band * tiles_across) * band
    height = tl.minimum(band, tiles_down - top)
    within = tile % (band * tiles_across)
    return top + within % height, within // height


@triton.jit
def general(
    a, b, c, m, n, k, a_row, a_col, b_row, b_col, c_row,
    tile_m: tl.constexpr, tile_n: tl.constexpr, tile_k: tl.constexpr, band: tl.constexpr,
):  # fmt: skip
    """Any sizes and strides, on a grid of one dimension."""
    down, across = locate(tl.program_id(0), tl.cdiv(m, tile_m), tl.cdiv(n, tile_n), band)
    rows = down * tile_m + tl.arange(0, tile_m)[:, None]
    cols = across * tile_n + tl.arange(0, tile_n)[None, :]
    depth = tl.arange(0, tile_k)
    left = a + rows * a_row + depth[None, :] * a_col
    right = b + depth[:, None] * b_row + cols * b_col
    sums = tl.zeros((tile_m, tile_n), tl.float32)
    for done in range(0, k, tile_k):
        x = tl.load(left, (rows < m) & (depth[None, :] < k - done), 0.0)
        y = tl.load(right, (depth[:, None] < k - done) & (cols < n), 0.0)
        sums = tl.dot(x, y, sums)
        left += tile_k * a_col
        right += tile_k * b_row
    tl.store(c + rows * c_row + cols, sums.to(c.dtype.element_ty), (rows < m) & (cols < n))


@triton.jit
def split_k(a, b, c, m, n, k, tile_m: tl.constexpr, tile_n: tl.constexpr, tile_k: tl.constexpr):
    """The grid's third dimension shares out k. The output is fp32, and starts as zeros."""
    rows = tl.program_id(0) * tile_m + tl.arange(0, tile_m)[:, None]
    cols = tl.program_id(1) * tile_n + tl.arange(0, tile_n)[None, :]
    sums = tl.zeros((tile_m, tile_n), tl.float32)
    for start in range(tl.program_id(2) * tile_k, k, tl.num_programs(2) * tile_k):
        depth = start + tl.arange(0, tile_k)
        x = tl.load(a + rows * k + depth[None, :], (rows < m) & (depth[None, :] < k), 0.0)
        y = tl.load(b + depth[:, None] * n + cols, (depth[:, None] < k) & (cols < n), 0.0)
        sums = tl.dot(x, y, sums)
    tl.atomic_add(c + rows * n + cols, sums, (rows < m) & (cols < n), sem="relaxed")


@triton.jit
def persistent(
    a, b, c, m, n, k,
    tile_m: tl.constexpr, tile_n: tl.constexpr, tile_k: tl.constexpr, flatten: tl.constexpr,
):  # fmt: skip
    """Each block takes tiles in turn. With `flatten`, the compiler makes one loop of the two."""
    tiles_down, tiles_across = m // tile_m, n // tile_n
    tiles = tiles_down * tiles_across
    for tile in tl.range(tl.program_id(0), tiles, tl.num_programs(0), flatten=flatten):
        down, across = locate(tile, tiles_down, tiles_across, 8)
        rows = down * tile_m + tl.arange(0, tile_m)[:, None]
        cols = across * tile_n + tl.arange(0, tile_n)[None, :]
        sums = tl.zeros((tile_m, tile_n), tl.float32)
        for step in range(k // tile_k):
            depth = step * tile_k + tl.arange(0, tile_k)
            x = tl.load(a + rows * k + depth[None, :])
            y = tl.load(b + depth[:, None] * n + cols)
            sums = tl.dot(x, y, sums)
        tl.store(c + rows * n + cols, sums.to(c.dtype.element_ty))


@triton.jit
def scaled_fp8(
    a, b, c, row_scales, column_scales, n, k,
    tile_m: tl.constexpr, tile_n: tl.constexpr, tile_k: tl.constexpr,
):  # fmt: skip
    """Here b is [n, k], as quantized weights are stored."""
    rows = tl.program_id(0) * tile_m + tl.arange(0, tile_m)[:, None]
    cols = tl.program_id(1) * tile_n + tl.arange(0, tile_n)[None, :]
    depth = tl.arange(0, tile_k)
    sums = tl.zeros((tile_m, tile_n), tl.float32)
    for done in range(0, k, tile_k):
        x = tl.load(a + rows * k + done + depth[None, :])
        y = tl.load(b + cols * k + done + depth[:, None])
        sums = tl.dot(x, y, sums)
    sums *= tl.load(row_scales + rows) * tl.load(column_scales + cols)
    tl.store(c + rows * n + cols, sums.to(c.dtype.element_ty))
