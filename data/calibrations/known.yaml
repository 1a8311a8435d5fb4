# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05729, uncertainty: 0.00071}
  - {device: mi355x, path: l2.atomic_share, value: 0.156, uncertainty: 0.0022}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 499.1 cycles, uncertainty: 135 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 4576 cycles, uncertainty: 208 cycles}
  - {stack: cutlass, path: launch.eager, value: 2.414 us, uncertainty: 181 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.221, uncertainty: 0.65}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.9277, high: 1.123, smallest: 10.5, largest: 2350}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.939, high: 1.078, smallest: 93.4, largest: 4600}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9577, high: 1.136, smallest: 97.1, largest: 148000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.8246, high: 1.031, smallest: 61.4, largest: 85100}
