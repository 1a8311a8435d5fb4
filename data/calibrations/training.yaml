# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/dgxc.csv, rows/gemm.b200-sxm.csv, rows/llm-foundry.csv, rows/megatron-bridge-2026.csv, rows/megatron-bridge.csv, rows/mlperf.csv, rows/nanotron.csv, rows/primus-logs.csv, rows/primus.csv, rows/simumax.csv, rows/vtrain.csv]
values:
  - {device: b200-sxm, path: power.burst_headroom, value: 0.256, uncertainty: 0.019}
  - {device: b200-sxm, path: power.tensor_energy, value: 0.872 pJ/FLOP, uncertainty: 0.0081 pJ/FLOP}
  - {device: gb200, path: power.tensor_energy, value: 1.05 pJ/FLOP, uncertainty: 0.013 pJ/FLOP}
  - {stack: llm-foundry, path: kernels.collectives.network_efficiency, value: 0.2962, uncertainty: 0.093}
  - {stack: llm-foundry, path: kernels.when.mma.prefill.backward_latency, value: 4845 cycles, uncertainty: 847 cycles}
  - {stack: llm-foundry, path: kernels.when.wgmma.prefill.backward_latency, value: 6321 cycles, uncertainty: 542 cycles}
  - {stack: llm-foundry, path: training.layer_passes, value: 13.65, uncertainty: 3.7}
  - {stack: llm-foundry, path: training.step_overhead, value: 50.89 ms, uncertainty: 22 ms}
  - {stack: megatron, path: kernels.layers.expert_operators, value: 159.8, uncertainty: 11}
  - {stack: megatron, path: kernels.layers.expert_overhead, value: 526.7 us, uncertainty: 101 us}
  - {stack: megatron, path: training.expert_bias_passes, value: 43.28, uncertainty: 5.6}
  - {stack: megatron, path: training.micro_batch_overhead, value: 2.206 ms, uncertainty: 325 us}
  - {stack: megatron, path: training.step_overhead, value: 9.878 ms, uncertainty: 2.9 ms}
  - {stack: megatron-deepspeed, path: kernels.collectives.network_efficiency, value: 0.6737, uncertainty: 0.11}
  - {stack: nanotron, path: kernels.collectives.network_efficiency, value: 0.2383, uncertainty: 0.085}
  - {stack: nanotron, path: launch.eager, value: 61.37 us, uncertainty: 30 us}
  - {stack: nanotron, path: training.layer_passes, value: 13.73, uncertainty: 39}
  - {stack: nanotron, path: training.micro_batch_overhead, value: 8.41 ms, uncertainty: 5.1 ms}
  - {stack: nemo@25.04, path: launch.eager, value: 120.1 us, uncertainty: 2.1 us}
  - {stack: nemo@25.04, path: training.layer_passes, value: 5.338, uncertainty: 1.6}
  - {stack: nemo@25.04, path: training.micro_batch_overhead, value: 380.9 us, uncertainty: 41 us}
  - {stack: nemo@25.04, path: training.step_overhead, value: 0 ns, uncertainty: 15 ms}
  - {stack: nemo@26.04, path: training.layer_passes, value: 15.18, uncertainty: 6.5}
  - {stack: nemo@26.04, path: training.micro_batch_overhead, value: 0 ns, uncertainty: 365 us}
