"""Attention in which several query heads share each head of keys and values."""

import triton
import triton.language as tl


@triton.jit
def absorb(scores, values, peak, total, sums):
    """One step of the online softmax, whose scores are in units of log 2."""
    new_peak = tl.maximum(peak, tl.max(scores, 1))
    decay = tl.exp2(peak - new_peak)
    weights = tl.exp2(scores - new_peak[:, None])
    sums = tl.dot(weights.to(values.dtype), values, sums * decay[:, None])
    return new_peak, total * decay + tl.sum(weights, 1), sums


@triton.jit
def causal(
    q, k, v, out, scale, length, group,
    width: tl.constexpr, tile_q: tl.constexpr, tile_k: tl.constexpr,
):  # fmt: skip
    """Each array is [heads, length, width]. The grid is tiles of queries by query heads."""
    first = tl.program_id(0) * tile_q
    head = tl.program_id(1).to(tl.int64)
    rows = first + tl.arange(0, tile_q)[:, None]
    across = tl.arange(0, width)[None, :]
    own = head * length * width + rows * width + across
    shared = head // group * length * width + tl.arange(0, tile_k)[:, None] * width + across
    queries = tl.load(q + own)
    peak = tl.full((tile_q,), -float("inf"), tl.float32)
    total = tl.zeros((tile_q,), tl.float32)
    sums = tl.zeros((tile_q, width), tl.float32)
    for start in range(0, first, tile_k):
        scores = tl.dot(queries, tl.load(k + shared + start * width).T) * scale
        peak, total, sums = absorb(scores, tl.load(v + shared + start * width), peak, total, sums)
    for start in range(first, first + tile_q, tile_k):
        scores = tl.dot(queries, tl.load(k + shared + start * width).T) * scale
        scores = tl.where(start + tl.arange(0, tile_k)[None, :] <= rows, scores, -1e30)
        peak, total, sums = absorb(scores, tl.load(v + shared + start * width), peak, total, sums)
    tl.store(out + own, (sums / total[:, None]).to(out.dtype.element_ty))


@triton.jit
def paged_decode(
    q, k, v, out, page_table, lengths, scale, table_width,
    group: tl.constexpr, width: tl.constexpr, page: tl.constexpr,
):  # fmt: skip
    """The caches are [pages, heads, page, width]. The grid is sequences by those heads."""
    sequence, head, heads = tl.program_id(0), tl.program_id(1), tl.num_programs(1)
    members = tl.arange(0, 16)[:, None]  # the group, padded to a matrix instruction's height
    across = tl.arange(0, width)[None, :]
    slots = tl.arange(0, page)
    own = ((sequence * heads + head) * group + members) * width + across
    queries = tl.load(q + own, members < group, 0.0)
    length = tl.load(lengths + sequence)
    peak = tl.full((16,), -float("inf"), tl.float32)
    total = tl.zeros((16,), tl.float32)
    sums = tl.zeros((16, width), tl.float32)
    for index in range(tl.cdiv(length, page)):
        frame = tl.load(page_table + sequence * table_width + index).to(tl.int64)
        cached = ((frame * heads + head) * page + slots[:, None]) * width + across
        filled = index * page + slots < length
        scores = tl.dot(queries, tl.load(k + cached, filled[:, None], 0.0).T) * scale
        scores = tl.where(filled[None, :], scores, -1e30)
        values = tl.load(v + cached, filled[:, None], 0.0)
        peak, total, sums = absorb(scores, values, peak, total, sums)
    tl.store(out + own, (sums / total[:, None]).to(out.dtype.element_ty), members < group)
