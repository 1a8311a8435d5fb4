#pragma once

#include "readers/compiled/lowering/steps.h"
#include "readers/compiled/lowering/trace.h"
#include "readers/compiled/read_kernel.h"

namespace rooftile::compiled {

// Adds the groups, the buffers and the origins to a program that has its grids and its resources.
// `lost_spills` is the share of local memory that does not stay in L1.
void build_groups(const Kernel& kernel, const Roles& roles, const BlockOrder& order,
                  const Workload& workload, const Trace& trace, double lost_spills,
                  KernelProgram& result);

}  // namespace rooftile::compiled
