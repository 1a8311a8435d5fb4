#pragma once

#include "readers/results/results.h"

namespace rooftile::results {

// Gives `run` the model's shape, the stack, the layout and the settings in Megatron's arguments.
void add_megatron_arguments(const Facts& arguments, Run& run);

}  // namespace rooftile::results
