// c[m, n] = a[m, k] x b[n, k] transposed, on tensor cores fed by a cp.async pipeline. A block of
// eight warps makes 128 x 128 results, and needs 61440 bytes of dynamic shared memory.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

namespace {

namespace wmma = nvcuda::wmma;

constexpr int tile = 128;
constexpr int depth = 32;
constexpr int pitch = depth + 8;  // which spreads a fragment's rows over all the banks
constexpr int stages = 3;

struct Stage {
  half left[tile][pitch];
  half right[tile][pitch];
};

// Past the end it commits an empty group, so that every step can wait for the same count.
__device__ void fetch(Stage* ring, const half* a, const half* b, int step, int k) {
  if (step * depth < k) {
    Stage& stage = ring[step % stages];
    const int col = threadIdx.x % 4 * 8;
    for (int part = 0; part < 2; ++part) {
      const int row = threadIdx.x / 4 + part * 64;
      __pipeline_memcpy_async(&stage.left[row][col], a + row * k + step * depth + col, 16);
      __pipeline_memcpy_async(&stage.right[row][col], b + row * k + step * depth + col, 16);
    }
  }
  __pipeline_commit();
}

}  // namespace

extern "C" __global__ void __launch_bounds__(256)
    gemm(const half* a, const half* b, float* c, int n, int k) {
  extern __shared__ __align__(128) Stage ring[];
  const int top = threadIdx.x / 32 / 4 * 64;
  const int side = threadIdx.x / 32 % 4 * 32;
  a += static_cast<size_t>(blockIdx.y) * tile * k;
  b += static_cast<size_t>(blockIdx.x) * tile * k;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[4][2];
  for (auto& row : sums) {
    for (auto& sum : row) wmma::fill_fragment(sum, 0.0F);
  }
  for (int step = 0; step < stages - 1; ++step) fetch(ring, a, b, step, k);
  for (int step = 0; step < k / depth; ++step) {
    __pipeline_wait_prior(stages - 2);
    __syncthreads();
    fetch(ring, a, b, step + stages - 1, k);
    const Stage& stage = ring[step % stages];
#pragma unroll
    for (int d = 0; d < depth; d += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
      wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right[2];
      for (int j = 0; j < 2; ++j) {
        wmma::load_matrix_sync(right[j], &stage.right[side + j * 16][d], pitch);
      }
      for (int i = 0; i < 4; ++i) {
        wmma::load_matrix_sync(left, &stage.left[top + i * 16][d], pitch);
        for (int j = 0; j < 2; ++j) wmma::mma_sync(sums[i][j], left, right[j], sums[i][j]);
      }
    }
  }
  c += static_cast<size_t>(blockIdx.y * tile + top) * n + blockIdx.x * tile + side;
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 2; ++j) {
      wmma::store_matrix_sync(c + i * 16 * n + j * 16, sums[i][j], n, wmma::mem_row_major);
    }
  }
}
