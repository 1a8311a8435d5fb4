version: 1
extends: sglang
summary: SGLang of late 2025
launch: {eager: 30 us}
serving:
  step_overhead: 0 ms
  sequence_overhead: 0 us
  request_overhead: 10 ms
  kernel_overhead: 1 us
  fuses: []
  overlaps: [shared_experts]
  when:
    wgmma: {sequence_overhead: 10 us, kernel_overhead: 1 us}
    tcgen05: {kernel_overhead: 1 us, fuses: [all_reduce_norm, rope_cache]}
    mfma: {request_overhead: 80 ms, kernel_overhead: 1 us}
kernels:
  collectives: {exchanges: [all_to_all]}
  layers: {operators: 5, expert_operators: 20, latent_operators: 0}
  when:
    wgmma:
      layers: {expert_operators: 30}
    tcgen05:
      layers: {expert_operators: 170}
    mfma:
      layers: {expert_operators: 80}
    mfma+fp8_block:
      experts: {gemm: {step_latency: 1000 cycles}}
