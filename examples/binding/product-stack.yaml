# rooftile train --model llama-3-8b --device h100-sxm --gpus 8 --stack examples/binding/product-stack.yaml
# NeMo, with a tile program for the forward products and for those of the inputs' gradients.
version: 1
extends: nemo
bindings:
  product:
    op: gemm
    when: m >= 128 and layout in [nt, nn]
    program: product.yaml
    arg: {m: m, n: n, k: k}
    weights: [b]
    outputs: [c]
