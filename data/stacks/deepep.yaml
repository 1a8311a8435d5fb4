version: 1
extends: generic
summary: DeepEP's normal kernels for exchanging tokens with experts, on 20 SMs
kernels:
  collectives: {exchanges: [high_throughput]}
