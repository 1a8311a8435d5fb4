# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/dgxc.csv, rows/gemm.b200-sxm.csv, rows/llm-foundry.csv, rows/megatron-bridge-2026.csv, rows/megatron-bridge.csv, rows/mlperf.csv, rows/nanotron.csv, rows/primus-logs.csv, rows/primus.csv, rows/simumax.csv, rows/vtrain.csv]
values:
  - {device: b200-sxm, path: power.burst_headroom, value: 0.281, uncertainty: 0.019}
  - {device: b200-sxm, path: power.tensor_energy, value: 0.9058 pJ/FLOP, uncertainty: 0.0077 pJ/FLOP}
  - {device: gb200, path: power.tensor_energy, value: 1.042 pJ/FLOP, uncertainty: 0.012 pJ/FLOP}
  - {stack: llm-foundry, path: kernels.collectives.network_efficiency, value: 0.2951, uncertainty: 0.093}
  - {stack: llm-foundry, path: kernels.when.mma.prefill.backward_latency, value: 4858 cycles, uncertainty: 852 cycles}
  - {stack: llm-foundry, path: kernels.when.wgmma.prefill.backward_latency, value: 6320 cycles, uncertainty: 545 cycles}
  - {stack: llm-foundry, path: training.layer_passes, value: 13.64, uncertainty: 3.7}
  - {stack: llm-foundry, path: training.step_overhead, value: 50.72 ms, uncertainty: 22 ms}
  - {stack: megatron, path: kernels.layers.expert_operators, value: 159.8, uncertainty: 10}
  - {stack: megatron, path: kernels.layers.expert_overhead, value: 809 us, uncertainty: 103 us}
  - {stack: megatron, path: training.expert_bias_passes, value: 42.97, uncertainty: 5.1}
  - {stack: megatron, path: training.step_overhead, value: 20.45 ms, uncertainty: 2.8 ms}
  - {stack: megatron-deepspeed, path: kernels.collectives.network_efficiency, value: 0.5951, uncertainty: 0.098}
  - {stack: nanotron, path: kernels.collectives.network_efficiency, value: 0.2394, uncertainty: 0.078}
  - {stack: nanotron, path: launch.eager, value: 63.39 us, uncertainty: 26 us}
  - {stack: nanotron, path: training.micro_batch_overhead, value: 7.62 ms, uncertainty: 3.8 ms}
  - {stack: nemo@25.04, path: launch.eager, value: 123.4 us, uncertainty: 1.6 us}
  - {stack: nemo@25.04, path: training.layer_passes, value: 5.208, uncertainty: 1.3}
  - {stack: nemo@25.04, path: training.micro_batch_overhead, value: 345.7 us, uncertainty: 43 us}
  - {stack: nemo@26.04, path: training.layer_passes, value: 13.82, uncertainty: 5.4}
