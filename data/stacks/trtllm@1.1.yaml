version: 1
extends: trtllm
summary: TensorRT-LLM of late 2025, with its PyTorch backend
launch: {eager: 50 us}
serving:
  step_overhead: 0 ms
  sequence_overhead: 5 us
  request_overhead: 15 ms
  kernel_overhead: 0.3 us
  fuses: [all_reduce_norm, qk_norm_rope, rope_cache]
  overlaps: []  # its runs show no gain from a second stream
kernels:
  collectives: {exchanges: [all_to_all]}
  layers: {operators: 0, expert_operators: 0, latent_operators: 30}
  when:
    tcgen05+fp8_block:  # DeepGEMM, which pads each expert's rows to 128
      low_latency_experts:
        overhead: 8 us
        permutes: true
        full_buffers: true
        fuses_activation: false
        pass_width: 4 B
        gemm: {tile_sizes: [128, 256], min_tile_m: 128, block_latency: 5000 cycles}
