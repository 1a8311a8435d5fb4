# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/dgxc.csv, rows/gemm.b200-sxm.csv, rows/llm-foundry.csv, rows/megatron-bridge-2026.csv, rows/megatron-bridge.csv, rows/mlperf.csv, rows/nanotron.csv, rows/primus-logs.csv, rows/primus.csv, rows/simumax.csv, rows/vtrain.csv]
values:
  - {device: b200-sxm, path: power.burst_headroom, value: 0.2843, uncertainty: 0.02}
  - {device: b200-sxm, path: power.tensor_energy, value: 0.9102 pJ/FLOP, uncertainty: 0.0077 pJ/FLOP}
  - {device: gb200, path: power.tensor_energy, value: 1.111 pJ/FLOP, uncertainty: 0.01 pJ/FLOP}
  - {stack: llm-foundry, path: kernels.collectives.network_efficiency, value: 0.2922, uncertainty: 0.064}
  - {stack: llm-foundry, path: kernels.when.mma.prefill.backward_latency, value: 5116 cycles, uncertainty: 740 cycles}
  - {stack: llm-foundry, path: kernels.when.wgmma.prefill.backward_latency, value: 6306 cycles, uncertainty: 472 cycles}
  - {stack: llm-foundry, path: training.layer_passes, value: 11.34, uncertainty: 3.2}
  - {stack: llm-foundry, path: training.step_overhead, value: 54.68 ms, uncertainty: 18 ms}
  - {stack: megatron, path: kernels.layers.expert_operators, value: 147.3, uncertainty: 12}
  - {stack: megatron, path: kernels.layers.expert_overhead, value: 902 us, uncertainty: 104 us}
  - {stack: megatron, path: training.expert_bias_passes, value: 44.22, uncertainty: 5.6}
  - {stack: megatron, path: training.recurrent_passes, value: 16.65, uncertainty: 4.4}
  - {stack: megatron, path: training.step_overhead, value: 18.55 ms, uncertainty: 2.8 ms}
  - {stack: megatron-deepspeed, path: kernels.collectives.network_efficiency, value: 0.5951, uncertainty: 0.098}
  - {stack: nanotron, path: kernels.collectives.network_efficiency, value: 0.2418, uncertainty: 0.08}
  - {stack: nanotron, path: launch.eager, value: 62.31 us, uncertainty: 37 us}
  - {stack: nanotron, path: training.micro_batch_overhead, value: 7.646 ms, uncertainty: 4 ms}
  - {stack: nemo@25.04, path: launch.eager, value: 134.7 us, uncertainty: 999 ns}
  - {stack: nemo@25.04, path: training.layer_passes, value: 3.883, uncertainty: 0.94}
