#include "readers/results/log_lines.h"

#include <algorithm>

#include "base/text/text.h"
#include "readers/results/facts.h"

namespace rooftile::results {

bool LogLines::next() {
  if (rest_.empty()) return false;
  is_whole_ = contains(rest_, "\n");
  std::string_view raw = take_line(rest_);
  ++number_;
  line_.clear();
  for (std::size_t code = raw.find("\x1b["); code != std::string_view::npos;
       code = raw.find("\x1b[")) {
    line_ += raw.substr(0, code);
    const std::size_t last = std::min(raw.find_first_not_of("0123456789;", code + 2), raw.size());
    raw.remove_prefix(std::min(last + 1, raw.size()));
  }
  line_ += raw;
  // Text that was pasted from a web page has no-break spaces.
  if (has("\u00a0")) line_ = replace_all(std::move(line_), "\u00a0", " ");
  return true;
}

bool LogLines::has(std::string_view label) const { return contains(line_, label); }

std::string_view LogLines::after(std::string_view label, std::string_view end) const {
  const std::size_t start = line_.find(label);
  if (start == std::string::npos) return {};
  const std::string_view rest = text().substr(start + label.size());
  if (end.empty()) return rest;
  return contains(rest, end) ? rest.substr(0, rest.find(end)) : std::string_view();
}

std::optional<double> LogLines::number_after(std::string_view label, std::string_view end) const {
  return leading_number(after(label, end));
}

}  // namespace rooftile::results
