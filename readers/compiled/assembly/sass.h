#pragma once

#include <string_view>

#include "readers/compiled/assembly/listing.h"

namespace rooftile::compiled {

// Replaces what each statement of a PTX listing issues by the instructions that ptxas made of it,
// spills included. `text` is what `nvdisasm -c -gp` prints, which has each one's line of PTX.
void count_machine_code(std::string_view text, Listing& listing);

}  // namespace rooftile::compiled
