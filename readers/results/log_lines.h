#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/core/units.h"

namespace rooftile::results {

// Steps through a log's lines, without their colour codes. Launchers put hosts, ranks and times
// before a line, so a reader looks for its labels anywhere in it.
class LogLines {
 public:
  explicit LogLines(std::string_view text) : rest_(text) {}

  // Moves to the next line, and returns whether there is one.
  bool next();

  [[nodiscard]] Count number() const { return number_; }
  [[nodiscard]] std::string_view text() const { return line_; }
  // Whether a line end follows. Without one, the log may have been cut in the middle of a figure.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  [[nodiscard]] bool has(std::string_view label) const;
  // What follows `label`, up to `end` if that is given. Empty if either is missing.
  [[nodiscard]] std::string_view after(std::string_view label, std::string_view end = {}) const;
  [[nodiscard]] std::optional<double> number_after(std::string_view label,
                                                   std::string_view end = {}) const;

 private:
  std::string_view rest_;
  std::string line_;
  Count number_ = 0;
  bool is_whole_ = true;
};

}  // namespace rooftile::results
