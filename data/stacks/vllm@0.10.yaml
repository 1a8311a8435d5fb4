version: 1
extends: vllm
summary: vLLM of late 2025
launch: {eager: 30 us}
serving:
  step_overhead: 0 ms
  sequence_overhead: 0 us
  request_overhead: 10 ms
  kernel_overhead: 1 us
  fuses: []
  overlaps: []
  when:
    wgmma: {sequence_overhead: 20 us, kernel_overhead: 1 us}
    tcgen05: {kernel_overhead: 1 us}
    # The request's time is not fitted: MI300X's runs call for more, and MI355X's for less.
    mfma: {request_overhead: 38 ms, kernel_overhead: 1 us}
kernels:
  collectives: {exchanges: [all_to_all]}
  layers: {operators: 0, expert_operators: 0, latent_operators: 0}
  when:
    wgmma:
      layers: {operators: 5, expert_operators: 20}
    tcgen05:
      layers: {operators: 5, expert_operators: 0}
    # FlashInfer's expert kernels for these formats were off by default.
    tcgen05+bf16: &triton_experts
      experts:
        overhead: 16 us
        pass_width: 2 B
        full_buffers: true
        fuses_activation: false
        gemm:
          {instruction: mma, specialized: false, tile_sizes: [16, 32, 64], min_tile_m: 16,
           min_tile_n: 32, max_tile_n: 64, max_tile_k: 64, max_stages: 3, step_instructions: 40,
           copy_instructions: 4, block_instructions: 150}
    tcgen05+fp16: *triton_experts
    tcgen05+fp8_block:  # DeepGEMM, which pads each expert's rows to 128
      experts:
        permutes: true
        full_buffers: true
        pass_width: 2 B
        gemm:
          {tile_sizes: [128, 256], min_tile_m: 128, max_tile_m: 128, overlapped: true, rescale_flops: 0}
    mfma:
      layers: {operators: 25, expert_operators: 0}
    mfma+widened:  # the host is slow to launch these Triton kernels
      layers: {expert_operators: 120}
