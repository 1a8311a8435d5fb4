# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/expert_exchange.b200-sxm.csv, rows/expert_exchange.b300-sxm.csv, rows/expert_exchange.gb200.csv, rows/expert_exchange.h100-sxm.csv, rows/expert_exchange.h200-sxm.csv]
values:
  - {stack: generic, path: kernels.collectives.high_throughput.combine_trips, value: 11.1, uncertainty: 0.39}
  - {stack: generic, path: kernels.collectives.high_throughput.efficiency, value: 0.6896, uncertainty: 0.0057}
  - {stack: generic, path: kernels.collectives.high_throughput.sm_rate, value: 14.28 B/cycle, uncertainty: 0.14 B/cycle}
  - {stack: generic, path: kernels.collectives.high_throughput.trips, value: 14.83, uncertainty: 0.23}
  - {stack: generic, path: kernels.collectives.low_latency.efficiency, value: 0.5963, uncertainty: 0.0061}
  - {stack: generic, path: kernels.collectives.low_latency.token_trips, value: 2.095, uncertainty: 0.046}
  - {stack: generic, path: kernels.collectives.low_latency.trips, value: 12.37, uncertainty: 0.09}
  - {stack: generic, path: kernels.collectives.one_sided.sync, value: 353.5 ns, uncertainty: 39 ns}
  - {stack: generic, path: kernels.collectives.two_sided.sm_rate, value: 1.622 B/cycle, uncertainty: 0.02 B/cycle}
spreads:
  - {device: b200-sxm, stack: deepep, subject: combine, dtype: bf16, rows: 188, low: 0.8936, high: 1.157, smallest: 50, largest: 24400, most_gpus: 8}
  - {device: b200-sxm, stack: deepep, subject: dispatch, dtype: fp8, rows: 174, low: 0.8515, high: 1.06, smallest: 35.6, largest: 15600, most_gpus: 8}
  - {device: b200-sxm, stack: deepep-ll, subject: combine, dtype: bf16, rows: 75, low: 0.7344, high: 1.252, smallest: 17, largest: 263, most_gpus: 8}
  - {device: b200-sxm, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 82, low: 0.8628, high: 1.3, smallest: 19.6, largest: 363, most_gpus: 8}
  - {device: b300-sxm, stack: deepep, subject: combine, dtype: bf16, rows: 43, low: 0.9172, high: 1.168, smallest: 50, largest: 24400, most_gpus: 8}
  - {device: b300-sxm, stack: deepep, subject: dispatch, dtype: fp8, rows: 178, low: 0.8494, high: 1.078, smallest: 35.6, largest: 15600, most_gpus: 8}
  - {device: b300-sxm, stack: deepep-ll, subject: combine, dtype: bf16, rows: 77, low: 0.7568, high: 1.29, smallest: 17, largest: 263, most_gpus: 8}
  - {device: b300-sxm, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 79, low: 0.8703, high: 1.31, smallest: 19.6, largest: 363, most_gpus: 8}
  - {device: gb200, stack: deepep, subject: combine, dtype: bf16, rows: 90, low: 0.8126, high: 1.206, smallest: 50, largest: 18300, most_gpus: 4}
  - {device: gb200, stack: deepep, subject: dispatch, dtype: fp8, rows: 77, low: 0.7912, high: 1.113, smallest: 35.7, largest: 12500, most_gpus: 4}
  - {device: gb200, stack: deepep-ll, subject: combine, dtype: bf16, rows: 34, low: 0.6864, high: 1.01, smallest: 17, largest: 228, most_gpus: 4}
  - {device: gb200, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 35, low: 0.6142, high: 1.091, smallest: 19.6, largest: 363, most_gpus: 4}
  - {device: gb200, stack: trtllm-one-sided, subject: combine, dtype: bf16, rows: 53, low: 0.9586, high: 1.111, smallest: 15.6, largest: 4260, most_gpus: 32}
  - {device: gb200, stack: trtllm-one-sided, subject: dispatch, dtype: nvfp4, rows: 38, low: 0.8857, high: 1.725, smallest: 15.8, largest: 1210, most_gpus: 32}
  - {device: gb200, stack: trtllm-two-sided, subject: combine, dtype: bf16, rows: 72, low: 0.9571, high: 1.419, smallest: 12.8, largest: 14800, most_gpus: 64}
  - {device: gb200, stack: trtllm-two-sided, subject: dispatch, dtype: bf16, rows: 26, low: 0.7419, high: 1.072, smallest: 12.7, largest: 14800, most_gpus: 64}
  - {device: gb200, stack: trtllm-two-sided, subject: dispatch, dtype: fp8, rows: 29, low: 0.7736, high: 1.038, smallest: 12.6, largest: 7410, most_gpus: 64}
  - {device: gb200, stack: trtllm-two-sided, subject: dispatch, dtype: nvfp4, rows: 25, low: 0.8294, high: 2.408, smallest: 12.7, largest: 2090, most_gpus: 64}
  - {device: h100-sxm, stack: deepep, subject: combine, dtype: bf16, rows: 40, low: 0.8906, high: 1.23, smallest: 38.3, largest: 31000, most_gpus: 8}
  - {device: h100-sxm, stack: deepep, subject: dispatch, dtype: fp8, rows: 166, low: 0.8852, high: 1.119, smallest: 28.8, largest: 15500, most_gpus: 8}
  - {device: h100-sxm, stack: deepep-ll, subject: combine, dtype: bf16, rows: 86, low: 0.9592, high: 1.177, smallest: 11.5, largest: 437, most_gpus: 8}
  - {device: h100-sxm, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 82, low: 0.7882, high: 1.203, smallest: 13.2, largest: 237, most_gpus: 8}
  - {device: h200-sxm, stack: deepep, subject: combine, dtype: bf16, rows: 159, low: 0.8874, high: 1.252, smallest: 38.2, largest: 109000, most_gpus: 32}
  - {device: h200-sxm, stack: deepep, subject: dispatch, dtype: fp8, rows: 147, low: 0.8955, high: 1.112, smallest: 28.8, largest: 54500, most_gpus: 32}
  - {device: h200-sxm, stack: deepep-ll, subject: combine, dtype: bf16, rows: 85, low: 0.8138, high: 1.093, smallest: 11.5, largest: 575, most_gpus: 64}
  - {device: h200-sxm, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 83, low: 0.6931, high: 1.052, smallest: 13.2, largest: 300, most_gpus: 64}
