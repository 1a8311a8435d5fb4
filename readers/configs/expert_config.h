#pragma once

#include "readers/configs/layer_lists.h"

namespace rooftile {

// Reads the shape of the experts, and which layers have them.
void read_experts(const Config& config, Model& model);

}  // namespace rooftile
