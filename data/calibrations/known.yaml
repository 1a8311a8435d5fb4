# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05756, uncertainty: 0.00075}
  - {device: mi355x, path: l2.atomic_share, value: 0.1549, uncertainty: 0.0022}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 513.1 cycles, uncertainty: 43 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 4265 cycles, uncertainty: 205 cycles}
  - {stack: cutlass, path: launch.eager, value: 2.417 us, uncertainty: 181 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.203, uncertainty: 0.65}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.9236, high: 1.115, smallest: 10.6, largest: 2360}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.939, high: 1.077, smallest: 93.4, largest: 4600}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9571, high: 1.13, smallest: 98.5, largest: 148000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.8234, high: 1.032, smallest: 62.1, largest: 85000}
