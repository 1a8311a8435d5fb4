version: 1
extends: aiter
summary: AITER with weights rearranged in advance
kernels:
  gemm: {packs_weights: true}
  when:
    fp8_block:
      gemm: {rescale_flops: 2, step_latency: 300 cycles, block_latency: 4000 cycles}  # one FMA a sum
