# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/delta_scan.b200-sxm.csv, rows/delta_scan.h100-sxm.csv, rows/delta_scan.h200-sxm.csv, rows/index_scores.b200-sxm.csv, rows/index_scores.h100-sxm.csv, rows/index_scores.h200-sxm.csv, rows/index_top_k.b200-sxm.csv, rows/index_top_k.h100-sxm.csv, rows/index_top_k.h200-sxm.csv, rows/mamba2_scan.b200-sxm.csv, rows/sparse_mla.b200-sxm.csv, rows/sparse_mla.h100-sxm.csv, rows/sparse_mla.h200-sxm.csv, rows/state_update.b200-sxm.csv, rows/state_update.h100-sxm.csv, rows/state_update.h200-sxm.csv]
values:
  - {stack: generic, path: kernels.index_scores.overhead, value: 1.271 us, uncertainty: 53 ns}
  - {stack: generic, path: kernels.index_top_k.overhead, value: 919.3 ns, uncertainty: 57 ns}
  - {stack: generic, path: kernels.index_top_k.score_flops, value: 50.65, uncertainty: 0.61}
  - {stack: generic, path: kernels.rowwise.ops.state_update.slow_ops, value: 4.15, uncertainty: 0.04}
  - {stack: generic, path: kernels.scan.fused_delta.value_flops, value: 16.64, uncertainty: 0.26}
  - {stack: generic, path: kernels.scan.value_flops, value: 26.3, uncertainty: 1.6}
  - {stack: generic, path: kernels.when.tcgen05.index_scores.score_flops, value: 3.669, uncertainty: 0.12}
  - {stack: generic, path: kernels.when.tcgen05.scan.fused_delta.block_latency, value: 22325 cycles, uncertainty: 618 cycles}
  - {stack: generic, path: kernels.when.tcgen05.scan.fused_delta.value_flops, value: 13.47, uncertainty: 0.37}
  - {stack: generic, path: kernels.when.tcgen05.scan.fused_mamba2.step_latency, value: 17333 cycles, uncertainty: 265 cycles}
  - {stack: generic, path: kernels.when.wgmma.index_scores.score_flops, value: 7.259, uncertainty: 0.13}
spreads:
  - {device: b200-sxm, stack: sglang, subject: delta_scan, dtype: bf16, rows: 150, low: 0.8782, high: 1.097, smallest: 24.6, largest: 15100}
  - {device: b200-sxm, stack: sglang, subject: index_scores, dtype: fp8, rows: 41, low: 0.9427, high: 1.315, smallest: 3.75, largest: 6000}
  - {device: b200-sxm, stack: sglang, subject: index_top_k, dtype: fp32, rows: 150, low: 0.8665, high: 1.128, smallest: 3.91, largest: 1340}
  - {device: b200-sxm, stack: sglang, subject: sparse_mla, dtype: bf16, rows: 150, low: 0.9596, high: 1.377, smallest: 30.2, largest: 68100}
  - {device: b200-sxm, stack: sglang, subject: state_update, dtype: fp32, rows: 87, low: 0.9052, high: 1.234, smallest: 4.47, largest: 904}
  - {device: b200-sxm, stack: trtllm, subject: mamba2_scan, dtype: bf16, rows: 150, low: 0.9584, high: 1.129, smallest: 17.4, largest: 11700}
  - {device: b200-sxm, stack: vllm, subject: delta_scan, dtype: bf16, rows: 150, low: 0.9621, high: 1.079, smallest: 20.5, largest: 28600}
  - {device: b200-sxm, stack: vllm, subject: state_update, dtype: fp32, rows: 87, low: 0.9031, high: 1.219, smallest: 4.47, largest: 904}
  - {device: h100-sxm, stack: sglang, subject: delta_scan, dtype: bf16, rows: 150, low: 0.9068, high: 1.483, smallest: 24.7, largest: 19100}
  - {device: h100-sxm, stack: sglang, subject: index_scores, dtype: fp8, rows: 42, low: 0.8909, high: 1.062, smallest: 4.3, largest: 5350}
  - {device: h100-sxm, stack: sglang, subject: index_top_k, dtype: fp32, rows: 150, low: 0.9098, high: 1.33, smallest: 3.86, largest: 3370}
  - {device: h100-sxm, stack: sglang, subject: sparse_mla, dtype: bf16, rows: 150, low: 0.9955, high: 1.208, smallest: 56.6, largest: 64400}
  - {device: h100-sxm, stack: sglang, subject: state_update, dtype: fp32, rows: 87, low: 0.9347, high: 1.2, smallest: 4.54, largest: 2060}
  - {device: h100-sxm, stack: vllm, subject: delta_scan, dtype: bf16, rows: 150, low: 0.917, high: 1.126, smallest: 10.8, largest: 26900}
  - {device: h100-sxm, stack: vllm, subject: state_update, dtype: fp32, rows: 87, low: 0.9743, high: 1.217, smallest: 4.54, largest: 2060}
  - {device: h200-sxm, stack: sglang, subject: delta_scan, dtype: bf16, rows: 150, low: 0.8851, high: 3.887, smallest: 24.6, largest: 17200}
  - {device: h200-sxm, stack: sglang, subject: index_scores, dtype: fp8, rows: 150, low: 0.8887, high: 1.123, smallest: 4.34, largest: 10900}
  - {device: h200-sxm, stack: sglang, subject: index_top_k, dtype: fp32, rows: 150, low: 0.9041, high: 1.37, smallest: 3.97, largest: 2430}
  - {device: h200-sxm, stack: sglang, subject: sparse_mla, dtype: bf16, rows: 150, low: 1.017, high: 1.187, smallest: 56.6, largest: 64100}
  - {device: h200-sxm, stack: sglang, subject: state_update, dtype: fp32, rows: 87, low: 0.9177, high: 1.708, smallest: 4.54, largest: 1460}
  - {device: h200-sxm, stack: vllm, subject: delta_scan, dtype: bf16, rows: 150, low: 0.9448, high: 1.103, smallest: 10.8, largest: 40600}
  - {device: h200-sxm, stack: vllm, subject: state_update, dtype: fp32, rows: 87, low: 0.9578, high: 1.282, smallest: 4.54, largest: 1460}
