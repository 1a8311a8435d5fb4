version: 1
extends: generic
summary: Hugging Face's nanotron with FlashAttention 2, over EFA
timing: {launch: eager}
launch: {eager: 60 us}
training:
  schedules: [1f1b, gpipe]
  zero: [1, 0]
  step_overhead: 30 ms
  micro_batch_overhead: 1 ms
  overlap_data_parallel: false
  overlap_tensor_parallel: gradients
  overlap_sms: 12
  stages: work
  fuses_accumulation: false
  layer_passes: 20
  loss_passes: 6
  loss_copies: 1
  optimizer_passes: 4
kernels:
  collectives: {network_latency: 25 us, network_efficiency: 0.6, peer_window: 1 MiB}
  when:
    wgmma:
      prefill:
        {instruction: mma, specialized: false, query_tiles: [64, 128], step_latency: 500 cycles,
         backward_latency: 1000 cycles}
