version: 1
extends: generic
summary: Sarathi-Serve, with the kernels of vLLM in 2023
timing: {launch: none, load: sustained, weight_copies: 64}  # timed inside a running layer
kernels:
  gemm: {overhead: 2.5 us, tile_sizes: [32, 64, 128, 256], block_latency: 0 cycles}
  rowwise:
    overhead: 0 us
    ops:
      add: {overhead: 1 us, load_width: 16 B, threads: 128}
      gelu: {load_width: 16 B, threads: 128, slow_ops: 5}
      layernorm: {overhead: 1 us, load_width: 8 B, threads: 128, passes: 2, slow_ops: 5, step_latency: 400 cycles}
      rmsnorm: {load_width: 2 B, threads: 1024, passes: 2, slow_ops: 4, step_latency: 100 cycles}
      rope:
        {load_width: 4 B, threads: 512, block_per_row: true, slow_ops: 8,
         block_latency: 500 cycles}
      silu_mul:
        {load_width: 2 B, threads: 1024, block_per_row: true, slow_ops: 8}
  when:
    mma:
      gemm: {overhead: 2.5 us}
