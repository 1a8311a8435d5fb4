# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.0599, uncertainty: 0.00092}
  - {device: mi355x, path: l2.atomic_share, value: 0.1951, uncertainty: 0.0018}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 470.3 cycles, uncertainty: 8000 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 5260 cycles, uncertainty: 172 cycles}
  - {stack: cutlass, path: launch.eager, value: 2.39 us, uncertainty: 150 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.2, uncertainty: 0.52}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.9011, high: 1.097, smallest: 10.4, largest: 2350}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9355, high: 1.085, smallest: 93.3, largest: 4600}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9403, high: 1.133, smallest: 99.6, largest: 145000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.94, high: 1.108, smallest: 58.3, largest: 81500}
