# Other names that people type for the built-in descriptions.
device:
  a100: a100-sxm-80gb
  a100-80gb: a100-sxm-80gb
  a100-40gb: a100-sxm-40gb
  a100-sxm: a100-sxm-80gb
  b200: b200-sxm
  b300: b300-sxm
  h100: h100-sxm
  h100-sxm-80gb: h100-sxm
  h100-sxm5: h100-sxm
  h200: h200-sxm
  h800-sxm: h800
  ironwood: tpu-v7
  rtx-pro-6000-server: rtx-pro-6000
  tpu-v7x: tpu-v7
  trn2: trainium2
  v100: v100-pcie-32gb
  vr200: rubin
system:
  gb200-nvl72: nvl72
stack:
  pytorch: torch
  tensorrt-llm: trtllm
  vllm@0.24: vllm
  sglang@0.5.14: sglang
  trtllm@1.3: trtllm
model:
  llama-3.1-8b: llama-3-8b
  llama-3.1-70b: llama-3-70b
  llama-3.3-70b: llama-3-70b
  llama-3.1-405b: llama-3-405b
  deepseek-r1: deepseek-v3
  glm-5.1: glm-5
  minimax-m2: minimax-m2.5
