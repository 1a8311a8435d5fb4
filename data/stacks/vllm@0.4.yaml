version: 1
extends: vllm
summary: vLLM of mid-2024, which schedules in Python between passes
launch: {eager: 50 us}
serving:
  sampling_passes: 3
  step_overhead: 1 ms
  sequence_overhead: 80 us
  schedules_ahead: false
  max_batched_tokens: 4096
  max_sequences: 256
  max_graph_tokens: 256
  chunked_prefill: false
  mixes_batches: false
  prefix_caching: false
  fuses_quantization: false
kernels:
  layers: {overhead: 10 us, expert_overhead: 10 us}
  # PagedAttention gives each query head its own blocks, and splits every 512 tokens.
  decode: {query_tiles: [16], instruction: mma, max_packed_heads: 0}
  unpacked_decode:
    {max_split: 8, key_tile: 64, stages: 2, step_latency: 500 cycles, block_latency: 2000 cycles}
  collectives:
    one_shot: {overhead: 6 us}
  when:
    mma:  # with the tuned tiles that it shipped for Mixtral
      experts:
        tile_tokens: [32, 96, 512]
        gemm:
          {tile_sizes: [16, 32, 64, 128], min_tile_n: 64, max_tile_n: 128, max_tile_k: 128,
           max_stages: 4, step_instructions: 40}
