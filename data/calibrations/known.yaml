# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.0577, uncertainty: 0.00086}
  - {device: mi355x, path: l2.atomic_share, value: 0.1987, uncertainty: 0.0021}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 399.4 cycles, uncertainty: 8000 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 4257 cycles, uncertainty: 195 cycles}
  - {stack: cutlass, path: launch.eager, value: 3.96 us, uncertainty: 182 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.616, uncertainty: 0.57}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8167, high: 1.059, smallest: 12.2, largest: 2340}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9103, high: 1.043, smallest: 89.9, largest: 4680}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9343, high: 1.103, smallest: 102, largest: 148000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9528, high: 1.087, smallest: 61.1, largest: 83800}
