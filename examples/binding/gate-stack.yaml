# rooftile infer --model llama-3-8b --device h100-sxm --stack examples/binding/gate-stack.yaml --run-code
# vLLM, with a Triton kernel for the MLP's gate.
version: 1
extends: vllm
bindings:
  gate:
    op: silu_mul
    when: dtype in [bf16, fp16]
    let:
      tile: min(2048, next_power_of_2(cols))
    code: gate.py
    grid: cdiv(cols, tile), rows
    warps: 4
    arg:
      x: dtype[rows, 2 * cols]
      out: dtype[rows, cols]
      cols: cols
      width: tile
    outputs: [out]
