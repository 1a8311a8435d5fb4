# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05748, uncertainty: 0.00076}
  - {device: mi355x, path: l2.atomic_share, value: 0.1791, uncertainty: 0.0027}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 470.6 cycles, uncertainty: 78 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 4264 cycles, uncertainty: 211 cycles}
  - {stack: cutlass, path: launch.eager, value: 2.424 us, uncertainty: 185 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.203, uncertainty: 0.66}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.9211, high: 1.114, smallest: 10.6, largest: 2360}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.937, high: 1.079, smallest: 93.4, largest: 4600}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.945, high: 1.118, smallest: 97.8, largest: 148000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.8404, high: 1.031, smallest: 60.5, largest: 85200}
