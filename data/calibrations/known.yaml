# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.06027, uncertainty: 0.0013}
  - {device: mi355x, path: l2.atomic_share, value: 0.194, uncertainty: 0.0021}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 526.6 cycles, uncertainty: 33 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 5335 cycles, uncertainty: 207 cycles}
  - {stack: cutlass, path: launch.eager, value: 2.947 us, uncertainty: 184 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.187, uncertainty: 0.59}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8893, high: 1.068, smallest: 10.9, largest: 2370}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9445, high: 1.079, smallest: 93.2, largest: 4600}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.8785, high: 1.122, smallest: 102, largest: 143000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9353, high: 1.102, smallest: 59.6, largest: 82200}
