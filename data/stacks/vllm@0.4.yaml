version: 1
extends: vllm@0.10
summary: vLLM of mid-2024, which schedules in Python between passes
launch: {eager: 50 us}
serving:
  launcher: none
  max_piecewise_tokens: 0
  sampling_passes: 3
  step_overhead: 1 ms
  sequence_overhead: 80 us
  kernel_overhead: 1 us
  schedules_ahead: false
  max_batched_tokens: 4096
  max_sequences: 256
  max_graph_tokens: 256
  chunked_prefill: false
  mixes_batches: false
  prefix_caching: false
  fuses_quantization: false
kernels:
  # FlashAttention 2, on every GPU.
  decode:
    {overhead: 4 us, split_overhead: 7 us, instruction: mma, query_tiles: [64], key_tile: 128,
     max_split: 16, min_packed_heads: 2, bulk_copies: false, transposes_heads: true}
  unpacked_decode: {stages: 1, max_split: 1, step_latency: 400 cycles, block_latency: 3000 cycles}
  collectives:
    one_shot: {overhead: 6 us}
  when:
    mma:  # with the tuned tiles that it shipped for Mixtral
      experts:
        tile_tokens: [32, 96, 512]
        gemm:
          {tile_sizes: [16, 32, 64, 128], min_tile_n: 64, max_tile_n: 128, max_tile_k: 128,
           max_stages: 4, step_instructions: 40}
