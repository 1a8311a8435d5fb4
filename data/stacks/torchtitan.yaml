version: 1
extends: generic
summary: torchtitan, with FSDP2 and torch.compile
timing: {launch: eager}
launch: {eager: 30 us}
training:
  launcher: torchtitan
  schedules: [1f1b, interleaved, gpipe, zero_bubble, dualpipe_v]
  zero: [3, 2, 0]
  fragmentation: 0.25  # with expandable segments, as its launch script sets them
  step_overhead: 10 ms
  gradient_dtype: bf16
  reduction_dtype: fp32
  overlap_tensor_parallel: none
  overlap_pipeline: true
  overlap_sms: 12
  selective: operators
  fuses_accumulation: false
  layer_passes: 8
  loss_passes: 2
kernels:
  when:
    wgmma:  # PyTorch's FlashAttention 2, with the waits that the stack `torch` has from our own H100
      prefill:
        {instruction: mma, specialized: false, query_tiles: [128], narrow_query_tile: 0,
         key_tile: 128, step_latency: 2130 cycles, backward_latency: 2950 cycles}
    mfma:  # with untuned products
      gemm: {step_latency: 400 cycles}
      prefill: {backward_latency: 6000 cycles}
    fp8:
      gemm: {quantize: dynamic}
