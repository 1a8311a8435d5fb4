# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.06002, uncertainty: 0.00091}
  - {device: mi355x, path: l2.atomic_share, value: 0.1944, uncertainty: 0.0019}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 492 cycles, uncertainty: 419 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 5457 cycles, uncertainty: 184 cycles}
  - {stack: cutlass, path: launch.eager, value: 2.862 us, uncertainty: 162 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.208, uncertainty: 0.53}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8916, high: 1.066, smallest: 10.8, largest: 2380}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9372, high: 1.083, smallest: 93.3, largest: 4600}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9416, high: 1.13, smallest: 99.9, largest: 146000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9384, high: 1.11, smallest: 58.8, largest: 81700}
