version: 1
extends: trtllm
summary: TensorRT-LLM of late 2025, with its PyTorch backend
