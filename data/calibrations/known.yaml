# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05848, uncertainty: 0.00066}
  - {device: mi355x, path: l2.atomic_share, value: 0.09284, uncertainty: 0.00093}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 432.6 cycles, uncertainty: 8000 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 4233 cycles, uncertainty: 181 cycles}
  - {stack: cutlass, path: launch.eager, value: 2.408 us, uncertainty: 159 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.238, uncertainty: 0.57}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.914, high: 1.123, smallest: 10.6, largest: 2360}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9144, high: 1.074, smallest: 92.9, largest: 4610}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9492, high: 1.123, smallest: 99.4, largest: 147000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9177, high: 1.075, smallest: 58.9, largest: 82200}
