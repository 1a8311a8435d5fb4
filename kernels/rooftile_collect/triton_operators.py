"""The Triton kernels on random inputs, each with a plain reference for part of its result."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from rooftile_collect import operators
from rooftile_collect.machine import Machine
from rooftile_collect.operators import NORM_EPSILON, Compare, Operation, Pairs, Results
from rooftile_collect.results import Row
from rooftile_collect.triton_kernels import attention, gemm, rowwise
from rooftile_collect.triton_kernels.attention import AttentionTiling
from rooftile_collect.triton_kernels.gemm import GemmTiling
from rooftile_collect.triton_kernels.launch import Launch, instruction_of
from rooftile_collect.triton_twins import twin_of


@dataclass(frozen=True)
class Program:
    """Launches bound to their arrays. Building one runs nothing."""

    launches: Sequence[Launch]
    results: Results
    compare: Compare
    main: int = 0
    setup: Sequence[Launch] = ()  # runs once, and is not timed

    def operation(self) -> Operation:
        for launch in self.setup:
            launch.run()

        def call() -> Results:
            for launch in self.launches:
                launch.run()
            return self.results

        def describe(row: Row) -> Row:
            is_compiled = hasattr(self.launches[self.main].run(), "asm")
            return self.with_twin(row) if is_compiled else row

        arrays = [one for one in self.launches[self.main].arguments if isinstance(one, Tensor)]
        return Operation(call, self.compare, operators.bytes_of(*arrays), describe)

    def with_twin(self, row: Row) -> Row:
        twin = twin_of(str(row.cells["op"]), self.launches, self.main)
        cells = row.cells | {"twin": twin["name"]}
        if instruction := instruction_of(self.launches[self.main].compile()):
            cells["instruction"] = instruction
        return Row(row.file, cells, twin)


def _poison(machine: Machine, *shape: int) -> Tensor:
    return torch.full(shape, torch.nan, dtype=machine.dtype, device=machine.device)


def product(machine: Machine, m: int, n: int, k: int, tiling: GemmTiling) -> Program:
    a, b, c = machine.random(m, k), machine.random(n, k), _poison(machine, m, n)
    return Program(
        [gemm.gemm(a, b, c, tiling)], (c,), lambda results: operators.corners(a, b.T, results[0])
    )


def grouped_product(
    machine: Machine, loads: list[int], n: int, k: int, tiling: GemmTiling
) -> Program:
    a, b = machine.random(sum(loads), k), machine.random(len(loads), n, k)
    c = _poison(machine, sum(loads), n)

    def compare(results: Results) -> Pairs:
        ends = itertools.pairwise([0, *itertools.accumulate(loads)])
        busy = [(expert, slice(*rows)) for expert, rows in enumerate(ends) if loads[expert]]
        return [
            pair
            for expert, rows in (busy[0], busy[len(busy) // 2], busy[-1])
            for pair in operators.corners(a[rows], b[expert].T, results[0][rows])
        ]

    return Program([gemm.grouped_gemm(a, b, c, loads, tiling)], (c,), compare)


def _heads_first(*tensors: Tensor) -> Results:
    return tuple(tensor.transpose(1, 2) for tensor in tensors)


def _forward(
    machine: Machine, sizes: tuple[int, ...], tiling: AttentionTiling
) -> tuple[Launch, Results, Tensor, Tensor]:
    batch, seq, heads, kv_heads, head_dim = sizes
    q, k, v = (machine.random(batch, seq, count, head_dim) for count in (heads, kv_heads, kv_heads))
    result = _poison(machine, *q.shape)
    log_totals = torch.empty((batch, heads, seq), dtype=torch.float32, device=machine.device)
    return attention.forward(q, k, v, result, log_totals, tiling), (q, k, v), result, log_totals


def attention_forward(machine: Machine, sizes: tuple[int, ...], tiling: AttentionTiling) -> Program:
    """`sizes` are the batch, tokens, heads, KV heads and head size."""
    launch, inputs, result, _ = _forward(machine, sizes, tiling)
    return Program(
        [launch], _heads_first(result), operators.attention_check(*_heads_first(*inputs))
    )


def attention_backward(
    machine: Machine, sizes: tuple[int, ...], tiling: AttentionTiling
) -> Program:
    if sizes[2] != sizes[3]:
        raise ValueError("the backward kernel needs a KV head for each query head")
    launch, inputs, result, log_totals = _forward(machine, sizes, AttentionTiling(64, 32, 2, 4))
    gradient = machine.random(*result.shape)
    gradients = tuple(_poison(machine, *result.shape) for _ in inputs)
    return Program(
        attention.backward(inputs, result, log_totals, gradient, gradients, tiling),
        _heads_first(*gradients),
        operators.gradients_check(*_heads_first(*inputs, gradient)),
        main=1,
        setup=[launch],
    )


def add_norm(machine: Machine, rows: int, cols: int, warps: int) -> Program:
    x, residual, gain = machine.random(rows, cols), machine.random(rows, cols), machine.random(cols)
    outputs = (_poison(machine, rows, cols), _poison(machine, rows, cols))

    def compare(results: Results) -> Pairs:
        total = x[-1].cpu().double() + residual[-1].cpu().double()
        return [(results[0][-1], total), (results[1][-1], operators.plain_norm(total, gain))]

    launch = rowwise.add_norm((x, residual, gain), outputs, NORM_EPSILON, warps)
    return Program([launch], outputs, compare)


def silu_mul(machine: Machine, rows: int, cols: int) -> Program:
    data, result = machine.random(rows, 2 * cols), _poison(machine, rows, cols)

    def compare(results: Results) -> Pairs:
        gate, up = data[-1].cpu().double().chunk(2)
        return [(results[0][-1], gate / (1 + (-gate).exp()) * up)]

    return Program([rowwise.gate(data, result)], (result,), compare)
