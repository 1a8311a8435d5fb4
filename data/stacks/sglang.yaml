version: 1
extends: vllm
summary: SGLang of spring 2026
launch: {eager: 30 us}
serving:
  narrows_mxfp4_inputs: true
  kernel_overhead: 0.5 us
  draft_overhead: 1 ms
  fuses: [all_reduce_norm, rope_cache, hyper_connections]
  overlaps: [shared_experts, projections]
  sparse: {dense_short_prompts: true, padded_heads: 0}
  launcher: sglang
  max_piecewise_tokens: 0  # it has such graphs, but not under speculation, attention DP or two pools
  max_batched_tokens: 16384
  # The fixed parts include 2 MiB for each sequence of the largest captured graph.
  reserve: {fixed: 1.5 GiB, per_token: 1.5 MiB, per_gpu: 128 MiB, least: 10 GiB, for_drafts: 4 GiB}
  when:
    below_160gib: {max_batched_tokens: 8192, reserve: {fixed: 1 GiB}}
    below_60gib: {max_batched_tokens: 4096, reserve: {fixed: 576 MiB, least: 0 B}}
    below_35gib: {max_batched_tokens: 2048, reserve: {fixed: 560 MiB}}
    wgmma:  # FlashMLA's kernel for prompts also decodes
      sequence_overhead: 10 us
      kernel_overhead: 0.5 us
      draft_overhead: 1 ms
      fuses: [all_reduce_norm, hyper_connections]
      sparse: {walks_all_slots: true, padded_heads: 64}
    tcgen05: {kernel_overhead: 0.5 us, draft_overhead: 1 ms}
    mfma:  # with AITER's fused kernels
      request_overhead: 38 ms
      kernel_overhead: 0.5 us
      draft_overhead: 1 ms
      fuses: [latent_norms, rope_cache, block_quantization]
      sparse: {dense_short_prompts: false, walks_all_slots: true}
  mixes_batches: false
  page_tokens: 1
  max_sequences: 4096
  admission: expected
  memory_fraction_of: static
  # It sizes its cache with no profiling pass.
  runtime_memory: 1.5 GiB
  communicator_memory: 0 GiB
  uncounted_memory: 0 GiB
  sampler_copies: 0
  fuses_quantization: false
kernels:
  layers: {operators: 5, expert_operators: 20, latent_operators: 0}
  experts: {pass_width: 16 B}
  scan: {fused_delta: {used: false}}  # Flash Linear Attention's kernels
  collectives:  # its own all-reduce
    one_shot: {overhead: 3 us, sync: 0.1 us, efficiency: 0.85, max_bytes: 8 MiB}
    two_shot: {overhead: 7 us, sync: 0.1 us, efficiency: 0.85, max_bytes: 8 MiB}
  when:
    mma:
      collectives:
        one_shot: {overhead: 4 us, max_bytes: 1 MiB}
        two_shot: {overhead: 8 us, efficiency: 0.95, max_bytes: 8 MiB}
    wgmma:
      collectives:
        one_shot: {overhead: 1.6 us, max_bytes: 8 MiB}
        two_shot: {overhead: 6 us, efficiency: 0.8, max_bytes: 16 MiB}
    tcgen05:
      collectives:
        one_shot: {overhead: 2.7 us, max_bytes: 8 MiB}
        two_shot: {overhead: 8 us, efficiency: 0.85, max_bytes: 16 MiB}
    mfma:
      latent_decode: {step_latency: 1000 cycles}
      sparse_prefill: {step_latency: 1000 cycles}  # a TileLang kernel
    fp8:  # a scale for each token, found and applied in one pass
      gemm: {row_overhead: 0 ns, quantize: static}
    # Its long prompts take as long as with FlashMLA's kernel, which pads the heads.
    tcgen05+fp8:
      sparse_prefill: {query_tiles: [128], narrows_queries: false}
    wgmma+fp8_block:  # its tuned Triton kernels leave room for three blocks on an SM
      experts:
        gemm: {max_stages: 3, max_blocks: 3}
    mfma+fp8_block:  # Triton kernels with one tiling
      experts:
        gemm: {tile_sizes: [16, 64, 128], max_tile_m: 64, max_tile_n: 128, max_tile_k: 128, max_stages: 2,
               step_latency: 1000 cycles}
    gfx942+fp8_block:  # the other products use that tiling too, and do not split their sums
      gemm:
        {tile_sizes: [64, 128], min_tile_m: 64, max_tile_m: 64, min_tile_n: 128, max_tile_n: 128,
         max_tile_k: 128, max_stages: 2, max_split_k: 1, stream_k: false, step_latency: 3000 cycles}
