#include "validate/fit/left_out.h"

#include <fmt/format.h>

#include <filesystem>
#include <regex>

#include "base/core/units.h"
#include "base/schema/fields.h"

namespace rooftile {

std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325U;
  for (const unsigned char c : text) hash = (hash ^ c) * 0x100000001B3U;
  hash = (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15U;
  return hash ^ (hash >> 29);
}

std::uint64_t shape_hash(const schema::Scenario& scenario) {
  std::string shape = std::filesystem::path(scenario.model()).stem().string() + scenario.op();
  for (const FieldValue& field : list_fields(scenario)) {
    if (field.number) shape += fmt::format(" {}={}", field.path, field.text);
  }
  return stable_hash(shape);
}

bool is_left_out(const schema::Scenario& scenario, double share) {
  constexpr std::uint64_t parts = 10'000;
  return ratio(shape_hash(scenario) % parts, parts) < share;
}

std::string publisher_of(const schema::Scenario& scenario) {
  static const std::regex release(R"(/.*|[-_ @]v?\d.*)");
  return std::regex_replace(scenario.source(), release, "");
}

}  // namespace rooftile
