#pragma once

#include "scenario/kernel/kernel.h"

namespace rooftile {

class StackBindings;

// Gives an operator's case the kernel that the stack binds to it, if there is one. Refuses flags of
// `scenario` that choose among the library's kernels.
void apply_binding(const StackBindings& bindings, const schema::Scenario& scenario,
                   const compiled::Toolchain& toolchain, KernelCase& kernel);

}  // namespace rooftile
