version: 1
extends: generic
summary: vLLM of spring 2026
launch: {eager: 30 us}
serving:
  sampling_passes: 3
  schedules_ahead: true
  step_overhead: 0 ms  # hidden behind the pass before
  sequence_overhead: 0 us
  request_overhead: 10 ms
  # Its runs are all of one model, so these overheads are those that were fitted to vllm@0.10.
  kernel_overhead: 0.7 us
  draft_overhead: 0.5 ms
  fuses: [all_reduce_norm, latent_norms, expert_sum, recurrent_inputs, index_inputs, hyper_connections]
  overlaps: [shared_experts, projections]
  sparse: {padded_heads: 64}  # FlashMLA
  launcher: vllm
  offline_batched_tokens: 16384
  max_piecewise_tokens: 512
  when:
    below_70gib: &smaller_defaults
      {max_batched_tokens: 2048, offline_batched_tokens: 8192, max_sequences: 256}
    sm_80: *smaller_defaults  # A100
    wgmma: {sequence_overhead: 20 us}
    tcgen05: {kernel_overhead: 0.9 us}
    mfma:
      request_overhead: 38 ms
      kernel_overhead: 0.55 us
      fuses: [latent_norms, rope_cache, block_quantization, expert_sum, recurrent_inputs]
      sparse: {padded_heads: 0}
  narrows_mxfp4_inputs: true
  fuses_quantization: true
  # From the start-up logs of vLLM 0.19 on H100.
  runtime_memory: 0.25 GiB
  communicator_memory: 1.85 GiB
  uncounted_memory: 1.35 GiB  # 0.51 of context and 0.84 of graphs
  # The scores, their softmax and the noise, and a row for each SM in the top-k kernel.
  sampler_copies: 3.13
