# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.06026, uncertainty: 0.0014}
  - {device: mi355x, path: l2.atomic_share, value: 0.1964, uncertainty: 0.0022}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 519.4 cycles, uncertainty: 33 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 5376 cycles, uncertainty: 212 cycles}
  - {stack: cutlass, path: launch.eager, value: 2.963 us, uncertainty: 189 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.205, uncertainty: 0.6}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8811, high: 1.068, smallest: 10.9, largest: 2380}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9444, high: 1.079, smallest: 93.3, largest: 4600}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.8773, high: 1.119, smallest: 102, largest: 143000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9353, high: 1.098, smallest: 59.3, largest: 82100}
