# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05744, uncertainty: 0.00064}
  - {device: mi355x, path: l2.atomic_share, value: 0.0927, uncertainty: 0.00091}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 341.8 cycles, uncertainty: 8000 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 5110 cycles, uncertainty: 186 cycles}
  - {stack: cutlass, path: launch.eager, value: 3.386 us, uncertainty: 168 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.508, uncertainty: 0.57}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8912, high: 1.105, smallest: 11.1, largest: 2360}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9017, high: 1.045, smallest: 89.9, largest: 4660}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9575, high: 1.133, smallest: 97, largest: 149000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9434, high: 1.059, smallest: 56.1, largest: 83400}
