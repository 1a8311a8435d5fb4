version: 1
extends: megatron@2022
summary: Megatron-LM of 2021, which hides no traffic and sums 16-bit gradients apart
launch: {eager: 30 us}
training:
  step_overhead: 10 ms
  gradient_dtype: fp16
  overlap_tensor_parallel: none
  fuses_accumulation: false
  layer_passes: 10
  loss_passes: 6
