#pragma once

#include <optional>
#include <vector>

#include "validate/accuracy/diagnosis.h"

namespace rooftile {

// Rows that differ only in their tiling, layout or scheduler's settings are configurations of one
// problem. Nothing if no problem has two.
std::optional<schema::Ranking> rank_configurations(const std::vector<TimedRow>& rows);

}  // namespace rooftile
