# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05806, uncertainty: 0.00054}
  - {device: mi355x, path: l2.atomic_share, value: 0.09368, uncertainty: 0.00078}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 461.7 cycles, uncertainty: 48 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 2469 cycles, uncertainty: 196 cycles}
  - {stack: cutlass, path: launch.eager, value: 4.486 us, uncertainty: 132 ns}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8809, high: 1.106, smallest: 12.4, largest: 2360}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.768, high: 1.049, smallest: 90.9, largest: 5150}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.961, high: 1.126, smallest: 98.2, largest: 148000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9137, high: 1.046, smallest: 53.1, largest: 82600}
