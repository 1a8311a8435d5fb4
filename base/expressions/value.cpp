#include "base/expressions/value.h"

#include <fmt/format.h>

#include "base/core/error.h"
#include "base/text/text.h"

namespace rooftile::expressions {

Count number_of(const Value& value) {
  if (const auto* number = std::get_if<Count>(&value)) return *number;
  const auto* word = std::get_if<std::string>(&value);
  throw InputError("needs a number, not " + (word != nullptr ? in_quotes(*word) : "a list"));
}

List numbers_of(const Value& value) {
  const auto* list = std::get_if<List>(&value);
  return list != nullptr ? *list : List{number_of(value)};
}

std::string to_text(const Value& value) {
  const auto* word = std::get_if<std::string>(&value);
  return word != nullptr ? *word : fmt::format("{}", fmt::join(numbers_of(value), ","));
}

}  // namespace rooftile::expressions
