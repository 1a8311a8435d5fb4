version: 1
extends: aiter
summary: AITER with weights rearranged in advance
kernels:
  when:
    fp8_block:
      gemm: {rescale_flops: 4, step_latency: 400 cycles, block_latency: 4000 cycles}
