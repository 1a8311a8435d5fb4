"""Whole inference runs on one device."""

import importlib.util
import statistics

import torch
from torch import Tensor

from rooftile_collect.cases import Case, UnsupportedError, WrongResultError
from rooftile_collect.config import ModelShape
from rooftile_collect.machine import ATTENTION_BACKEND, Machine
from rooftile_collect.model import Model
from rooftile_collect.results import Cells, Row

_INFERENCE_RUNS = 3
PATIENCE_S = 45


def build_model(machine: Machine, shape: ModelShape, max_tokens: int, lora_rank: int = 0) -> Model:
    if 0 < shape.window < max_tokens:
        raise UnsupportedError(f"PyTorch's fused attention has no window of {shape.window} tokens")
    if not (machine.is_gpu and shape.llama_like):
        return Model(shape, max_tokens, machine.dtype, machine.device, lora_rank=lora_rank)
    # The simulator runs SwiGLU's gate as one kernel, so the model must too.
    if importlib.util.find_spec("triton") is None:
        raise UnsupportedError("the fused silu_mul needs Triton, which is not installed")
    from rooftile_collect.triton_kernels.rowwise import SiluMul

    return Model(shape, max_tokens, machine.dtype, machine.device, SiluMul.apply, lora_rank)


def _generate(
    machine: Machine, model: Model, prompts: Tensor, cache: Tensor, output_tokens: int
) -> tuple[float, float]:
    """Decodes greedily, and returns the seconds to the first token and to the last."""

    def next_logits(tokens: Tensor, start: int) -> Tensor:
        return model.logits(model.hidden_states(tokens, cache, start)[:, -1:])

    start_s = machine.now_s()
    logits = next_logits(prompts, 0)
    tokens = logits.argmax(-1)
    first_s = machine.now_s() - start_s
    for cached in range(prompts.shape[1], prompts.shape[1] + output_tokens - 1):
        logits = next_logits(tokens, cached)
        tokens = logits.argmax(-1)
    last_s = machine.now_s() - start_s
    if not logits.isfinite().all():
        raise WrongResultError("the logits are not finite")
    return first_s, last_s


def inference_case(
    machine: Machine, shape: ModelShape, batch: int, input_tokens: int, output_tokens: int
) -> Case:
    def run() -> list[Row]:
        with machine.measuring(), torch.inference_mode():
            model = build_model(machine, shape, input_tokens + output_tokens)
            prompts = torch.randint(shape.vocab, (batch, input_tokens), device=machine.device)
            cache = model.new_cache(batch)
            # In full, because libraries tune themselves to each new length of the cache.
            _generate(machine, model, prompts, cache, output_tokens)
            runs: list[tuple[float, float]] = []
            power_w = machine.mean_power_w(
                lambda: runs.extend(
                    _generate(machine, model, prompts, cache, output_tokens)
                    for _ in range(_INFERENCE_RUNS)
                )
            )
        first_s, last_s = (statistics.median(times) for times in zip(*runs, strict=True))
        cells: Cells = dict.fromkeys(("gpus", "tp", "pp", "ep", "attention_dp"), 1)
        cells |= {
            "model": shape.name,
            "dtype": machine.dtype_name,
            "kv_dtype": machine.dtype_name,
            "mode": "static",
            "concurrency": batch,
            "requests": batch,
            "input_tokens": input_tokens,
            "output_tokens": output_tokens,
            "ttft_ms": 1e3 * first_s,
            "tpot_ms": 1e3 * (last_s - first_s) / (output_tokens - 1)
            if output_tokens > 1
            else None,
            "latency_ms": 1e3 * last_s,
            "output_tokens_per_s": batch * output_tokens / last_s,
            "gpu_power_w": power_w,
            "implementation": ATTENTION_BACKEND,
        }
        return [Row("inference.csv", cells)]

    return Case("inference", f"model={shape.name} concurrency={batch}", run, shape.name, PATIENCE_S)
