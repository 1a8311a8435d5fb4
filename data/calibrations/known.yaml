# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05766, uncertainty: 0.00048}
  - {device: mi355x, path: l2.atomic_share, value: 0.09305, uncertainty: 0.00075}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 730.2 cycles, uncertainty: 18 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 4042 cycles, uncertainty: 151 cycles}
  - {stack: cutlass, path: launch.eager, value: 4.041 us, uncertainty: 140 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.559, uncertainty: 0.46}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8625, high: 1.098, smallest: 11.7, largest: 2350}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9118, high: 1.039, smallest: 90, largest: 4670}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9513, high: 1.107, smallest: 102, largest: 148000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.8742, high: 1.033, smallest: 64.2, largest: 83200}
