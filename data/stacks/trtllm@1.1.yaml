version: 1
extends: trtllm
summary: TensorRT-LLM of late 2025, with its PyTorch backend
launch: {eager: 50 us}
serving:
  step_overhead: 0 ms
  sequence_overhead: 5 us
  request_overhead: 15 ms
  kernel_overhead: 0.3 us
  balance_passes: 0
kernels:
  layers: {operators: 0, expert_operators: 0, latent_operators: 30}
