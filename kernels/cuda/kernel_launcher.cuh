// Launches the reference kernels, each an empty object with `grid` and `run`.
#pragma once

#include <cuda_runtime.h>

#include "kernels/cuda/reference_kernels.cuh"
#include "kernels/cuda/runtime.cuh"

namespace rooftile::measure {

template <class Kernel>
__global__ void __launch_bounds__(Kernel::max_threads, 1)
    reference_kernel(const __grid_constant__ typename Kernel::Arguments arguments) {
  Kernel::run(arguments);
}

struct StreamLauncher {
  const KernelQueue& queue;

  template <class Kernel>
  void operator()(Kernel /*kernel*/, const typename Kernel::Arguments& arguments) const {
    queue.launch(reinterpret_cast<const void*>(reference_kernel<Kernel>),
                 launch_of<Kernel>(arguments));
  }
};

}  // namespace rooftile::measure
