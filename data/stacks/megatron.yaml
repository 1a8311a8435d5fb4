version: 1
extends: generic
summary: Megatron-LM of 2025 with Transformer Engine, and only its default overlaps
timing: {launch: eager}
launch: {eager: 30 us}
training:
  launcher: megatron
  schedules: [1f1b, interleaved]
  zero: [1, 0, 2, 3]
  pipelined_zero: 1
  step_overhead: 5 ms
  micro_batch_overhead: 0.3 ms
  overlap_data_parallel: false
  overlap_tensor_parallel: gradients
  overlap_interleaved: true
  overlap_sms: 24  # NCCL takes one for each channel, unless it is told otherwise
  placeholder_gradients: true
  keeps_narrow_inputs: true
  fragmentation: 0.25  # with expandable segments, as the launcher sets them
  layer_passes: 4
  optimizer_passes: 2
  expert_launch: 20 us
  expert_passes: 1
  # A product with fp32 weights, a sum, a concatenation and a cast move 34 bytes a value each way.
  expert_bias_passes: 8.5
  recurrent_passes: 12
kernels:
  # Dropless routing keeps an expert layer out of captured graphs, so the host issues all of it.
  layers: {expert_overhead: 500 us, expert_operators: 100}
  when:
    wgmma:
      prefill: {backward_latency: 1000 cycles}
