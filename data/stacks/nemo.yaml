version: 1
extends: megatron
summary: NVIDIA's NeMo with its performance recipes, which overlap all traffic
launch: {eager: 20 us}
training:
  step_overhead: 5 ms
  micro_batch_overhead: 0.1 ms
  reduction_dtype: bf16
  overlap_data_parallel: true
  overlap_tensor_parallel: products
  overlap_pipeline: true
  overlap_sms: 12
  selective: latent
  deduplicates_tokens: true
  layer_passes: 10
kernels:
  layers: {expert_overhead: 300 us}
  when:
    fp8:  # casts, transposes and their scales
      gemm: {overhead: 0 us, quantize_width: 64 B}
    wgmma:
      prefill: {backward_latency: 1700 cycles}
    tcgen05+fp8:
      gemm: {overhead: 5 us, quantize_width: 6 B}  # as TensorRT-LLM's pass there
