# From the DeepSeek-V3 Technical Report (arXiv 2412.19437), sections 3.2 and 3.3. The software is not
# public, so its overheads are Megatron-LM's, and no run of it is in any fit.
version: 1
extends: megatron
summary: DeepSeek's own training stack, with DualPipe, DeepEP and activations kept in FP8
training:
  launcher: none
  schedules: [dualpipe, dualpipe_v]
  zero: [1]
  overlap_data_parallel: true
  overlap_pipeline: true
  overlap_sms: 20
  placeholder_gradients: false
  deduplicates_tokens: true
  narrow_dispatch: true
  narrow_weights: true
  recompute: selective
  selective: latent
  also_recomputes: [norms, activation]
  optimizer_dtype: bf16
  trains_predictors: true
kernels:
  collectives: {peer_window: 4 MiB, exchanges: [all_to_all, high_throughput]}
