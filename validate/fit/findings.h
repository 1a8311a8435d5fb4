#pragma once

#include <string>
#include <vector>

#include "validate/fit/fit.h"

namespace rooftile {

// "Your server spends 1.8 ms more on each step (vllm:serving.step_overhead)."
std::string finding_of(const FitParameter& parameter);

// A sentence for each parameter that moved, the weightiest first, or the reason why none did.
std::vector<std::string> findings_of(const Fit& fit);

}  // namespace rooftile
