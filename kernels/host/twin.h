// What the simulator needs to run the same program as the GPU: the code and its launches.
// base/schema/twins.proto has the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/host/kept_code.h"
#include "kernels/host/kernel_launch.h"

namespace rooftile::measure {

/// A copy of a launch, which outlives its arguments.
struct RecordedLaunch {
  RecordedLaunch(const KernelLaunch& launch, std::optional<CompiledKernel> code);

  struct PlacedTensor {
    std::size_t offset = 0;  // of its map, in the argument
    Tensor tensor;
  };

  std::optional<CompiledKernel> kernel;  // nothing if its code was not kept
  Grid grid;
  std::vector<std::byte> argument;
  std::vector<PlacedTensor> tensors;
};

struct DeviceArray {
  std::string name;
  const void* first = nullptr;
  std::int64_t bytes = 0;
  int element_bytes = 0;
};

struct Twin {
  std::string name;  // from its content
  std::string json;  // a SavedTwin
  std::vector<Module> modules;
};

/// The first launch is the main one. There is no twin without launches, or without their code.
std::optional<Twin> twin_of(const std::string& op, const std::vector<RecordedLaunch>& launches,
                            const std::vector<DeviceArray>& arrays);

}  // namespace rooftile::measure
