"""PyTorch's operators on random inputs, each with a plain reference for part of its result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from rooftile_collect.machine import Machine
from rooftile_collect.results import Row

NORM_EPSILON = 1e-5

Results = tuple[Tensor, ...]
# Parts of the results, each with what it should be.
Pairs = list[tuple[Tensor, Tensor]]
Compare = Callable[[Results], Pairs]


@dataclass(frozen=True)
class Operation:
    """An operator bound to its own inputs."""

    call: Callable[[], Results]
    compare: Compare
    input_bytes: int
    # Adds to its row what the compiler made of it.
    describe: Callable[[Row], Row] = lambda row: row


def bytes_of(*tensors: Tensor) -> int:
    return sum(tensor.numel() * tensor.element_size() for tensor in tensors)


def corners(a: Tensor, b: Tensor, product: Tensor) -> Pairs:
    return [
        (product[corner, corner], a[corner].cpu().double() @ b[:, corner].cpu().double())
        for corner in (slice(None, 32), slice(-32, None))
    ]


def gemm(machine: Machine, m: int, n: int, k: int, layout: str) -> Operation:
    a = machine.random(k, m).T if layout == "tn" else machine.random(m, k)
    b = machine.random(n, k).T if layout == "nt" else machine.random(k, n)
    return Operation(lambda: (a @ b,), lambda results: corners(a, b, results[0]), bytes_of(a, b))


def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Causal attention on [batch, heads, tokens, head_dim], for all the tokens or the last."""
    return functional.scaled_dot_product_attention(
        q, k, v, is_causal=q.shape[2] > 1, enable_gqa=q.shape[1] != k.shape[1]
    )


def _plain_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """For one KV head: q is [heads, queries, head_dim], and k and v are [1, keys, head_dim]."""
    scores = q @ k.mT / q.shape[-1] ** 0.5
    queries, keys = scores.shape[-2:]
    future = torch.ones(queries, keys, dtype=torch.bool, device=q.device).triu(keys - queries + 1)
    result: Tensor = scores.masked_fill(future, -torch.inf).softmax(-1) @ v
    return result


def _last_group(tensor: Tensor, kv_heads: int) -> Tensor:
    """What belongs to the last KV head of the last sequence."""
    return tensor[-1, -(tensor.shape[1] // kv_heads) :].detach().float()


def attention_check(q: Tensor, k: Tensor, v: Tensor) -> Compare:
    last = partial(_last_group, kv_heads=k.shape[1])
    return lambda results: [(last(results[0]), _plain_attention(last(q), last(k), last(v)))]


def gradients_check(q: Tensor, k: Tensor, v: Tensor, gradient: Tensor) -> Compare:
    last = partial(_last_group, kv_heads=k.shape[1])

    def compare(results: Results) -> Pairs:
        plain = [last(tensor).requires_grad_() for tensor in (q, k, v)]
        expected = torch.autograd.grad(_plain_attention(*plain), plain, last(gradient))
        return list(zip(map(last, results), expected, strict=True))

    return compare


def attention(
    machine: Machine,
    op: str,
    batch: int,
    keys: int,
    heads: int,
    kv_heads: int,
    head_dim: int,
) -> Operation:
    backward = op == "attention_backward"
    queries = 1 if op == "attention_decode" else keys
    q, k, v = (
        machine.random(batch, tokens, count, head_dim).transpose(1, 2).requires_grad_(backward)
        for tokens, count in ((queries, heads), (keys, kv_heads), (keys, kv_heads))
    )
    if not backward:
        return Operation(lambda: (attend(q, k, v),), attention_check(q, k, v), bytes_of(q, k, v))

    output = attend(q, k, v)
    gradient = torch.randn_like(output)
    # Autograd's own node for the kernel. Called directly it runs on this thread, so a graph has it.
    node: Any = output.grad_fn

    def call() -> Results:
        with torch.no_grad():
            return tuple(node(gradient))

    return Operation(call, gradients_check(q, k, v, gradient), bytes_of(q, k, v, output, gradient))


def plain_norm(row: Tensor, gain: Tensor) -> Tensor:
    return row / (row.square().mean() + NORM_EPSILON).sqrt() * gain.cpu()


def rowwise(machine: Machine, op: str, rows: int, cols: int) -> Operation:
    data = 2 * machine.random(rows, cols)
    weight = machine.random(cols)

    def call() -> Results:
        if op == "rmsnorm":
            return (functional.rms_norm(data, [cols], weight, NORM_EPSILON),)
        return (data.softmax(-1),)

    def compare(results: Results) -> Pairs:
        row = data[-1].cpu().double()
        expected = plain_norm(row, weight) if op == "rmsnorm" else row.exp() / row.exp().sum()
        return [(results[0][-1], expected)]

    return Operation(call, compare, bytes_of(data))
