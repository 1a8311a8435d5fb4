version: 1
extends: generic
summary: eager PyTorch
timing: {launch: eager}
launch: {eager: 10 us}
training:
  gradient_dtype: bf16
  overlap_tensor_parallel: none
  fuses_accumulation: false
  loss_passes: 4  # the cast to fp32, log_softmax and their backward passes
  loss_copies: 2
  layer_passes: 8
  optimizer_passes: 1.5  # widening the gradients, and narrowing the weights
serving: {max_graph_tokens: 0, chunked_prefill: false, prefix_caching: false}
kernels:
  prefill: {prepare: none}
  rowwise:  # 128 threads, with four values each
    load_width: 8 B
    threads: 128
    ops:
      reduce: {threads: 512, packs_rows: true}
      rmsnorm: {passes: 2}
      # Its running variance divides for each value. Fitted to data/measurements/h200-layernorm.
      layernorm: {passes: 2, slow_ops: 11, block_latency: 800 cycles}
      softmax: {threads: 1024, load_width: 16 B, passes: 3, block_latency: 1000 cycles}
  # The rotations, the cache's writes and the residual sums are kernels of their own.
  layers: {operators: 7}
  when:
    mma: &flash_attention_2
      prefill:
        {instruction: mma, specialized: false, query_tiles: [128], narrow_query_tile: 0,
         key_tile: 128, softmax_flops: 10}
    wgmma:  # the same kernels, whose waits show more beside faster tensor cores
      prefill:
        {instruction: mma, specialized: false, query_tiles: [128], narrow_query_tile: 0,
         key_tile: 128, softmax_flops: 10, step_latency: 800 cycles, backward_latency: 2500 cycles}
    tcgen05: *flash_attention_2
    mfma:  # Triton's attention, which no fit has seen; a kernel ends by writing back each XCD's L2
      rowwise: {overhead: 2 us, load_width: 16 B}
      prefill:
        {query_tiles: [128], key_tile: 64, stages: 2, softmax_flops: 20, step_latency: 1500 cycles,
         block_latency: 8000 cycles}
