"""What is measured first. A fit gains most from the card's basic rates and from kernels whose
configuration is known, so a library's long sweep gets only a sample until those are done."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rooftile_measure.worker import ListedCase

NATIVE = "rooftile-measure"
COLLECTOR = "collect.py"
COUNTERS = "counters"


@dataclass(frozen=True)
class Step:
    program: str
    benchmarks: Sequence[str]  # empty for all that no earlier step has finished
    share: float = 1


# Each change of program costs seconds, so there are few. A sustained load leaves the card hot, so
# the counters follow it, which heat hardly moves.
PLAN = (
    Step(
        NATIVE, ("idle_power", "launch_graph", "launch_eager", "read_bandwidth", "copy_bandwidth")
    ),
    Step(
        NATIVE, ("tensor_rate", "tensor_latency", "vector_rate", "special_rate", "memory_latency")
    ),
    Step(NATIVE, ("shared_latency", "shared_bandwidth", "sm_read_bandwidth")),
    Step(
        NATIVE, ("gemm_mma", "gemm_wgmma", "attention_prefill", "attention_decode", "rowwise"), 0.5
    ),
    Step(NATIVE, ("gemm_hopper", "attention_hopper")),
    Step(NATIVE, ("gemm_cublaslt",), 0.25),
    Step(NATIVE, ("fewer_sms", "beside_copy", "host_to_device", "device_to_host")),
    Step(NATIVE, ("sustained", "sustained_data")),
    Step(NATIVE, (COUNTERS,)),
    Step(COLLECTOR, ("triton_gemm", "triton_attention", "triton_experts", "triton_norm"), 0.5),
    Step(COLLECTOR, ("attention", "rowwise", "gemm", "inference", "training"), 0.25),
    Step(NATIVE, ("gemm_mma", "gemm_wgmma", "attention_prefill", "attention_decode", "rowwise")),
    Step(NATIVE, ("peer_copy", "collective", "gemm_cublaslt")),
    Step(NATIVE, ()),
    Step(COLLECTOR, ("triton_gemm", "triton_attention", "triton_experts", "triton_norm")),
    Step(COLLECTOR, ("triton_tilings",)),
    Step(COLLECTOR, ("attention", "training", "inference", "rowwise", "gemm")),
    Step(COLLECTOR, ()),
)


def cases_of(step: Step, listed: Sequence[ListedCase]) -> list[ListedCase]:
    """A share is spread over each sweep by the golden ratio, which no period of it can match."""
    chosen = []
    for name in step.benchmarks or dict.fromkeys(case.benchmark for case in listed):
        sweep = [case for case in listed if case.benchmark == name]
        ranked = sorted(range(len(sweep)), key=lambda i: i * (math.sqrt(5) - 1) / 2 % 1)
        chosen += [sweep[i] for i in sorted(ranked[: math.ceil(step.share * len(sweep))])]
    return chosen
