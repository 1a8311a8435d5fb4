version: 1
extends: sglang
summary: SGLang of late 2025
