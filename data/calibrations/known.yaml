# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.06042, uncertainty: 0.0015}
  - {device: mi355x, path: l2.atomic_share, value: 0.2001, uncertainty: 0.0021}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 522.5 cycles, uncertainty: 31 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 4992 cycles, uncertainty: 177 cycles}
  - {stack: cutlass, path: launch.eager, value: 2.073 us, uncertainty: 170 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.413, uncertainty: 0.56}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.9088, high: 1.071, smallest: 10.3, largest: 2320}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9469, high: 1.121, smallest: 92.9, largest: 4630}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.8792, high: 1.106, smallest: 102, largest: 143000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9408, high: 1.08, smallest: 59.1, largest: 81800}
