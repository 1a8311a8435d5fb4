# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05731, uncertainty: 0.00071}
  - {device: mi355x, path: l2.atomic_share, value: 0.2023, uncertainty: 0.0028}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 468 cycles, uncertainty: 8000 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 4310 cycles, uncertainty: 205 cycles}
  - {stack: cutlass, path: launch.eager, value: 3.961 us, uncertainty: 192 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.624, uncertainty: 0.6}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8314, high: 1.054, smallest: 12.2, largest: 2340}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9165, high: 1.039, smallest: 89.8, largest: 4680}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9494, high: 1.132, smallest: 102, largest: 149000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.8831, high: 1.049, smallest: 62.4, largest: 83500}
