// How a kernel is checked and timed.
#pragma once

#include <functional>
#include <vector>

#include "kernels/host/gpu.h"
#include "kernels/host/operands.h"
#include "kernels/host/problem.h"
#include "kernels/host/rows.h"

namespace rooftile::measure {

/// A problem and one way to solve it.
struct Kernel {
  Row row;
  Problem problem;
  std::function<void(const Operands&)> launch;
};

/// Returns the kernel's row, with the twin of what it launched.
Row launch_once(Gpu& gpu, const Kernel& kernel, const Operands& operands);

struct CheckedBurst {
  Row row;  // the kernel's, with its twin
  Timing timing;
  std::optional<double> copied_gb_per_s;
};

// Each of these checks the result before the timing and after it.

/// Times bursts of some milliseconds: first over the same arrays, and then with L2 emptied and
/// fresh arrays for every call.
std::vector<CheckedBurst> time_bursts(Gpu& gpu, const Kernel& kernel);

/// The first of those alone, on the schedule's SMs and beside its copy.
CheckedBurst time_warm_burst(Gpu& gpu, const Kernel& kernel, const Schedule& schedule);

struct SustainedRun {
  Row row;
  Timing timing;
  std::vector<double> times_us;  // of one call
  Readings readings;
};

/// Runs the kernel without a pause, and reports on the second half of that time.
SustainedRun time_sustained(Gpu& gpu, const Kernel& kernel, double duration_s);

/// Checks the kernel, launches it once for a profiler, and returns its row with its twin.
Row profile_once(Gpu& gpu, const Kernel& kernel);

}  // namespace rooftile::measure
