# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05735, uncertainty: 0.0008}
  - {device: mi355x, path: l2.atomic_share, value: 0.187, uncertainty: 0.0027}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 412 cycles, uncertainty: 8000 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 1449 cycles, uncertainty: 263 cycles}
  - {stack: cutlass, path: launch.eager, value: 4.863 us, uncertainty: 181 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.682, uncertainty: 0.66}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8972, high: 1.126, smallest: 13, largest: 2350}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9226, high: 1.039, smallest: 89.7, largest: 4690}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9337, high: 1.113, smallest: 103, largest: 149000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.8515, high: 1.027, smallest: 64.1, largest: 83500}
