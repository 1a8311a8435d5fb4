#pragma once

#include <string_view>

#include "readers/compiled/assembly/listing.h"

namespace rooftile::compiled {

// Reads one entry of the assembly that LLVM prints for AMD's CDNA GPUs.
Listing read_amdgcn(std::string_view text, const std::string& entry);

}  // namespace rooftile::compiled
