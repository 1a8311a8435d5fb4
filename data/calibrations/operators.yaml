# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/delta_scan.b200-sxm.csv, rows/delta_scan.h100-sxm.csv, rows/delta_scan.h200-sxm.csv, rows/index_scores.b200-sxm.csv, rows/index_scores.h100-sxm.csv, rows/index_scores.h200-sxm.csv, rows/index_top_k.b200-sxm.csv, rows/index_top_k.h100-sxm.csv, rows/index_top_k.h200-sxm.csv, rows/mamba2_scan.b200-sxm.csv, rows/sparse_mla.b200-sxm.csv, rows/sparse_mla.h100-sxm.csv, rows/sparse_mla.h200-sxm.csv, rows/state_update.b200-sxm.csv, rows/state_update.h100-sxm.csv, rows/state_update.h200-sxm.csv]
values:
  - {stack: generic, path: kernels.index_scores.overhead, value: 1.309 us, uncertainty: 52 ns}
  - {stack: generic, path: kernels.index_top_k.overhead, value: 900.7 ns, uncertainty: 55 ns}
  - {stack: generic, path: kernels.index_top_k.score_flops, value: 48.75, uncertainty: 0.59}
  - {stack: generic, path: kernels.rowwise.ops.state_update.slow_ops, value: 4.189, uncertainty: 0.037}
  - {stack: generic, path: kernels.scan.fused_delta.value_flops, value: 17.65, uncertainty: 0.28}
  - {stack: generic, path: kernels.scan.value_flops, value: 23.94, uncertainty: 1.6}
  - {stack: generic, path: kernels.when.tcgen05.index_scores.score_flops, value: 3.653, uncertainty: 0.12}
  - {stack: generic, path: kernels.when.tcgen05.scan.fused_delta.block_latency, value: 22334 cycles, uncertainty: 589 cycles}
  - {stack: generic, path: kernels.when.tcgen05.scan.fused_delta.value_flops, value: 13.45, uncertainty: 0.35}
  - {stack: generic, path: kernels.when.tcgen05.scan.fused_mamba2.step_latency, value: 17333 cycles, uncertainty: 253 cycles}
  - {stack: generic, path: kernels.when.wgmma.index_scores.score_flops, value: 7.707, uncertainty: 0.14}
spreads:
  - {device: b200-sxm, stack: sglang, subject: delta_scan, dtype: bf16, rows: 150, low: 0.8958, high: 1.118, smallest: 24.3, largest: 14800}
  - {device: b200-sxm, stack: sglang, subject: index_scores, dtype: fp8, rows: 41, low: 0.9357, high: 1.307, smallest: 3.78, largest: 5990}
  - {device: b200-sxm, stack: sglang, subject: index_top_k, dtype: fp32, rows: 150, low: 0.882, high: 1.142, smallest: 3.88, largest: 1300}
  - {device: b200-sxm, stack: sglang, subject: sparse_mla, dtype: bf16, rows: 102, low: 0.954, high: 1.336, smallest: 30.2, largest: 68100}
  - {device: b200-sxm, stack: sglang, subject: state_update, dtype: fp32, rows: 87, low: 0.8999, high: 1.226, smallest: 4.49, largest: 904}
  - {device: b200-sxm, stack: trtllm, subject: mamba2_scan, dtype: bf16, rows: 150, low: 0.9586, high: 1.129, smallest: 17.4, largest: 11700}
  - {device: b200-sxm, stack: vllm, subject: delta_scan, dtype: bf16, rows: 150, low: 0.9626, high: 1.076, smallest: 20.5, largest: 28600}
  - {device: b200-sxm, stack: vllm, subject: state_update, dtype: fp32, rows: 87, low: 0.8978, high: 1.214, smallest: 4.49, largest: 904}
  - {device: h100-sxm, stack: sglang, subject: delta_scan, dtype: bf16, rows: 150, low: 0.8838, high: 1.452, smallest: 24.2, largest: 19700}
  - {device: h100-sxm, stack: sglang, subject: index_scores, dtype: fp8, rows: 42, low: 0.8978, high: 1.066, smallest: 4.33, largest: 5540}
  - {device: h100-sxm, stack: sglang, subject: index_top_k, dtype: fp32, rows: 150, low: 0.9006, high: 1.269, smallest: 3.93, largest: 3410}
  - {device: h100-sxm, stack: sglang, subject: sparse_mla, dtype: bf16, rows: 115, low: 0.9933, high: 1.195, smallest: 54.9, largest: 64300}
  - {device: h100-sxm, stack: sglang, subject: state_update, dtype: fp32, rows: 87, low: 0.9209, high: 1.189, smallest: 4.69, largest: 2090}
  - {device: h100-sxm, stack: vllm, subject: delta_scan, dtype: bf16, rows: 150, low: 0.9309, high: 1.106, smallest: 10.9, largest: 28000}
  - {device: h100-sxm, stack: vllm, subject: state_update, dtype: fp32, rows: 87, low: 0.9586, high: 1.206, smallest: 4.69, largest: 2090}
  - {device: h200-sxm, stack: sglang, subject: delta_scan, dtype: bf16, rows: 150, low: 0.8829, high: 3.814, smallest: 24.2, largest: 17500}
  - {device: h200-sxm, stack: sglang, subject: index_scores, dtype: fp8, rows: 150, low: 0.8842, high: 1.139, smallest: 4.4, largest: 11200}
  - {device: h200-sxm, stack: sglang, subject: index_top_k, dtype: fp32, rows: 150, low: 0.8893, high: 1.295, smallest: 4.07, largest: 2440}
  - {device: h200-sxm, stack: sglang, subject: sparse_mla, dtype: bf16, rows: 101, low: 1.008, high: 1.205, smallest: 54.9, largest: 64400}
  - {device: h200-sxm, stack: sglang, subject: state_update, dtype: fp32, rows: 87, low: 0.8988, high: 1.706, smallest: 4.69, largest: 1460}
  - {device: h200-sxm, stack: vllm, subject: delta_scan, dtype: bf16, rows: 150, low: 0.9614, high: 1.088, smallest: 10.9, largest: 42100}
  - {device: h200-sxm, stack: vllm, subject: state_update, dtype: fp32, rows: 87, low: 0.9366, high: 1.266, smallest: 4.69, largest: 1460}
