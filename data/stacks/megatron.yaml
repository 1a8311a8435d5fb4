version: 1
extends: generic
summary: Megatron-LM of 2025 with Transformer Engine, and its overlaps off as by default
timing: {launch: eager}
launch: {eager: 30 us}
training:
  step_overhead: 5 ms
  micro_batch_overhead: 0.3 ms
  overlap_data_parallel: false
  overlap_tensor_parallel: gradients
  overlap_sms: 12
  placeholder_gradients: true
  layer_passes: 4
  optimizer_passes: 2
kernels:
  layers: {expert_overhead: 500 us}
  when:
    wgmma:
      prefill: {backward_latency: 1000 cycles}
