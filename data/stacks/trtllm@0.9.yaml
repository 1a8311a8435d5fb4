version: 1
extends: trtllm@0.11
summary: TensorRT-LLM 0.9 of early 2024, as its static benchmark ran it
launch: {eager: 10 us}
serving: {step_overhead: 0 ms, call_overhead: 1 ms, sequence_overhead: 0 us, sampling_passes: 40}
kernels:
  layers: {overhead: 15 us}
  decode: {min_packed_heads: 8}  # its kernel for grouped heads took only groups of eight
  collectives:
    one_shot: {overhead: 20 us, efficiency: 0.6}
  when:
    mma:
      decode: {step_latency: 1500 cycles}
    wgmma:
      decode: {step_latency: 1500 cycles}
    wgmma+fp8:
      decode: {step_latency: 0 cycles, widen_flops: 10}
