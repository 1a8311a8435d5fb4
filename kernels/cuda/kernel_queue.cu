#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <cstring>
#include <string>

#include "kernels/cuda/reference_kernels.cuh"
#include "kernels/cuda/runtime.cuh"
#include "kernels/host/errors.h"

namespace rooftile::measure {
namespace {

/// The driver says which of the built architectures it took.
std::optional<CompiledKernel> code_of(const void* function, const KernelLaunch& launch,
                                      const KeptCode& code) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, function), "read a kernel's attributes");
  std::optional<CompiledKernel> kernel = code.find(*launch.kernel, attributes.ptxVersion);
  if (kernel && attributes.binaryVersion != attributes.ptxVersion) {
    // The driver compiled the PTX itself, for a GPU that the build does not list.
    Module& module = kernel->module;
    module.target = "sm_" + std::to_string(attributes.binaryVersion);
    module.name += "-" + module.target;
    module.binary_file.clear();
  }
  return kernel;
}

/// The driver is looked up at run time, so that the program also starts where there is none.
decltype(&cuTensorMapEncodeTiled) find_encoder() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* symbol = driver != nullptr ? dlsym(driver, "cuTensorMapEncodeTiled") : nullptr;
  if (symbol == nullptr) {
    throw Unsupported("the driver has no cuTensorMapEncodeTiled");
  }
  return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(symbol);
}

}  // namespace

void KernelQueue::launch(const void* function, const KernelLaunch& launch) const {
  const Grid& grid = launch.grid;
  if (grid.shared_bytes > 48 * kib) {
    check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               grid.shared_bytes),
          "reserve shared memory");
  }
  if (launched != nullptr) {
    launched->emplace_back(launch, code_of(function, launch, *code));
  }
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {static_cast<unsigned>(grid.cluster), 1, 1};
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(grid.blocks));
  config.blockDim = dim3(static_cast<unsigned>(grid.threads));
  config.dynamicSmemBytes = static_cast<std::size_t>(grid.shared_bytes);
  config.stream = stream;
  config.attrs = &cluster;
  config.numAttrs = grid.cluster > 1 ? 1 : 0;
  void* parameter = const_cast<std::byte*>(launch.argument.data());
  check(cudaLaunchKernelExC(&config, function, &parameter), "launch a kernel");
}

void encode_map(Tensor& tensor) {
  static const auto encode = find_encoder();
  const auto [extents, strides, box] = tensor.layout();
  const std::array<cuuint32_t, 3> every_element{1, 1, 1};
  CUtensorMap map{};
  static_assert(sizeof map == sizeof tensor.map);
  // FLOAT_OOB_FILL_NONE fills with zeros; the other choice is NaN.
  const CUresult status = encode(
      &map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 3, tensor.data, extents.data(), strides.data(),
      box.data(), every_element.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) {
    throw GpuFault("failed to encode a tensor map: error " + std::to_string(status));
  }
  std::memcpy(tensor.map.data(), &map, sizeof map);
}

}  // namespace rooftile::measure
