# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard
# deviation. A spread's low and high hold 80% of measured / predicted, for predictions
# from smallest to largest.
version: 1
data: [rows/expert_exchange.b200-sxm.csv, rows/expert_exchange.b300-sxm.csv, rows/expert_exchange.gb200.csv, rows/expert_exchange.h100-sxm.csv, rows/expert_exchange.h200-sxm.csv]
values:
  - {stack: generic, path: kernels.collectives.high_throughput.combine_trips, value: 11.11, uncertainty: 0.4}
  - {stack: generic, path: kernels.collectives.high_throughput.efficiency, value: 0.7014, uncertainty: 0.0059}
  - {stack: generic, path: kernels.collectives.high_throughput.sm_rate, value: 14.29 B/cycle, uncertainty: 0.15 B/cycle}
  - {stack: generic, path: kernels.collectives.high_throughput.trips, value: 14.79, uncertainty: 0.23}
  - {stack: generic, path: kernels.collectives.low_latency.efficiency, value: 0.6072, uncertainty: 0.0063}
  - {stack: generic, path: kernels.collectives.low_latency.token_trips, value: 2.094, uncertainty: 0.047}
  - {stack: generic, path: kernels.collectives.low_latency.trips, value: 12.32, uncertainty: 0.091}
  - {stack: generic, path: kernels.collectives.one_sided.sync, value: 305.8 ns, uncertainty: 38 ns}
  - {stack: generic, path: kernels.collectives.two_sided.sm_rate, value: 1.622 B/cycle, uncertainty: 0.02 B/cycle}
spreads:
  - {device: b200-sxm, stack: deepep, subject: combine, dtype: bf16, rows: 188, low: 0.893, high: 1.157, smallest: 50, largest: 24400, most_gpus: 8}
  - {device: b200-sxm, stack: deepep, subject: dispatch, dtype: fp8, rows: 174, low: 0.8507, high: 1.06, smallest: 35.6, largest: 15600, most_gpus: 8}
  - {device: b200-sxm, stack: deepep-ll, subject: combine, dtype: bf16, rows: 75, low: 0.7294, high: 1.253, smallest: 16.9, largest: 265, most_gpus: 8}
  - {device: b200-sxm, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 82, low: 0.8631, high: 1.301, smallest: 19.6, largest: 363, most_gpus: 8}
  - {device: b300-sxm, stack: deepep, subject: combine, dtype: bf16, rows: 43, low: 0.9164, high: 1.167, smallest: 50, largest: 24400, most_gpus: 8}
  - {device: b300-sxm, stack: deepep, subject: dispatch, dtype: fp8, rows: 178, low: 0.8486, high: 1.078, smallest: 35.6, largest: 15600, most_gpus: 8}
  - {device: b300-sxm, stack: deepep-ll, subject: combine, dtype: bf16, rows: 77, low: 0.7525, high: 1.292, smallest: 16.9, largest: 265, most_gpus: 8}
  - {device: b300-sxm, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 79, low: 0.8704, high: 1.312, smallest: 19.6, largest: 363, most_gpus: 8}
  - {device: gb200, stack: deepep, subject: combine, dtype: bf16, rows: 90, low: 0.8121, high: 1.205, smallest: 50, largest: 18300, most_gpus: 4}
  - {device: gb200, stack: deepep, subject: dispatch, dtype: fp8, rows: 77, low: 0.79, high: 1.112, smallest: 35.6, largest: 12500, most_gpus: 4}
  - {device: gb200, stack: deepep-ll, subject: combine, dtype: bf16, rows: 34, low: 0.6872, high: 1.011, smallest: 16.9, largest: 230, most_gpus: 4}
  - {device: gb200, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 35, low: 0.6147, high: 1.089, smallest: 19.6, largest: 363, most_gpus: 4}
  - {device: gb200, stack: trtllm-one-sided, subject: combine, dtype: bf16, rows: 53, low: 0.9481, high: 1.101, smallest: 15.6, largest: 4370, most_gpus: 32}
  - {device: gb200, stack: trtllm-one-sided, subject: dispatch, dtype: nvfp4, rows: 38, low: 0.8889, high: 1.687, smallest: 15.8, largest: 1240, most_gpus: 32}
  - {device: gb200, stack: trtllm-two-sided, subject: combine, dtype: bf16, rows: 72, low: 0.9568, high: 1.419, smallest: 12.9, largest: 14800, most_gpus: 64}
  - {device: gb200, stack: trtllm-two-sided, subject: dispatch, dtype: bf16, rows: 26, low: 0.7421, high: 1.07, smallest: 12.7, largest: 14800, most_gpus: 64}
  - {device: gb200, stack: trtllm-two-sided, subject: dispatch, dtype: fp8, rows: 29, low: 0.7732, high: 1.039, smallest: 12.7, largest: 7410, most_gpus: 64}
  - {device: gb200, stack: trtllm-two-sided, subject: dispatch, dtype: nvfp4, rows: 25, low: 0.8278, high: 2.408, smallest: 12.7, largest: 2090, most_gpus: 64}
  - {device: h100-sxm, stack: deepep, subject: combine, dtype: bf16, rows: 40, low: 0.8899, high: 1.234, smallest: 38.1, largest: 31000, most_gpus: 8}
  - {device: h100-sxm, stack: deepep, subject: dispatch, dtype: fp8, rows: 166, low: 0.8882, high: 1.121, smallest: 28.7, largest: 15500, most_gpus: 8}
  - {device: h100-sxm, stack: deepep-ll, subject: combine, dtype: bf16, rows: 86, low: 0.9657, high: 1.18, smallest: 11.4, largest: 437, most_gpus: 8}
  - {device: h100-sxm, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 82, low: 0.7942, high: 1.211, smallest: 13.1, largest: 236, most_gpus: 8}
  - {device: h200-sxm, stack: deepep, subject: combine, dtype: bf16, rows: 159, low: 0.8876, high: 1.241, smallest: 38.1, largest: 109000, most_gpus: 32}
  - {device: h200-sxm, stack: deepep, subject: dispatch, dtype: fp8, rows: 147, low: 0.8986, high: 1.102, smallest: 28.7, largest: 54600, most_gpus: 32}
  - {device: h200-sxm, stack: deepep-ll, subject: combine, dtype: bf16, rows: 85, low: 0.8201, high: 1.094, smallest: 11.4, largest: 579, most_gpus: 64}
  - {device: h200-sxm, stack: deepep-ll, subject: dispatch, dtype: fp8, rows: 83, low: 0.6983, high: 1.058, smallest: 13.1, largest: 303, most_gpus: 64}
