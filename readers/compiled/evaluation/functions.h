#pragma once

#include <span>

#include "readers/compiled/assembly/listing.h"
#include "readers/compiled/evaluation/value.h"

namespace rooftile::compiled {

// Whether a lane's result depends on the others' inputs.
constexpr bool crosses_lanes(Function function) { return function >= Function::shuffle; }

// Fills in each lane's result. `running` has a bit for each lane that takes part. The function must
// not be `unknown`.
void calculate(Function function, Type type, const std::array<WarpValues, 3>& inputs, Word running,
               std::span<Word> results);

}  // namespace rooftile::compiled
