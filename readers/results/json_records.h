#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "readers/results/facts.h"

namespace rooftile::results {

// One JSON object, with a dotted path for each value. Of a list it has only the first few items,
// as NAME.0 and so on, and the numbers' NAME.mean and NAME.deviation.
struct JsonRecord {
  Count line = 0;
  Facts facts;
  std::string problem;  // why it is not valid JSON; usually empty
};

// The objects of a list, or those that follow each other as in JSON Lines. Python's bare Infinity
// reads as "inf", and NaN as nothing. An invalid object ends the records, and is the last of them.
std::vector<JsonRecord> json_records(std::string_view text, const std::string& file);

}  // namespace rooftile::results
