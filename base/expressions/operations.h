#pragma once

#include <span>
#include <string_view>

#include "base/expressions/value.h"

// The operators and functions of expressions, but for those that may leave an operand unevaluated.
namespace rooftile::expressions {

struct Operation {
  std::string_view name;
  std::size_t least_operands;
  std::size_t most_operands;
  Value (*apply)(std::span<const Value> operands);
};

// By its sign, such as "//". "[" makes a list.
const Operation& operator_named(std::string_view sign);
// Refuses an unknown name.
const Operation& function_named(std::string_view name);

}  // namespace rooftile::expressions
