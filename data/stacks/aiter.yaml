version: 1
extends: generic
summary: AMD's AITER, with the best of its tuned kernels
timing: {cache: cold, launch: none}
kernels:
  gemm:
    {overhead: 0.3 us, quantize: none, mxfp4_activations: true, tile_sizes: [16, 32, 64, 128, 256],
     max_split_k: 1, step_latency: 50 cycles, block_latency: 2000 cycles}
  prefill:
    {prepare: none, softmax_flops: 16, block_latency: 3000 cycles, backward_key_tile: 256,
     backward_query_tile: 32, backward_interleaves: true, backward_latency: 500 cycles}
  experts:
    overhead: 0 us
    fuses_activation: true
    gemm: {max_tile_m: 64, step_latency: 900 cycles}
  when:
    fp8_block:
      gemm:
        {overhead: 0.3 us, tile_sizes: [16, 32, 64, 128], max_tile_k: 512, max_blocks: 1,
         rescale_flops: 10, step_latency: 400 cycles, block_latency: 3000 cycles}
    mxfp4:
      gemm: {overhead: 0.3 us, min_tile_m: 32, min_tile_n: 128, step_latency: 100 cycles}
