#pragma once

#include "readers/compiled/lowering/block_order.h"

// How much of the work each block has.
namespace rooftile::compiled {

// The tiles of all blocks together.
Count count_positions(Kernel& kernel, const Roles& roles);

struct Workload {
  // For each role, what a step's and the ends' amounts are multiplied by, so that their totals are
  // the kernel's: steps are whole, and some blocks may exit at once.
  std::vector<double> step_scales;
  std::vector<double> end_scales;
  bool folds_loops = false;  // other loops vary by block, and count as steps of the main one
};

// Also gives the grids their steps.
Workload count_steps(Kernel& kernel, const Roles& roles, BlockOrder& order);

}  // namespace rooftile::compiled
