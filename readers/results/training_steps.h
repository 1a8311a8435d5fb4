#pragma once

#include "readers/results/results.h"

namespace rooftile::results {

// A line that a trainer logs: a step's number, and a time or a rate since the line before.
struct LoggedStep {
  double step = 0;
  double value = 0;
};

// The median value of the lines after step 1, which compiles kernels and fills caches. Where there
// is none, `run` gets that as its problem.
std::optional<double> steady_value(std::vector<LoggedStep> steps, Run& run);

}  // namespace rooftile::results
