version: 1
extends: vllm
summary: SGLang of late 2025
launch: {eager: 30 us}
serving:
  narrows_mxfp4_inputs: true
  when:
    wgmma: {sequence_overhead: 10 us}
    mfma: {request_overhead: 80 ms}
  mixes_batches: false
  page_tokens: 1
  max_sequences: 4096
  memory_fraction: 0.88
  # It sizes its cache with no profiling pass.
  runtime_memory: 1.5 GiB
  communicator_memory: 0 GiB
  uncounted_memory: 0 GiB
  sampler_copies: 0
  fuses_quantization: false
kernels:
  experts: {pass_width: 16 B}
  collectives:  # its own all-reduce
    one_shot: {overhead: 3 us, sync: 0.1 us, efficiency: 0.85, max_bytes: 8 MiB}
    two_shot: {overhead: 7 us, sync: 0.1 us, efficiency: 0.85, max_bytes: 8 MiB}
  when:
    mma:
      collectives:
        one_shot: {overhead: 4 us, max_bytes: 1 MiB}
        two_shot: {overhead: 8 us, efficiency: 0.95, max_bytes: 8 MiB}
    wgmma:
      collectives:
        one_shot: {overhead: 1.6 us, max_bytes: 8 MiB}
        two_shot: {overhead: 6 us, efficiency: 0.8, max_bytes: 16 MiB}
      layers:
        {overhead: 5 us, expert_overhead: 10 us, latent_overhead: 20 us, operators: 5,
         expert_operators: 30}
    tcgen05:
      collectives:
        one_shot: {overhead: 2.7 us, max_bytes: 8 MiB}
        two_shot: {overhead: 8 us, efficiency: 0.85, max_bytes: 16 MiB}
      layers:
        {overhead: 5 us, expert_overhead: 10 us, latent_overhead: 20 us, operators: 5,
         expert_operators: 20}
    mfma:
      layers:
        {overhead: 5 us, expert_overhead: 10 us, latent_overhead: 20 us, operators: 5,
         expert_operators: 20}
      latent_decode: {step_latency: 1000 cycles}
    fp8:  # a scale for each token, found and applied in one pass
      gemm: {row_overhead: 0 ns, quantize: static}
    mfma+mxfp4:  # AITER's kernels for this format also route and quantise
      layers: {expert_overhead: 10 us, latent_overhead: 20 us}
