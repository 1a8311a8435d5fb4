"""Training steps on one device: their time, and the memory without which they fail."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from rooftile_collect.cases import Case, UnsupportedError, WrongResultError
from rooftile_collect.config import ModelShape
from rooftile_collect.machine import ATTENTION_BACKEND, Machine
from rooftile_collect.model import Model
from rooftile_collect.model_cases import PATIENCE_S, build_model
from rooftile_collect.results import Cells, Row

_WARM_UP_STEPS = 3
_TIMED_STEPS = 7
_LORA_RANK = 16


@dataclass(frozen=True)
class Recipe:
    """Its fields are columns of the row."""

    micro_batch: int
    recompute: str = "none"
    optimizer: str = "adam"
    lora_rank: int = 0


def recipes(micro_batches: Sequence[int]) -> Iterator[Recipe]:
    """Each batch as it is, and then one change at a time."""
    yield from (Recipe(batch) for batch in micro_batches)
    yield Recipe(max(micro_batches), recompute="full")
    yield Recipe(min(micro_batches), optimizer="muon")
    yield from (Recipe(batch, lora_rank=_LORA_RANK) for batch in micro_batches)


class Trainer:
    """Mixed precision: 16-bit weights, with 32-bit master weights, gradients and state."""

    def __init__(self, model: Model, recipe: Recipe, learning_rate: float = 1e-5) -> None:
        self._model = model
        self._recomputes = recipe.recompute == "full"
        self._weights = model.adapters or model.parameters
        self._masters = [weight.to(torch.float32, copy=True) for weight in self._weights]
        for weight in self._weights:
            weight.requires_grad_()
        # Muon takes the layers' matrices, and leaves the vectors and the vocabulary's to Adam.
        by_muon = {id(matrix) for matrix in model.matrices if recipe.optimizer == "muon"}
        pairs = list(zip(self._weights, self._masters, strict=True))
        rest = [master for weight, master in pairs if id(weight) not in by_muon]
        self._optimizers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(rest, lr=learning_rate, fused=True)
        ]
        if by_muon:
            if not hasattr(torch.optim, "Muon"):
                raise UnsupportedError("Muon needs PyTorch 2.9 or later")
            matrices = [master for weight, master in pairs if id(weight) in by_muon]
            self._optimizers.append(torch.optim.Muon(matrices, lr=learning_rate))

    def step(self, tokens: Tensor) -> Tensor:
        """Learns to predict each of `tokens` from those before it, and returns the loss."""
        model = self._model
        loss = functional.cross_entropy(
            model.logits(model.hidden_states(tokens[:, :-1], recomputes=self._recomputes))
            .flatten(0, 1)
            .float(),
            tokens[:, 1:].flatten(),
        )
        torch.autograd.backward(loss)
        with torch.no_grad():
            for weight, master in zip(self._weights, self._masters, strict=True):
                assert weight.grad is not None
                master.grad, weight.grad = weight.grad.float(), None
            for optimizer in self._optimizers:
                optimizer.step()
                optimizer.zero_grad()
            for weight, master in zip(self._weights, self._masters, strict=True):
                weight.copy_(master)
        return loss.detach()


def training_case(machine: Machine, shape: ModelShape, recipe: Recipe, seq: int) -> Case:
    def time_steps(steps: int) -> list[float]:
        trainer = Trainer(build_model(machine, shape, seq, recipe.lora_rank), recipe)
        times_s = []
        for _ in range(steps):
            size = (recipe.micro_batch, seq + 1)
            tokens = torch.randint(shape.vocab, size, device=machine.device)
            start_s = machine.now_s()
            loss = trainer.step(tokens)
            times_s.append(machine.now_s() - start_s)
            if not loss.isfinite():
                raise WrongResultError("the loss is not finite")
        return times_s

    def run() -> list[Row]:
        with machine.measuring():
            times_s = time_steps(_WARM_UP_STEPS + _TIMED_STEPS)
            peak_gib = machine.peak_memory_gib()
            # The second step is the first that has the optimizer's state beside its activations.
            needed_gib = machine.needed_memory_gib(lambda: time_steps(_WARM_UP_STEPS))
        cells: Cells = dict.fromkeys(("gpus", "tp", "pp", "vpp", "cp", "ep", "dp"), 1)
        cells |= {
            # One GPU uses no network, but the form wants one.
            "gpus_per_node": 1,
            "nics_per_node": 1,
            "nic_gbps": 100,
            "model": shape.name,
            "dtype": machine.dtype_name,
            "seq": seq,
            "global_batch": recipe.micro_batch,
            "micro_batch": recipe.micro_batch,
            "zero": 0,
            "sequence_parallel": 0,
            "recompute": recipe.recompute,
            "attention": "flash",
            "optimizer": recipe.optimizer,
            "lora_rank": recipe.lora_rank or None,
            "step_time_s": statistics.median(times_s[_WARM_UP_STEPS:]),
            "peak_memory_gib": peak_gib,
            "needed_memory_gib": needed_gib,
            "implementation": ATTENTION_BACKEND,
        }
        return [Row("training.csv", cells)]

    shown = " ".join(f"{name}={value}" for name, value in vars(recipe).items())
    return Case("training", f"model={shape.name} {shown}", run, shape.name, PATIENCE_S)
