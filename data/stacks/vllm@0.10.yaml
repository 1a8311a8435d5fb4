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
  layers: {operators: 0, expert_operators: 0, latent_operators: 0}
  when:
    wgmma:
      layers: {operators: 5, expert_operators: 20}
    tcgen05:
      layers: {operators: 5, expert_operators: 0}
    mfma:
      layers: {operators: 25, expert_operators: 0}
    mfma+widened:  # the host is slow to launch these Triton kernels
      layers: {expert_operators: 120}
