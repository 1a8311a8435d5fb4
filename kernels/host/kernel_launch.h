// One launch of a reference kernel. A GPU runs it, and a twin is a record of it.
#pragma once

#include <cstddef>
#include <span>
#include <typeinfo>

#include "kernels/reference/hopper_arguments.h"

namespace rooftile::measure {

struct KernelLaunch {
  const std::type_info* kernel = nullptr;
  Grid grid;
  std::span<const std::byte> argument;  // the kernel's only parameter
  std::span<const Tensor> tensors;      // those within it
};

/// The result refers to `arguments`.
template <class Kernel>
KernelLaunch launch_of(const typename Kernel::Arguments& arguments) {
  KernelLaunch launch{.kernel = &typeid(Kernel),
                      .grid = Kernel::grid(arguments),
                      .argument = std::as_bytes(std::span(&arguments, 1))};
  if constexpr (requires { arguments.tensors; }) {
    launch.tensors = arguments.tensors;
  }
  return launch;
}

}  // namespace rooftile::measure
