// Experiments that test what-if answers, and the kernels whose hardware counters are read. The
// cases refer to `gpu`.
#pragma once

#include <functional>

#include "kernels/host/kernel_cases.h"

namespace rooftile::measure {

/// Bound by tensor cores, by exponentials and by memory. Each is also in its own sweep, which gives
/// its time alone on the whole chip.
std::vector<Kernel> probes(Gpu& gpu, int sms);

/// Each is one launch, so that the profiler's launches are these, in order. Hopper's pipeline comes
/// last, because it alone can deadlock, and a few faults end the profiling.
std::vector<Kernel> profiled_kernels(Gpu& gpu);

/// A GEMM of the given shape and data, by the library or the kernel that loads this GPU most.
using DenseGemm = std::function<Kernel(const GemmShape&, Data)>;

/// The same kernels on an eighth to three quarters of the SMs.
Cases fewer_sms_cases(Gpu& gpu);

/// The kernel's time beside the copy, and the copy's rate beside the kernel. A copy within the
/// device takes a quarter of the SMs.
std::vector<Row> beside_copy_rows(Gpu& gpu, const Kernel& kernel, Beside beside);

/// The same kernels beside a copy within device memory, and beside one from the host.
Cases beside_copy_cases(Gpu& gpu);

/// Seconds of GEMMs on random data, on constant weights and on constant operands.
Cases sustained_data_cases(Gpu& gpu, const DenseGemm& gemm, double duration_s);

/// Each checks one kernel, launches it once for a profiler, and returns its row with no timing.
Cases counter_cases(Gpu& gpu);

}  // namespace rooftile::measure
