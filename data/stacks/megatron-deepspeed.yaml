version: 1
extends: megatron@2021
summary: Megatron-DeepSpeed, with DeepSpeed's pipeline engine
launch: {eager: 50 us}
training:
  step_overhead: 20 ms
  micro_batch_overhead: 1 ms
  layer_passes: 6
  loss_passes: 6
kernels:
  collectives: {network_efficiency: 0.8}