spreads:
  - {device: b200-sxm, stack: trtllm, subject: gemm, dtype: bf16, rows: 149, low: 0.9168, high: 1.135, smallest: 2.23, largest: 133000}
  - {device: b200-sxm, stack: vllm, subject: gemm, dtype: bf16, rows: 89, low: 0.9027, high: 1.169, smallest: 2.22, largest: 46600}
  - {device: a100-sxm-40gb, stack: llm-foundry, subject: step_time_s, dtype: bf16, rows: 16, low: 0.8523, high: 1.218, smallest: 0.371, largest: 81.5, most_gpus: 128, most_tokens: 32768}
  - {device: a100-sxm-80gb, stack: llm-foundry, subject: step_time_s, dtype: bf16, rows: 13, low: 0.8273, high: 1.206, smallest: 0.716, largest: 153, most_gpus: 8, most_tokens: 32768}
  - {device: a100-sxm-80gb, stack: megatron-deepspeed, subject: step_time_s, dtype: fp16, rows: 52, low: 0.9154, high: 1.3, smallest: 3.75, largest: 71.1, most_gpus: 512, most_tokens: 2048}
  - {device: a100-sxm-80gb, stack: megatron@2021, subject: step_time_s, dtype: fp16, rows: 6, low: 0.8698, high: 1.152, smallest: 3.47, largest: 24.8, most_gpus: 1536, most_tokens: 2048}
  - {device: a100-sxm-80gb, stack: megatron@2022, subject: step_time_s, dtype: fp16, rows: 5, low: 0.8715, high: 1.157, smallest: 1.1, largest: 38.6, most_gpus: 280, most_tokens: 2048}
  - {device: a100-sxm-80gb, stack: torchtitan, subject: step_time_s, dtype: bf16, rows: 3, low: 0.878, high: 1.218, smallest: 9.71, largest: 23.2, most_gpus: 64, most_tokens: 8192}
  - {device: b200-sxm, stack: megatron, subject: peak_memory_gib, dtype: bf16, rows: 28, low: 1, high: 1.01, smallest: 38.5, largest: 148, most_gpus: 8, most_tokens: 131072}
  - {device: b200-sxm, stack: megatron, subject: step_time_s, dtype: bf16, rows: 28, low: 0.872, high: 1.146, smallest: 0.249, largest: 11.8, most_gpus: 8, most_tokens: 131072}
  - {device: b200-sxm, stack: nemo, subject: step_time_s, dtype: fp8, rows: 2, low: 0.8546, high: 1.17, smallest: 29.1, largest: 29.2, most_gpus: 448, most_tokens: 8192}
  - {device: b200-sxm, stack: nemo@26.04, subject: step_time_s, dtype: fp8, rows: 5, low: 0.8526, high: 1.261, smallest: 6.74, largest: 27.1, most_gpus: 256, most_tokens: 8192}
  - {device: b300-sxm, stack: nemo@26.04, subject: step_time_s, dtype: bf16, rows: 1, low: 0.8353, high: 1.197, smallest: 3.92, largest: 3.92, most_gpus: 64, most_tokens: 4096}
  - {device: b300-sxm, stack: nemo@26.04, subject: step_time_s, dtype: fp8, rows: 5, low: 0.8008, high: 1.386, smallest: 3.05, largest: 24.3, most_gpus: 256, most_tokens: 8192}
  - {device: gb200, stack: nemo, subject: step_time_s, dtype: fp8, rows: 4, low: 0.7305, high: 1.344, smallest: 2.06, largest: 14.3, most_gpus: 256, most_tokens: 8192}
  - {device: gb200, stack: nemo, subject: step_time_s, dtype: nvfp4, rows: 1, low: 0.8353, high: 1.197, smallest: 7.9, largest: 7.9, most_gpus: 64, most_tokens: 8192}
  - {device: gb200, stack: nemo@25.04, subject: step_time_s, dtype: bf16, rows: 6, low: 0.8714, high: 1.15, smallest: 1.91, largest: 28.9, most_gpus: 512, most_tokens: 4096}
  - {device: gb200, stack: nemo@25.04, subject: step_time_s, dtype: fp8, rows: 6, low: 0.8697, high: 1.148, smallest: 1.18, largest: 17.4, most_gpus: 512, most_tokens: 4096}
  - {device: gb200, stack: nemo@26.04, subject: step_time_s, dtype: bf16, rows: 2, low: 0.7825, high: 1.278, smallest: 3.59, largest: 20.3, most_gpus: 256, most_tokens: 4096}
  - {device: gb200, stack: nemo@26.04, subject: step_time_s, dtype: fp8, rows: 5, low: 0.8634, high: 1.178, smallest: 4.13, largest: 59.6, most_gpus: 256, most_tokens: 8192}
  - {device: h100-sxm, stack: llm-foundry, subject: step_time_s, dtype: bf16, rows: 20, low: 0.8592, high: 1.167, smallest: 0.535, largest: 60.2, most_gpus: 512, most_tokens: 32768}
  - {device: h100-sxm, stack: llm-foundry, subject: step_time_s, dtype: fp8, rows: 6, low: 0.8448, high: 1.171, smallest: 1.64, largest: 83.9, most_gpus: 8, most_tokens: 32768}
  - {device: h100-sxm, stack: meta, subject: step_time_s, dtype: bf16, rows: 2, low: 0.8547, high: 1.17, smallest: 6.07, largest: 11.3, most_gpus: 16384, most_tokens: 8192}
  - {device: h100-sxm, stack: nanotron, subject: peak_memory_gib, dtype: bf16, rows: 18, low: 1.172, high: 1.748, smallest: 7.33, largest: 42.8, most_gpus: 512, most_tokens: 4096}
  - {device: h100-sxm, stack: nanotron, subject: step_time_s, dtype: bf16, rows: 40, low: 0.9186, high: 2.199, smallest: 0.295, largest: 21.5, most_gpus: 512, most_tokens: 4096}
  - {device: h100-sxm, stack: nemo@25.04, subject: step_time_s, dtype: bf16, rows: 18, low: 0.893, high: 1.16, smallest: 2.7, largest: 14.5, most_gpus: 2048, most_tokens: 8192}
  - {device: h100-sxm, stack: nemo@25.04, subject: step_time_s, dtype: fp8, rows: 13, low: 0.891, high: 1.156, smallest: 2.99, largest: 12.3, most_gpus: 2048, most_tokens: 8192}
  - {device: h100-sxm, stack: nemo@26.04, subject: step_time_s, dtype: bf16, rows: 1, low: 0.8353, high: 1.197, smallest: 9.97, largest: 9.97, most_gpus: 64, most_tokens: 4096}
  - {device: h100-sxm, stack: nemo@26.04, subject: step_time_s, dtype: fp8, rows: 6, low: 0.8403, high: 1.292, smallest: 10.1, largest: 54.2, most_gpus: 1024, most_tokens: 8192}
  - {device: h200-sxm, stack: nemo, subject: step_time_s, dtype: fp8, rows: 2, low: 0.8547, high: 1.17, smallest: 26.1, largest: 51.5, most_gpus: 1024, most_tokens: 8192}
  - {device: h200-sxm, stack: torchtitan, subject: peak_memory_gib, dtype: fp8, rows: 2, low: 0.8866, high: 0.9884, smallest: 49.8, largest: 51.6, most_gpus: 64, most_tokens: 8192}
  - {device: h200-sxm, stack: torchtitan, subject: step_time_s, dtype: fp8, rows: 2, low: 0.8545, high: 1.17, smallest: 1.48, largest: 1.49, most_gpus: 64, most_tokens: 8192}
  - {device: mi300x, stack: torchtitan, subject: peak_memory_gib, dtype: bf16, rows: 1, low: 0.8878, high: 1.031, smallest: 40.9, largest: 40.9, most_gpus: 8, most_tokens: 8192}
  - {device: mi300x, stack: torchtitan, subject: step_time_s, dtype: bf16, rows: 1, low: 0.8353, high: 1.197, smallest: 1.15, largest: 1.15, most_gpus: 8, most_tokens: 8192}
  - {device: mi325x, stack: primus, subject: step_time_s, dtype: bf16, rows: 1, low: 0.8353, high: 1.197, smallest: 2.45, largest: 2.45, most_gpus: 64, most_tokens: 4096}
  - {device: mi325x, stack: primus, subject: step_time_s, dtype: fp8, rows: 3, low: 0.8403, high: 1.145, smallest: 8.11, largest: 85.7, most_gpus: 64, most_tokens: 8192}