spreads:
  - {device: b200-sxm, stack: trtllm, subject: gemm, dtype: bf16, rows: 149, low: 0.9172, high: 1.134, smallest: 2.23, largest: 130000}
  - {device: b200-sxm, stack: vllm, subject: gemm, dtype: bf16, rows: 89, low: 0.9027, high: 1.172, smallest: 2.22, largest: 46100}
  - {device: a100-sxm-40gb, stack: llm-foundry, subject: step_time_s, dtype: bf16, rows: 16, low: 0.8354, high: 1.193, smallest: 0.371, largest: 81.5, most_gpus: 128, most_tokens: 32768}
  - {device: a100-sxm-80gb, stack: llm-foundry, subject: step_time_s, dtype: bf16, rows: 13, low: 0.8178, high: 1.192, smallest: 0.716, largest: 153, most_gpus: 8, most_tokens: 32768}
  - {device: a100-sxm-80gb, stack: megatron-deepspeed, subject: step_time_s, dtype: fp16, rows: 52, low: 0.918, high: 1.301, smallest: 3.78, largest: 71.3, most_gpus: 512, most_tokens: 2048}
  - {device: a100-sxm-80gb, stack: megatron@2021, subject: step_time_s, dtype: fp16, rows: 6, low: 0.8704, high: 1.152, smallest: 3.47, largest: 24.8, most_gpus: 1536, most_tokens: 2048}
  - {device: a100-sxm-80gb, stack: megatron@2022, subject: step_time_s, dtype: fp16, rows: 5, low: 0.873, high: 1.158, smallest: 1.09, largest: 38.6, most_gpus: 280, most_tokens: 2048}
  - {device: a100-sxm-80gb, stack: torchtitan, subject: step_time_s, dtype: bf16, rows: 3, low: 0.878, high: 1.215, smallest: 9.78, largest: 23.3, most_gpus: 64, most_tokens: 8192}
  - {device: b200-sxm, stack: megatron, subject: peak_memory_gib, dtype: bf16, rows: 28, low: 0.799, high: 1.257, smallest: 38.5, largest: 148, most_gpus: 8, most_tokens: 131072}
  - {device: b200-sxm, stack: megatron, subject: step_time_s, dtype: bf16, rows: 28, low: 0.8635, high: 1.132, smallest: 0.233, largest: 11.2, most_gpus: 8, most_tokens: 131072}
  - {device: b200-sxm, stack: nemo, subject: step_time_s, dtype: fp8, rows: 2, low: 0.8149, high: 1.115, smallest: 30, largest: 30.1, most_gpus: 448, most_tokens: 8192}
  - {device: b200-sxm, stack: nemo@26.04, subject: step_time_s, dtype: fp8, rows: 5, low: 0.7267, high: 1.103, smallest: 7.15, largest: 27.9, most_gpus: 256, most_tokens: 8192}
  - {device: b300-sxm, stack: nemo@26.04, subject: step_time_s, dtype: bf16, rows: 1, low: 1.103, high: 1.58, smallest: 3.92, largest: 3.92, most_gpus: 64, most_tokens: 4096}
  - {device: b300-sxm, stack: nemo@26.04, subject: step_time_s, dtype: fp8, rows: 5, low: 0.7371, high: 1.299, smallest: 3.06, largest: 25, most_gpus: 256, most_tokens: 8192}
  - {device: gb200, stack: nemo, subject: step_time_s, dtype: fp8, rows: 4, low: 0.8626, high: 1.627, smallest: 2.07, largest: 14.8, most_gpus: 256, most_tokens: 8192}
  - {device: gb200, stack: nemo, subject: step_time_s, dtype: nvfp4, rows: 1, low: 0.9285, high: 1.33, smallest: 7.92, largest: 7.92, most_gpus: 64, most_tokens: 8192}
  - {device: gb200, stack: nemo@25.04, subject: step_time_s, dtype: bf16, rows: 6, low: 0.9597, high: 1.266, smallest: 1.96, largest: 29.6, most_gpus: 512, most_tokens: 4096}
  - {device: gb200, stack: nemo@25.04, subject: step_time_s, dtype: fp8, rows: 6, low: 1.047, high: 1.382, smallest: 1.23, largest: 18.2, most_gpus: 512, most_tokens: 4096}
  - {device: gb200, stack: nemo@26.04, subject: step_time_s, dtype: bf16, rows: 2, low: 0.8708, high: 1.456, smallest: 3.59, largest: 20.9, most_gpus: 256, most_tokens: 4096}
  - {device: gb200, stack: nemo@26.04, subject: step_time_s, dtype: fp8, rows: 5, low: 0.825, high: 1.142, smallest: 4.13, largest: 62.4, most_gpus: 256, most_tokens: 8192}
  - {device: h100-sxm, stack: llm-foundry, subject: step_time_s, dtype: bf16, rows: 20, low: 0.8579, high: 1.164, smallest: 0.535, largest: 60.2, most_gpus: 512, most_tokens: 32768}
  - {device: h100-sxm, stack: llm-foundry, subject: step_time_s, dtype: fp8, rows: 6, low: 0.913, high: 1.24, smallest: 1.56, largest: 83.2, most_gpus: 8, most_tokens: 32768}
  - {device: h100-sxm, stack: meta, subject: step_time_s, dtype: bf16, rows: 2, low: 0.8549, high: 1.17, smallest: 6.17, largest: 11.5, most_gpus: 16384, most_tokens: 8192}
  - {device: h100-sxm, stack: nanotron, subject: peak_memory_gib, dtype: bf16, rows: 18, low: 0.7501, high: 1.372, smallest: 7.33, largest: 42.8, most_gpus: 512, most_tokens: 4096}
  - {device: h100-sxm, stack: nanotron, subject: step_time_s, dtype: bf16, rows: 40, low: 0.9207, high: 2.203, smallest: 0.295, largest: 21.7, most_gpus: 512, most_tokens: 4096}
  - {device: h100-sxm, stack: nemo@25.04, subject: step_time_s, dtype: bf16, rows: 18, low: 0.852, high: 1.109, smallest: 2.71, largest: 14.7, most_gpus: 2048, most_tokens: 8192}
  - {device: h100-sxm, stack: nemo@25.04, subject: step_time_s, dtype: fp8, rows: 13, low: 0.8975, high: 1.169, smallest: 2.94, largest: 11.7, most_gpus: 2048, most_tokens: 8192}
  - {device: h100-sxm, stack: nemo@26.04, subject: step_time_s, dtype: bf16, rows: 1, low: 1.11, high: 1.591, smallest: 10.2, largest: 10.2, most_gpus: 64, most_tokens: 4096}
  - {device: h100-sxm, stack: nemo@26.04, subject: step_time_s, dtype: fp8, rows: 6, low: 0.8836, high: 1.323, smallest: 10.2, largest: 58.1, most_gpus: 1024, most_tokens: 8192}
  - {device: h200-sxm, stack: nemo, subject: step_time_s, dtype: fp8, rows: 2, low: 0.8932, high: 1.222, smallest: 25, largest: 49.3, most_gpus: 1024, most_tokens: 8192}
  - {device: h200-sxm, stack: torchtitan, subject: peak_memory_gib, dtype: fp8, rows: 2, low: 0.7922, high: 1.262, smallest: 49.8, largest: 51.6, most_gpus: 64, most_tokens: 8192}
  - {device: h200-sxm, stack: torchtitan, subject: step_time_s, dtype: fp8, rows: 2, low: 0.8497, high: 1.163, smallest: 1.43, largest: 1.43, most_gpus: 64, most_tokens: 8192}
  - {device: mi300x, stack: torchtitan, subject: peak_memory_gib, dtype: bf16, rows: 1, low: 0.7878, high: 1.269, smallest: 40.9, largest: 40.9, most_gpus: 8, most_tokens: 8192}
  - {device: mi300x, stack: torchtitan, subject: step_time_s, dtype: bf16, rows: 1, low: 0.8355, high: 1.197, smallest: 1.16, largest: 1.16, most_gpus: 8, most_tokens: 8192}
  - {device: mi325x, stack: primus, subject: step_time_s, dtype: bf16, rows: 1, low: 0.8995, high: 1.289, smallest: 2.46, largest: 2.46, most_gpus: 64, most_tokens: 4096}
  - {device: mi325x, stack: primus, subject: step_time_s, dtype: fp8, rows: 3, low: 0.8357, high: 1.139, smallest: 8.21, largest: 86.4, most_gpus: 64, most_tokens: 8192}
