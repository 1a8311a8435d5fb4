# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/expert_exchange.b200-sxm.csv, rows/expert_exchange.b300-sxm.csv, rows/expert_exchange.gb200.csv, rows/expert_exchange.h100-sxm.csv, rows/expert_exchange.h200-sxm.csv]
values:
  - {stack: generic, path: kernels.collectives.high_throughput.combine_trips, value: 11.15, uncertainty: 0.39}
  - {stack: generic, path: kernels.collectives.high_throughput.efficiency, value: 0.6914, uncertainty: 0.0057}
  - {stack: generic, path: kernels.collectives.high_throughput.sm_rate, value: 14.27 B/cycle, uncertainty: 0.14 B/cycle}
  - {stack: generic, path: kernels.collectives.high_throughput.trips, value: 14.84, uncertainty: 0.23}
  - {stack: generic, path: kernels.collectives.low_latency.efficiency, value: 0.5952, uncertainty: 0.0061}
  - {stack: generic, path: kernels.collectives.low_latency.token_trips, value: 2.097, uncertainty: 0.046}
  - {stack: generic, path: kernels.collectives.low_latency.trips, value: 12.38, uncertainty: 0.09}
  - {stack: generic, path: kernels.collectives.one_sided.sync, value: 365.9 ns, uncertainty: 40 ns}
  - {stack: generic, path: kernels.collectives.two_sided.sm_rate, value: 1.622 B/cycle, uncertainty: 0.02 B/cycle}
spreads:
  - {device: b200-sxm, stack: deepep, subject: combine, dtype: bf16, rows: 188, low: 0.8921, high: 1.156, smallest: 50.1, largest: 24400, most_gpus: 8}
  - {device: b200-sxm, stack: deepep, subject: dispatch, dtype: fp8, rows: 174, low: 0.8508, high: 1.059, smallest: 35.7, largest: 15600, most_gpus: 8}
  - {device: b200-sxm, stack: deepep-ll, subject: combine, dtype: bf16, rows: 75, low: 0.7395, high: 1.25, smallest: 17, largest: 261, most_gpus: 8}
  - {device: b200-sxm, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 82, low: 0.8613, high: 1.297, smallest: 19.7, largest: 363, most_gpus: 8}
  - {device: b300-sxm, stack: deepep, subject: combine, dtype: bf16, rows: 43, low: 0.9159, high: 1.166, smallest: 50.1, largest: 24400, most_gpus: 8}
  - {device: b300-sxm, stack: deepep, subject: dispatch, dtype: fp8, rows: 178, low: 0.8488, high: 1.077, smallest: 35.7, largest: 15600, most_gpus: 8}
  - {device: b300-sxm, stack: deepep-ll, subject: combine, dtype: bf16, rows: 77, low: 0.7611, high: 1.288, smallest: 17, largest: 261, most_gpus: 8}
  - {device: b300-sxm, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 79, low: 0.8688, high: 1.308, smallest: 19.7, largest: 363, most_gpus: 8}
  - {device: gb200, stack: deepep, subject: combine, dtype: bf16, rows: 90, low: 0.8109, high: 1.205, smallest: 50.1, largest: 18300, most_gpus: 4}
  - {device: gb200, stack: deepep, subject: dispatch, dtype: fp8, rows: 77, low: 0.7906, high: 1.112, smallest: 35.7, largest: 12500, most_gpus: 4}
  - {device: gb200, stack: deepep-ll, subject: combine, dtype: bf16, rows: 34, low: 0.6853, high: 1.009, smallest: 17, largest: 227, most_gpus: 4}
  - {device: gb200, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 35, low: 0.6131, high: 1.089, smallest: 19.7, largest: 363, most_gpus: 4}
  - {device: gb200, stack: trtllm-one-sided, subject: combine, dtype: bf16, rows: 53, low: 0.9607, high: 1.118, smallest: 15.6, largest: 4220, most_gpus: 32}
  - {device: gb200, stack: trtllm-one-sided, subject: dispatch, dtype: nvfp4, rows: 38, low: 0.8842, high: 1.739, smallest: 15.8, largest: 1200, most_gpus: 32}
  - {device: gb200, stack: trtllm-two-sided, subject: combine, dtype: bf16, rows: 72, low: 0.957, high: 1.419, smallest: 12.8, largest: 14800, most_gpus: 64}
  - {device: gb200, stack: trtllm-two-sided, subject: dispatch, dtype: bf16, rows: 26, low: 0.742, high: 1.071, smallest: 12.7, largest: 14800, most_gpus: 64}
  - {device: gb200, stack: trtllm-two-sided, subject: dispatch, dtype: fp8, rows: 29, low: 0.7734, high: 1.038, smallest: 12.6, largest: 7410, most_gpus: 64}
  - {device: gb200, stack: trtllm-two-sided, subject: dispatch, dtype: nvfp4, rows: 25, low: 0.8288, high: 2.408, smallest: 12.7, largest: 2090, most_gpus: 64}
  - {device: h100-sxm, stack: deepep, subject: combine, dtype: bf16, rows: 40, low: 0.8902, high: 1.236, smallest: 38.1, largest: 31000, most_gpus: 8}
  - {device: h100-sxm, stack: deepep, subject: dispatch, dtype: fp8, rows: 166, low: 0.8891, high: 1.122, smallest: 28.7, largest: 15500, most_gpus: 8}
  - {device: h100-sxm, stack: deepep-ll, subject: combine, dtype: bf16, rows: 86, low: 0.965, high: 1.177, smallest: 11.4, largest: 439, most_gpus: 8}
  - {device: h100-sxm, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 82, low: 0.7952, high: 1.211, smallest: 13.1, largest: 235, most_gpus: 8}
  - {device: h200-sxm, stack: deepep, subject: combine, dtype: bf16, rows: 159, low: 0.8879, high: 1.243, smallest: 38, largest: 109000, most_gpus: 32}
  - {device: h200-sxm, stack: deepep, subject: dispatch, dtype: fp8, rows: 147, low: 0.8997, high: 1.103, smallest: 28.7, largest: 54500, most_gpus: 32}
  - {device: h200-sxm, stack: deepep-ll, subject: combine, dtype: bf16, rows: 85, low: 0.8206, high: 1.089, smallest: 11.4, largest: 578, most_gpus: 64}
  - {device: h200-sxm, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 83, low: 0.6993, high: 1.059, smallest: 13.1, largest: 302, most_gpus: 64}
