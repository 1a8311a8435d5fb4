"""The Triton kernels in Triton's interpreter, with every element checked.

The interpreter has no bf16, so these run in fp16.
"""

import dataclasses

import pytest

pytest.importorskip("torch", reason="PyTorch is not installed, so the collector cannot run")
pytest.importorskip("triton", reason="Triton is not installed")

import torch
from rooftile_collect import kernel_cases, model_cases, triton_cases, triton_operators
from rooftile_collect.cases import WrongResultError
from rooftile_collect.config import read_config
from rooftile_collect.machine import Machine
from rooftile_collect.model import eager_silu_mul
from rooftile_collect.triton_kernels.launch import Launch
from rooftile_collect.triton_kernels.rowwise import SiluMul
from torch.nn import functional

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:triton")


@pytest.fixture
def machine():
    return Machine(None, "fp16")


def run(program):
    """Returns the main launch's arrays in double precision, and the results."""
    results = program.operation().call()
    arguments = program.launches[program.main].arguments
    return [one.double() for one in arguments if isinstance(one, torch.Tensor)], results


def assert_rows_close(found, expected):
    errors = (found.double() - expected).norm(dim=-1)
    assert (errors <= 3e-3 * expected.norm(dim=-1) + 1e-3 * expected.abs().max()).all()


def plain_attention(q, k, v):
    q, k, v = (one.transpose(1, 2) for one in (q, k, v))
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)


@pytest.mark.parametrize("tiling", triton_cases.GEMM_TILINGS, ids=str)
def test_gemm(machine, tiling):
    # Whole steps, and then a second, shorter band of tiles that are ragged on every side.
    for m, n, k in [(tiling.tile_m, 8, 128), (8 * tiling.tile_m + 3, tiling.tile_n + 5, 72)]:
        (a, b, _), (c,) = run(triton_operators.product(machine, m, n, k, tiling))
        assert_rows_close(c, a @ b.T)


@pytest.mark.parametrize("tiling", triton_cases.GROUPED_TILINGS, ids=str)
def test_grouped_gemm_with_uneven_and_idle_experts(machine, tiling):
    loads = [tiling.tile_m + 3, 0, 1, 20]
    (a, b, *_), (c,) = run(triton_operators.grouped_product(machine, loads, 136, 72, tiling))
    assert_rows_close(c, torch.cat([x @ w.T for x, w in zip(a.split(loads), b, strict=True)]))


@pytest.mark.parametrize("tiling", triton_cases.FORWARD_TILINGS, ids=str)
def test_attention_forward(machine, tiling):
    for sizes in [(1, 2 * tiling.tile_m + 11, 1, 1, 128), (2, 19, 4, 2, 64)]:
        (q, k, v, *_), (result,) = run(triton_operators.attention_forward(machine, sizes, tiling))
        assert_rows_close(result, plain_attention(q, k, v))


@pytest.mark.parametrize("tiling", triton_cases.BACKWARD_TILINGS, ids=str)
def test_attention_backward(machine, tiling):
    for sizes in [(1, 2 * tiling.tile_n + 11, 1, 1, 128), (2, 19, 2, 2, 64)]:
        program = triton_operators.attention_backward(machine, sizes, tiling)
        program.operation().call()  # the next call must not add to this one's sums
        arrays, found = run(program)
        *inputs, gradient = arrays[:4]
        result = plain_attention(*(one.requires_grad_() for one in inputs))
        expected = torch.autograd.grad(result, inputs, gradient.transpose(1, 2))
        for one, answer in zip(found, expected, strict=True):
            assert_rows_close(one.transpose(1, 2), answer)


@pytest.mark.parametrize("cols", [64, 1000])
def test_add_norm(machine, cols):
    (x, residual, gain, *_), (total, normed) = run(triton_operators.add_norm(machine, 3, cols, 4))
    assert_rows_close(total, x + residual)
    assert_rows_close(normed, functional.rms_norm(x + residual, [cols], gain, 1e-5))


@pytest.fixture
def launches(monkeypatch):
    launches = []
    original = Launch.run
    monkeypatch.setattr(Launch, "run", lambda self: launches.append(self) or original(self))
    return launches


def test_silu_mul_is_one_kernel_each_way(machine, launches):
    rows = machine.random(2, 3, 2 * 1100).requires_grad_()
    gradient = machine.random(2, 3, 1100)
    result = SiluMul.apply(rows)
    assert len(launches) == 1
    (found,) = torch.autograd.grad(result, rows, gradient)
    assert len(launches) == 2

    plain = rows.detach().double().requires_grad_()
    assert_rows_close(result, eager_silu_mul(plain))
    assert_rows_close(
        found, torch.autograd.grad(eager_silu_mul(plain), plain, gradient.double())[0]
    )


def test_a_model_on_a_gpu_has_the_fused_gate(machine, tiny_config, launches):
    machine.is_gpu = True
    model = model_cases.build_model(machine, read_config(tiny_config), 4)
    with torch.inference_mode():
        model.hidden_states(torch.randint(50, (1, 4)))
    assert len(launches) == 2  # one in each layer


def test_every_check_on_the_gpu_catches_a_wrong_result(machine):
    for entry in triton_cases.entries("fp16", small=True):
        operation = entry.build(machine).operation()
        kernel_cases.check(operation)
        results = operation.call()
        for index in range(len(results)):
            spoiled = [one * 1.05 if i == index else one for i, one in enumerate(results)]
            with pytest.raises(WrongResultError):
                kernel_cases.check(dataclasses.replace(operation, call=iter([spoiled]).__next__))
