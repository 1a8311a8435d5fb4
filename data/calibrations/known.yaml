# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05736, uncertainty: 0.00056}
  - {device: mi355x, path: l2.atomic_share, value: 0.09267, uncertainty: 0.00079}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 442.9 cycles, uncertainty: 8000 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 3144 cycles, uncertainty: 207 cycles}
  - {stack: cutlass, path: launch.eager, value: 4.528 us, uncertainty: 134 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.542, uncertainty: 0.5}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8358, high: 1.126, smallest: 12.2, largest: 2360}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9097, high: 1.039, smallest: 90, largest: 4670}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9521, high: 1.114, smallest: 97.7, largest: 149000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9582, high: 1.059, smallest: 56.3, largest: 83500}
