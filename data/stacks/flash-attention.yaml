# The tiles are those of the FlashAttention papers.
version: 1
extends: generic
summary: FlashAttention's kernel alone, in the version for the device's generation
kernels:
  prefill: {overhead: 0.3 us, prepare: none}
  decode: {overhead: 0.3 us, prepare: none}
  when:
    wgmma:
      prefill: {overhead: 8 us, unmasked_key_tile: 192, softmax_flops: 7.4}
    tcgen05:
      prefill: {emulated_share: 0.25}
