version: 1
extends: generic
summary: MosaicML's LLM Foundry, with FSDP and FlashAttention 2
timing: {launch: eager}
launch: {eager: 40 us}
training:
  schedules: [1f1b]
  zero: [3, 2, 0]
  step_overhead: 20 ms
  micro_batch_overhead: 1 ms
  gradient_dtype: bf16
  overlap_tensor_parallel: none
  overlap_sms: 12
  fuses_accumulation: false
  layer_passes: 15
  optimizer_passes: 12
kernels:
  collectives: {network_efficiency: 0.8}
  when:
    mma:
      prefill: {step_latency: 3000 cycles, backward_latency: 2000 cycles}
    wgmma:
      prefill:
        {instruction: mma, specialized: false, query_tiles: [64, 128], step_latency: 3000 cycles,
         backward_key_tile: 64, backward_latency: 4000 cycles}
    fp8:
      gemm: {step_latency: 100 cycles}
