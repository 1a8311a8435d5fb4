# The instruction counts are those of the loops that Triton 3.0 compiles for sm_80 and sm_90.
version: 1
extends: generic
summary: plain Triton kernels, without TMA, warp specialisation or persistent blocks
launch: {graph: 0 us, eager: 3 us}
kernels:
  gemm:
    {specialized: false, stream_k: false, max_split_k: 1, swaps_operands: false,
     fragments_are_a_stage: true, step_instructions: 11, copy_instructions: 4,
     block_instructions: 150, wraps_edges: true, min_tile_m: 16, max_tile_k: 4096, max_stages: 5}
  prefill: {overhead: 0.3 us, specialized: false, prepare: none, block_latency: 300 cycles}
  rowwise:
    load_width: 16 B
    threads: 128
    ops: {add_norm: {load_width: 256 B, threads: 1024}}  # a block loads its whole row at once
  when:
    mma:
      gemm: {overhead: 3 us, block_latency: 0 cycles}
    wgmma:  # its loop also builds the descriptors of shared memory
      gemm: {overhead: 0 us, step_instructions: 42, copy_instructions: 6, block_latency: 0 cycles}
