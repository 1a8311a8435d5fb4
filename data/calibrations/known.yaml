# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05884, uncertainty: 0.00057}
  - {device: mi355x, path: l2.atomic_share, value: 0.09348, uncertainty: 0.00077}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 676.3 cycles, uncertainty: 23 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 4370 cycles, uncertainty: 147 cycles}
  - {stack: cutlass, path: launch.eager, value: 2.364 us, uncertainty: 131 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.228, uncertainty: 0.47}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.9092, high: 1.125, smallest: 10.5, largest: 2360}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9095, high: 1.076, smallest: 92.9, largest: 4610}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9436, high: 1.108, smallest: 102, largest: 147000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.8797, high: 1.043, smallest: 61.5, largest: 82300}
