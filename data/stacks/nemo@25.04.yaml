version: 1
extends: nemo@26.04
summary: NVIDIA's NeMo of early 2025, whose recipes capture no graphs
launch: {eager: 80 us}
training: {micro_batch_overhead: 0.3 ms, layer_passes: 8}