spreads:
  - {device: b200-sxm, stack: trtllm, subject: gemm, dtype: bf16, rows: 149, low: 0.9168, high: 1.135, smallest: 2.23, largest: 133000}
  - {device: b200-sxm, stack: vllm, subject: gemm, dtype: bf16, rows: 89, low: 0.9027, high: 1.169, smallest: 2.22, largest: 46600}
  - {device: a100-sxm-40gb, stack: llm-foundry, subject: step_time_s, dtype: bf16, rows: 16, low: 0.8533, high: 1.217, smallest: 0.371, largest: 81.5, most_gpus: 128, most_tokens: 32768}
  - {device: a100-sxm-80gb, stack: llm-foundry, subject: step_time_s, dtype: bf16, rows: 13, low: 0.8282, high: 1.205, smallest: 0.716, largest: 153, most_gpus: 8, most_tokens: 32768}
  - {device: a100-sxm-80gb, stack: megatron-deepspeed, subject: step_time_s, dtype: fp16, rows: 52, low: 0.9164, high: 1.298, smallest: 3.75, largest: 71.1, most_gpus: 512, most_tokens: 2048}
  - {device: a100-sxm-80gb, stack: megatron@2021, subject: step_time_s, dtype: fp16, rows: 6, low: 0.8717, high: 1.149, smallest: 3.47, largest: 24.8, most_gpus: 1536, most_tokens: 2048}
  - {device: a100-sxm-80gb, stack: megatron@2022, subject: step_time_s, dtype: fp16, rows: 5, low: 0.8735, high: 1.154, smallest: 1.1, largest: 38.6, most_gpus: 280, most_tokens: 2048}
  - {device: a100-sxm-80gb, stack: torchtitan, subject: step_time_s, dtype: bf16, rows: 3, low: 0.8802, high: 1.215, smallest: 9.71, largest: 23.2, most_gpus: 64, most_tokens: 8192}
  - {device: b200-sxm, stack: megatron, subject: peak_memory_gib, dtype: bf16, rows: 28, low: 1, high: 1.01, smallest: 38.5, largest: 148, most_gpus: 8, most_tokens: 131072}
  - {device: b200-sxm, stack: megatron, subject: step_time_s, dtype: bf16, rows: 28, low: 0.8643, high: 1.13, smallest: 0.237, largest: 11.3, most_gpus: 8, most_tokens: 131072}
  - {device: b200-sxm, stack: nemo, subject: step_time_s, dtype: fp8, rows: 2, low: 0.8574, high: 1.166, smallest: 29.1, largest: 29.2, most_gpus: 448, most_tokens: 8192}
  - {device: b200-sxm, stack: nemo@26.04, subject: step_time_s, dtype: fp8, rows: 5, low: 0.8518, high: 1.207, smallest: 6.93, largest: 28, most_gpus: 256, most_tokens: 8192}
  - {device: b300-sxm, stack: nemo@26.04, subject: step_time_s, dtype: bf16, rows: 1, low: 0.839, high: 1.192, smallest: 4.09, largest: 4.09, most_gpus: 64, most_tokens: 4096}
  - {device: b300-sxm, stack: nemo@26.04, subject: step_time_s, dtype: fp8, rows: 5, low: 0.8044, high: 1.369, smallest: 3.24, largest: 25.1, most_gpus: 256, most_tokens: 8192}
  - {device: gb200, stack: nemo, subject: step_time_s, dtype: fp8, rows: 4, low: 0.7406, high: 1.342, smallest: 2.24, largest: 14.9, most_gpus: 256, most_tokens: 8192}
  - {device: gb200, stack: nemo, subject: step_time_s, dtype: nvfp4, rows: 1, low: 0.839, high: 1.192, smallest: 8.18, largest: 8.18, most_gpus: 64, most_tokens: 8192}
  - {device: gb200, stack: nemo@25.04, subject: step_time_s, dtype: bf16, rows: 6, low: 0.8729, high: 1.147, smallest: 1.97, largest: 29.8, most_gpus: 512, most_tokens: 4096}
  - {device: gb200, stack: nemo@25.04, subject: step_time_s, dtype: fp8, rows: 6, low: 0.872, high: 1.147, smallest: 1.24, largest: 18.4, most_gpus: 512, most_tokens: 4096}
  - {device: gb200, stack: nemo@26.04, subject: step_time_s, dtype: bf16, rows: 2, low: 0.7902, high: 1.266, smallest: 3.76, largest: 21, most_gpus: 256, most_tokens: 4096}
  - {device: gb200, stack: nemo@26.04, subject: step_time_s, dtype: fp8, rows: 5, low: 0.8658, high: 1.159, smallest: 4.48, largest: 61.8, most_gpus: 256, most_tokens: 8192}
  - {device: h100-sxm, stack: llm-foundry, subject: step_time_s, dtype: bf16, rows: 20, low: 0.8603, high: 1.165, smallest: 0.535, largest: 60.2, most_gpus: 512, most_tokens: 32768}
  - {device: h100-sxm, stack: llm-foundry, subject: step_time_s, dtype: fp8, rows: 6, low: 0.8525, high: 1.154, smallest: 1.56, largest: 83.2, most_gpus: 8, most_tokens: 32768}
  - {device: h100-sxm, stack: meta, subject: step_time_s, dtype: bf16, rows: 2, low: 0.8574, high: 1.166, smallest: 6.11, largest: 11.3, most_gpus: 16384, most_tokens: 8192}
  - {device: h100-sxm, stack: nanotron, subject: peak_memory_gib, dtype: bf16, rows: 18, low: 1.172, high: 1.748, smallest: 7.33, largest: 42.8, most_gpus: 512, most_tokens: 4096}
  - {device: h100-sxm, stack: nanotron, subject: step_time_s, dtype: bf16, rows: 40, low: 0.9206, high: 2.199, smallest: 0.295, largest: 21.7, most_gpus: 512, most_tokens: 4096}
  - {device: h100-sxm, stack: nemo@25.04, subject: step_time_s, dtype: bf16, rows: 18, low: 0.8705, high: 1.129, smallest: 2.71, largest: 14.8, most_gpus: 2048, most_tokens: 8192}
  - {device: h100-sxm, stack: nemo@25.04, subject: step_time_s, dtype: fp8, rows: 13, low: 0.8953, high: 1.161, smallest: 2.94, largest: 11.8, most_gpus: 2048, most_tokens: 8192}
  - {device: h100-sxm, stack: nemo@26.04, subject: step_time_s, dtype: bf16, rows: 1, low: 0.839, high: 1.192, smallest: 10.5, largest: 10.5, most_gpus: 64, most_tokens: 4096}
  - {device: h100-sxm, stack: nemo@26.04, subject: step_time_s, dtype: fp8, rows: 6, low: 0.8346, high: 1.265, smallest: 10.2, largest: 54.8, most_gpus: 1024, most_tokens: 8192}
  - {device: h200-sxm, stack: nemo, subject: step_time_s, dtype: fp8, rows: 2, low: 0.8574, high: 1.166, smallest: 24.6, largest: 48.5, most_gpus: 1024, most_tokens: 8192}
  - {device: h200-sxm, stack: torchtitan, subject: peak_memory_gib, dtype: fp8, rows: 2, low: 0.8866, high: 0.9884, smallest: 49.8, largest: 51.6, most_gpus: 64, most_tokens: 8192}
  - {device: h200-sxm, stack: torchtitan, subject: step_time_s, dtype: fp8, rows: 2, low: 0.8572, high: 1.167, smallest: 1.43, largest: 1.44, most_gpus: 64, most_tokens: 8192}
  - {device: mi300x, stack: torchtitan, subject: peak_memory_gib, dtype: bf16, rows: 1, low: 0.8878, high: 1.031, smallest: 40.9, largest: 40.9, most_gpus: 8, most_tokens: 8192}
  - {device: mi300x, stack: torchtitan, subject: step_time_s, dtype: bf16, rows: 1, low: 0.839, high: 1.192, smallest: 1.15, largest: 1.15, most_gpus: 8, most_tokens: 8192}
  - {device: mi325x, stack: primus, subject: step_time_s, dtype: bf16, rows: 1, low: 0.839, high: 1.192, smallest: 2.47, largest: 2.47, most_gpus: 64, most_tokens: 4096}
  - {device: mi325x, stack: primus, subject: step_time_s, dtype: fp8, rows: 3, low: 0.8405, high: 1.142, smallest: 8.32, largest: 87.2, most_gpus: 64, most_tokens: 8192}