timing: {weight_copies: 6}
kernels:
  collectives:  # its own all-reduce
    exchanges: [all_to_all, low_latency, high_throughput]
    one_shot: {overhead: 3 us, sync: 0.1 us, efficiency: 0.85, max_bytes: 8 MiB, max_gpus: 8}
    two_shot: {overhead: 7 us, efficiency: 0.85, max_bytes: 8 MiB, max_gpus: 8}
  # Latent attention is prepared in Python, outside the compiled graph.
  layers: {operators: 5, expert_operators: 10, latent_operators: 40}
  # The cache is written a value at a time, by a block for each token.
  prefill: {overhead: 4.5 us, packs_lone_tokens: true, prepare_width: 2 B}
  experts:  # Triton kernels, which gather their tokens
    full_buffers: true
    sorts_in_one_block: true
    pass_width: 2 B
    gemm:
      {specialized: false, tile_sizes: [16, 32, 64, 128], min_tile_n: 64, max_tile_k: 128,
       max_stages: 4, step_instructions: 40, copy_instructions: 4, block_instructions: 150}
  when:
    mma:  # FlashAttention 2
      collectives:
        one_shot: {overhead: 4 us, max_bytes: 1 MiB}
        two_shot: {overhead: 8 us, efficiency: 0.95, max_bytes: 4 MiB}
      prefill: {query_tiles: [64], key_tile: 128}  # its kernel for pages
      decode:
        {overhead: 4 us, split_overhead: 7 us, query_tiles: [64], key_tile: 128, max_split: 16,
         min_packed_heads: 2, looks_up_pages: true, transposes_heads: true}
      unpacked_decode:
        {overhead: 0 us, stages: 1, max_split: 1, step_latency: 400 cycles,
         block_latency: 3000 cycles}
      experts:
        overhead: 20 us
        tile_tokens: [64]
        gemm:
          {tile_sizes: [16, 64], min_tile_n: 32, max_tile_n: 32, max_tile_k: 32, max_stages: 3,
           min_tile_m: 16, swaps_operands: false, fragments_are_a_stage: true,
           step_instructions: 80,
           block_latency: 0 cycles}
    wgmma:  # FlashAttention 3, whose threads copy the pages
      collectives:
        one_shot: {overhead: 3.5 us, max_bytes: 1 MiB}
        two_shot: {overhead: 6 us, efficiency: 0.9, max_bytes: 32 MiB}
      scan: &one_kernel_scan  # FlashInfer's, with a block for each head
        fused_delta: {used: true}
      latent_decode: {query_tiles: [64], key_tile: 64, max_split: 132, bulk_copies: true}
      prefill:
        {max_packed_heads: 4096, key_tile: 96, bulk_copies: false, lookups: 5, softmax_flops: 12,
         block_latency: 8000 cycles}
      decode:
        {overhead: 7 us, instruction: wgmma, query_tiles: [64, 128], key_tile: 96, max_split: 32,
         bulk_copies: false, persistent: false, lookups: 5, looks_up_pages: true,
         block_latency: 2000 cycles}
      experts:
        overhead: 20 us
        gemm: {max_stages: 3, max_blocks: 2, block_latency: 0 cycles}
    tcgen05:  # FlashInfer, with TensorRT-LLM's kernels
      collectives:
        one_shot: {overhead: 5.5 us, max_bytes: 1 MiB}
        two_shot: {overhead: 12 us, efficiency: 0.75, max_bytes: 32 MiB}
      scan: *one_kernel_scan
      latent_decode: {key_tile: 32, stages: 5}
      prefill: {orders_heads: false, persistent: false, lookups: 3, block_latency: 1500 cycles}
      decode: {overhead: 5 us}
      experts:
        overhead: 6 us
        pass_width: 8 B
        full_buffers: false
        fuses_activation: true
        gemm:
          {specialized: true, tile_sizes: [8, 16, 32, 64, 128], max_tile_k: 4096, max_stages: 8,
           max_cluster: 1, band: 1, step_instructions: 0, copy_instructions: 0,
           block_instructions: 0, block_latency: 1000 cycles}
    mfma:  # with AITER
      collectives:
        one_shot: {overhead: 10 us, efficiency: 0.5}
        two_shot: {overhead: 9 us, efficiency: 1, max_bytes: 16 MiB}
      prefill: {query_tiles: [16], prepare_width: 16 B, step_latency: 2000 cycles}
      latent_prefill: {query_tiles: [128, 256], step_latency: 0 cycles}  # AITER's flash attention
      decode: {overhead: 3 us, step_latency: 500 cycles, block_latency: 2000 cycles}
      experts:
        full_buffers: false
        fuses_activation: true
        sorts_in_one_block: false
        pass_width: 32 B
        gemm: {max_tile_k: 4096, step_instructions: 0, copy_instructions: 0, block_instructions: 0}
    fp8:  # CUTLASS, after a search for one scale that every row updates
      gemm:
        {overhead: 0 us, row_overhead: 7 ns, max_split_k: 1, stream_k: false, quantize: dynamic,
         quantize_width: 16 B}
      prefill: {prepare_flops: 40, prepare_width: 1 B}
    nvfp4:
      gemm:
        {overhead: 3 us, max_split_k: 1, stream_k: false, min_tile_n: 128, max_tile_n: 128,
         quantize_width: 8 B}
    widened:  # Marlin, whose taller tiles take as long a row as those of 16 do
      experts:
        overhead: 0 us
        gemm:
          {instruction: mma, specialized: false, tile_sizes: [8, 16, 32, 64, 128, 256],
           min_tile_m: 8, max_tile_m: 16, min_tile_n: 256, max_tile_k: 64, warps: 8, max_stages: 4, max_blocks: 1,
           band: 1, widen_flops: 6.5, step_instructions: 30, copy_instructions: 0,
           block_latency: 0 cycles}
    sm_89+fp8:  # its CUTLASS kernels for few rows
      gemm: {max_tile_k: 128}
    wgmma+bf16: &default_heights
      experts: {tile_tokens: [32, 96, 512]}
    wgmma+fp16: *default_heights
    wgmma+fp8:
      gemm: {tile_sizes: [16, 128], min_tile_n: 16, max_cluster: 1, block_latency: 0 cycles}
      prefill: {softmax_flops: 8, widen_flops: 14}
      decode: {widen_flops: 8}
      experts:  # its loop transposes the weights, two bytes at a time
        full_buffers: false
        gemm:
          {tile_sizes: [16, 32, 64, 128, 256], min_tile_n: 32, max_tile_n: 64, max_tile_k: 64,
           max_stages: 1, max_blocks: 1, weight_access: 2 B, block_latency: 3000 cycles}
    wgmma+fp8_block:
      dispatched_experts:  # DeepGEMM's grouped kernels, whose teams scale each product they wait for
        overhead: 5 us
        permutes: true
        pass_width: 16 B
        gemm:
          {tile_sizes: [64, 128], min_tile_m: 64, max_tile_k: 128, max_split_k: 1, stream_k: false,
           swaps_operands: false, overlapped: false, rescale_flops: 4, lookups: 1}
      experts:
        overhead: 9 us
        full_buffers: false
        gemm: {max_stages: 4, max_blocks: 1, rescale_flops: 12}
    wgmma+mxfp4:  # the Triton kernels of gpt-oss
      experts:
        overhead: 20 us
        full_buffers: false
        fuses_activation: true
        gemm:
          {instruction: wgmma, min_tile_m: 16, max_tile_m: 128, band: 0, widen_flops: 9,
           step_instructions: 0}
    tcgen05+fp8:
      gemm: {tile_sizes: [32, 64, 128], quantize_width: 4 B, block_latency: 2500 cycles}
      experts:
        gemm: {tile_sizes: [8, 16, 32, 64, 128], quantize: static, block_latency: 1000 cycles}
    tcgen05+fp8_block:
      dispatched_experts: &deep_gemm
        overhead: 5 us
        permutes: true
        pass_width: 16 B
        gemm: {tile_sizes: [16, 32, 64, 128, 256], max_split_k: 1, stream_k: false, lookups: 1}
      experts:
        overhead: 16 us
        fuses_activation: false
        gemm: {max_tile_m: 64, overlapped: false, rescale_flops: 10}
    tcgen05+int4:
      experts:
        full_buffers: true
        fuses_activation: false
    tcgen05+mxfp4:
      dispatched_experts: *deep_gemm
      experts:
        gemm:
          {instruction: tcgen05, specialized: true, max_tile_m: 32, min_tile_n: 64, max_tile_n: 128,
           max_tile_k: 128, warps: 0, max_stages: 8, max_blocks: 0, overlapped: false,
           widen_flops: 5, step_instructions: 0}
    mfma+fp8:
      gemm:  # hipBLASLt, and its own kernel for a few rows
        {row_overhead: 0 ns, max_split_k: 4, stream_k: true, gemv_rows: 4, quantize: static,
         step_latency: 700 cycles, block_latency: 3000 cycles}
    mfma+widened:  # Triton kernels
      experts:
        gemm:
          {tile_sizes: [16, 32, 64, 128, 256], max_tile_m: 32, min_tile_n: 64, max_tile_k: 4096,
           warps: 0, max_blocks: 0, band: 0, widen_flops: 10, step_latency: 3800 cycles}
