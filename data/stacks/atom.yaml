version: 1
extends: vllm
summary: ATOM of spring 2026, AMD's own server on AITER's kernels
serving:
  launcher: none
  max_piecewise_tokens: 0
  mixes_batches: false
  max_batched_tokens: 16384
  max_sequences: 512
  prefix_caching: false
  kernel_overhead: 0.5 us
  draft_overhead: 0.5 ms
  request_overhead: 20 ms
  fuses: [all_reduce_norm, qk_norm_rope, rope_cache, latent_norms, block_quantization, expert_sum,
          recurrent_inputs]
kernels:
  layers: {latent_operators: 0}
  scan: {fused_delta: {used: false}}
