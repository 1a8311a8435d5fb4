#pragma once

#include <string_view>

#include "readers/compiled/assembly/listing.h"

namespace rooftile::compiled {

// Reads one entry of a PTX module. Each statement's `issue` is an estimate, which sass.h replaces.
Listing read_ptx(std::string_view text, const std::string& entry);

}  // namespace rooftile::compiled
