#pragma once

#include <simdjson.h>

#include <cmath>

#include "readers/traces/json_splitter.h"

// Members of a parsed piece of JSON, any of which may be missing or of another type.
namespace rooftile::json_values {

using simdjson::dom::element;
using Value = simdjson::simdjson_result<element>;

static_assert(json_padding >= simdjson::SIMDJSON_PADDING);

inline std::string_view text_of(Value value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? text : "";
}

inline double number_of(Value value, double otherwise = 0) {
  double number = 0;
  return value.get(number) == simdjson::SUCCESS ? number : otherwise;
}

inline Count count_of(Value value, Count otherwise = 0) {
  const double number = number_of(value, as_double(otherwise));
  return std::abs(number) < 1e18 ? std::llround(number) : otherwise;
}

template <class Visit>
void each_item(Value list, Visit visit) {
  simdjson::dom::array items;
  if (list.get(items) != simdjson::SUCCESS) return;
  std::size_t index = 0;
  for (const element item : items) visit(index++, Value(element(item)));
}

}  // namespace rooftile::json_values
