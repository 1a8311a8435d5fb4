# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05769, uncertainty: 0.00047}
  - {device: mi355x, path: l2.atomic_share, value: 0.09299, uncertainty: 0.00074}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 734.8 cycles, uncertainty: 18 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 3097 cycles, uncertainty: 187 cycles}
  - {stack: cutlass, path: launch.eager, value: 4.525 us, uncertainty: 122 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.553, uncertainty: 0.45}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8459, high: 1.117, smallest: 12.4, largest: 2360}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9149, high: 1.037, smallest: 90, largest: 4670}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9504, high: 1.098, smallest: 102, largest: 148000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.8912, high: 1.033, smallest: 63.3, largest: 83200}
