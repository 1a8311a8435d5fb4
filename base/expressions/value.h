#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/core/units.h"

namespace rooftile::expressions {

using List = std::vector<Count>;
// A truth value is 0 or 1. A word is a name such as bf16, or a text in quotes.
using Value = std::variant<Count, std::string, List>;

inline constexpr std::size_t longest_list = std::size_t{1} << 22;

// Each of these refuses a value of another kind.
Count number_of(const Value& value);
// A number counts as a list of one.
List numbers_of(const Value& value);

// A list is written with commas, and without brackets.
std::string to_text(const Value& value);

}  // namespace rooftile::expressions
