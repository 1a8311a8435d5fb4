version: 1
extends: nemo@26.04
summary: NVIDIA's NeMo of early 2025, whose recipes capture no graphs
launch: {eager: 80 us}
training: {layer_passes: 8}
