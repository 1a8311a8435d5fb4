#pragma once

#include "sim/cost/cost_model.h"
#include "sim/kernel/evaluate.h"

namespace rooftile {

// A Cost, with the kernel's launches and statistics. Collectives and the roofline have no lowering.
struct DetailedCost {
  Cost cost;
  Hertz clock;
  std::optional<kernel::Lowering> lowering;
  kernel::KernelResult kernel;
};

DetailedCost cost_of(const Operator& op, const Residency& residency, const Machine& machine,
                     const kernel::Conditions& conditions, const kernel::Tiling& wanted = {});

// The cost of an operator that the given launches compute. Its FLOP and roofline are the
// operator's, and its time is never below that roofline, however little the launches do.
DetailedCost cost_of(const Operator& op, const Residency& residency, kernel::Lowering lowering,
                     const Device& device, const kernel::Conditions& conditions);

// With the kernel that `own` has for the operator, or else with the library's. `own` may be null.
Cost cost_with(const OwnKernels* own, const Operator& op, const Residency& residency,
               const Machine& machine, const kernel::Conditions& conditions);

// The cost of a user's tile program. Its roofline comes from its launches' own work and buffers.
DetailedCost cost_of(kernel::Lowering lowering, const Device& device,
                     const kernel::Conditions& conditions);

}  // namespace rooftile
