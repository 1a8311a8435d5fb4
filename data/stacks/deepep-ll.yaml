version: 1
extends: generic
summary: DeepEP's low-latency kernels for exchanging tokens with experts
kernels:
  collectives: {exchanges: [low_latency]}
