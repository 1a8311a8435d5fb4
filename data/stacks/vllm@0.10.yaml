version: 1
extends: vllm
summary: vLLM of late 2025
