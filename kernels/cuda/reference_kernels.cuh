#pragma once

#include <cuda_runtime.h>

#include <vector>

#include "kernels/host/twin.h"

namespace rooftile::measure {

struct KernelQueue {
  cudaStream_t stream = nullptr;
  /// If given, it gets each launch, with its kernel from `code`.
  std::vector<RecordedLaunch>* launched = nullptr;
  const KeptCode* code = nullptr;

  void launch(const void* function, const KernelLaunch& launch) const;
};

void enqueue_gemm(const KernelQueue& queue, const GemmArguments& arguments);
void enqueue_prefill(const KernelQueue& queue, const AttentionArguments& arguments);
void enqueue_decode(const KernelQueue& queue, const AttentionArguments& arguments);
void enqueue_rowwise(const KernelQueue& queue, const RowwiseArguments& arguments);

// hopper_kernels.cu, when ROOFTILE_HAS_HOPPER. The tensors' maps must have been encoded.
void enqueue_gemm(const KernelQueue& queue, const HopperGemmArguments& arguments);
void enqueue_prefill(const KernelQueue& queue, const HopperAttentionArguments& arguments);

void encode_map(Tensor& tensor);

}  // namespace rooftile::measure
