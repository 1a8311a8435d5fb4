version: 1
extends: generic
summary: TensorRT-LLM of spring 2026, with its PyTorch backend
launch: {eager: 50 us}
serving:
  launcher: trtllm
  narrows_mxfp4_inputs: true
  sampling_passes: 3
  step_overhead: 0 ms  # hidden behind the pass before
  sequence_overhead: 5 us
  request_overhead: 15 ms
  schedules_ahead: true
  chunked_prefill: false
  admission: whole
  max_sequences: 2048
  page_tokens: 32
  memory_fraction_of: free
  fuses_quantization: true
  kernel_overhead: 0 us
  draft_overhead: 0.3 ms
  fuses: [all_reduce_norm, qk_norm_rope, rope_cache, expert_sum, hyper_connections]
  overlaps: [shared_experts]
  balance_passes: 60  # as InferenceMAX's scripts for attention DP set it
  sparse: {skips_short_indexer: true}
  when:
    wgmma:  # FlashMLA's kernel for prompts also decodes
      sparse: {walks_all_slots: true, splits_keys: false, padded_heads: 64}
timing: {weight_copies: 5}
kernels:
  collectives:  # its own all-reduce
    exchanges: [all_to_all, one_sided, low_latency, high_throughput]
    one_shot: {overhead: 3 us, sync: 0.1 us, efficiency: 0.85, max_bytes: 8 MiB}
    two_shot: {overhead: 7 us, sync: 0.1 us, efficiency: 0.85, max_bytes: 8 MiB}
  index_top_k: {overhead: 10 us, score_flops: 60}
  layers: {expert_operators: 5, latent_operators: 30}
  prefill:
    {overhead: 10 us, prepare: rope, prepare_flops: 24, prepare_width: 3 B, orders_heads: false,
     persistent: false, lookups: 3}
  latent_prefill: {prepare_width: 6 B}
  decode:
    {prepare: rope, prepare_flops: 24, prepare_width: 4 B, query_tiles: [8, 16], min_packed_heads: 2,
     max_packed_heads: 32}
  # With one head a block, the kernel rotates and appends by itself, and uses no tensor cores.
  unpacked_decode: {prepare: none}
  latent_decode: {min_packed_heads: 1, max_packed_heads: 4096, persistent: false}
  experts: {permutes: true, fuses_activation: true, sorts_in_one_block: true, pass_width: 2 B}
  when:
    mma:
      collectives:
        one_shot: {overhead: 3 us, max_bytes: 1 MiB}
        two_shot: {overhead: 50 us, efficiency: 0.6, max_bytes: 1 MiB}
      prefill:
        {overhead: 8 us, query_tiles: [64], key_tile: 128, prepare_width: 8 B, lookups: 2,
         softmax_flops: 14}
      experts:
        overhead: 0 us
        gemm:
          {tile_sizes: [32, 64, 128], min_tile_m: 32, min_tile_n: 128, max_tile_k: 64, max_stages: 3,
           max_blocks: 1, step_latency: 500 cycles, block_latency: 0 cycles}
    wgmma:
      collectives:
        one_shot: {overhead: 1.9 us, max_bytes: 8 MiB}
        two_shot: {overhead: 25 us, efficiency: 0.85, max_bytes: 8 MiB}
      prefill: {query_tiles: [128], narrow_query_tile: 0, key_tile: 256, overlapped: false,
                softmax_flops: 12}
      decode:
        {overhead: 3 us, split_overhead: 6 us, query_tiles: [16, 32], key_tile: 128, max_split: 32,
         stages: 1, max_blocks: 1, looks_up_pages: true, block_latency: 5000 cycles}
      unpacked_decode:
        {overhead: 6 us, split_overhead: 4 us, instruction: mma, query_tiles: [8], key_tile: 64,
         stages: 1, max_blocks: 2, looks_up_pages: true, block_latency: 2700 cycles}
      # A step of its sparse kernel takes three times as long as in SGLang's build of FlashMLA.
      sparse_prefill: {step_latency: 6000 cycles}
      latent_prefill: {key_tile: 128, persistent: true}
      latent_decode:  # FlashMLA
        {overhead: 6 us, split_overhead: 1 us, instruction: wgmma, query_tiles: [64], key_tile: 64,
         max_split: 132, stages: 2, looks_up_pages: false, overlapped: false,
         prepare_width: 3 B, block_latency: 0 cycles}
      experts:
        overhead: 4 us
        fuses_activation: false
        gemm: {min_tile_n: 128, block_latency: 5000 cycles}
    # Hopper's decode kernels for a 16-bit cache use mma, and these targets run the same ones. The
    # waits are those fitted on Hopper.
    sm_89: &decode_as_on_hopper
      decode:
        {overhead: 2.8 us, split_overhead: 7.8 us, query_tiles: [16, 32], key_tile: 128, max_split: 32,
         stages: 1, max_blocks: 1, looks_up_pages: true, block_latency: 6400 cycles}
      unpacked_decode:
        {overhead: 5.4 us, split_overhead: 16 us, query_tiles: [8], key_tile: 64, stages: 1,
         max_blocks: 2, looks_up_pages: true, block_latency: 2800 cycles}
    sm_120a: *decode_as_on_hopper
    tcgen05:
      collectives:
        one_shot: {overhead: 3.5 us, max_bytes: 16 MiB}
        two_shot: {overhead: 20 us, efficiency: 0.7, max_bytes: 32 MiB}
      prefill: {stages: 3, softmax_flops: 7.5}
      decode: {overhead: 5 us, min_packed_heads: 1}
      unpacked_decode: {prepare: rope}
      latent_prefill: {stages: 2, softmax_flops: 12, prepare_width: 12 B}
      latent_decode:
        {overhead: 2 us, split_overhead: 0 us, query_tiles: [8, 16, 64], key_tile: 32, stages: 5,
         max_split: 64, looks_up_pages: false, prepare_width: 8 B,
         step_latency: 1200 cycles, block_latency: 4500 cycles,
         widen_flops: 0}
      experts:
        overhead: 8 us
        gemm: {block_latency: 5000 cycles}
      scan: {fused_mamba2: {used: true}}  # FlashInfer's kernel
      # Its own kernels, which FlashInfer also ships, gather the tokens and apply the gate.
      low_latency_experts:
        overhead: 6 us
        permutes: false
        fuses_activation: true
        pass_width: 8 B
        gemm:
          {instruction: tcgen05, tile_sizes: [8, 16, 32, 64, 128], min_tile_m: 8, min_tile_n: 64,
           max_tile_m: 128, max_tile_n: 128, max_tile_k: 4096, max_stages: 8, max_cluster: 1, max_blocks: 0,
           band: 1, step_latency: 0 cycles, block_latency: 1000 cycles}
      # Its sparse kernel puts the keys on the instruction's long side, and so pads few heads.
      sparse_prefill: {query_tiles: [8, 16, 32, 64, 128], narrows_queries: true}
    fp8:
      gemm: {overhead: 6 us, quantize: dynamic, quantize_width: 3 B}
      experts:
        gemm: {quantize: none}  # the permutation converts
    fp8_block:  # DeepGEMM
      gemm:
        {overhead: 0 us, max_split_k: 1, stream_k: false, min_tile_n: 16, quantize_width: 8 B,
         block_latency: 3500 cycles}
    nvfp4:
      gemm:
        {overhead: 2 us, max_split_k: 1, stream_k: false, min_tile_m: 128, min_tile_n: 256,
         max_tile_k: 128, max_stages: 5, quantize_width: 8 B}
      experts:
        gemm: {min_tile_m: 8, max_tile_n: 128, step_latency: 600 cycles}
    int8:
      gemm:
        {overhead: 4.5 us, min_tile_m: 64, max_tile_k: 128, max_split_k: 1, gemv_rows: 4,
         quantize_width: 16 B}
    widened:
      gemm:
        {overhead: 7 us, min_tile_m: 16, max_tile_m: 64, min_tile_n: 128, max_tile_n: 128, max_tile_k: 64,
         max_split_k: 4, widen_flops: 6, block_latency: 0 cycles}
    sm_120a+fp8_block:  # the instruction applies the scales, as tcgen05 does
      gemm: {rescale_flops: 0}
    sm_120a+nvfp4:  # CUTLASS's tiles for an SM with less than half of B200's shared memory
      gemm: {min_tile_n: 128, max_tile_n: 128}
    wgmma+fp8:
      prefill: {widen_flops: 1}
      decode:
        {split_overhead: 0 us, instruction: wgmma, query_tiles: [8, 16], key_tile: 64, stages: 4,
         max_blocks: 0, lookups: 2, looks_up_pages: false, block_latency: 0 cycles, widen_flops: 12}
      latent_prefill: {widen_flops: 3, prepare_width: 6 B}
      latent_decode: {widen_flops: 5}
    wgmma+fp8_block:  # each team waits for its product, and then scales it
      gemm:
        {max_tile_m: 128, max_tile_n: 160, max_tile_k: 128, overlapped: false, rescale_flops: 4,
         quantize_width: 2 B}
      experts:
        overhead: 0 us
        sorts_in_one_block: false
        fuses_activation: true
        gemm: {max_tile_m: 64, max_tile_n: 128, max_cluster: 1, rescale_flops: 12, quantize_width: 16 B}
    wgmma+widened:
      experts:
        overhead: 35 us
        full_buffers: true
        gemm: {max_tile_k: 128, max_stages: 8, overlapped: false, widen_flops: 12, block_latency: 0 cycles}
    wgmma+mxfp4:  # the Triton kernels of gpt-oss, with the values fitted to them in vLLM
      low_latency_experts:
        overhead: 18 us
        permutes: false
        full_buffers: false
        fuses_activation: true
        pass_width: 2 B
        gemm:
          {specialized: false, tile_sizes: [16, 32, 64, 128, 256], min_tile_m: 16, max_tile_m: 128,
           min_tile_n: 256, max_tile_k: 64, warps: 8, max_stages: 4, max_blocks: 1, band: 0,
           overlapped: true, widen_flops: 8.8, block_instructions: 150}
    tcgen05+fp8:
      gemm: {overhead: 9 us, quantize_width: 6 B}
      latent_prefill: {prepare_width: 12 B}
      latent_decode: {key_tile: 64}
    tcgen05+widened:
      experts:
        overhead: 0 us
        gemm:
          {instruction: mma, tile_sizes: [64, 128], max_tile_m: 128, max_tile_k: 128, max_stages: 4,
           max_blocks: 1, widen_flops: 10, block_latency: 0 cycles}
