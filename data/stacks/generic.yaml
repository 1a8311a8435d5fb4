# What the other stacks extend. The figures are estimates, from which the calibrations start.
version: 1
summary: a well-tuned vendor library, launched from a graph
launch: {graph: 0.5 us, eager: 10 us}
training:
  step_overhead: 2 ms
  gradient_dtype: fp32
  overlap_data_parallel: true
  overlap_tensor_parallel: gradients
  overlap_sms: 12
  bucket: 128 MiB
  lateness: 0.015
  # Measured on one H100 with PyTorch 2.11. A communicator took 0.38 GiB there without any peer, and
  # NCCL's 24 channels have 9 MiB of buffers each for a neighbour.
  runtime_memory: 0.8 GiB
  communicator_memory: 0.6 GiB
  fragmentation: 1.25
serving:
  step_overhead: 0.3 ms
  max_batched_tokens: 8192
  page_tokens: 16
  memory_fraction: 0.9
  memory_fraction_of: total
  runtime_memory: 1.5 GiB
timing: {cache: warm, launch: graph, load: burst}
kernels:
  written_for: {shared_memory: 228 KiB, sums: 256 KiB, tensor_rate: 8192 FLOP/cycle}
  gemm:
    overhead: 0.3 us
    quantize_flops: 12
    tile_sizes: [8, 16, 32, 64, 96, 128, 160, 192, 256]
    max_stages: 8
    max_split_k: 16
  # A compiled softmax has 3.7 instructions a score, of which 1.5 run at half rate.
  prefill: {overhead: 3 us, query_tiles: [64, 128], max_packed_heads: 0, softmax_flops: 10, lookups: 2}
  decode: {overhead: 3 us, query_tiles: [16, 32, 64], max_split: 64, softmax_flops: 10, lookups: 3}
  # TileLang's and AITER's kernels, where FlashMLA has none.
  sparse_prefill: {overhead: 1 us, query_tiles: [16, 32, 64], score_flops: 10, widen_flops: 8}
  sparse_decode: {overhead: 1 us, max_split: 32, lookups: 2}
  # DeepGEMM's tiles. A score takes a maximum, at half rate, and a multiply-add.
  index_scores: {overhead: 1 us, query_tiles: [32, 64, 128], key_tile: 256, stages: 3, score_flops: 6, lookups: 1}
  # Where the best scores stand clear of the rest, SGLang's selection ends after its first histogram.
  index_top_k: {overhead: 1 us, score_flops: 40, rounds: 1}
  scan: {value_flops: 12, fused_delta: {value_flops: 16}}
  experts:
    overhead: 5 us
    routing_flops: 100  # a softmax, and a search for the largest for each of eight experts
    gemm:
      {tile_sizes: [16, 32, 64, 128, 256], min_tile_m: 16, max_split_k: 1, stream_k: false, lookups: 2,
       gemv_rows: 0}
  rowwise:
    overhead: 0.3 us
    ops:
      # Flash Linear Attention gives one warp 32 rows of a head's state, and sums each by shuffles.
      state_update: {threads: 32, load_width: 256 B, slow_ops: 2.5}
      # DeepSeek's TileLang kernels walk a token's streams a few kilobytes at a time.
      mix_streams: {threads: 128, load_width: 32 B, block_per_row: true}
  collectives:  # NCCL
    overhead: 6.6 us
    algorithms: [ring, tree, in_switch]
    channels: 24
    channel_rate: 19 B/cycle
    channel_bytes: 24 KiB
    tree_efficiency: 0.5  # NCCL's own model has 0.4 to 0.6 at the sizes that use trees
    peer_window: 256 KiB  # two channels, with chunks of 128 KiB
    stall_share: 0.0005
    ll: {efficiency: 0.4, network_trips: 1}
    ll128: {overhead: 12 us, sync: 0.7 us, efficiency: 0.92, network_trips: 1.5}
    simple: {overhead: 28 us, sync: 1 us, efficiency: 1, network_trips: 3}
    in_switch: {overhead: 55 us, efficiency: 1, network_trips: 6, fill_bytes: 2 MiB}
    small_send: {overhead: 1 us, sync: 0.15 us, efficiency: 0.4, max_bytes: 16 KiB}
    send: {overhead: 7 us, efficiency: 0.95, network_trips: 3, fill_bytes: 12 MiB}
    # The ways of exchanging tokens with experts, which a stack names in `exchanges`.
    low_latency:  # DeepEP's, which sends each token straight to each of its experts
      {copies: expert, max_tokens: 1024, overhead: 1 us, trips: 12, network_trips: 2, efficiency: 0.7,
       sm_for_each_expert: true, token_trips: 2.5}
    high_throughput:  # DeepEP's normal mode: a sender and a receiver for each of ten channels
      {copies: node, sms: 20, channel_sms: 2, overhead: 16 us, trips: 12, combine_trips: 12,
       network_trips: 8, efficiency: 0.8, sm_rate: 15 B/cycle, token_trips: 0.4,
       combine_token_trips: 0.4}
    one_sided:  # TensorRT-LLM's, which stores to its peers' memory and loads from it
      {crosses_nodes: false, overhead: 1 us, trips: 11, sync: 0.3 us, efficiency: 0.95}
    two_sided:  # its older kernels, which pass tokens through queues
      {crosses_nodes: false, overhead: 1 us, trips: 9, sm_rate: 1.7 B/cycle}
  when:
    mma:
      written_for: {shared_memory: 164 KiB, tensor_rate: 2048 FLOP/cycle}
      collectives:
        {overhead: 8 us, channel_rate: 14 B/cycle, ll128: {overhead: 14 us},
         simple: {overhead: 35 us}, send: {overhead: 6 us}}
      gemm:
        overhead: 0.3 us
        tile_sizes: [16, 32, 64, 128, 256]
        min_tile_n: 64
        max_tile_k: 64
        max_stages: 5
        block_latency: 1300 cycles
      prefill: {key_tile: 64}  # FlashAttention 2
    wgmma:
      written_for: {tensor_rate: 4096 FLOP/cycle}
      collectives:
        {overhead: 4.5 us, channel_rate: 19 B/cycle, ll128: {overhead: 12 us},
         simple: {overhead: 28 us}}
      gemm: {overhead: 0 us, min_tile_n: 64, block_latency: 1500 cycles, promotes_fp8: true}
      prefill: {key_tile: 128, narrow_query_tile: 192}  # FlashAttention 3
      # FlashMLA. Its notes count 50 cycles to widen a key, and two blocks halve that for 128 heads.
      sparse_prefill: {query_tiles: [64], bulk_copies: false, score_flops: 10, widen_flops: 22}
      sparse_decode: {query_tiles: [64, 128], max_cluster: 2}
      index_scores: {score_flops: 6}
    tcgen05:  # the instruction applies block scales itself
      collectives:
        {overhead: 7.7 us, channels: 32, channel_rate: 20 B/cycle,
         ll128: {overhead: 14 us}, simple: {overhead: 15 us},
         send: {overhead: 7 us}}
      gemm: {overhead: 0 us, block_latency: 1000 cycles, rescale_flops: 0}
      # FlashAttention 4's two teams, whose instructions take two scores each.
      prefill: {query_tiles: [128, 256], key_tile: 128, softmax_flops: 7, widen_flops: 0}
      decode:
        {instruction: tcgen05, query_tiles: [8, 16, 32, 64, 128], key_tile: 128, stages: 4,
         max_split: 16, lookups: 4, looks_up_pages: true, widen_flops: 4}
      # FlashMLA's prompt kernel gives 128 heads to two SMs. TensorRT-LLM's decoding kernels, which
      # FlashInfer also ships, put the keys on the instruction's long side and so pad little.
      sparse_prefill: {query_tiles: [128], max_cluster: 2, key_tile: 128, score_flops: 7}
      sparse_decode: {query_tiles: [8, 16, 32, 64, 128], narrows_queries: true}
      index_scores: {score_flops: 3}  # its instructions take two scores each
      scan:
        fused_delta: {value_flops: 12, block_latency: 16000 cycles}
        fused_mamba2: {step_latency: 16000 cycles}
    mfma:  # with RCCL
      written_for: {shared_memory: 160 KiB, sums: 512 KiB, tensor_rate: 4096 FLOP/cycle}
      collectives:
        {overhead: 6 us, channels: 112, channel_rate: 20 B/cycle,
         ll128: {overhead: 15 us, efficiency: 0.8}}
      gemm:
        {overhead: 1 us, tile_sizes: [16, 32, 64, 96, 128, 160, 192, 224, 256], max_split_k: 1,
         step_latency: 200 cycles}
      prefill:
        {query_tiles: [128, 256], key_tile: 32, stages: 3, softmax_flops: 16, backward_key_tile: 256,
         backward_query_tile: 32}
    amx:
      written_for: {shared_memory: 1536 KiB, sums: 512 KiB, tensor_rate: 1024 FLOP/cycle}
    mxu:  # DMA engines move the data
      written_for: {shared_memory: 32 MiB, sums: 32 MiB, tensor_rate: 524288 FLOP/cycle}
      collectives:
        {overhead: 3 us, algorithms: [ring, hierarchical], channel_rate: 1000 B/cycle,
         simple: {overhead: 0 us, sync: 0 us}, send: {overhead: 0 us}}
      gemm: {tile_sizes: [8, 32, 128, 256, 512, 1024, 2048], max_stages: 4}
      prefill: {query_tiles: [256, 512], key_tile: 512}
      decode: {query_tiles: [8, 32, 128], key_tile: 1024, stages: 3}
      sparse_prefill: {query_tiles: [8, 32, 128], key_tile: 512}
      index_scores: {query_tiles: [64, 256, 512], key_tile: 1024}
      experts:
        gemm: {tile_sizes: [8, 32, 128, 256, 512, 1024]}
      rowwise: {load_width: 256 B, threads: 1024, packs_rows: true}
    tcgen05+fp8:  # with an 8-bit cache, the servers give prompts to those decoding kernels too
      sparse_prefill: {query_tiles: [8, 16, 32, 64, 128], narrows_queries: true, lookups: 2}
    mma+bf16: &sliced  # cuBLAS's kernels, as their names give them
      gemm: {min_tile_m: 32, max_tile_k: 128}
    mma+fp16: *sliced
    # These step through 128 bytes, and cuBLASLt's fp8 kernels for sm_89 through 64, as their names say.
    sm_120a+fp8: &one_line_of_bytes
      gemm: {max_tile_k: 128}
    sm_89+fp8_block: *one_line_of_bytes
    sm_120a+fp8_block: *one_line_of_bytes
    sm_120a+nvfp4:
      gemm: {max_tile_k: 256}
    wgmma+bf16: &one_line_deep
      gemm: {max_tile_k: 64, max_stages: 16, summed_at_once: 2}
    wgmma+fp16: *one_line_deep
    tcgen05+bf16: *one_line_deep
    tcgen05+fp16: *one_line_deep
    fp32:  # kernels for the vector pipe keep fewer sums
      gemm:
        {min_tile_m: 128, max_tile_m: 128, max_tile_n: 128, max_tile_k: 8, max_blocks: 1,
         step_instructions: 120, step_latency: 0 cycles, block_latency: 0 cycles}
