# A product of any size, in tiles of 128 x tile_n x 64.
version: 1
parameters:
  m: 4096
  n: 4096
  k: 4096
  tile_n: 256
  stages: 4
  down: cdiv(m, 128)
  across: cdiv(n, tile_n)
  steps: cdiv(k, 64)
  a_tile: 2 * 128 * 64
  b_tile: 2 * tile_n * 64
  c_tile: 2 * 128 * tile_n
launches:
  product:
    grids: [{blocks: [down, across], band: 8, steps: steps}]
    registers: 168 KiB
    shared_memory: stages * (a_tile + b_tile)
    bulk_copies: true
    buffers:
      a: {size: down * steps * a_tile, tile: a_tile}
      b: {size: across * steps * b_tile, tile: b_tile}
      c: {size: down * across * c_tile, tile: c_tile}
    groups:
      loader:
        warps: 4
        loop:
          - {op: wait, barrier: 1, lag: stages}
          - {op: copy, buffer: a, stride: [steps], step_stride: 1, barrier: 0}
          - {op: copy, buffer: b, stride: [0, steps], step_stride: 1, barrier: 0}
      multiplier:
        warps: 8
        loop:
          - {op: wait, barrier: 0}
          - {op: mma, flop: 2 * 128 * tile_n * 64, bytes: a_tile + 2 * b_tile, barrier: 1}
        epilogue:
          - {op: wait, barrier: 1}
          - {op: store, buffer: c, stride: [1, down]}
