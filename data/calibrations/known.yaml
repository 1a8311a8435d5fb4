# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.06033, uncertainty: 0.0013}
  - {device: mi355x, path: l2.atomic_share, value: 0.1972, uncertainty: 0.0021}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 507.5 cycles, uncertainty: 32 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 5322 cycles, uncertainty: 202 cycles}
  - {stack: cutlass, path: launch.eager, value: 2.941 us, uncertainty: 180 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.186, uncertainty: 0.58}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8899, high: 1.067, smallest: 10.9, largest: 2370}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9448, high: 1.079, smallest: 93.2, largest: 4600}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.876, high: 1.114, smallest: 102, largest: 144000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9369, high: 1.091, smallest: 59.4, largest: 81900}
