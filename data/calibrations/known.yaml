# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05736, uncertainty: 0.00067}
  - {device: mi355x, path: l2.atomic_share, value: 0.2067, uncertainty: 0.0021}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 190 cycles, uncertainty: 8000 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 4335 cycles, uncertainty: 184 cycles}
  - {stack: cutlass, path: launch.eager, value: 3.889 us, uncertainty: 171 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.618, uncertainty: 0.54}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8197, high: 1.062, smallest: 12.1, largest: 2340}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9087, high: 1.044, smallest: 89.9, largest: 4680}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9255, high: 1.127, smallest: 102, largest: 149000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9603, high: 1.08, smallest: 60.6, largest: 83400}
