version: 1
extends: generic
summary: TensorRT-LLM's two-sided exchange of tokens within an NVLink domain
kernels:
  collectives: {exchanges: [two_sided]}
