#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/core/error.h"
#include "base/core/units.h"
#include "base/documents/document.h"

namespace rooftile {

inline constexpr Count largest_extent = Count{1} << 24;

// Typed access to one object of a config.json. Errors name the file, the line and the key.
class Config {
 public:
  // The spellings of one quantity, the usual one first.
  using Keys = std::initializer_list<std::string_view>;

  // If `asked` is given, every key that is looked up is added to it. `defaults` answers for the
  // quantities that `object` does not have under any spelling, not even as null.
  explicit Config(const Node& object, std::set<std::string>* asked = nullptr,
                  const Node* defaults = nullptr);

  [[nodiscard]] const Node& node() const { return *object_; }
  [[nodiscard]] const Node* find(Keys keys) const;
  // Whether one of `keys` is an explicit null, which `find` treats as missing.
  [[nodiscard]] bool is_null(Keys keys) const;
  [[nodiscard]] std::optional<Config> section(std::string_view key) const;

  // A whole number from `least` to `most`.
  [[nodiscard]] std::optional<Count> count(Keys keys, Count most, Count least = 1) const;
  // A whole number from 1 to `most`. A missing key is an error unless `fallback` is above 0.
  [[nodiscard]] Count required(Keys keys, Count most, Count fallback = 0) const;
  [[nodiscard]] double number(Keys keys, double most, double fallback) const;
  [[nodiscard]] bool flag(Keys keys, bool fallback) const;
  // A string in lower case, or "" if the key is missing.
  [[nodiscard]] std::string word(Keys keys) const;

  [[nodiscard]] InputError error(Keys keys, const std::string& cause) const;

 private:
  const Node* object_;
  std::set<std::string>* asked_;
  const Node* defaults_;
};

}  // namespace rooftile
