version: 1
extends: megatron
summary: NVIDIA's NeMo up to 26.06 with its performance recipes, which overlap nearly all traffic
training:
  gradient_dtype: bf16
  overlap_data_parallel: true
  overlap_tensor_parallel: products
  overlap_experts: across_nodes
  overlap_sms: 12
  selective: latent
  deduplicates_tokens: true
  narrow_weights: true
  trains_predictors: true
  micro_batch_overhead: 0 ms  # the host runs ahead of the GPU
  layer_passes: 8
  step_overhead: 5 ms
kernels:
  layers: {expert_overhead: 200 us}
  collectives:
    peer_window: 4 MiB  # the recipes raise the chunk of sends to 2 MiB
    # DeepEP, and HybridEP, which stores straight into its peers' memory.
    exchanges: [all_to_all, high_throughput, one_sided]
  when:
    wgmma:
      prefill: {backward_latency: 1700 cycles}
