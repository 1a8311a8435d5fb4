"""From the options to the cases."""

import argparse
import gc
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence

from rooftile_collect import kernel_cases, model_cases, training_cases
from rooftile_collect.cases import Case, run_cases, serve_cases, unsupported_case
from rooftile_collect.config import ModelShape
from rooftile_collect.machine import Machine
from rooftile_collect.results import ResultFolder, slug

# `rowwise` is here for its silu_mul.
_NEED_TRITON = (
    *("rowwise", "triton_gemm", "triton_tilings"),
    *("triton_experts", "triton_attention", "triton_norm"),
)


def measure(options: argparse.Namespace, shapes: Sequence[ModelShape]) -> int:
    if options.cpu:
        os.environ["TRITON_INTERPRET"] = "1"
    machine = Machine(None if options.cpu else options.gpu, options.dtype)
    if options.compile:
        from rooftile_collect.triton_cases import compile_share

        compile_share(machine, options.compile[0] - 1, options.compile[1])
        return 0

    properties = machine.properties()
    cases = [case for case in _cases(machine, options, shapes) if case.benchmark in options.only]
    machine.warm_up()
    gc.freeze()  # so that the collection before each case need not search PyTorch itself
    if options.worker:
        serve_cases(cases, properties, machine.is_usable, sys.stdin, sys.stdout)
        return 0
    folder = ResultFolder(options.out, options.device or slug(str(properties["name"])))
    for config in options.model:
        folder.keep_model(config)
    folder.write_properties(properties)
    return run_cases(cases, folder)


def _triton_cases(machine: Machine) -> Iterator[Case]:
    if importlib.util.find_spec("triton") is None:
        return (unsupported_case(name, "Triton is not installed") for name in _NEED_TRITON)
    from rooftile_collect import triton_cases

    if machine.is_gpu:
        return triton_cases.cases(machine, small=False)
    return triton_cases.cases(Machine(None, "fp16"), small=True)  # the interpreter has no bf16


def _cases(
    machine: Machine, options: argparse.Namespace, shapes: Sequence[ModelShape]
) -> Iterator[Case]:
    yield from kernel_cases.gemm_cases(machine, small=options.cpu)
    yield from kernel_cases.attention_cases(machine, small=options.cpu)
    yield from kernel_cases.rowwise_cases(machine, small=options.cpu)
    yield from _triton_cases(machine)
    for shape in shapes:
        for batch in options.concurrency:
            yield model_cases.inference_case(
                machine, shape, batch, options.input_tokens, options.output_tokens
            )
        for recipe in training_cases.recipes(options.micro_batch):
            yield training_cases.training_case(machine, shape, recipe, options.seq)
