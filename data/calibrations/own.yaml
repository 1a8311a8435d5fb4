# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [kernels.csv, rows/kernels.csv, runs.csv]
values:
  - {stack: torch, path: kernels.when.wgmma.prefill.backward_latency, value: 2954 cycles, uncertainty: 438 cycles}
  - {stack: torch, path: kernels.when.wgmma.prefill.step_latency, value: 2128 cycles, uncertainty: 351 cycles}
spreads:
  - {device: h100-sxm, stack: cublaslt, subject: gemm, dtype: bf16, rows: 132, low: 0.9409, high: 1.027, smallest: 8.25, largest: 5160}
  - {device: h100-sxm, stack: cublaslt, subject: gemm, dtype: fp8, rows: 128, low: 0.9495, high: 1.089, smallest: 5.96, largest: 2600}
  - {device: h100-sxm, stack: reference, subject: attention_decode, dtype: bf16, rows: 56, low: 0.9344, high: 1.459, smallest: 3.89, largest: 372}
  - {device: h100-sxm, stack: reference, subject: attention_prefill, dtype: bf16, rows: 40, low: 1.005, high: 1.488, smallest: 12.4, largest: 2050}
  - {device: h100-sxm, stack: reference, subject: gemm, dtype: bf16, rows: 52, low: 0.9463, high: 1.2, smallest: 8.73, largest: 2000}
  - {device: h100-sxm, stack: reference, subject: rmsnorm, dtype: bf16, rows: 24, low: 0.9793, high: 1.282, smallest: 1.53, largest: 362}
  - {device: h100-sxm, stack: reference, subject: silu_mul, dtype: bf16, rows: 20, low: 0.9355, high: 1.147, smallest: 1.58, largest: 464}
  - {device: h100-sxm, stack: reference, subject: softmax, dtype: bf16, rows: 20, low: 1.025, high: 1.317, smallest: 1.77, largest: 174}
  - {device: h100-sxm, stack: torch, subject: attention_backward, dtype: bf16, rows: 14, low: 0.806, high: 1.322, smallest: 50.5, largest: 4880}
  - {device: h100-sxm, stack: torch, subject: attention_decode, dtype: bf16, rows: 12, low: 0.9497, high: 1.281, smallest: 9.99, largest: 356}
  - {device: h100-sxm, stack: torch, subject: attention_prefill, dtype: bf16, rows: 14, low: 0.8447, high: 1.252, smallest: 21.5, largest: 2000}
  - {device: h100-sxm, stack: torch, subject: gemm, dtype: bf16, rows: 128, low: 0.9352, high: 1.015, smallest: 8.75, largest: 5160}
  - {device: h100-sxm, stack: torch, subject: gpu_power_w, dtype: bf16, rows: 15, low: 0.7581, high: 1.021, smallest: 198, largest: 600, most_gpus: 1, most_tokens: 1088}
  - {device: h100-sxm, stack: torch, subject: latency_ms, dtype: bf16, rows: 15, low: 1.105, high: 1.528, smallest: 314, largest: 1410, most_gpus: 1, most_tokens: 1088}
  - {device: h100-sxm, stack: torch, subject: needed_memory_gib, dtype: bf16, rows: 14, low: 0.8643, high: 1.014, smallest: 9.06, largest: 67, most_gpus: 1, most_tokens: 2048}
  - {device: h100-sxm, stack: torch, subject: output_tokens_per_s, dtype: bf16, rows: 15, low: 0.6543, high: 0.9047, smallest: 103, largest: 4680, most_gpus: 1, most_tokens: 1088}
  - {device: h100-sxm, stack: torch, subject: peak_memory_gib, dtype: bf16, rows: 16, low: 0.9075, high: 1.057, smallest: 6.81, largest: 61.3, most_gpus: 1, most_tokens: 2048}
  - {device: h100-sxm, stack: torch, subject: rmsnorm, dtype: bf16, rows: 16, low: 0.9437, high: 1.505, smallest: 4.44, largest: 336}
  - {device: h100-sxm, stack: torch, subject: softmax, dtype: bf16, rows: 16, low: 0.8502, high: 2.212, smallest: 3.23, largest: 338}
  - {device: h100-sxm, stack: torch, subject: step_time_s, dtype: bf16, rows: 16, low: 0.9176, high: 1.578, smallest: 0.039, largest: 0.596, most_gpus: 1, most_tokens: 2048}
  - {device: h100-sxm, stack: torch, subject: tpot_ms, dtype: bf16, rows: 15, low: 1.144, high: 1.525, smallest: 4.91, largest: 9.44, most_gpus: 1, most_tokens: 1088}
  - {device: h100-sxm, stack: torch, subject: ttft_ms, dtype: bf16, rows: 15, low: 0.9751, high: 1.691, smallest: 4.91, largest: 819, most_gpus: 1, most_tokens: 1088}
  - {device: h100-sxm, stack: triton, subject: add_norm, dtype: bf16, rows: 48, low: 0.9071, high: 1.256, smallest: 1.83, largest: 305}
  - {device: h100-sxm, stack: triton, subject: attention_backward, dtype: bf16, rows: 18, low: 1.039, high: 1.259, smallest: 181, largest: 1420}
  - {device: h100-sxm, stack: triton, subject: attention_prefill, dtype: bf16, rows: 32, low: 0.9628, high: 1.267, smallest: 43.7, largest: 1160}
  - {device: h100-sxm, stack: triton, subject: gemm, dtype: bf16, rows: 90, low: 0.7958, high: 1.217, smallest: 6.68, largest: 5810}
  - {device: h100-sxm, stack: triton, subject: silu_mul, dtype: bf16, rows: 16, low: 0.8897, high: 1.088, smallest: 1.33, largest: 457}
