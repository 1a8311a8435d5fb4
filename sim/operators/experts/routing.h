#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/operators/experts/experts.h"

namespace rooftile {

// "balanced", "uniform" or "power_law_1.2".
Routing parse_routing(std::string_view text);

struct ExpertLoads {
  std::vector<Count> tokens;  // of each expert that gets any, the most first; never empty
  Count total = 0;
  double fill = 1;  // the mean number of experts that get any, over the whole number above
  // What the mean GPU has, as shares of this one's.
  double usual_experts = 1;
  double usual_tokens = 1;
};

// The expected loads on the busiest of the `ep` GPUs. Valid until this thread's next call.
const ExpertLoads& expert_loads(const Experts& op);

}  // namespace rooftile
