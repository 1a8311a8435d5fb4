version: 1
extends: trtllm@1.1
summary: TensorRT-LLM 0.11, with compiled engines and in-flight batching
launch: {eager: 10 us}
serving:
  launcher: none
  sampling_passes: 10
  step_overhead: 0 ms
  sequence_overhead: 5 us
  request_overhead: 0 ms
  kernel_overhead: 0 us
  fuses: []
  balance_passes: 0
  schedules_ahead: false
  chunked_prefill: true
  prefix_caching: false
  page_tokens: 64
  slot_memory: 4 MiB
  memory_fraction: 0.99
kernels:
  # A compiled engine has small kernels of its own, which the layers do not list.
  layers: {overhead: 5 us}
  collectives:
    one_shot: {overhead: 10 us, efficiency: 0.6}
  when:
    mma:
      decode: {step_latency: 200 cycles}
    sm_89:  # that wait is fitted to whole runs, and stands for those of the later releases' kernels
      decode:
        {overhead: 3 us, split_overhead: 0 us, query_tiles: [8, 16], key_tile: 64, max_split: 64,
         stages: 2, max_blocks: 0, looks_up_pages: false, block_latency: 0 cycles}
      unpacked_decode:
        {overhead: 3 us, split_overhead: 0 us, query_tiles: [8, 16], stages: 2, max_blocks: 0,
         looks_up_pages: false, block_latency: 0 cycles}
    wgmma:
      decode: {step_latency: 1500 cycles}
    wgmma+fp8:
      decode: {step_latency: 0 cycles, widen_flops: 10}
