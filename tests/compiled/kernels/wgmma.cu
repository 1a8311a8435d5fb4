// c[m, n] = a[m, k] x b[n, k] transposed, in bf16 on sm_90a. Of a block's three warpgroups, the
// first issues TMA copies and the others multiply 64 x 128 results each. Both tensor maps have
// boxes of 128 x 64, swizzled by 128 bytes. It needs 131072 bytes of dynamic shared memory.
#include <cuda.h>
#include <cuda_bf16.h>

#include <cstdint>

namespace {

constexpr int tile = 128;
constexpr int depth = 64;
constexpr int stages = 4;
constexpr int operand_bytes = tile * depth * 2;

__device__ uint32_t in_shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void init(uint64_t& barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(in_shared(&barrier)), "r"(arrivals));
}

__device__ void arrive(uint64_t& barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(in_shared(&barrier)) : "memory");
}

__device__ void arrive_expecting(uint64_t& barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(in_shared(&barrier)),
               "r"(bytes)
               : "memory");
}

__device__ void wait(uint64_t& barrier, int parity) {
  uint32_t complete = 0;
  while (complete == 0) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
        "  selp.u32 %0, 1, 0, p; }"
        : "=r"(complete)
        : "r"(in_shared(&barrier)), "r"(parity)
        : "memory");
  }
}

__device__ void copy_box(uint32_t to, const CUtensorMap& map, int col, int row, uint64_t& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
      "l"(&map), "r"(col), "r"(row), "r"(in_shared(&barrier))
      : "memory");
}

// The descriptor of a matrix whose groups of eight swizzled rows lie 1024 bytes apart.
__device__ uint64_t describe(uint32_t address) {
  return (address & 0x3ffff) >> 4 | 1ULL << 16 | 64ULL << 32 | 1ULL << 62;
}

#define FOUR(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define SIXTEEN(i) FOUR(i), FOUR((i) + 4), FOUR((i) + 8), FOUR((i) + 12)

__device__ void multiply(float (&sums)[64], uint32_t left, uint32_t right) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
      "%64, %65, 1, 1, 1, 0, 0;"
      : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)
      : "l"(describe(left)), "l"(describe(right)));
}

}  // namespace

extern "C" __global__ void __launch_bounds__(384)
    gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
         __nv_bfloat162* c, int n, int k) {
  extern __shared__ __align__(1024) char ring[];
  __shared__ uint64_t full[stages];
  __shared__ uint64_t empty[stages];
  if (threadIdx.x == 0) {
    for (int stage = 0; stage < stages; ++stage) {
      init(full[stage], 1);
      init(empty[stage], 2);
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();
  const int group = threadIdx.x / 128;
  const int member = threadIdx.x % 128;
  if (group == 0) {
    if (member != 0) return;
    for (int step = 0; step < k / depth; ++step) {
      const int stage = step % stages;
      const uint32_t left = in_shared(ring) + stage * 2 * operand_bytes;
      wait(empty[stage], (step / stages + 1) % 2);
      arrive_expecting(full[stage], 2 * operand_bytes);
      copy_box(left, a, step * depth, blockIdx.y * tile, full[stage]);
      copy_box(left + operand_bytes, b, step * depth, blockIdx.x * tile, full[stage]);
    }
    return;
  }
  float sums[64] = {};
  for (int step = 0; step < k / depth; ++step) {
    const int stage = step % stages;
    const uint32_t left = in_shared(ring) + stage * 2 * operand_bytes;
    wait(full[stage], step / stages % 2);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int at = 0; at < depth * 2; at += 32) {
      multiply(sums, left + (group - 1) * operand_bytes / 2 + at, left + operand_bytes + at);
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    if (member == 0) arrive(empty[stage]);
  }
  const int row = blockIdx.y * tile + (group - 1) * 64 + member / 32 * 16 + member % 32 / 4;
  c += (static_cast<size_t>(row) * n + blockIdx.x * tile) / 2 + member % 4;
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    c[i * 4] = __floats2bfloat162_rn(sums[i * 4], sums[i * 4 + 1]);
    c[i * 4 + n * 4] = __floats2bfloat162_rn(sums[i * 4 + 2], sums[i * 4 + 3]);
  }
}
