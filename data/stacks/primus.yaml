version: 1
extends: nemo@26.04
summary: AMD's Primus with its Megatron backend
training:
  gradient_dtype: fp32
  overlap_tensor_parallel: gradients
  overlap_experts: never
  deduplicates_tokens: false
  narrow_weights: false
kernels:
  when:
    mfma:  # with untuned products, as torchtitan's
      gemm: {step_latency: 400 cycles}
