#pragma once

#include "readers/configs/config.h"

namespace rooftile {

// Throws if a key reveals an unsupported architecture, which would otherwise be misread.
void refuse_unknown_structures(const Config& config);

}  // namespace rooftile
