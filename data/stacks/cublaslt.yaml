version: 1
extends: generic
summary: cuBLASLt, called directly
launch: {graph: 0 us}  # under CUDA 13, an empty kernel in a graph takes just its launch latency
