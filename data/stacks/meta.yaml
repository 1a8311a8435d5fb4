version: 1
extends: nemo@26.04
summary: Meta's stack for Llama 3, with FSDP that keeps its weights, around a pipeline
training:
  launcher: none
  zero: [2, 3]
  pipelined_zero: 3
  gradient_dtype: fp32
  overlap_pipeline: true
  overlap_tensor_parallel: gradients
  defers_reduction: true
  placeholder_gradients: false
  selective: attention
