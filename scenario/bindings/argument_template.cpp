#include "scenario/bindings/argument_template.h"

#include <algorithm>
#include <charconv>

#include "base/text/text.h"
#include "readers/compiled/toolchain/argument.h"

namespace rooftile {
namespace {

using expressions::Expression;

// A value that --arg takes, and that is no integer expression: 0.125, 0xff, None or tl.float16.
bool is_literal(std::string_view text) {
  double real = 0;
  const auto [rest, failure] = std::from_chars(text.data(), text.data() + text.size(), real);
  if (failure == std::errc() && rest == text.data() + text.size()) return true;
  const std::string word = lower(text);
  if (word == "true" || word == "false" || text == "None" || word.starts_with("0x")) return true;
  const std::vector<std::string> steps = split(text, '.');
  return steps.size() > 1 && std::ranges::all_of(steps, expressions::is_name);
}

// It starts with a type, such as bf16 or torch.float16, and then its shape.
bool is_array(std::string_view text) {
  const std::size_t open = text.find('[');
  return open != std::string_view::npos &&
         std::ranges::all_of(split(trim(text.substr(0, open)), '.'), expressions::is_name);
}

}  // namespace

ArgumentTemplate::ArgumentTemplate(std::string_view name_and_value, const std::string& place,
                                   const std::vector<std::string>& names, bool takes_arrays) {
  const std::size_t equals = name_and_value.find('=');
  const std::string name(compiled::argument_name(name_and_value));
  if (equals == std::string_view::npos || name.empty())
    throw InputError(place, "arg takes lines of 'NAME: VALUE', not " + in_quotes(name_and_value));
  place_ = place + ": arg " + name;
  pieces_.emplace_back(name + "=");
  const std::string_view text = trim(name_and_value.substr(equals + 1));
  if (takes_arrays && is_array(text)) {
    read_array(text, names);
  } else if (takes_arrays && is_literal(text)) {
    pieces_.emplace_back(std::string(text));
  } else {
    pieces_.emplace_back(Expression(text, place_));
  }
}

// Only the brackets are found here. The reader of --arg checks the rest, once it is filled in.
void ArgumentTemplate::read_array(std::string_view text, const std::vector<std::string>& names) {
  const std::size_t file = std::min(text.find(":@"), text.size());
  const std::vector<std::string> parts = split(text.substr(0, file), ':');
  for (const std::string& part : parts) {
    const bool is_type = &part == parts.data();
    if (!is_type) pieces_.emplace_back(":");
    const std::size_t open = part.find('[');
    const std::string term(trim(std::string_view(part).substr(0, open)));
    if (is_type && std::ranges::count(names, lower(term)) > 0) {
      pieces_.emplace_back(Expression(term, place_));
    } else {
      pieces_.emplace_back(term);
    }
    if (open == std::string::npos) continue;
    const std::string_view items = trim(std::string_view(part).substr(open + 1));
    if (!items.ends_with(']'))
      throw InputError(place_, "a list lacks its ], or a : must follow that");
    read_items(term, items.substr(0, items.size() - 1));
  }
  pieces_.emplace_back(std::string(text.substr(file)));
}

void ArgumentTemplate::read_items(std::string_view term, std::string_view items) {
  pieces_.emplace_back("[");
  if (term == "in") {
    const std::size_t after_owner = std::min(items.find(','), items.size() - 1) + 1;
    pieces_.emplace_back(std::string(items.substr(0, after_owner)));
    items.remove_prefix(after_owner);
  }
  if (!trim(items).empty()) pieces_.emplace_back(Expression(items, place_));
  pieces_.emplace_back("]");
}

std::string ArgumentTemplate::filled(const expressions::Lookup& lookup) const {
  std::string text;
  for (const auto& piece : pieces_) {
    const auto* expression = std::get_if<Expression>(&piece);
    text += expression != nullptr ? expressions::to_text(expression->value(lookup))
                                  : std::get<std::string>(piece);
  }
  return text;
}

std::vector<const Expression*> ArgumentTemplate::parts() const {
  std::vector<const Expression*> all;
  for (const auto& piece : pieces_) {
    if (const auto* expression = std::get_if<Expression>(&piece)) all.push_back(expression);
  }
  return all;
}

}  // namespace rooftile
