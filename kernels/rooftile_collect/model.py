"""A randomly initialised dense transformer, in plain eager PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from rooftile_collect.config import ModelShape
from rooftile_collect.operators import NORM_EPSILON, attend

Transform = Callable[[Tensor], Tensor]


def eager_silu_mul(rows: Tensor) -> Tensor:
    gate, up = rows.chunk(2, dim=-1)
    return functional.silu(gate) * up


@dataclass(frozen=True)
class _Layer:
    attention_norm: Transform
    qkv: Transform
    qk_norms: tuple[Transform, Transform] | None
    attention_out: Transform
    mlp_norm: Transform
    up: Transform  # and the gate
    down: Transform


class Model:
    def __init__(
        self,
        shape: ModelShape,
        max_tokens: int,
        dtype: torch.dtype,
        device: torch.device,
        silu_mul: Transform = eager_silu_mul,
        lora_rank: int = 0,
    ) -> None:
        self.shape = shape
        self.parameters: list[Tensor] = []
        self.matrices: list[Tensor] = []  # of the parameters, those of the layers' products
        self.adapters: list[Tensor] = []
        self._lora_rank = lora_rank
        self._max_tokens = max_tokens
        self._activation = silu_mul if shape.llama_like else functional.gelu
        self._dtype = dtype
        self._device = device
        self._embedding = self._parameter(shape.vocab, shape.hidden)
        self._layers = [self._layer() for _ in range(shape.layers)]
        self._final_norm = self._norm(shape.hidden)
        self._head = self._embedding if shape.tied else self._parameter(shape.vocab, shape.hidden)
        if shape.llama_like:
            steps = torch.arange(0, shape.head_dim, 2, device=device) / shape.head_dim
            angles = torch.outer(torch.arange(max_tokens, device=device), 1e4**-steps)
            self._cos = torch.cat([angles.cos(), angles.cos()], -1).to(dtype)[:, None]
            self._sin = torch.cat([-angles.sin(), angles.sin()], -1).to(dtype)[:, None]
        else:
            self._positions = self._parameter(max(shape.positions, max_tokens), shape.hidden)

    def new_cache(self, batch: int) -> Tensor:
        shape = self.shape
        size = (shape.layers, 2, batch, self._max_tokens, shape.kv_heads, shape.head_dim)
        return torch.zeros(size, dtype=self._dtype, device=self._device)

    def hidden_states(
        self,
        tokens: Tensor,
        cache: Tensor | None = None,
        start: int = 0,
        *,
        recomputes: bool = False,
    ) -> Tensor:
        """`tokens` is [batch, count]: whole prompts, or one token each after `start` cached."""
        places = slice(start, start + tokens.shape[1])
        x = functional.embedding(tokens, self._embedding)
        if not self.shape.llama_like:
            x = x + self._positions[places]
        for index, layer in enumerate(self._layers):
            arguments = (layer, x, places, None if cache is None else cache[index])
            if recomputes:
                x = checkpoint(self._run_layer, *arguments, use_reentrant=False)
            else:
                x = self._run_layer(*arguments)
        return x

    def logits(self, hidden_states: Tensor) -> Tensor:
        return functional.linear(self._final_norm(hidden_states), self._head)

    def _run_layer(self, layer: _Layer, x: Tensor, places: slice, cache: Tensor | None) -> Tensor:
        x = x + self._attention(layer, x, places, cache)
        return x + layer.down(self._activation(layer.up(layer.mlp_norm(x))))

    def _attention(self, layer: _Layer, x: Tensor, places: slice, cache: Tensor | None) -> Tensor:
        shape = self.shape
        heads = layer.qkv(layer.attention_norm(x)).view(*x.shape[:2], -1, shape.head_dim)
        q, k, v = torch.split(heads, [shape.heads, shape.kv_heads, shape.kv_heads], dim=2)
        if layer.qk_norms:
            q, k = layer.qk_norms[0](q), layer.qk_norms[1](k)
        if shape.llama_like:
            q, k = self._rotate(q, places), self._rotate(k, places)
        if cache is not None:
            cache[0, :, places] = k
            cache[1, :, places] = v
            k, v = cache[0, :, : places.stop], cache[1, :, : places.stop]
        mixed = attend(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2))
        return layer.attention_out(mixed.transpose(1, 2).flatten(2))

    def _rotate(self, heads: Tensor, places: slice) -> Tensor:
        swapped = heads.roll(self.shape.head_dim // 2, -1)
        return torch.addcmul(heads * self._cos[places], swapped, self._sin[places])

    def _layer(self) -> _Layer:
        shape = self.shape
        qkv_width = (shape.heads + 2 * shape.kv_heads) * shape.head_dim
        head = shape.head_dim
        return _Layer(
            attention_norm=self._norm(shape.hidden),
            qkv=self._linear(qkv_width, shape.hidden, bias=shape.qkv_bias),
            qk_norms=(self._norm(head), self._norm(head)) if shape.qk_norm else None,
            attention_out=self._linear(shape.hidden, shape.heads * head, bias=shape.bias),
            mlp_norm=self._norm(shape.hidden),
            up=self._linear((1 + shape.llama_like) * shape.ffn, shape.hidden, bias=shape.bias),
            down=self._linear(shape.hidden, shape.ffn, bias=shape.bias),
        )

    def _linear(self, outputs: int, inputs: int, *, bias: bool) -> Transform:
        weight = self._parameter(outputs, inputs)
        offset = self._parameter(outputs) if bias else None
        self.matrices.append(weight)
        if self._lora_rank == 0:
            return lambda x: functional.linear(x, weight, offset)
        down, up = (
            self._parameter(self._lora_rank, inputs),
            self._parameter(outputs, self._lora_rank),
        )
        self.adapters += [down, up]
        return lambda x: (
            functional.linear(x, weight, offset) + functional.linear(functional.linear(x, down), up)
        )

    def _norm(self, width: int) -> Transform:
        gain = self._parameter(width, mean=1)
        if self.shape.llama_like:
            return lambda x: functional.rms_norm(x, [width], gain, NORM_EPSILON)
        offset = self._parameter(width) if self.shape.bias else None
        return lambda x: functional.layer_norm(x, [width], gain, offset, NORM_EPSILON)

    def _parameter(self, *size: int, mean: float = 0) -> Tensor:
        parameter = torch.empty(size, dtype=self._dtype, device=self._device).normal_(mean, 0.02)
        self.parameters.append(parameter)
        return parameter
