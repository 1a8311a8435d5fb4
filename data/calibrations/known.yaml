# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/attention_backward.csv, rows/attention_locked.h100-sxm.csv, rows/gemm_schedules.h100-sxm.csv]
values:
  - {device: mi300x, path: l2.atomic_share, value: 0.05764, uncertainty: 0.00048}
  - {device: mi355x, path: l2.atomic_share, value: 0.09312, uncertainty: 0.00074}
  - {stack: aiter, path: kernels.prefill.backward_latency, value: 732.3 cycles, uncertainty: 18 cycles}
  - {stack: cutlass, path: kernels.gemm.merge_latency, value: 4281 cycles, uncertainty: 151 cycles}
  - {stack: cutlass, path: launch.eager, value: 3.851 us, uncertainty: 139 ns}
  - {stack: flash-attention, path: kernels.when.wgmma.prefill.softmax_flops, value: 7.538, uncertainty: 0.45}
spreads:
  - {device: h100-sxm, stack: cutlass, subject: gemm, dtype: fp16, rows: 120, low: 0.8722, high: 1.099, smallest: 11.7, largest: 2350}
  - {device: h100-sxm, stack: flash-attention, subject: attention_prefill, dtype: fp16, rows: 14, low: 0.9073, high: 1.04, smallest: 90.1, largest: 4670}
  - {device: mi300x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.9453, high: 1.107, smallest: 105, largest: 149000}
  - {device: mi355x, stack: aiter, subject: attention_backward, dtype: bf16, rows: 120, low: 0.8748, high: 1.038, smallest: 67.2, largest: 83100}
