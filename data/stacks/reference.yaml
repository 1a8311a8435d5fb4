version: 1
extends: generic
summary: the CUDA reference kernels in kernels/
launch: {graph: 0 us}  # under CUDA 13, an empty kernel in a graph takes just its launch latency
kernels:
  gemm:
    {overhead: 0.3 us, instruction: mma, specialized: false, step_latency: 30 cycles,
     block_latency: 300 cycles}
  prefill:
    {overhead: 0.3 us, instruction: mma, specialized: false, prepare: none, softmax_flops: 24,
     step_latency: 30 cycles, block_latency: 300 cycles}
  decode:
    {overhead: 0.3 us, instruction: mma, specialized: false, prepare: none, query_tiles: [16],
     step_latency: 30 cycles, block_latency: 300 cycles}
  rowwise: {overhead: 0.3 us, load_width: 64 B, threads: 1024, block_per_row: true}
