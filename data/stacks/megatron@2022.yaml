version: 1
extends: megatron
summary: Megatron-LM of 2022, with dropout and an unfused loss
launch: {eager: 30 us}
training:
  launcher: none
  zero: [1, 0]
  overlap_interleaved: false
  fragmentation: 1.25
  lateness: 0  # its runs on A100s are no slower on 1,536 GPUs than on 32
  step_overhead: 5 ms
  micro_batch_overhead: 0.3 ms
  dropout: true
  placeholder_gradients: false
  layer_passes: 6
  loss_passes: 6
  overlap_sms: 4
