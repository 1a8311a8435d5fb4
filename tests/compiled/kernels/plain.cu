// Kernels that use neither tensor cores nor asynchronous copies.

extern "C" __global__ void saxpy(const float* x, float* y, float a, int count) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    y[i] += a * x[i];
  }
}

// c[m, n] = a[m, k] x b[k, n], with a thread for each result.
extern "C" __global__ void sgemm_naive(const float* a, const float* b, float* c, int m, int n,
                                       int k) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + col];
  c[row * n + col] = sum;
}

// The same for sizes that the tiles divide. A block of 16 x 16 threads makes 64 x 64 results.
extern "C" __global__ void sgemm_tiled(const float* __restrict__ a, const float* __restrict__ b,
                                       float* __restrict__ c, int n, int k) {
  constexpr int tile = 64;
  constexpr int side = 16;
  constexpr int each = tile / side;
  __shared__ float left[tile][side + 1];
  __shared__ float right[side][tile];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * tile + y;
  const int col = blockIdx.x * tile + x;
  float sums[each][each] = {};
  for (int done = 0; done < k; done += side) {
    for (int i = 0; i < each; ++i) {
      left[y + i * side][x] = a[(row + i * side) * k + done + x];
      right[y][x + i * side] = b[(done + y) * n + col + i * side];
    }
    __syncthreads();
    for (int d = 0; d < side; ++d) {
      for (int i = 0; i < each; ++i) {
        for (int j = 0; j < each; ++j) sums[i][j] += left[y + i * side][d] * right[d][x + j * side];
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < each; ++i) {
    for (int j = 0; j < each; ++j) c[(row + i * side) * n + col + j * side] = sums[i][j];
  }
}

// Adds up groups of four: in each thread, then by a tree in shared memory, and then by shuffles.
extern "C" __global__ void reduce(const float4* x, float* total, int groups) {
  __shared__ float partial[1024];
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < groups; i += gridDim.x * blockDim.x) {
    const float4 four = x[i];
    sum += four.x + four.y + four.z + four.w;
  }
  partial[threadIdx.x] = sum;
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half >= 32; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x >= 32) return;
  sum = partial[threadIdx.x];
  for (int half = 16; half > 0; half /= 2) sum += __shfl_down_sync(~0U, sum, half);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

// y = A x for a matrix in CSR form, with a warp for each row.
extern "C" __global__ void spmv(const int* __restrict__ starts, const int* __restrict__ columns,
                                const float* __restrict__ values, const float* __restrict__ x,
                                float* y, int rows) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  const int lane = threadIdx.x % 32;
  if (row >= rows) return;
  float sum = 0;
  for (int i = starts[row] + lane; i < starts[row + 1]; i += 32) sum += values[i] * x[columns[i]];
  for (int half = 16; half > 0; half /= 2) sum += __shfl_xor_sync(~0U, sum, half);
  if (lane == 0) y[row] = sum;
}

// One Jacobi sweep of five points, which leaves the border as it is.
extern "C" __global__ void stencil(const float* __restrict__ in, float* __restrict__ out,
                                   int height, int width) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  const float* centre = in + static_cast<size_t>(y) * width + x;
  out[centre - in] = 0.2F * (centre[0] + centre[-1] + centre[1] + centre[-width] + centre[width]);
}
