version: 1
extends: generic
summary: AMD's AITER, with the best of its tuned kernels
timing: {cache: cold, launch: none}
kernels:
  gemm:
    {overhead: 0 us, quantize: none, mxfp4_activations: true, tile_sizes: [16, 32, 64, 128, 256],
     max_split_k: 1, step_latency: 50 cycles, block_latency: 2500 cycles}
  prefill:
    {overhead: 8 us, prepare: none, softmax_flops: 16, block_latency: 3000 cycles,
     backward_interleaves: true, backward_latency: 500 cycles}
  experts:
    overhead: 0 us
    fuses_activation: true
    gemm: {max_tile_m: 64, packs_weights: true, step_latency: 1400 cycles, block_latency: 0 cycles}
  when:
    bf16:
      gemm: {max_tile_k: 64, max_split_k: 4}
    fp8_block:
      gemm:
        {tile_sizes: [16, 32, 64, 128], max_tile_k: 128, max_split_k: 4, rescale_flops: 16,
         step_latency: 500 cycles, block_latency: 3500 cycles}
    mxfp4:
      gemm: {min_tile_m: 32, min_tile_n: 128, packs_weights: true, step_latency: 100 cycles}
