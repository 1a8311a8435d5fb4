# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05731, uncertainty: 0.00061}
  - {device: mi355x, path: l2.atomic_share, value: 0.2037, uncertainty: 0.002}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 493.9 cycles, uncertainty: 28 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 4289 cycles, uncertainty: 177 cycles}
  - {stack: cutlass, path: launch.eager, value: 3.969 us, uncertainty: 165 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.62, uncertainty: 0.52}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8152, high: 1.061, smallest: 12.2, largest: 2340}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9088, high: 1.043, smallest: 89.8, largest: 4680}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9433, high: 1.13, smallest: 102, largest: 149000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9644, high: 1.087, smallest: 60.2, largest: 83500}
