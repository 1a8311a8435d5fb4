# stack
version: 1
extends: generic
bindings:
  short_form:
    op: gemm
    when: m >= 128 and layout in [nt, nn]
    let: {depth: 4 if k > 1k else 2}
    program: ../program/parameters.yaml
    arg: {m: m, n: n, k: k, stages: depth}
    weights: [b]
    outputs: [c]
  long_form:
    op: gemm
    weights: [b]
    outputs: [c]
    launches:
      first: {program: ../program/parameters.yaml, arg: [m=m, n=n, k=k // 2]}
      second: {when: k > 1, program: ../program/parameters.yaml, arg: [m=m, n=n, k=k // 2]}
