#pragma once

#include "readers/compiled/read_kernel.h"

namespace rooftile::compiled {

// Waits are matched with their signals in a few traced steps, and a protocol that differs from step
// to step can leave them in a circle. This removes one wait of each circle, with a warning.
void break_deadlocks(KernelProgram& kernel);

}  // namespace rooftile::compiled
