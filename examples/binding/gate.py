"""The gate of a Llama MLP, for gate-stack.yaml."""

import triton
import triton.language as tl


@triton.jit
def gate(x: tl.tensor, out: tl.tensor, cols: tl.tensor, width: tl.constexpr) -> None:
    """Each row of x holds the gates, and then the values."""
    row = tl.program_id(1)
    at = tl.program_id(0) * width + tl.arange(0, width)
    gates = tl.load(x + 2 * row * cols + at, at < cols).to(tl.float32)
    values = tl.load(x + (2 * row + 1) * cols + at, at < cols)
    tl.store(out + row * cols + at, gates * tl.sigmoid(gates) * values, at < cols)
