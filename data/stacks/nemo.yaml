version: 1
extends: nemo@26.04
summary: NVIDIA's NeMo 26.08, whose narrow experts on Blackwell run without the host
kernels:
  when:
    tcgen05+fp8: &fused
      layers: {fused_experts: true}
    tcgen05+mxfp8: *fused
    tcgen05+nvfp4: *fused
