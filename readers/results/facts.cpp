#include "readers/results/facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text/text.h"

namespace rooftile::results {
namespace {

// Real prints of arguments have under 20,000 characters.
constexpr std::size_t longest_print = 100'000;

void add_item(std::string_view item, Facts& facts) {
  const std::size_t mark = item.find_first_of("=:");
  if (mark != std::string_view::npos)
    facts.set(python_value(item.substr(0, mark)), python_value(item.substr(mark + 1)));
}

}  // namespace

void Facts::set(std::string_view name, std::string_view text) {
  if (text.empty() || text == "None" || text == "null") return erase({name});
  values_.insert_or_assign(std::string(name), std::string(text));
}

void Facts::set(std::string_view name, std::optional<double> number) {
  set(name, number && std::isfinite(*number) ? fmt::format("{:.12g}", *number) : "");
}

void Facts::copy(const Facts& from, Names names) {
  for (const std::string_view name : names) {
    if (from.has(name)) set(name, from.text({name}));
  }
}

void Facts::erase(Names names) {
  for (const std::string_view name : names) values_.erase(std::string(name));
}

std::string Facts::text(Names names) const {
  for (const std::string_view name : names) {
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
  }
  return "";
}

std::optional<double> Facts::number(Names names) const { return leading_number(text(names)); }

std::optional<double> Facts::positive(Names names) const {
  const std::optional<double> value = number(names);
  return value > 0 ? value : std::nullopt;
}

Facts Facts::under(std::string_view prefix) const {
  Facts inner;
  for (auto entry = values_.lower_bound(prefix);
       entry != values_.end() && entry->first.starts_with(prefix); ++entry)
    inner.values_.emplace(entry->first.substr(prefix.size()), entry->second);
  return inner;
}

std::optional<double> leading_number(std::string_view text) {
  constexpr std::size_t longest_number = 40;
  text = trim(text).substr(0, longest_number);
  std::string digits;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view group = text.substr(at + 1, 3);
    if (text[at] != ',' || group.size() < 3 || !is_digits(group)) digits += text[at];
  }
  double value = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return failure == std::errc() && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::string python_value(std::string_view text) {
  constexpr std::string_view module = "torch.";
  text = trim(text);
  if (text.size() >= 2 && text.front() == text.back() && contains("'\"", text.substr(0, 1)))
    text = text.substr(1, text.size() - 2);
  if (text.starts_with(module)) text.remove_prefix(module.size());
  return text == "True" || text == "False" ? lower(text) : std::string(text);
}

Facts python_facts(std::string_view text) {
  text = text.substr(0, longest_print);
  Facts facts;
  std::size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (std::size_t at = 0; at < text.size() && depth >= 0; ++at) {
    const std::string_view letter = text.substr(at, 1);
    if (quote != 0 || contains("'\"", letter)) {
      if (quote == 0 || quote == text[at]) quote = quote == 0 ? text[at] : '\0';
      continue;
    }
    depth += static_cast<int>(contains("([{", letter)) - static_cast<int>(contains(")]}", letter));
    if (depth > 0 || (depth == 0 && letter != ",")) continue;
    add_item(text.substr(start, at - start), facts);
    start = at + 1;
  }
  if (depth == 0) add_item(text.substr(start), facts);
  return facts;
}

std::optional<double> quotient(std::optional<double> dividend, std::optional<double> divisor) {
  return dividend && divisor && *divisor > 0 ? std::optional(*dividend / *divisor) : std::nullopt;
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace rooftile::results
