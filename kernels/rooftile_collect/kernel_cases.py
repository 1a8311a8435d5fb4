"""Single operators over LLM shapes, checked and then timed as rooftile-measure times its own."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

from rooftile_collect import operators
from rooftile_collect.cases import Case, WrongResultError
from rooftile_collect.machine import ATTENTION_BACKEND, MOST_SAMPLES, Machine
from rooftile_collect.operators import Operation
from rooftile_collect.results import Cells, Row

_TOLERANCE = 0.015
_SAMPLE_US = 1000
_BURST_US = 15_000
_SPARE_BYTES = 2**31

# Outputs and inputs of the linear layers of Llama 3 8B and 70B.
_LAYERS = (
    *((6144, 4096), (4096, 4096), (28672, 4096), (4096, 14336)),
    *((10240, 8192), (8192, 8192), (57344, 8192), (8192, 28672)),
)
# Batch, tokens, heads, KV heads and head size.
_PREFILL = (
    *((1, 512, 32, 8, 128), (1, 2048, 32, 8, 128), (1, 8192, 32, 8, 128), (16, 256, 32, 8, 128)),
    *((4, 4096, 8, 1, 128), (4, 2048, 32, 32, 128), (8, 2048, 16, 16, 64)),
)
_DECODE = (
    *((1, 1024, 32, 8, 128), (1, 32768, 32, 8, 128), (8, 4096, 32, 8, 128)),
    *((32, 4096, 64, 8, 128), (256, 1024, 32, 8, 128), (16, 4096, 32, 32, 64)),
)


def check(operation: Operation) -> None:
    results = operation.call()
    if not all(result.isfinite().all() for result in results):
        raise WrongResultError("some results are not finite")
    for part, answer in operation.compare(results):
        expected = answer.cpu().double()
        error = float((part.cpu().double() - expected).norm() / expected.norm())
        if not error <= _TOLERANCE:
            raise WrongResultError(f"the result is off by {error:.1%}")


def _clamp(value: float, least: int, most: int) -> int:
    return max(least, min(most, round(value)))


def time_bursts(machine: Machine, row: Row, make: Callable[[], Operation]) -> list[Row]:
    """Warm, and on a GPU also with the caches emptied and fresh inputs for every call."""
    first = make()
    check(first)
    known = first.describe(row)
    call_us = statistics.median(machine.time_us(first.call, 3).times_us)

    def burst(operations: list[Operation], *, cold: bool) -> Cells:
        def work() -> None:
            # Results that were kept cannot be handed the same, cached, memory again.
            kept = []
            for operation in operations:
                if cold:
                    kept.append(operation.call())
                else:
                    operation.call()

        calls = len(operations)
        samples = _clamp(_BURST_US / (calls * call_us), 5, MOST_SAMPLES)
        run = machine.as_graph(work) if machine.is_gpu else work
        time.sleep(samples * calls * call_us / 1e6)  # so that one burst does not throttle the next
        taken = machine.time_us(run, samples, cold=cold)
        times_us = [sample / calls for sample in taken.times_us]
        low, median, high = statistics.quantiles(times_us, n=4, method="inclusive")
        return {
            "cache": "cold" if cold else "warm",
            "launch": "graph" if machine.is_gpu else "eager",
            "load": "burst",
            "time_us": median,
            "spread_us": high - low,
            "samples": samples,
            "clock_mhz": taken.clock_mhz,
        }

    calls = _clamp(_SAMPLE_US / call_us, 1, 256)
    timings = [burst([first] * calls, cold=False)]
    if machine.is_gpu:
        copies = _clamp(_SPARE_BYTES // first.input_bytes, 1, calls)
        timings.append(burst([first, *(make() for _ in range(copies - 1))], cold=True))
    return [Row(known.file, known.cells | timing, known.twin) for timing in timings]


def kernel_case(
    machine: Machine, benchmark: str, file: str, shape: Cells, make: Callable[[], Operation]
) -> Case:
    def run() -> list[Row]:
        with machine.measuring():
            return time_bursts(machine, Row(file, {"dtype": machine.dtype_name} | shape), make)

    return Case(benchmark, " ".join(f"{key}={value}" for key, value in shape.items()), run)


def gemm_cases(machine: Machine, *, small: bool) -> Iterator[Case]:
    forward, backward = ((8,), 16) if small else ((1, 16, 64, 256, 1024, 4096), 2048)
    for outputs, inputs in [(96, 64)] if small else _LAYERS:
        shapes = [(tokens, outputs, inputs, "nt") for tokens in forward]
        shapes += [(backward, inputs, outputs, "nn"), (outputs, inputs, backward, "tn")]
        for m, n, k, layout in shapes:
            shape: Cells = {"op": "gemm", "batch": 1, "m": m, "n": n, "k": k, "layout": layout}
            yield kernel_case(
                machine,
                "gemm",
                "gemm.csv",
                shape,
                partial(operators.gemm, machine, m, n, k, layout),
            )


def attention_shape(op: str, sizes: tuple[int, ...], dtype: str) -> Cells:
    length = "context" if op == "attention_decode" else "seq"
    shape: Cells = {"op": op}
    shape |= zip(("batch", length, "heads", "kv_heads", "head_dim"), sizes, strict=True)
    return shape | {"window": 0, "kv_dtype": dtype}


def attention_cases(machine: Machine, *, small: bool) -> Iterator[Case]:
    for op, file, shapes in (
        ("attention_prefill", "attention_prefill.csv", _PREFILL),
        ("attention_backward", "attention_prefill.csv", _PREFILL),
        ("attention_decode", "attention_decode.csv", _DECODE),
    ):
        for sizes in [(2, 24, 4, 2, 64)] if small else shapes:
            shape = attention_shape(op, sizes, machine.dtype_name) | {
                "implementation": ATTENTION_BACKEND
            }
            make = partial(operators.attention, machine, op, *sizes)
            yield kernel_case(machine, "attention", file, shape, make)


def rowwise_sizes(*, small: bool) -> list[tuple[int, int]]:
    return [(4, 64)] if small else list(itertools.product((1, 64, 4096, 16384), (4096, 14336)))


def rowwise_cases(machine: Machine, *, small: bool) -> Iterator[Case]:
    """PyTorch has no single kernel for silu_mul, so that one is among the Triton cases."""
    for op, (rows, cols) in itertools.product(("rmsnorm", "softmax"), rowwise_sizes(small=small)):
        shape: Cells = {"op": op, "rows": rows, "cols": cols}
        make = partial(operators.rowwise, machine, op, rows, cols)
        yield kernel_case(machine, "rowwise", "rowwise.csv", shape, make)
