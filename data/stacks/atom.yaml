version: 1
extends: vllm
summary: ATOM, the engine that AMD builds on AITER
