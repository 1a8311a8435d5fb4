"""The command line. It loads PyTorch only once there is something to measure."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from rooftile_collect.cases import UnsupportedError
from rooftile_collect.config import read_config
from rooftile_collect.results import UsageError

BENCHMARKS = {
    "gemm": "linear layers of LLMs, forward and both backward layouts",
    "attention": "FlashAttention 2: prefill, backward and decode",
    "rowwise": "RMSNorm, softmax and SwiGLU",
    "triton_gemm": "reference GEMM in Triton, by tiling",
    "triton_tilings": "the same, varying one thing of its tiling at a time",
    "triton_experts": "the same, grouped by expert",
    "triton_attention": "reference flash attention in Triton, forward and backward",
    "triton_norm": "the residual sum fused with RMSNorm, in Triton",
    "inference": "prefill and decode of each --model, as one static batch",
    "training": "steps of each --model: plain, recomputed, with Muon and with LoRA",
}


def whole_number(text: str, least: int = 1) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} up")
    return int(text)


def _numbers(text: str) -> list[int]:
    return [whole_number(part) for part in text.split(",")]


def _share(text: str) -> tuple[int, int]:
    part, _, parts = text.partition("/")
    return whole_number(part), whole_number(parts, whole_number(part))


def _benchmarks(text: str) -> list[str]:
    for name in text.split(","):
        if name not in BENCHMARKS:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(BENCHMARKS)}")
    return text.split(",")


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="collect.py",
        description="Measures a GPU through PyTorch for `rooftile validate` and `calibrate`.",
    )
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="folder for the results; earlier ones are kept")
    add("--device", metavar="NAME", help="name for the card in the results")
    add("--only", type=_benchmarks, metavar="a,b", help="run just these benchmarks")
    add("--list", action="store_true", help="name the benchmarks and stop")
    add("--gpu", type=lambda text: whole_number(text, 0), default=0, metavar="N", help="default: 0")
    add("--cpu", action="store_true", help="try the script on the CPU, with tiny operators")
    add("--worker", action="store_true", help="take cases from kernels/measure")
    add(
        "--compile",
        type=_share,
        metavar="I/N",
        help="compile the Ith of N parts of the Triton kernels",
    )
    add("--dtype", choices=("bf16", "fp16"), default="bf16", help="default: bf16")
    add("--model", type=Path, action="append", default=[], metavar="CONFIG", help="repeatable")
    for flag, parse, default, purpose in (
        ("--concurrency", _numbers, "1,8,32", "inference batches"),
        ("--input-tokens", whole_number, "1024", "per request"),
        ("--output-tokens", whole_number, "64", "per request"),
        ("--micro-batch", _numbers, "1,4", "training batches"),
        ("--seq", whole_number, "2048", "tokens per training sequence"),
    ):
        add(flag, type=parse, default=default, metavar="N", help=f"{purpose}; default: {default}")

    options = parser.parse_args(arguments)
    if not (options.out or options.list or options.worker or options.compile):
        parser.error("--out DIR is required")
    if {"inference", "training"} & set(options.only or ()) and not options.model:
        parser.error("inference and training need --model CONFIG")
    options.only = options.only or list(BENCHMARKS)
    return options


def main(arguments: Sequence[str]) -> int:
    """Returns 0; 1 if there is no GPU or a case failed; or 2 for bad input."""
    options = _parse(arguments)
    if options.list:
        for name in options.only:
            print(f"{name:<16} {BENCHMARKS[name]}")
        return 0
    try:
        shapes = [read_config(config) for config in options.model]
        from rooftile_collect.suite import measure

        return measure(options, shapes)
    except ImportError as error:
        return _fail(f"this needs PyTorch 2.5 or later: {error}", 1)
    except UnsupportedError as error:
        return _fail(str(error), 1)
    except (UsageError, OSError) as error:
        return _fail(str(error), 2)


def _fail(message: str, status: int) -> int:
    print(f"collect.py: {message}", file=sys.stderr)
    return status
