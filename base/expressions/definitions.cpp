#include "base/expressions/definitions.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"

namespace rooftile::expressions {
namespace {

constexpr std::size_t most_definitions = 256;
constexpr std::size_t longest_chain = 32;

}  // namespace

class Definitions::Evaluation {
 public:
  Evaluation(const Definitions& definitions, Lookup outer)
      : definitions_(definitions), outer_(std::move(outer)) {}

  Value value_of(const std::string& name) {
    const auto own = definitions_.expressions_.find(name);
    if (own == definitions_.expressions_.end()) {
      if (!outer_) throw InputError(unknown_choice("name", name, definitions_.names()));
      return outer_(name);
    }
    if (const auto known = known_.find(name); known != known_.end()) return known->second;
    if (!open_.insert(name).second) throw own->second.error(name + " is defined by itself");
    if (open_.size() > longest_chain)
      throw own->second.error(fmt::format("ends a chain of over {} definitions", longest_chain));
    const Value value = own->second.value(std::bind_front(&Evaluation::value_of, this));
    open_.erase(name);
    return known_[name] = value;
  }

 private:
  const Definitions& definitions_;
  Lookup outer_;
  std::map<std::string, Value> known_;
  std::set<std::string> open_;
};

void Definitions::define(const std::string& name, Expression expression) {
  if (!is_name(name))
    throw expression.error(in_quotes(name) + " cannot be a name; use letters, digits and _");
  const auto entry = expressions_.insert_or_assign(lower(name), std::move(expression)).first;
  if (expressions_.size() > most_definitions)
    throw entry->second.error(fmt::format("is past the limit of {} names", most_definitions));
}

std::vector<std::string> Definitions::names() const {
  std::vector<std::string> all;
  all.reserve(expressions_.size());
  for (const auto& [name, expression] : expressions_) all.push_back(name);
  return all;
}

std::set<std::string> Definitions::inputs_of(const Expression& expression,
                                             const std::vector<std::string>& given) const {
  std::set<std::string> inputs;
  std::set<std::string> visited;
  for (std::vector<const Expression*> pending = {&expression}; !pending.empty();) {
    const Expression& next = *pending.back();
    pending.pop_back();
    for (const std::string& name : next.names()) {
      if (const auto own = expressions_.find(name); own != expressions_.end()) {
        if (visited.insert(name).second) pending.push_back(&own->second);
      } else if (std::ranges::count(given, name) > 0) {
        inputs.insert(name);
      } else {
        std::vector<std::string> choices = names();
        choices.insert(choices.end(), given.begin(), given.end());
        throw next.error(unknown_choice("name", name, choices));
      }
    }
  }
  return inputs;
}

void Definitions::check(const std::vector<std::string>& given) const {
  for (const auto& [name, expression] : expressions_) {
    if (std::ranges::count(given, name) > 0)
      throw expression.error(name + " already has a meaning here; choose another name");
    static_cast<void>(inputs_of(expression, given));
  }
}

Lookup Definitions::lookup(Lookup outer) const {
  return std::bind_front(&Evaluation::value_of,
                         std::make_shared<Evaluation>(*this, std::move(outer)));
}

}  // namespace rooftile::expressions
