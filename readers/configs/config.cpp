#include "readers/configs/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text/text.h"

namespace rooftile {
namespace {

std::string as_written(const Node& node) {
  if (node.kind == Node::Kind::scalar) return in_quotes(node.text);
  return node.kind == Node::Kind::list ? "a list" : "an object";
}

// The node's number, or NaN if it is not one.
double number_in(const Node& node) {
  double value = 0;
  const char* end = node.text.data() + node.text.size();
  const auto [stop, error] = std::from_chars(node.text.data(), end, value);
  return error == std::errc() && stop == end ? value : std::nan("");
}

}  // namespace

Config::Config(const Node& object, std::set<std::string>* asked, const Node* defaults)
    : object_(&object), asked_(asked), defaults_(defaults) {
  if (object.kind == Node::Kind::map) return;
  throw InputError(object.place,
                   object.key.empty()
                       ? "is not a model's config; give a JSON object with keys such as hidden_size"
                       : object.key + ": must be an object, in braces");
}

const Node* Config::find(Keys keys) const {
  for (const std::string_view key : keys) {
    if (asked_ != nullptr) asked_->emplace(key);
  }
  for (const std::string_view key : keys) {
    if (const Node* found = object_->find(key)) return found;
  }
  return defaults_ != nullptr && !is_null(keys) ? Config(*defaults_).find(keys) : nullptr;
}

bool Config::is_null(Keys keys) const {
  return std::ranges::any_of(object_->children, [&](const Node& child) {
    return child.kind == Node::Kind::null && std::ranges::count(keys, child.key) > 0;
  });
}

std::optional<Config> Config::section(std::string_view key) const {
  const Node* found = find({key});
  return found != nullptr ? std::optional(Config(*found)) : std::nullopt;
}

std::optional<Count> Config::count(Keys keys, Count most, Count least) const {
  const Node* found = find(keys);
  if (found == nullptr) return std::nullopt;
  const double value = number_in(*found);
  if (value != std::floor(value) || value < as_double(least) || value > as_double(most)) {
    throw error(keys, fmt::format("is {}; use a whole number from {} to {}", as_written(*found),
                                  least, most));
  }
  return static_cast<Count>(value);
}

Count Config::required(Keys keys, Count most, Count fallback) const {
  if (const Count value = count(keys, most).value_or(fallback); value > 0) return value;
  for (const Node& child : object_->children) {
    if (child.key != *keys.begin()) continue;
    throw InputError(child.place, child.key + ": is null; give it a whole number");
  }
  throw error(keys, "is missing; add it, with a whole number");
}

double Config::number(Keys keys, double most, double fallback) const {
  const Node* found = find(keys);
  if (found == nullptr) return fallback;
  const double value = number_in(*found);
  if (value > 0 && value <= most) return value;
  throw error(keys, fmt::format("is {}; use a number above 0, up to {}", as_written(*found), most));
}

bool Config::flag(Keys keys, bool fallback) const {
  const Node* found = find(keys);
  if (found == nullptr) return fallback;
  const std::string text = lower(found->text);
  if (text == "true" || text == "1") return true;
  if (text == "false" || text == "0") return false;
  throw error(keys, fmt::format("is {}; use true or false", as_written(*found)));
}

std::string Config::word(Keys keys) const {
  const Node* found = find(keys);
  if (found == nullptr) return "";
  if (found->kind == Node::Kind::scalar) return lower(trim(found->text));
  throw error(keys, fmt::format("is {}; use a name in quotes", as_written(*found)));
}

InputError Config::error(Keys keys, const std::string& cause) const {
  const Node* found = find(keys);
  if (found == nullptr) return {object_->place, fmt::format("{}: {}", *keys.begin(), cause)};
  return {found->place, fmt::format("{}: {}", found->key, cause)};
}

}  // namespace rooftile
