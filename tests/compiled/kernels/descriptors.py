"""Matrix products through tensor descriptors: c[m, n] = a[m, k] x b[n, k] transposed."""

import triton
import triton.language as tl


@triton.jit
def from_host(
    a, b, c, k,
    tile_m: tl.constexpr, tile_n: tl.constexpr, tile_k: tl.constexpr, specialize: tl.constexpr,
):  # fmt: skip
    """The launch passes the three descriptors."""
    row, col = tl.program_id(0) * tile_m, tl.program_id(1) * tile_n
    sums = tl.zeros((tile_m, tile_n), tl.float32)
    for step in tl.range(tl.cdiv(k, tile_k), warp_specialize=specialize):
        sums = tl.dot(a.load([row, step * tile_k]), b.load([col, step * tile_k]).T, sums)
    c.store([row, col], sums.to(c.dtype))


@triton.jit
def on_device(
    a, b, c, m, n, k,
    tile_m: tl.constexpr, tile_n: tl.constexpr, tile_k: tl.constexpr, specialize: tl.constexpr,
):  # fmt: skip
    """Each block makes its own descriptors, and then takes tiles in turn."""
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [tile_m, tile_k])
    right = tl.make_tensor_descriptor(b, [n, k], [k, 1], [tile_n, tile_k])
    out = tl.make_tensor_descriptor(c, [m, n], [n, 1], [tile_m, tile_n])
    tiles_down = tl.cdiv(m, tile_m)
    tiles = tiles_down * tl.cdiv(n, tile_n)
    for tile in tl.range(
        tl.program_id(0), tiles, tl.num_programs(0), flatten=specialize, warp_specialize=specialize
    ):
        row, col = tile % tiles_down * tile_m, tile // tiles_down * tile_n
        sums = tl.zeros((tile_m, tile_n), tl.float32)
        for step in range(tl.cdiv(k, tile_k)):
            sums = tl.dot(left.load([row, step * tile_k]), right.load([col, step * tile_k]).T, sums)
        out.store([row, col], sums.to(c.dtype.element_ty))
