version: 1
extends: generic
summary: TensorRT-LLM's one-sided exchange of tokens within an NVLink domain
kernels:
  collectives: {exchanges: [one_sided]}
